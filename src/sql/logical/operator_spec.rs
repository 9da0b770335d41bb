//! The engine's operators as plain data, which a plan can show and send to another machine.

use std::fmt;
use std::sync::Arc;

use linkage_engine::entities::{Audit, AuditQuality, Cluster, ClusterQuality, MatchQuality, Review};
use linkage_engine::join::{Similarity, SimilarityJoin};
use linkage_engine::link::{CountBlocks, Link, LinkOptions, Questions, Train};
use linkage_engine::ngram::NgramMatch;
use linkage_engine::operator::Operator;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub enum OperatorSpec {
    Link(LinkOptions),
    Train(LinkOptions),
    Questions(LinkOptions),
    CountBlocks(LinkOptions),
    NgramMatch(NgramMatch),
    Join(SimilarityJoin),
    Cluster(Cluster),
    MatchQuality(MatchQuality),
    AuditQuality(AuditQuality),
    ClusterQuality(ClusterQuality),
    Review(Review),
    Audit(Audit),
}

impl OperatorSpec {
    pub fn create(&self) -> Arc<dyn Operator> {
        match self {
            Self::Link(options) => Arc::new(Link::new(options.clone(), linkage_splink::import)),
            Self::Train(options) => Arc::new(Train::new(options.clone(), linkage_splink::import)),
            Self::Questions(options) => Arc::new(Questions::new(options.clone(), linkage_splink::import)),
            Self::CountBlocks(options) => Arc::new(CountBlocks::new(options.clone(), linkage_splink::import)),
            Self::NgramMatch(operator) => Arc::new(operator.clone()),
            Self::Join(operator) => Arc::new(operator.clone()),
            Self::Cluster(operator) => Arc::new(operator.clone()),
            Self::MatchQuality(operator) => Arc::new(operator.clone()),
            Self::AuditQuality(operator) => Arc::new(operator.clone()),
            Self::ClusterQuality(operator) => Arc::new(operator.clone()),
            Self::Review(operator) => Arc::new(operator.clone()),
            Self::Audit(operator) => Arc::new(operator.clone()),
        }
    }

    /// The name of the logical node, as `EXPLAIN` shows it.
    pub fn name(&self) -> &'static str {
        self.exec_name().trim_end_matches("Exec")
    }

    /// The name of the execution plan, as `EXPLAIN` shows it.
    pub fn exec_name(&self) -> &'static str {
        match self {
            Self::Link(_) => "PrlLinkExec",
            Self::Train(_) => "PrlTrainExec",
            Self::Questions(_) => "PrlQuestionsExec",
            Self::CountBlocks(_) => "PrlBlocksExec",
            Self::NgramMatch(_) | Self::Join(SimilarityJoin { similarity: Similarity::Ngram(_), .. }) => {
                "NgramMatchExec"
            }
            Self::Join(_) => "DistanceJoinExec",
            Self::Cluster(_) => "PrlClusterExec",
            Self::MatchQuality(_) | Self::AuditQuality(_) | Self::ClusterQuality(_) => "MatchQualityExec",
            Self::Review(_) => "PrlReviewExec",
            Self::Audit(_) => "PrlAuditExec",
        }
    }
}

impl fmt::Display for OperatorSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Link(options) | Self::Train(options) | Self::Questions(options) | Self::CountBlocks(options) => {
                options.fmt(f)
            }
            Self::NgramMatch(operator) => operator.fmt(f),
            Self::Join(operator) => operator.fmt(f),
            Self::Cluster(operator) => operator.fmt(f),
            Self::MatchQuality(operator) => operator.fmt(f),
            Self::AuditQuality(operator) => operator.fmt(f),
            Self::ClusterQuality(operator) => operator.fmt(f),
            Self::Review(operator) => operator.fmt(f),
            Self::Audit(operator) => operator.fmt(f),
        }
    }
}
