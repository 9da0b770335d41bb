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
//
// A task is (least score, first candidate, end of candidates). Its left row is LINES vectors each of codes,
// of weights for agreement and of weights for disagreement. Code 0 on the right is a missing value.

#if PREFETCH > 0 && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
// CPU drivers compile the standard function to nothing.
#define LOAD_AHEAD(pointer) __builtin_prefetch((const void*)(size_t)(pointer))
#else
#define LOAD_AHEAD(pointer) prefetch(pointer, 16)
#endif

__kernel __attribute__((reqd_work_group_size(GROUP_ROWS, GROUP_TASKS, 1)))
void score_candidates(__global const int* tasks, const uint task_count, __global const int* left_rows,
                      __global const uint* candidates, const uint candidate_count,
                      __global const int* right_rows, REPORT_PARAMETERS) {
    const uint first_task = get_global_id(1) * TASKS_PER_ITEM;
    const uint end_task = min(first_task + TASKS_PER_ITEM, task_count);
    for (uint task = first_task; task < end_task; task++) {
        const int3 job = vload3(task, tasks);
        int16 code[LINES], agree[LINES], differ[LINES];
#pragma unroll
        for (uint line = 0; line < LINES; line++) {
            code[line] = vload16((3 * task + 0) * LINES + line, left_rows);
            agree[line] = vload16((3 * task + 1) * LINES + line, left_rows);
            differ[line] = vload16((3 * task + 2) * LINES + line, left_rows);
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
                sum += right == code[line] ? agree[line] : (right == 0 ? (int16)0 : differ[line]);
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
