//! The hook through which a session runs its operators on other machines.

use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionContext;

use crate::sql::logical::MatchNode;

pub trait RemotePlanner: Send + Sync {
    /// Returns a plan that runs the node and its inputs elsewhere, or `None` if the node should run here.
    /// The caller applies the node's output filters.
    fn plan(&self, node: &MatchNode, session: &dyn Session) -> Result<Option<Arc<dyn ExecutionPlan>>>;
}

/// The extensions of a session's configuration are found by their concrete type, so the trait object needs one.
struct SessionRemotePlanner(Box<dyn RemotePlanner>);

pub fn set_remote_planner(context: &SessionContext, planner: impl RemotePlanner + 'static) {
    context.state_ref().write().config_mut().set_extension(Arc::new(SessionRemotePlanner(Box::new(planner))));
}

/// Asks the session's remote planner for a plan, if the session has one.
pub fn remote_plan(node: &MatchNode, session: &dyn Session) -> Result<Option<Arc<dyn ExecutionPlan>>> {
    match session.config().get_extension::<SessionRemotePlanner>() {
        Some(planner) => planner.0.plan(node, session),
        None => Ok(None),
    }
}
