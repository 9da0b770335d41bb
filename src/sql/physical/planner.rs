//! Turns the logical node into its execution plan.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{LogicalPlan, UserDefinedLogicalNode};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_planner::{DefaultPhysicalPlanner, ExtensionPlanner, PhysicalPlanner};
use linkage_engine::runtime::Cancel;

use super::input_order;
use crate::sql::exec::{MatchExec, RightSource, add_guards};
use crate::sql::logical::MatchNode;
use crate::sql::settings::Settings;

/// Plans the queries that contain a [`MatchNode`]. A session has one query planner, and planners cannot
/// be combined, so all other queries go to the planner that the session had before.
#[derive(Debug)]
pub struct LinkageQueryPlanner {
    previous: Arc<dyn QueryPlanner + Send + Sync>,
}

impl LinkageQueryPlanner {
    pub fn wrapping(previous: Arc<dyn QueryPlanner + Send + Sync>) -> Self {
        Self { previous }
    }
}

#[async_trait]
impl QueryPlanner for LinkageQueryPlanner {
    async fn create_physical_plan(&self, plan: &LogicalPlan, session: &dyn Session) -> Result<Arc<dyn ExecutionPlan>> {
        let stop_at_ours = |node: &LogicalPlan| match node {
            LogicalPlan::Extension(extension) if extension.node.as_any().is::<MatchNode>() => {
                Ok(TreeNodeRecursion::Stop)
            }
            _ => Ok(TreeNodeRecursion::Continue),
        };
        let planned = if plan.apply_with_subqueries(stop_at_ours)? == TreeNodeRecursion::Stop {
            DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(NodePlanner)])
                .create_physical_plan(plan, session)
                .await?
        } else {
            self.previous.create_physical_plan(plan, session).await?
        };
        // Only a statement's own threads have a flag. A program that embeds this crate gets DataFusion's plan as it is.
        if let Some(cancel) = Cancel::of_thread() { add_guards(planned, &cancel) } else { Ok(planned) }
    }
}

struct NodePlanner;

#[async_trait]
impl ExtensionPlanner for NodePlanner {
    async fn plan_extension(
        &self,
        planner: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        logical_inputs: &[&LogicalPlan],
        inputs: &[Arc<dyn ExecutionPlan>],
        session: &dyn Session,
        context: &PhysicalPlanningContext,
    ) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        let Some(node) = node.as_any().downcast_ref::<MatchNode>() else { return Ok(None) };
        let right_source = RightSource::of(logical_inputs[1], &inputs[1]);
        let partitions = session.config().target_partitions();
        let inputs =
            inputs.iter().map(|input| input_order::split_memory_tables(input, partitions)).collect::<Result<_>>()?;
        let schema = node.pair_schema()?;
        let only_if =
            node.only_if.as_ref().map(|condition| planner.create_physical_expr(condition, &schema, session, context));
        let settings = session.config_options().extensions.get::<Settings>().copied().unwrap_or_default();
        let mut plan: Arc<dyn ExecutionPlan> =
            Arc::new(MatchExec::new(Arc::clone(&node.spec), inputs, only_if.transpose()?, right_source, settings));
        #[cfg(feature = "cluster")]
        if let Some(remote) = super::remote::remote_plan(node, session)? {
            plan = remote;
        }
        for condition in &node.output_filters {
            plan = Arc::new(FilterExec::try_new(
                planner.create_physical_expr(condition, &DFSchema::empty(), session, context)?,
                plan,
            )?);
        }
        Ok(Some(plan))
    }
}
