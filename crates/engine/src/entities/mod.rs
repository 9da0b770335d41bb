//! What is done with matched pairs: grouping them into entities, and judging them against a truth.

mod cluster;
mod disjoint_sets;
mod match_quality;

pub use cluster::Cluster;
pub use match_quality::MatchQuality;
