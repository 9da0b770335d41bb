//! Runs Ballista's scheduler and executor, with our codecs. We serve their ports ourselves, so that each asks for the
//! token. The port on which an executor would be sent tasks cannot do that, so executors fetch their tasks instead.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use arrow_flight::flight_service_server::FlightServiceServer;
use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::error::BallistaError;
use ballista_core::extension::SessionConfigExt;
use ballista_core::serde::protobuf::scheduler_grpc_server::SchedulerGrpcServer;
use ballista_core::utils::create_grpc_server;
use ballista_executor::ArrowFlightServerProvider;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_executor::flight_service::BallistaFlightService;
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::create_scheduler;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::prelude::SessionConfig;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use linkage_io::error::Error;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Status};

use super::cancellation::CancellingEngine;
use super::executor::Executor;
use super::heartbeat::LastBeats;
use super::job::MAX_MESSAGE_BYTES;
use super::logical_codec::LogicalCodec;
use super::physical_codec::PhysicalCodec;
use super::scheduler::{NEEDS_EXECUTOR, Scheduler};
use super::token::Token;

/// An executor that is silent for this long counts as lost, and its shares go to others.
const EXECUTOR_TIMEOUT_SECONDS: u64 = 15;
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
    let token = Token::load()?;
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .map_err(|error| failure(format!("cannot listen on {address}"), error))?;
    let (address, beats) = (listener.local_addr()?, LastBeats::default());
    let config = SchedulerConfig {
        bind_host: address.ip().to_string(),
        external_host: host_of(address),
        bind_port: address.port(),
        scheduling_policy: TaskSchedulingPolicy::PullStaged,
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
        let service = SchedulerGrpcServer::new(scheduler.clone())
            .max_decoding_message_size(MAX_MESSAGE_BYTES)
            .max_encoding_message_size(MAX_MESSAGE_BYTES);
        let admit = move |request: Request<()>| match token.check(request)? {
            request if request.metadata().contains_key(NEEDS_EXECUTOR) && !scheduler.is_ready() => {
                Err(Status::failed_precondition("no executor"))
            }
            request => Ok(request),
        };
        on_listening(address);
        let server = Server::builder().add_service(InterceptedService::new(service, admit));
        Ok(server.serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true))).await?)
    };
    serve.await.map_err(|error: BallistaError| failure("the scheduler stopped", error))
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
    let (url, scheduler) = (&scheduler, Arc::new(Scheduler::at(&scheduler)?));
    if address.ip().is_unspecified() {
        return Err(failure(
            address.ip(),
            "others could not reach the executor by it. Give this machine's own address",
        ));
    }
    let address = TcpListener::bind(address)
        .map_err(|error| failure(format!("cannot listen on port {} of {}", address.port(), address.ip()), error))?
        .local_addr()?;
    // Ballista would go on asking for tasks with a token that is refused.
    scheduler.has_executor().await?;
    // Results are personal records. This folder is private, and is removed when the executor stops.
    let folder = tempfile::Builder::new().prefix("linkage-").tempdir()?;
    let config = ExecutorProcessConfig {
        bind_host: host_of(address),
        external_host: Some(host_of(address)),
        override_create_grpc_client_endpoint: Some(scheduler.token.signer()),
        override_arrow_flight_service: Some(results_server(scheduler.token.clone())),
        port: address.port(),
        // The scheduler still tries to call an executor when a job is cancelled, and this port leads nowhere.
        grpc_port: 0,
        scheduler_host: scheduler.host.clone(),
        scheduler_port: scheduler.port,
        // The executor takes one task at a time, because one share keeps all cores and devices busy.
        vcores: 1,
        task_scheduling_policy: TaskSchedulingPolicy::PullStaged,
        work_dir: Some(folder.path().to_string_lossy().into_owned()),
        override_execution_engine: Some(Arc::new(CancellingEngine(Arc::clone(&scheduler)))),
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
    log(&format!("Listening on {address}, for {url}"));
    start_executor_process(Arc::new(config)).await.map_err(|error| failure(format!("cannot work for {url}"), error))
}

/// Ballista's service from which clients fetch results, behind the token.
fn results_server(token: Token) -> Arc<ArrowFlightServerProvider> {
    Arc::new(move |folder, address, mut shutdown, config| {
        let token = token.clone();
        let service = FlightServiceServer::new(BallistaFlightService::new(folder))
            .max_decoding_message_size(MAX_MESSAGE_BYTES)
            .max_encoding_message_size(MAX_MESSAGE_BYTES);
        let server = create_grpc_server(&config)
            .add_service(InterceptedService::new(service, move |request| token.check(request)));
        tokio::spawn(async move { Ok(server.serve_with_shutdown(address, shutdown.recv()).await?) })
    })
}
