// Bounds the scores of fuzzy comparisons from one byte of each value, its fingerprint.
//
// For each attribute that it has, a left row has a term and a table of 256 losses. An entry is the least that a right
// value with this fingerprint loses against the best possible one. A pair is reported if its losses add up to little
// enough. Each task is one left row against a run of positions. The fingerprints are in blocks of 64 positions, with
// 64 bytes for each attribute.
//
// Tunable constants:
//   GROUP_ROWS      work-items that share a task; neighbours take neighbouring positions
//   GROUP_TASKS     tasks that a group works on at once
//   TASKS_PER_ITEM  tasks that a work-item takes, one after the other
//   WORDS           words of four fingerprints that a work-item takes at once

#define BLOCK_ROWS 64
#define ROWS (4 * WORDS)

typedef struct {
    uint first_term, end_term;
    int max_score, step;
    uint max_loss, first, end;
} Task;

__kernel __attribute__((reqd_work_group_size(GROUP_ROWS, GROUP_TASKS, 1)))
void sieve(__global const Task* tasks, const uint task_count, __global const uchar16* terms,
           __global const uchar* tables, __global const uchar4* blocks, const uint attributes, REPORT_PARAMETERS) {
    const uint first_task = get_global_id(1) * TASKS_PER_ITEM;
    for (uint index = first_task; index < min(first_task + TASKS_PER_ITEM, task_count); index++) {
        const Task task = tasks[index];
        for (uint start = (task.first / ROWS + get_local_id(0)) * ROWS; start < task.end; start += GROUP_ROWS * ROWS) {
            __global const uchar4* lanes = blocks + ((size_t)(start / BLOCK_ROWS) * attributes * BLOCK_ROWS + start % BLOCK_ROWS) / 4;
            uint losses[ROWS] = {0};
            for (uint term = task.first_term; term < task.end_term; term++) {
                __global const uchar* table = tables + (size_t)term * 256;
#pragma unroll
                for (uint word = 0; word < WORDS; word++) {
                    const uchar4 four = lanes[terms[term].s0 * (BLOCK_ROWS / 4) + word];
                    losses[4 * word] += table[four.x];
                    losses[4 * word + 1] += table[four.y];
                    losses[4 * word + 2] += table[four.z];
                    losses[4 * word + 3] += table[four.w];
                }
            }
#pragma unroll
            for (uint row = 0; row < ROWS; row++) {
                // The native kernel adds in bytes, which stop at 255.
                const uint loss = min(losses[row], 255u);
                if (loss <= task.max_loss && start + row >= task.first && start + row < task.end) {
                    REPORT(index, start + row, task.max_score - (int)loss * task.step);
                }
            }
        }
    }
}
