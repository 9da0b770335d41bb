//! What is done with matched pairs: grouping them into entities, picking some for a review or an audit, and judging
//! them against a truth.

mod audit;
mod audit_quality;
mod average_linkage;
mod cluster;
mod cluster_quality;
mod conflicts;
mod explanation;
mod found_pairs;
mod grouping;
mod identifiers;
mod links;
mod match_quality;
mod ranking;
mod review;
mod tally;

pub use audit::{Audit, SAMPLING_WEIGHT};
pub use audit_quality::AuditQuality;
pub use cluster::Cluster;
pub use cluster_quality::ClusterQuality;
pub use explanation::EXPLAINING_COLUMNS;
pub use grouping::MergeRule;
pub use match_quality::MatchQuality;
pub use review::Review;
