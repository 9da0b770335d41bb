//! Runs Ballista's scheduler and executor, with our codecs.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::extension::{EndpointOverrideFn, SessionConfigExt};
use ballista_core::utils::create_grpc_client_endpoint;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::{create_scheduler, start_grpc_service_with_listener};
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::prelude::SessionConfig;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};

use super::cancellation::CancellingEngine;
use super::executor::Executor;
use super::heartbeat::LastBeats;
use super::job::MAX_MESSAGE_BYTES;
use super::logical_codec::LogicalCodec;
use super::physical_codec::PhysicalCodec;
use super::scheduler_address::SchedulerAddress;
use crate::error::Error;

/// An executor that is silent for this long counts as lost, and its shares go to others.
const EXECUTOR_TIMEOUT_SECONDS: u64 = 15;
const HEARTBEAT_SECONDS: u64 = 2;
/// A finished job holds the tables that were sent with it. It is kept only until its client must have seen the end.
const FINISHED_JOB_SECONDS: u64 = 10;

fn failure(what: impl std::fmt::Display, reason: impl std::fmt::Display) -> DataFusionError {
    Error::Invalid(format!("{what}: {reason}")).into()
}

/// The address as the host of a URL.
fn host_of(address: SocketAddr) -> String {
    if address.is_ipv6() { format!("[{}]", address.ip()) } else { address.ip().to_string() }
}

fn session_config() -> SessionConfig {
    SessionConfig::new_with_ballista().with_ballista_grpc_client_max_message_size(MAX_MESSAGE_BYTES)
}

/// Runs a scheduler until the future is dropped. It calls `on_listening` with the address that it listens on.
pub async fn run_scheduler(address: SocketAddr, on_listening: impl FnOnce(SocketAddr)) -> Result<()> {
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .map_err(|error| failure(format!("cannot listen on {address}"), error))?;
    let (address, beats) = (listener.local_addr()?, LastBeats::default());
    let config = SchedulerConfig {
        bind_host: address.ip().to_string(),
        external_host: host_of(address),
        bind_port: address.port(),
        scheduling_policy: TaskSchedulingPolicy::PushStaged,
        executor_timeout_seconds: EXECUTOR_TIMEOUT_SECONDS,
        expire_dead_executor_interval_seconds: 1,
        finished_job_state_clean_up_interval_seconds: FINISHED_JOB_SECONDS,
        no_executors_grace_period_seconds: EXECUTOR_TIMEOUT_SECONDS,
        grpc_server_max_decoding_message_size: MAX_MESSAGE_BYTES as u32,
        grpc_server_max_encoding_message_size: MAX_MESSAGE_BYTES as u32,
        grpc_client_max_message_size: MAX_MESSAGE_BYTES as u32,
        override_config_producer: Some(Arc::new(session_config)),
        override_session_builder: Some(beats.session_builder()),
        override_logical_codec: Some(Arc::new(LogicalCodec::default())),
        override_physical_codec: Some(Arc::new(PhysicalCodec { ballista: Default::default(), runner: None })),
        ..SchedulerConfig::default()
    };
    let serve = async {
        let cluster = BallistaCluster::new_from_config(&config).await?;
        let scheduler = create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(cluster, Arc::new(config)).await?;
        let _watchdog = SpawnedTask::spawn(beats.cancel_abandoned_jobs(scheduler.clone()));
        on_listening(address);
        start_grpc_service_with_listener(listener, scheduler).await
    };
    serve.await.map_err(|error| failure("the scheduler stopped", error))
}

/// How to run an executor.
pub struct ExecutorOptions {
    /// The scheduler's URL.
    pub scheduler: String,
    /// The address from which clients fetch results. Port 0 stands for any free port.
    pub address: SocketAddr,
    /// The size of the memory pool in bytes. Without a limit, Ballista takes 70% of the machine's memory.
    pub memory_limit: Option<usize>,
    /// This function is called with a line of text about each job and each share.
    pub log: fn(&str),
}

/// Runs an executor for the scheduler until the future is dropped.
pub async fn run_executor(options: ExecutorOptions) -> Result<()> {
    let ExecutorOptions { scheduler, address, memory_limit, log } = options;
    let SchedulerAddress { host, port } = SchedulerAddress::parse(&scheduler)?;
    if address.ip().is_unspecified() {
        return Err(failure(
            address.ip(),
            "others could not reach the executor by it. Give this machine's own address",
        ));
    }
    // The scheduler sends tasks to a second port. That is the next higher one, so that a firewall rule can name it.
    let bind = |port| {
        TcpListener::bind((address.ip(), port))
            .map_err(|error| failure(format!("cannot listen on port {port} of {}", address.ip()), error))
    };
    let listeners =
        [bind(address.port())?, bind(if address.port() == 0 { 0 } else { address.port().wrapping_add(1) })?];
    let (results_port, tasks_port) = (listeners[0].local_addr()?.port(), listeners[1].local_addr()?.port());
    drop(listeners);
    // Results are personal records. This folder is private, and is removed when the executor stops.
    let folder = tempfile::Builder::new().prefix("linkage-").tempdir()?;
    // A task names the address that its scheduler listens on. If that stands for all of them, it leads nowhere from here.
    let scheduler_url = format!("http://{host}:{port}");
    let reachable: EndpointOverrideFn = Arc::new(move |endpoint| match endpoint.uri().host() {
        Some("0.0.0.0" | "[::]") => Ok(create_grpc_client_endpoint(scheduler_url.clone(), None)?),
        _ => Ok(endpoint),
    });
    let config = ExecutorProcessConfig {
        bind_host: host_of(address),
        external_host: Some(host_of(address)),
        override_create_grpc_client_endpoint: Some(reachable),
        port: results_port,
        grpc_port: tasks_port,
        scheduler_host: host,
        scheduler_port: port,
        // The executor takes one task at a time, because one share keeps all cores and devices busy.
        vcores: 1,
        task_scheduling_policy: TaskSchedulingPolicy::PushStaged,
        work_dir: Some(folder.path().to_string_lossy().into_owned()),
        executor_heartbeat_interval_seconds: HEARTBEAT_SECONDS,
        override_execution_engine: Some(Arc::new(CancellingEngine)),
        memory_pool_size: memory_limit.map(|bytes| bytes as u64),
        grpc_max_decoding_message_size: MAX_MESSAGE_BYTES as u32,
        grpc_max_encoding_message_size: MAX_MESSAGE_BYTES as u32,
        override_config_producer: Some(Arc::new(session_config)),
        override_logical_codec: Some(Arc::new(LogicalCodec::default())),
        override_physical_codec: Some(Arc::new(PhysicalCodec {
            ballista: Default::default(),
            runner: Some(Arc::new(Executor::new(log))),
        })),
        ..ExecutorProcessConfig::default()
    };
    log(&format!("Listening on {}, for {scheduler}", SocketAddr::new(address.ip(), results_port)));
    start_executor_process(Arc::new(config))
        .await
        .map_err(|error| failure(format!("cannot work for {scheduler}"), error))
}
