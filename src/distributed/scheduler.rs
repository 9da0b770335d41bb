//! A scheduler as clients and executors see it: where it listens, and whether it is ready for a job.

use std::fmt;
use std::time::{Duration, Instant};

use ballista_core::serde::protobuf::GetJobStatusParams;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use linkage_io::error::{Result, invalid};
use tonic::metadata::MetadataValue;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request};
use url::Url;

use super::token::Token;

const DEFAULT_PORT: u16 = 50050;
/// A query waits this long for an executor, which may have been started just before it.
const EXECUTOR_JOIN_TIMEOUT: Duration = Duration::from_secs(5);
/// The scheduler refuses a request with this header while it has no executor.
pub const NEEDS_EXECUTOR: &str = "linkage-needs-executor";

pub struct Scheduler {
    pub host: String,
    pub port: u16,
    pub token: Token,
}

impl fmt::Display for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

impl Scheduler {
    pub fn at(url: &str) -> Result<Self> {
        let parsed = Url::parse(&if url.contains("://") { url.to_owned() } else { format!("df://{url}") });
        match parsed.ok().filter(|url| ["df", "http"].contains(&url.scheme())) {
            Some(url) if url.has_host() => Ok(Self {
                host: url.host_str().unwrap_or_default().to_owned(),
                port: url.port().unwrap_or(DEFAULT_PORT),
                token: Token::load()?,
            }),
            _ => invalid!("'{url}' is no address of a scheduler, such as df://localhost:{DEFAULT_PORT}"),
        }
    }

    pub fn url(&self) -> String {
        format!("http://{self}")
    }

    pub async fn connect(&self) -> Option<SchedulerGrpcClient<Channel>> {
        let endpoint = self.token.sign(Endpoint::from_shared(self.url()).ok()?).ok()?;
        Some(SchedulerGrpcClient::new(endpoint.connect().await.ok()?))
    }

    /// Returns whether the scheduler has an executor. Fails unless it answers, and takes the token.
    pub async fn has_executor(&self) -> Result<bool> {
        let ask = async {
            let mut request = Request::new(GetJobStatusParams::default());
            request.metadata_mut().insert(NEEDS_EXECUTOR, MetadataValue::from_static("true"));
            Some(self.connect().await?.get_job_status(request).await.map_err(|status| status.code()))
        };
        match tokio::time::timeout(EXECUTOR_JOIN_TIMEOUT, ask).await {
            Ok(Some(Ok(_))) => Ok(true),
            Ok(Some(Err(Code::FailedPrecondition))) => Ok(false),
            Ok(Some(Err(Code::Unauthenticated))) => {
                invalid!(
                    "the scheduler at {self} has another token. Set LINKAGE_TOKEN to the same value for all processes"
                )
            }
            _ => invalid!("no scheduler answers at {self}. Start one with linkage scheduler"),
        }
    }

    /// Without an executor, Ballista would keep a job waiting for ever.
    pub async fn wait_for_executors(&self) -> Result<()> {
        let start = Instant::now();
        while !self.has_executor().await? {
            if start.elapsed() > EXECUTOR_JOIN_TIMEOUT {
                invalid!("the scheduler at {self} has no executor. Start one with linkage executor");
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }
}
