//! The threads on which one statement runs.
//!
//! Some of DataFusion's operators compute for minutes without yielding. On shared threads they would hold up every
//! other statement, and the very timers and signals that should stop them.

use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, stream};
use linkage_engine::runtime::{Cancel, CancelOnDrop};
use tokio::runtime::{Builder, Handle, Runtime};

use super::depth::depth_of;
use super::runtime::retire;
use crate::stack::{STACK_BYTES, stack_bytes_for};

/// What the stacks of a deep statement's workers may take together.
const MAX_WORKER_STACK_BYTES: usize = 1 << 30;

/// Dropping this cancels whatever runs on the threads.
pub struct StatementThreads {
    handle: Handle,
    _cancel: CancelOnDrop,
    _runtime: RuntimeOwner,
}

impl StatementThreads {
    /// Starts threads whose stacks suit the plan. Only the client of a cluster needs sockets. They take file handles,
    /// which a server needs for its connections.
    pub fn start(plan: &LogicalPlan, needs_sockets: bool) -> Result<Self> {
        let (cancel, mut builder) = (Cancel::default(), Builder::new_multi_thread());
        let (_cancel, stack_bytes) = (cancel.on_drop(), stack_bytes_for(depth_of(plan)?));
        builder.enable_time().thread_stack_size(stack_bytes).on_thread_start(move || cancel.give_to_thread());
        // Large stacks for many cores would exceed a limit on the address space.
        if stack_bytes > STACK_BYTES {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            builder.worker_threads(cores.min(MAX_WORKER_STACK_BYTES / stack_bytes));
        }
        let runtime = if needs_sockets { builder.enable_all() } else { &mut builder }.build()?;
        Ok(Self { handle: runtime.handle().clone(), _cancel, _runtime: RuntimeOwner(Some(runtime)) })
    }

    pub async fn run<T: Send + 'static>(&self, work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        let task = {
            let _entered = self.handle.enter();
            SpawnedTask::spawn(work)
        };
        task.join_unwind().await.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?
    }

    /// Returns the same batches, each computed on these threads when it is asked for.
    pub fn stream(self, batches: SendableRecordBatchStream) -> SendableRecordBatchStream {
        let schema = batches.schema();
        let next = |(mut batches, threads): (SendableRecordBatchStream, Self)| async move {
            let next = threads.run(async move { Ok(batches.next().await.transpose()?.map(|batch| (batch, batches))) });
            Ok(next.await?.map(|(batch, batches)| (batch, (batches, threads))))
        };
        Box::pin(RecordBatchStreamAdapter::new(schema, stream::try_unfold((batches, self), next)))
    }
}

/// An async task must not wait for threads to end, as dropping a runtime does.
struct RuntimeOwner(Option<Runtime>);

impl Drop for RuntimeOwner {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(retire);
    }
}
