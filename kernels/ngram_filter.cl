// Finds similar gram sets without looking at most pairs one by one.
//
// A tile has one bit row for each gram, with one bit for each of its 512 right sets. A right set that
// lacks more than `allowed` of a left set's grams cannot pass. So the misses of all sets are counted at
// once, in a counter that has one word for each of its bits, with carry-save adders. The counter starts
// so that it overflows at allowed + 1. Rare grams come first, so most tiles are ruled out early. The sets
// that remain are verified by merging. A Bloom filter is a set too, with a bit row for each of its bits.
//
// Tunable constants:
//   VECTOR            words of a bit row that a work-item takes; its neighbours take the rest
//   GROUP_ITEMS       work-items in a group
//   QUERIES_PER_ITEM  left sets that a work-item takes through its tile

#define ITEMS_PER_ROW (LINE / VECTOR)
// The counter's bits, for usual texts, for Bloom filters and for the longest texts.
#define SHORT_COUNTER 6
#define MIDDLE_COUNTER 9
#define LONG_COUNTER 28

typedef LANES(uint) bits;

// Adds two bits to each lane of sum.
#define ADD(carry, sum, a, b)                               \
    {                                                       \
        const bits x = (a), y = (b);                        \
        carry = (sum & x) | (sum & y) | (x & y);            \
        sum ^= x ^ y;                                       \
    }
#define MISSES(row) (~LOAD(bit_rows + rows[step + row] * LINE))

// A macro, so that the counter stays in registers on every compiler.
#define RULE_OUT(PLANES)                                                             \
    {                                                                                \
        bits planes[PLANES];                                                         \
        _Pragma("unroll") for (uint bit = 0; bit < PLANES; bit++) {                  \
            planes[bit] = (allowed >> bit & 1) - 1;                                  \
        }                                                                            \
        for (uint step = 0; step < query.bit_rows && !is_over; step += 8) {          \
            bits two_a, two_b, four_a, four_b, carry;                                \
            ADD(two_a, planes[0], MISSES(0), MISSES(1))                              \
            ADD(two_b, planes[0], MISSES(2), MISSES(3))                              \
            ADD(four_a, planes[1], two_a, two_b)                                     \
            ADD(two_a, planes[0], MISSES(4), MISSES(5))                              \
            ADD(two_b, planes[0], MISSES(6), MISSES(7))                              \
            ADD(four_b, planes[1], two_a, two_b)                                     \
            ADD(carry, planes[2], four_a, four_b)                                    \
            _Pragma("unroll") for (uint bit = 3; bit < PLANES; bit++) {              \
                ADD(carry, planes[bit], carry, 0)                                    \
            }                                                                        \
            ruled_out |= carry;                                                      \
            is_over = AND_LANES(ruled_out) == UINT_MAX;                              \
        }                                                                            \
    }

__kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1)))
void filter(NGRAM_PARAMETERS, REPORT_PARAMETERS) {
    const uint tile = get_global_id(1);
    const uint word = get_global_id(0) % ITEMS_PER_ROW * VECTOR;
    const uint start = get_global_id(0) / ITEMS_PER_ROW * QUERIES_PER_ITEM;
    __global const uint* block = BLOCK_OF(tile);
    __global const uint* bit_rows = block + BIT_ROWS + word;
    const float min_norm = as_float(block[NORMS]);

    for (uint index = start; index < min(start + QUERIES_PER_ITEM, query_count); index++) {
        if (first_tile + tile < queries[index].first_tile || first_tile + tile >= queries[index].end_tile) {
            continue;
        }
        const Query query = queries[index];
        __global const uint* grams = left_words + (query.first_word - first_word);
        __global const uint* rows = grams + query.filter_words + 2 * query.grams;
        const float min_needed = query.threshold * (query.base + query.slope * max(min_norm, query.min_norm));
        const uint allowed = (uint)(max(query.max_overlap - min_needed, 0.0f) * query.rows_per_weight);

        bits ruled_out = 0;
        bool is_over = false;
        if (allowed < 1 << SHORT_COUNTER) {
            RULE_OUT(SHORT_COUNTER)
        } else if (allowed < 1 << MIDDLE_COUNTER) {
            RULE_OUT(MIDDLE_COUNTER)
        } else {
            RULE_OUT(LONG_COUNTER)
        }
        if (is_over) {
            continue;
        }

        uint passed[VECTOR];
        STORE(~ruled_out, passed);
        for (uint i = 0; i < VECTOR; i++) {
            for (uint rest = passed[i]; rest != 0; rest &= rest - 1) {
                const uint lane = 32 * (word + i) + 31 - clz(rest & -rest);
                const float norm = as_float(block[NORMS + lane]);
                const float needed = query.threshold * (query.base + query.slope * norm);
                if (lane < tiles[tile].sets && norm >= query.min_norm && needed <= query.max_overlap) {
                    const ulong overlap = shared_weight(&query, grams, block, lane);
                    if ((float)overlap >= needed) {
                        REPORT_SET(index, tile, lane, overlap);
                    }
                }
            }
        }
    }
}
