// Scores every pair of some left rows and a range of right rows, after Rasch et al. (2019).
//
// Results concatenate along the left side and combine by maximum along the right, so any tiling
// is right. Dimension 0 runs along the right side, dimension 1 along the left.
//
// Tunable constants:
//   GROUP_RIGHT    work-items of a group along the right side; neighbours read neighbouring rows
//   GROUP_LEFT     work-items of a group along the left side
//   VECTOR         right rows in one vector
//   UNROLL         vectors that a work-item scores at once
//   LEFT_PER_ITEM  left rows that a work-item scores against each tile
//   USE_LOCAL      1 copies each tile to local memory first
//
// Set by the host:
//   BEST_TWO       1 reduces to the best two pairs of each left row; 0 reports all that reach the least score
//
// A left row is a query (base, least score, first term, end of terms) and its terms (column, code, gain).
// A pair scores the base, plus the gain of each term whose code the right row has in that column.

#define TILE (GROUP_RIGHT * VECTOR * UNROLL)

typedef LANES(int) lanes;

// Orders pairs by score, then by the smaller row. Zero is no pair.
ulong rank_of(const int score, const uint row) {
    return upsample((uint)score ^ 0x80000000u, ~row);
}

int score_of(const ulong rank) {
    return (int)((uint)(rank >> 32) ^ 0x80000000u);
}

ulong2 best_two(const ulong2 a, const ulong2 b) {
    return (ulong2)(max(a.x, b.x), max(min(a.x, b.x), max(a.y, b.y)));
}

__kernel __attribute__((reqd_work_group_size(GROUP_RIGHT, GROUP_LEFT, 1)))
void scan(__global const int* queries, const uint query_count, __global const int* terms,
          __global const int* columns, const uint column_count, const uint column_stride,
          const uint first_row, const uint end_row, const uint rows_per_group,
          __local int* tile,
#if BEST_TWO
          __global ulong* group_best
#else
          REPORT_PARAMETERS
#endif
) {
    const uint right_item = get_local_id(0), left_item = get_local_id(1);
    const uint first_query = get_group_id(1) * GROUP_LEFT * LEFT_PER_ITEM + left_item;
    const uint group_start = first_row + get_group_id(0) * rows_per_group;
    const uint group_end = min(group_start + rows_per_group, end_row);

    int min_scores[LEFT_PER_ITEM];
    ulong2 best[LEFT_PER_ITEM];
    for (uint i = 0; i < LEFT_PER_ITEM; i++) {
        const uint query = first_query + i * GROUP_LEFT;
        min_scores[i] = query < query_count ? queries[4 * query + 1] : 0;
        best[i] = 0;
    }

    // The host pads each column, so that a whole tile can always be read.
    for (uint start = group_start; start < group_end; start += TILE) {
#if USE_LOCAL
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint i = left_item * GROUP_RIGHT + right_item; i < column_count * TILE; i += GROUP_LEFT * GROUP_RIGHT) {
            tile[i] = columns[(size_t)(i / TILE) * column_stride + start + i % TILE];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        for (uint i = 0; i < LEFT_PER_ITEM && first_query + i * GROUP_LEFT < query_count; i++) {
            const uint query = first_query + i * GROUP_LEFT;
            const int4 left = vload4(query, queries);
            const int min_score = min_scores[i];

            // Scores are counted from the least score, so that one sign test covers them all.
            lanes margin[UNROLL];
#pragma unroll
            for (uint u = 0; u < UNROLL; u++) {
                margin[u] = left.x - min_score;
            }
            for (int t = left.z; t < left.w; t++) {
                const int column = terms[3 * t];
                const lanes code = terms[3 * t + 1], gain = terms[3 * t + 2];
#if USE_LOCAL
                __local const int* codes = tile + column * TILE + right_item * VECTOR;
#else
                __global const int* codes = columns + (size_t)column * column_stride + start + right_item * VECTOR;
#endif
#pragma unroll
                for (uint u = 0; u < UNROLL; u++) {
                    margin[u] = LOAD(codes + u * GROUP_RIGHT * VECTOR) == code ? margin[u] + gain : margin[u];
                }
            }
            lanes all_below = margin[0];
#pragma unroll
            for (uint u = 1; u < UNROLL; u++) {
                all_below &= margin[u];
            }
            if (AND_LANES(all_below) < 0) {
                continue;
            }

            int margins[UNROLL * VECTOR];
#pragma unroll
            for (uint u = 0; u < UNROLL; u++) {
                STORE(margin[u], margins + u * VECTOR);
            }
            for (uint m = 0; m < UNROLL * VECTOR; m++) {
                const uint row = start + (m / VECTOR * GROUP_RIGHT + right_item) * VECTOR + m % VECTOR;
                if (margins[m] >= 0 && row < group_end) {
#if BEST_TWO
                    best[i] = best_two(best[i], (ulong2)(rank_of(margins[m] + min_score, row), 0));
                    // The second counts only as a tie, and later rows lose ties.
                    min_scores[i] = score_of(best[i].x) + (best[i].x >> 32 == best[i].y >> 32);
#else
                    REPORT(query, row, margins[m] + min_score);
#endif
                }
            }
        }
    }

#if BEST_TWO
    __local ulong2 shared[GROUP_LEFT][GROUP_RIGHT];
    for (uint i = 0; i < LEFT_PER_ITEM; i++) {
        shared[left_item][right_item] = best[i];
        for (uint stride = GROUP_RIGHT / 2; stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (right_item < stride) {
                shared[left_item][right_item] = best_two(shared[left_item][right_item], shared[left_item][right_item + stride]);
            }
        }
        const uint query = first_query + i * GROUP_LEFT;
        if (right_item == 0 && query < query_count) {
            vstore2(shared[left_item][0], get_group_id(0) * query_count + query, group_best);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#endif
}

// Groups cannot wait for each other, so a second launch combines their results.
__kernel void combine(__global const ulong* group_best, const uint group_count, const uint query_count, REPORT_PARAMETERS) {
    const uint query = get_global_id(0);
    if (query >= query_count) {
        return;
    }
    ulong2 best = 0;
    for (uint group = 0; group < group_count; group++) {
        best = best_two(best, vload2(group * query_count + query, group_best));
    }
    if (best.x != 0) {
        REPORT(query, ~(uint)best.x, score_of(best.x));
    }
    if (best.y != 0 && score_of(best.y) == score_of(best.x)) {
        REPORT(query, ~(uint)best.y, score_of(best.y));
    }
}
