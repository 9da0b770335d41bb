// Scores listed pairs: each task is one left row against a run of right rows from an index.
//
// Tunable constants:
//   GROUP_ROWS      work-items that share a task; neighbours take neighbouring candidates
//   GROUP_TASKS     tasks that a group works on at once
//   TASKS_PER_ITEM  tasks that a work-item takes, one after the other
//   VECTOR          codes that a work-item takes at once; few keep a GPU's registers free
//   PREFETCH        candidates to load ahead, for CPU drivers; 0 for none
//
// Set by the host:
//   WIDTH           the codes of a row, a multiple of 16
//
// A task is (least score, first candidate, end of candidates). Its left row is WIDTH codes, as many weights for
// agreement and as many for disagreement. Code 0 on the right is a missing value.

#define PARTS (WIDTH / VECTOR)

#if PREFETCH > 0 && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
// CPU drivers compile the standard function to nothing.
#define LOAD_AHEAD(pointer) __builtin_prefetch((const void*)(size_t)(pointer))
#else
#define LOAD_AHEAD(pointer) prefetch(pointer, 1)
#endif

// Rows are aligned, so they are read through pointers to vectors. A GPU splits vload into single words.
typedef LANES(int) lanes;

__kernel __attribute__((reqd_work_group_size(GROUP_ROWS, GROUP_TASKS, 1)))
void score_candidates(__global const int* tasks, const uint task_count, __global const lanes* left_rows,
                      __global const uint* candidates, const uint candidate_count,
                      __global const lanes* right_rows, REPORT_PARAMETERS) {
    const uint first_task = get_global_id(1) * TASKS_PER_ITEM;
    const uint end_task = min(first_task + TASKS_PER_ITEM, task_count);
    for (uint task = first_task; task < end_task; task++) {
        const int3 job = vload3(task, tasks);
        __global const lanes* left = left_rows + (size_t)task * 3 * PARTS;
        for (uint i = job.y + get_local_id(0); i < (uint)job.z; i += GROUP_ROWS) {
#if PREFETCH > 0
            LOAD_AHEAD(right_rows + (size_t)candidates[min(i + PREFETCH, candidate_count - 1)] * PARTS);
#endif
            const uint row = candidates[i];
            lanes sum = 0;
            for (uint part = 0; part < PARTS; part++) {
                const lanes right = right_rows[(size_t)row * PARTS + part];
                sum += right == left[part] ? left[PARTS + part] : (right == 0 ? (lanes)0 : left[2 * PARTS + part]);
            }
            const int score = SUM_LANES(sum);
            if (score >= job.x) {
                REPORT(task, row, score);
            }
        }
    }
}
