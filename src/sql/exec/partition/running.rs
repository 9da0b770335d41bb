//! The state of a plan whose first partition has started, and the task behind each of its streams.

use std::sync::{Arc, OnceLock};

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use linkage_engine::link::model::{Model, Thresholds};
use linkage_engine::link::model_of;
use linkage_engine::runtime::{Cancel, Code, Listener, Message};
use linkage_engine::select::Pace;
use linkage_io::error::list;
use parking_lot::Mutex;

use super::completion::CompletionTracker;
use super::driver::SearchDriver;
use super::output::OutputSender;
use super::scope::ProbeScope;
use crate::sql::exec::build_side::{self, BuildSide, PreparedInputs};
use crate::sql::exec::execution::Execution;

type SharedInputs = Shared<BoxFuture<'static, Result<Arc<PreparedInputs>, Arc<DataFusionError>>>>;

pub struct RunningPlan {
    pub execution: Arc<Execution>,
    /// All streams await this one future, so the build side is prepared once. The last partition to end drops it,
    /// because the plan lives on while the operators above it need the memory.
    inputs: Mutex<Option<SharedInputs>>,
    /// The model that a linkage goes by, once its build side is ready.
    pub model: OnceLock<(Model, Thresholds)>,
    completion: CompletionTracker,
}

impl RunningPlan {
    pub fn new(execution: Execution) -> Self {
        let execution = Arc::new(execution);
        let completion = CompletionTracker::new(Arc::clone(&execution));
        Self { execution, inputs: Mutex::default(), model: OnceLock::new(), completion }
    }

    async fn inputs(&self) -> Result<Arc<PreparedInputs>> {
        let prepare =
            || build_side::prepare(Arc::clone(&self.execution)).map(|inputs| inputs.map(Arc::new).map_err(Arc::new));
        let inputs = self.inputs.lock().get_or_insert_with(|| prepare().boxed().shared()).clone();
        let inputs = inputs.await.map_err(DataFusionError::Shared)?;
        if let BuildSide::InMemory(table) = &inputs.build_side
            && let Some((model, thresholds)) = model_of(&*table.matcher)
        {
            self.model.get_or_init(|| (model.clone(), thresholds));
            self.execution.listener.message(&compared(model));
        }
        Ok(inputs)
    }

    /// Starts the search for the scope's left rows. Dropping the stream aborts its task, which cancels the search.
    pub fn stream(self: Arc<Self>, scope: ProbeScope) -> SendableRecordBatchStream {
        let schema = scope.step().schema(&self.execution.schema);
        let mut builder = RecordBatchReceiverStream::builder(schema, 2);
        let output = OutputSender::new(&self.execution, scope.metrics_partition(), builder.tx());
        builder.spawn(async move {
            let cancel = Cancel::default();
            let _guard = cancel.on_drop();
            let inputs = self.inputs().await?;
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
            if self.completion.finish(&scope) {
                self.inputs.lock().take();
                self.execution.report_summary();
            }
            Ok(())
        });
        builder.build()
    }
}

fn compared(model: &Model) -> Message {
    let columns = Vec::from_iter(model.comparisons.iter().flat_map(|comparison| &comparison.columns));
    let mut message = Message::new(Code::Compared, list(model.comparisons.iter().map(|comparison| &comparison.field)));
    message.fields.insert("columns".to_owned(), serde_json::json!(columns));
    message
}
