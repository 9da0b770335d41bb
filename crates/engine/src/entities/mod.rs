//! What is done with matched pairs: grouping them into entities, picking some for review, and judging them against a
//! truth.

mod average_linkage;
mod cluster;
mod grouping;
mod identifiers;
mod links;
mod match_quality;
mod review;

pub use cluster::Cluster;
pub use grouping::MergeRule;
pub use match_quality::MatchQuality;
pub use review::Review;
