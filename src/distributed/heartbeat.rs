//! Cancels the job of a client that has gone without a word.
//!
//! Ballista has no message for this. But it shows the settings of every session that a client creates or updates to
//! our session builder, so a client keeps updating one that has its job's name.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ballista_core::config::BALLISTA_JOB_NAME;
use ballista_core::serde::protobuf::{CreateUpdateSessionParams, KeyValuePair};
use ballista_core::utils::default_session_builder;
use ballista_scheduler::scheduler_server::{SchedulerServer, SessionBuilder};
use datafusion::common::runtime::SpawnedTask;
use datafusion::prelude::SessionConfig;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use linkage_io::block_on::io_runtime;
use linkage_io::error::Result;
use parking_lot::Mutex;

use super::scheduler::Scheduler;

const INTERVAL: Duration = Duration::from_millis(500);
/// A client on a busy machine may miss some beats.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);

/// Tells the scheduler that the job is still wanted, until the task is dropped.
pub fn start_beating(scheduler: Arc<Scheduler>, job_name: String) -> Result<SpawnedTask<()>> {
    let settings = vec![KeyValuePair { key: BALLISTA_JOB_NAME.to_owned(), value: Some(job_name.clone()) }];
    let beat = CreateUpdateSessionParams { session_id: job_name, settings };
    // The client's own threads may be computing for longer than the timeout.
    let _entered = io_runtime()?.enter();
    Ok(SpawnedTask::spawn(async move {
        loop {
            tokio::time::sleep(INTERVAL).await;
            let Some(mut connection) = scheduler.connect().await else { continue };
            while connection.create_update_session(beat.clone()).await.is_ok() {
                tokio::time::sleep(INTERVAL).await;
            }
        }
    }))
}

/// When each job's client was last heard of, by the job's name.
#[derive(Clone, Default)]
pub struct LastBeats(Arc<Mutex<HashMap<String, Instant>>>);

impl LastBeats {
    pub fn session_builder(&self) -> SessionBuilder {
        let beats = self.clone();
        Arc::new(move |config: SessionConfig| {
            let job_name = config.options().entries().into_iter().find(|entry| entry.key == BALLISTA_JOB_NAME);
            beats.0.lock().extend(job_name.and_then(|entry| Some((entry.value?, Instant::now()))));
            default_session_builder(config)
        })
    }

    /// Runs until the future is dropped.
    pub async fn cancel_abandoned_jobs(self, scheduler: SchedulerServer<LogicalPlanNode, PhysicalPlanNode>) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            self.0.lock().retain(|_, beat| beat.elapsed() < CLIENT_TIMEOUT);
            for (id, job) in &*scheduler.state.task_manager.get_running_job_cache() {
                let name = job.execution_graph.read().await.job_name().to_owned();
                if !self.0.lock().contains_key(&name) {
                    let _ = scheduler.cancel_job(id.clone()).await;
                }
            }
        }
    }
}
