// Bounds the scores of fuzzy comparisons from one byte of each value, its fingerprint.
//
// For each attribute that it has, a left row has a term. It gives the least that a right value with each fingerprint
// loses against the best possible one: as a short list of the fingerprints that stand out, or as a table of all 256. A
// pair is reported if its losses add up to little enough. Each task is one left row against a run of positions in one
// source. A source has the fingerprints in the order of one hash index, in blocks of 64 positions, with 64 bytes for each
// attribute. One launch takes sixteen sources, so that it can serve all probes of a round.
//
// Tunable constants:
//   GROUP_ROWS      work-items that share a task; neighbours take neighbouring positions
//   GROUP_TASKS     tasks that a group works on at once
//   TASKS_PER_ITEM  tasks that a work-item takes, one after the other
//   WORDS           words of sixteen fingerprints that a work-item takes at once

#define BLOCK_ROWS 64
#define LANES 16
#define ROWS (LANES * WORDS)
#define MAX_LISTED 12
#define NO_TABLE 0xFFFFFFFFu

#define SOURCE __global const uchar16*

typedef struct {
    uint first_term, end_term;
    int max_score, step;
    uint max_loss, source, first, end;
} Task;

typedef struct {
    uint table;
    ushort attribute;
    uchar other, listed_len;
    uchar listed[MAX_LISTED][2];
} Term;

void add_listed(__global const Term* term, __global const uchar16* words, uchar16* sums) {
    uchar16 losses[WORDS];
#pragma unroll
    for (uint word = 0; word < WORDS; word++) {
        losses[word] = (uchar16)term->other;
    }
    for (uint place = 0; place < term->listed_len; place++) {
        const uchar16 own = (uchar16)term->listed[place][0], loss = (uchar16)term->listed[place][1];
#pragma unroll
        for (uint word = 0; word < WORDS; word++) {
            losses[word] = select(losses[word], loss, words[word] == own);
        }
    }
#pragma unroll
    for (uint word = 0; word < WORDS; word++) {
        sums[word] = add_sat(sums[word], losses[word]);
    }
}

// Returns eight losses as the bytes of one number.
ulong look_up(__global const uchar* table, __global const uchar* fingerprints) {
    ulong losses = 0;
#pragma unroll
    for (uint lane = 0; lane < 8; lane++) {
        losses |= (ulong)table[fingerprints[lane]] << 8 * lane;
    }
    return losses;
}

// One bit for each lane whose sum is at most `most`.
uint passing(const uchar16 sums, const uchar most) {
    const uchar16 bits = (uchar16)(1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128);
    const ulong2 halves = as_ulong2(as_uchar16(sums <= (uchar16)most) & bits);
    // The multiplication adds up the eight bytes of a half in its highest byte.
    return (uint)(halves.x * 0x0101010101010101ul >> 56 | halves.y * 0x0101010101010101ul >> 56 << 8);
}

__kernel __attribute__((reqd_work_group_size(GROUP_ROWS, GROUP_TASKS, 1)))
void sieve(__global const Task* tasks, const uint task_count, __global const uchar* tables, const uint table_count,
           const uint attributes, SOURCE s0, SOURCE s1, SOURCE s2, SOURCE s3, SOURCE s4, SOURCE s5, SOURCE s6, SOURCE s7,
           SOURCE s8, SOURCE s9, SOURCE s10, SOURCE s11, SOURCE s12, SOURCE s13, SOURCE s14, SOURCE s15, REPORT_PARAMETERS) {
    SOURCE sources[] = {s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, s12, s13, s14, s15};
    __global const Term* terms = (__global const Term*)(tables + (size_t)table_count * 256);
    const uint first_task = get_global_id(1) * TASKS_PER_ITEM;
    for (uint index = first_task; index < min(first_task + TASKS_PER_ITEM, task_count); index++) {
        const Task task = tasks[index];
        SOURCE blocks = sources[task.source];
        for (uint start = (task.first / ROWS + get_local_id(0)) * ROWS; start < task.end; start += GROUP_ROWS * ROWS) {
            __global const uchar16* words = blocks + ((size_t)(start / BLOCK_ROWS) * attributes * BLOCK_ROWS + start % BLOCK_ROWS) / LANES;
            uchar16 sums[WORDS];
#pragma unroll
            for (uint word = 0; word < WORDS; word++) {
                sums[word] = (uchar16)0;
            }
            for (__global const Term* term = terms + task.first_term; term < terms + task.end_term; term++) {
                __global const uchar16* own = words + term->attribute * (BLOCK_ROWS / LANES);
                if (term->table == NO_TABLE) {
                    add_listed(term, own, sums);
                    continue;
                }
                __global const uchar* table = tables + (size_t)term->table * 256;
#pragma unroll
                for (uint word = 0; word < WORDS; word++) {
                    __global const uchar* bytes = (__global const uchar*)(own + word);
                    sums[word] = add_sat(sums[word], as_uchar16((ulong2)(look_up(table, bytes), look_up(table, bytes + 8))));
                }
            }
#pragma unroll
            for (uint word = 0; word < WORDS; word++) {
                uchar losses[LANES];
                vstore16(sums[word], 0, losses);
                for (uint passed = passing(sums[word], task.max_loss); passed != 0; passed &= passed - 1) {
                    const uint lane = popcount(~passed & (passed - 1)), position = start + word * LANES + lane;
                    if (position >= task.first && position < task.end) {
                        REPORT(index, position, task.max_score - losses[lane] * task.step);
                    }
                }
            }
        }
    }
}
