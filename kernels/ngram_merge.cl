// Scores every pair of gram sets by merging, after Hartung et al. (2013). A work-item takes one left
// set through a range of right ones, and applies the threshold and top-k as it goes.
//
// Tunable constants:
//   GROUP_QUERIES   left sets in a group; they all read the same right set at once
//   TILES_PER_ITEM  tiles of 512 right sets that a work-item takes

#define MAX_KEPT 16
// Pairs that tie with the k-th must pass, whatever the rounding. The host decides exactly.
#define MARGIN 1e-5f

// With keep = 0 every pair above the threshold is reported.
__kernel __attribute__((reqd_work_group_size(GROUP_QUERIES, 1, 1)))
void merge(NGRAM_PARAMETERS, const uint keep, REPORT_PARAMETERS) {
    const uint index = get_global_id(0);
    if (index >= query_count) {
        return;
    }
    const Query query = queries[index];
    __global const uint* grams = left_words + (query.first_word - first_word);

    // The best values so far are kept in ascending order, so the first is the threshold.
    float kept[MAX_KEPT];
    for (uint i = 0; i < MAX_KEPT; i++) {
        kept[i] = query.threshold;
    }
    const uint start = get_global_id(1) * TILES_PER_ITEM;
    for (uint tile = start; tile < min(start + TILES_PER_ITEM, tile_count); tile++) {
        __global const uint* block = BLOCK_OF(tile);
        for (uint lane = 0; lane < tiles[tile].sets; lane++) {
            const ulong overlap = shared_weight(&query, grams, block, lane);
            const float value = (float)overlap / (query.base + query.slope * as_float(block[NORMS + lane]));
            if (value < kept[0]) {
                continue;
            }
            REPORT_SET(index, tile, lane, overlap);
            if (keep > 0 && block[STANDS_FOR_ROW + lane]) {
                const float entry = max(kept[0], value * (1.0f - MARGIN));
                uint slot = 0;
                for (; slot + 1 < keep && kept[slot + 1] < entry; slot++) {
                    kept[slot] = kept[slot + 1];
                }
                kept[slot] = entry;
            }
        }
    }
}
