// What one core of this machine can do in the innermost step of each kernel, with nothing around it.
// Prints a name and steps per second on each line. Build with -O3 -march=native.

#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

typedef int32_t line __attribute__((vector_size(64)));

static volatile int32_t sink;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

// Sums lines at random places among the first `lines`, a power of two.
static double random_lines(const line* memory, uint32_t lines, long steps) {
    enum { PLACES = 1 << 12, AHEAD = 32 };
    static uint32_t places[PLACES + AHEAD];
    for (int i = 0; i < PLACES + AHEAD; i++) places[i] = random();
    line sum = {0};
    const double start = now();
    for (uint32_t round = 0; round < steps / PLACES; round++) {
        const uint32_t shift = round * 2654435761u;
        for (int i = 0; i < PLACES; i++) {
            __builtin_prefetch(&memory[(places[i + AHEAD] ^ shift) & (lines - 1)]);
            sum ^= memory[(places[i] ^ shift) & (lines - 1)];
        }
    }
    sink = sum[0];
    return steps / (now() - start);
}

// Compares 16 codes from the L1 cache with one, and adds a gain where they are equal.
static double compare_and_add(const int32_t* codes, long steps) {
    int32_t sums[128] = {0};
    const double start = now();
    for (int32_t term = 0; term < steps / 8; term++) {
        const int32_t* column = codes + term % 32 * 128;
#pragma GCC unroll 8
        for (int lane = 0; lane < 128; lane++) sums[lane] = column[lane] == term ? sums[lane] + 3 : sums[lane];
    }
    for (int lane = 0; lane < 128; lane++) sink += sums[lane];
    return steps / (now() - start);
}

// In a merge, each load waits for the comparison of the one before.
static double merge_steps(const int32_t* grams, long steps) {
    uint32_t place = 0;
    const double start = now();
    for (long step = 0; step < steps; step++) place = (uint8_t)(place + (grams[place] <= (int32_t)step));
    sink = place;
    return steps / (now() - start);
}

int main(void) {
    const size_t bytes = 256 << 20;
    line* memory = aligned_alloc(2 << 20, bytes);
    if (!memory) return 1;
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    memset(memory, 1, bytes);
    printf("compare_and_add %g\n", compare_and_add((int32_t*)memory, 1L << 31));
    printf("line_from_memory %g\n", random_lines(memory, bytes / sizeof(line), 1L << 27));
    printf("merge_step %g\n", merge_steps((int32_t*)memory, 1L << 28));
    return 0;
}
