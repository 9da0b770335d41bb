// Scores listed pairs: each task is one left row against a run of right rows from an index.
//
// Tunable constants:
//   GROUP_ROWS      work-items that share a task; neighbours take neighbouring candidates
//   GROUP_TASKS     tasks that a group works on at once
//   TASKS_PER_ITEM  tasks that a work-item takes, one after the other
//   PREFETCH        candidates to load ahead, for CPU drivers; 0 for none
//
// Set by the host:
//   LINES           vectors of 16 codes in a row
//   HAS_NEAR        1 if the left rows have filters of near values
//
// A task is (least score, first candidate, end of candidates). Its left row is LINES vectors each of codes,
// of weights for agreement and of weights for disagreement. Code 0 on the right is a missing value.
//
// With HAS_NEAR, a weight for disagreement is the most that any different value weighs, and the row goes on with
// tighter ones: for a near value, and for any other. Then each attribute has a filter, in which the bit of each near
// value's code is set.

#define WIDTH (16 * LINES)
#define FILTER_WORDS 16
#define LEFT_WORDS ((3 + HAS_NEAR * (2 + FILTER_WORDS)) * WIDTH)

#if PREFETCH > 0 && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
// CPU drivers compile the standard function to nothing.
#define LOAD_AHEAD(pointer) __builtin_prefetch((const void*)(size_t)(pointer))
#else
#define LOAD_AHEAD(pointer) prefetch(pointer, 16)
#endif

#define WORD(lane) filters[at.s##lane]

// The most that each of 16 right values weighs if it differs.
int16 tight_weights(__global const int* left, const uint line, const int16 right) {
    __global const int* filters = left + 5 * WIDTH + line * 16 * FILTER_WORDS;
    const int16 lanes = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const int16 at = lanes * FILTER_WORDS + (right >> 5 & (FILTER_WORDS - 1));
    const int16 words = (int16)(WORD(0), WORD(1), WORD(2), WORD(3), WORD(4), WORD(5), WORD(6), WORD(7),
                                WORD(8), WORD(9), WORD(a), WORD(b), WORD(c), WORD(d), WORD(e), WORD(f));
    return (words >> (right & 31) & 1) != 0 ? vload16(3 * LINES + line, left) : vload16(4 * LINES + line, left);
}

__kernel __attribute__((reqd_work_group_size(GROUP_ROWS, GROUP_TASKS, 1)))
void score_candidates(__global const int* tasks, const uint task_count, __global const int* left_rows,
                      __global const uint* candidates, const uint candidate_count,
                      __global const int* right_rows, REPORT_PARAMETERS) {
    const uint first_task = get_global_id(1) * TASKS_PER_ITEM;
    const uint end_task = min(first_task + TASKS_PER_ITEM, task_count);
    for (uint task = first_task; task < end_task; task++) {
        const int3 job = vload3(task, tasks);
        __global const int* left = left_rows + (size_t)task * LEFT_WORDS;
        int16 code[LINES], agree[LINES], differ[LINES];
#pragma unroll
        for (uint line = 0; line < LINES; line++) {
            code[line] = vload16(line, left);
            agree[line] = vload16(LINES + line, left);
            differ[line] = vload16(2 * LINES + line, left);
        }
        for (uint i = job.y + get_local_id(0); i < (uint)job.z; i += GROUP_ROWS) {
#if PREFETCH > 0
            LOAD_AHEAD(right_rows + (size_t)candidates[min(i + PREFETCH, candidate_count - 1)] * LINES * 16);
#endif
            const uint row = candidates[i];
            int16 sum = 0;
#pragma unroll
            for (uint line = 0; line < LINES; line++) {
                const int16 right = vload16((size_t)row * LINES + line, right_rows);
                const int16 different = HAS_NEAR ? tight_weights(left, line, right) : differ[line];
                sum += right == code[line] ? agree[line] : (right == 0 ? (int16)0 : different);
            }
            const int8 eight = sum.lo + sum.hi;
            const int4 four = eight.lo + eight.hi;
            const int score = four.x + four.y + four.z + four.w;
            if (score >= job.x) {
                REPORT(task, row, score);
            }
        }
    }
}
