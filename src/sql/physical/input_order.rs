//! Keeps the rows of an input in order, partition after partition.
//!
//! Without a key, or among equal keys, the earlier row wins a tie. DataFusion has three ways of
//! shuffling rows for parallelism, and with any of them the winner would depend on settings. This file
//! prevents round-robin repartitioning and the splitting of tables in memory by size. Execution turns off
//! the third, work stealing between the partitions of a file scan.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, Partitioning};

use crate::sql::exec::{MatchExec, is_row_wise};

type PlanRef = Arc<dyn ExecutionPlan>;

/// Removes round-robin repartitioning below our operators.
#[derive(Debug)]
pub struct KeepInputOrder;

impl PhysicalOptimizerRule for KeepInputOrder {
    fn optimize(&self, plan: PlanRef, _config: &ConfigOptions) -> Result<PlanRef> {
        let without_round_robin = |plan: PlanRef| match plan.downcast_ref::<RepartitionExec>() {
            Some(shuffle) if matches!(shuffle.partitioning(), Partitioning::RoundRobinBatch(_)) => {
                Ok(Transformed::yes(Arc::clone(shuffle.input())))
            }
            _ => Ok(Transformed::no(plan)),
        };
        // Operators above rely on the number of our output partitions, which a MatchExec keeps.
        let rewrite = |plan: PlanRef| {
            if plan.is::<MatchExec>() {
                plan.map_children(|input| rewrite_row_wise(input, &without_round_robin))
            } else {
                Ok(Transformed::no(plan))
            }
        };
        plan.transform_up(rewrite).data()
    }

    fn name(&self) -> &str {
        "linkage_keep_input_order"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Splits each table in memory into `partitions` runs of consecutive batches. If it had fewer, DataFusion
/// would deal out its batches by size, and so reorder them.
pub fn split_memory_tables(input: &PlanRef, partitions: usize) -> Result<PlanRef> {
    let split = |plan: PlanRef| {
        let source = plan
            .downcast_ref::<DataSourceExec>()
            .and_then(|scan| scan.data_source().downcast_ref::<MemorySourceConfig>());
        let Some(table) = source else { return Ok(Transformed::no(plan)) };
        if table.partitions().len() >= partitions || plan.fetch().is_some() {
            return Ok(Transformed::no(plan));
        }
        let batches = table.partitions().concat();
        let part = |index: usize| {
            batches[index * batches.len() / partitions..(index + 1) * batches.len() / partitions].to_vec()
        };
        let parts: Vec<_> = (0..partitions).map(part).collect();
        Ok(Transformed::yes(MemorySourceConfig::try_new_exec(
            &parts,
            table.original_schema(),
            table.projection().clone(),
        )? as PlanRef))
    };
    rewrite_row_wise(Arc::clone(input), &split).data()
}

/// Rewrites the plan's topmost node, and descends through nodes that keep order and accept any
/// partitioning. It stops at other nodes, such as joins, because their rows have no order to keep.
fn rewrite_row_wise(
    plan: PlanRef,
    rewrite: &dyn Fn(PlanRef) -> Result<Transformed<PlanRef>>,
) -> Result<Transformed<PlanRef>> {
    rewrite(plan)?.transform_data(|plan| {
        if is_row_wise(&plan) {
            plan.map_children(|child| rewrite_row_wise(child, rewrite))
        } else {
            Ok(Transformed::no(plan))
        }
    })
}
