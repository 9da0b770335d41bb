//! Decides which operators run on the executors, and into how many shares their left rows are split.

use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionContext;

use super::client::{DistributedExec, Split};
use super::portable::is_repeatable;
use super::scheduler::Scheduler;
use crate::sql::logical::{MatchNode, OperatorSpec};
use crate::sql::physical::{RemotePlanner, set_remote_planner};

/// Having more shares than executors evens out their speeds, and makes a lost share cheap to repeat.
const MIN_SHARES: usize = 8;

/// Makes the session send its searches to the scheduler at `url`.
pub fn use_cluster(context: &SessionContext, url: &str) -> linkage_io::error::Result<()> {
    set_remote_planner(context, DistributedPlanner { scheduler: Arc::new(Scheduler::at(url)?) });
    Ok(())
}

struct DistributedPlanner {
    scheduler: Arc<Scheduler>,
}

impl RemotePlanner for DistributedPlanner {
    fn plan(&self, node: &MatchNode, session: &dyn Session) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        let Some(state) = session.as_any().downcast_ref::<SessionState>() else { return Ok(None) };
        let can_search_in_shares = match node.spec.operator {
            OperatorSpec::Link(_) | OperatorSpec::NgramMatch(_) | OperatorSpec::Join(_) => true,
            OperatorSpec::Train(_) | OperatorSpec::Questions(_) | OperatorSpec::CountBlocks(_) => false,
            // These operators do not search, so they stay on the client.
            OperatorSpec::Cluster(_)
            | OperatorSpec::MatchQuality(_)
            | OperatorSpec::AuditQuality(_)
            | OperatorSpec::ClusterQuality(_)
            | OperatorSpec::Review(_)
            | OperatorSpec::Audit(_) => return Ok(None),
        };
        let mut node = node.clone();
        node.output_filters.clear();
        let left_rows_compete = node.spec.one_to_one || node.spec.operator.create().left_rows_may_compete();
        let learns = matches!(&node.spec.operator, OperatorSpec::Link(options) if options.learns_from_matches());
        let plan = node.into_plan();
        let can_split = can_search_in_shares && is_repeatable(&plan)?;
        let shares = if can_split { session.config().target_partitions().max(MIN_SHARES) as u32 } else { 1 };
        let split = Split { shares, trains: can_split && learns, resolves: can_split && left_rows_compete };
        Ok(Some(Arc::new(DistributedExec::new(plan, split, Arc::clone(&self.scheduler), state.clone()))))
    }
}
