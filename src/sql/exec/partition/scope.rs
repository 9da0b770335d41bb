//! Which of the left rows one stream of results is for.

use std::sync::Arc;

use crate::sql::exec::share::{Share, Step};

pub enum ProbeScope {
    /// The rows of one output partition of a query that runs in this process.
    Partition(usize),
    /// The rows of one task of a distributed query.
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    Share(Arc<Share>),
}

impl ProbeScope {
    pub fn share(&self) -> Option<&Share> {
        match self {
            Self::Partition(_) => None,
            Self::Share(share) => Some(share),
        }
    }

    pub fn step(&self) -> &Step {
        self.share().map_or(&Step::All, |share| &share.step)
    }

    /// Returns the partition under which the stream's metrics are recorded.
    pub fn metrics_partition(&self) -> usize {
        match self {
            Self::Partition(partition) => *partition,
            Self::Share(_) => 0,
        }
    }
}
