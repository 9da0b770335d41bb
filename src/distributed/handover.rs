//! Holds an executor's preparation before training, until it is told to train or is given the model.

use std::sync::Arc;
use std::time::Duration;

use datafusion::logical_expr::LogicalPlan;
use linkage_engine::error::Result;
use linkage_engine::link::model::Model;
use linkage_engine::link::{Handover, LinkOptions};
use linkage_engine::runtime::Cancel;
use parking_lot::{Condvar, Mutex};
use tokio::sync::watch;

use crate::sql::logical::{MatchNode, MatchSpec, OperatorSpec};

/// A thread that waits looks this often whether its job has been dropped.
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub enum Order {
    Train,
    Use(Model),
}

#[derive(Debug, Default)]
pub struct ModelHandover {
    order: Mutex<Option<Order>>,
    is_ordered: Condvar,
    is_indexed: watch::Sender<bool>,
}

impl ModelHandover {
    /// Makes the linkage at the top of the plan wait here. Any other plan is returned as it is.
    pub fn attach(self: &Arc<Self>, plan: LogicalPlan) -> LogicalPlan {
        if let LogicalPlan::Extension(extension) = &plan
            && let Some(node) = extension.node.as_any().downcast_ref::<MatchNode>()
            && let OperatorSpec::Link(options) = &node.spec.operator
        {
            let operator = OperatorSpec::Link(LinkOptions { handover: Some(self.clone()), ..options.clone() });
            let mut node = node.clone();
            node.spec = Arc::new(MatchSpec { operator, ..*node.spec });
            return node.into_plan();
        }
        plan
    }

    /// Only the first order counts. Any later one would lead to the same model.
    pub fn give(&self, order: Order) {
        self.order.lock().get_or_insert(order);
        self.is_ordered.notify_all();
    }

    /// Returns once all is prepared that needs no model.
    pub async fn indexed(&self) {
        // This fails only if the sender is gone, which it is not while `self` lives.
        let _ = self.is_indexed.subscribe().wait_for(|&is_indexed| is_indexed).await;
    }
}

impl Handover for ModelHandover {
    fn wait(&self, cancel: &Cancel) -> Result<Option<Model>> {
        self.is_indexed.send_replace(true);
        let mut order = self.order.lock();
        loop {
            match &*order {
                Some(Order::Train) => return Ok(None),
                Some(Order::Use(model)) => return Ok(Some(model.clone())),
                None => _ = self.is_ordered.wait_for(&mut order, CANCEL_INTERVAL),
            }
            cancel.check()?;
        }
    }
}
