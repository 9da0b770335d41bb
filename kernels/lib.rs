//! The OpenCL C source of each kernel, joined with the shared files that it needs.
//!
//! The folder is a crate of its own so that `cargo package` ships it. It is a part of `datafusion-linkage`, and
//! has no stable API.

/// Scores every pair of some left rows and a range of right rows.
pub const PRL_SCAN: &str = concat!(include_str!("vectors.cl"), include_str!("report.cl"), include_str!("prl_scan.cl"));

/// Scores listed pairs of rows.
pub const PRL_CANDIDATES: &str =
    concat!(include_str!("vectors.cl"), include_str!("report.cl"), include_str!("prl_candidates.cl"));

/// Bounds the scores of fuzzy comparisons, for runs of right rows.
pub const PRL_SIEVE: &str = concat!(include_str!("report.cl"), include_str!("prl_sieve.cl"));

/// Finds similar gram sets, and rules most pairs out without merging them.
pub const NGRAM_FILTER: &str = concat!(
    include_str!("vectors.cl"),
    include_str!("report.cl"),
    include_str!("ngram_common.cl"),
    include_str!("ngram_filter.cl")
);

/// Scores every pair of gram sets by merging.
pub const NGRAM_MERGE: &str =
    concat!(include_str!("report.cl"), include_str!("ngram_common.cl"), include_str!("ngram_merge.cl"));
