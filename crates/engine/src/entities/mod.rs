//! What is done with matched pairs: grouping them into entities, and judging them against a truth.

mod average_linkage;
mod cluster;
mod disjoint_sets;
mod links;
mod match_quality;

pub use cluster::{Cluster, MergeRule};
pub use match_quality::MatchQuality;
