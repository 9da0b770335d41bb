// Shared by the kernels that return a list of pairs. Such a kernel ends in REPORT_PARAMETERS.

#define REPORT_PARAMETERS __global uint* found, volatile __global uint* found_count, const uint capacity
#define REPORT(query, right, value) report(found, found_count, capacity, query, right, value)

// A count above the capacity tells the host to repeat the launch in smaller pieces. Counting stops
// there, so that it cannot wrap.
void report(REPORT_PARAMETERS, const uint query, const uint right, const uint value) {
    const uint slot = atomic_inc(found_count);
    if (slot < capacity) {
        vstore3((uint3)(query, right, value), slot, found);
    } else if (slot > capacity) {
        atomic_dec(found_count);
    }
}
