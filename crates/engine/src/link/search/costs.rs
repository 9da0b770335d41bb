//! What the steps of a search cost, in units of one pair from an index. They steer its choices, and never its result.

pub struct Costs {
    /// Choosing a probe and finding its bucket.
    pub probe: f32,
    /// Each attribute of a probe is one more way for a right row to escape it, which takes further probes.
    pub attribute: f32,
    /// Looking up one combination of near values.
    pub lookup: f32,
    /// Putting one right row into an index.
    pub indexed_row: f32,
    /// A scan scores this many pairs in the time of one from an index.
    pub scan_speedup: usize,
    /// A pair that passes the sieve takes this many times as long as one that does not.
    pub passed_pair: f32,
    /// The state of this many rows fits the L2 cache.
    pub rows_per_job: usize,
    /// What the kernels read of this many rows fits into the buffers of one command queue.
    pub rows_per_device_job: usize,
}

impl Costs {
    /// A pair takes about 4 ns, nearly all for its cache miss.
    const EXACT: Self = Self {
        probe: 90.0,
        attribute: 0.0,
        lookup: 0.0,
        indexed_row: 1.5,
        scan_speedup: 16,
        passed_pair: 0.0,
        rows_per_job: 512,
        rows_per_device_job: 1 << 16,
    };
    /// A pair takes under 1 ns in the sieve, so few large probes are best. A scan only finds more in the cache.
    const FUZZY: Self = Self {
        probe: 2000.0,
        attribute: 600.0,
        lookup: 300.0,
        indexed_row: 50.0,
        scan_speedup: 2,
        passed_pair: 100.0,
        rows_per_job: 128,
        rows_per_device_job: 1 << 14,
    };

    pub fn of(is_fuzzy: bool) -> &'static Self {
        if is_fuzzy { &Self::FUZZY } else { &Self::EXACT }
    }
}
