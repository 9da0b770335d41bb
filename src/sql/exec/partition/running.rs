//! The state of a plan whose first partition has started, and the task behind each of its streams.

use std::sync::Arc;

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use linkage_engine::runtime::Cancel;
use linkage_engine::select::Pace;

use super::completion::CompletionTracker;
use super::driver::SearchDriver;
use super::output::OutputSender;
use super::scope::ProbeScope;
use crate::sql::exec::build_side::{self, PreparedInputs};
use crate::sql::exec::execution::Execution;

pub struct RunningPlan {
    pub execution: Arc<Execution>,
    /// All streams await this one future, so the build side is prepared once.
    inputs: Shared<BoxFuture<'static, Result<Arc<PreparedInputs>, Arc<DataFusionError>>>>,
    completion: CompletionTracker,
}

impl RunningPlan {
    pub fn new(execution: Execution) -> Self {
        let execution = Arc::new(execution);
        let inputs = build_side::prepare(Arc::clone(&execution)).map(|inputs| inputs.map(Arc::new).map_err(Arc::new));
        Self { inputs: inputs.boxed().shared(), completion: CompletionTracker::new(Arc::clone(&execution)), execution }
    }

    #[cfg(feature = "report")]
    pub fn matcher(&self) -> Option<Arc<dyn linkage_engine::operator::Matcher>> {
        match &self.inputs.peek()?.as_ref().ok()?.build_side {
            build_side::BuildSide::InMemory(table) => Some(Arc::clone(&table.matcher)),
            build_side::BuildSide::OutOfCore(_) => None,
        }
    }

    /// Starts the search for the scope's left rows. Dropping the stream aborts its task, which cancels the search.
    pub fn stream(self: Arc<Self>, scope: ProbeScope) -> SendableRecordBatchStream {
        let mut builder = RecordBatchReceiverStream::builder(Arc::clone(&self.execution.schema), 2);
        let output = OutputSender::new(&self.execution, scope.metrics_partition(), builder.tx());
        builder.spawn(async move {
            let cancel = Cancel::default();
            let _guard = cancel.on_drop();
            let inputs = self.inputs.clone().await.map_err(DataFusionError::Shared)?;
            let driver = SearchDriver {
                execution: &self.execution,
                inputs: &inputs,
                scope: &scope,
                completion: &self.completion,
                output: &output,
                cancel: &cancel,
                pace: Pace::default(),
            };
            driver.run().await?;
            self.completion.finish(&scope);
            Ok(())
        });
        builder.build()
    }
}
