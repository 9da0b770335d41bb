//! The threads on which one statement runs.
//!
//! Some of DataFusion's operators compute for minutes without yielding. On shared threads they would hold up every
//! other statement, and the very timers and signals that should stop them.

use std::time::Duration;

use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, stream};
use linkage_engine::runtime::{Cancel, CancelOnDrop};
use parking_lot::{Condvar, Mutex};
use tokio::runtime::{Builder, Handle, Runtime};

use crate::blocking::STACK_BYTES;

/// The threads of all statements that have not ended, also of those that were cancelled.
static RUNNING: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());

/// A program calls this before it ends, because the threads of a cancelled statement still clean up after it.
pub fn wait_for_statement_threads(timeout: Duration) {
    RUNNING.1.wait_while_for(&mut RUNNING.0.lock(), |running| *running > 0, timeout);
}

/// Dropping this cancels whatever runs on the threads.
pub struct StatementThreads {
    handle: Handle,
    _cancel: CancelOnDrop,
    _runtime: RuntimeOwner,
}

impl StatementThreads {
    /// Only the client of a cluster needs sockets. They take file handles, which a server needs for its connections.
    pub fn start(needs_sockets: bool) -> Result<Self> {
        let (cancel, mut builder) = (Cancel::default(), Builder::new_multi_thread());
        let _cancel = cancel.on_drop();
        builder.enable_time().thread_stack_size(STACK_BYTES);
        builder.on_thread_start(move || {
            *RUNNING.0.lock() += 1;
            cancel.give_to_thread();
        });
        builder.on_thread_stop(|| {
            *RUNNING.0.lock() -= 1;
            RUNNING.1.notify_all();
        });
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
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
