// Shared by the text kernels. The layouts are those of ngram/tiles.rs and ngram/kernel/queries.rs in the engine.

#define TILE_SETS 512
#define LINE 16
#define NORMS 0
#define STANDS_FOR_ROW TILE_SETS
#define GRAM_STARTS (2 * TILE_SETS)
#define BIT_ROWS (3 * TILE_SETS + LINE)

// A right set passes if overlap >= threshold * (base + slope * norm).
typedef struct {
    float threshold, base, slope, max_overlap, min_norm, rows_per_weight;
    uint first_tile, end_tile, first_word, filter_words, grams, bit_rows;
} Query;

typedef struct {
    uint first_line, sets;
} Tile;

// The buffers hold the left words from first_word, the tiles from first_tile, and their lines from first_line.
#define NGRAM_PARAMETERS                                                                                  \
    __global const Query* queries, const uint query_count, __global const uint* left_words,               \
    const uint first_word, __global const Tile* tiles, const uint first_tile, const uint tile_count,      \
    __global const uint* right_words, const uint first_line

#define BLOCK_OF(tile) (right_words + (size_t)(tiles[tile].first_line - first_line) * LINE)
#define REPORT_SET(query, tile, lane, overlap) \
    REPORT(query, (first_tile + (tile)) * TILE_SETS + (lane), (uint)min(overlap, (ulong)INT_MAX))

// Counts the bits that two filters share, or merges two ascending lists of grams. The left one's weights follow it.
ulong shared_weight(const Query* query, __global const uint* left, __global const uint* block, const uint lane) {
    const uint start = block[GRAM_STARTS + lane], end = block[GRAM_STARTS + lane + 1], left_count = query->grams;
    ulong shared = 0;
    for (uint word = 0; word < query->filter_words; word++) {
        shared += popcount(left[word] & block[start + word]);
    }
    for (uint l = 0, r = start; l < left_count && r < end;) {
        const uint x = left[l], y = block[r];
        shared += left[left_count + l] * (uint)(x == y);
        l += x <= y;
        r += y <= x;
    }
    return shared;
}
