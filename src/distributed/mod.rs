//! Matching on a Ballista cluster.
//!
//! The client plans a query as ever. Each topmost operator that searches becomes one Ballista job, which
//! carries that operator's logical plan and has one task for each share of the left rows. An executor
//! plans it once, and so prepares the right side and learns the model once, from the same whole inputs
//! as every other. All that stands above the operator runs on the client.

mod client;
mod codec;
mod executor;
mod job;
mod planner;
mod processes;
mod receipt;
mod shares;
mod shipping;
mod stopping;

use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::Url;

pub use self::planner::use_cluster;
pub use self::processes::{ExecutorOptions, run_executor, run_scheduler};
use crate::error::{Result, invalid};

const DEFAULT_PORT: u16 = 50050;
/// Executors that were started just before a query get so long.
const JOINING_TIME: Duration = Duration::from_secs(5);
/// Tables in memory travel within the plan.
const MOST_MESSAGE_BYTES: usize = 1 << 30;

/// A scheduler's address. A session that has one as an extension runs its matching there.
#[derive(Debug)]
struct Scheduler {
    host: String,
    port: u16,
}

impl Scheduler {
    fn at(url: &str) -> Result<Self> {
        let parsed = Url::parse(&if url.contains("://") { url.to_owned() } else { format!("df://{url}") });
        match parsed.ok().filter(|url| ["df", "http"].contains(&url.scheme())) {
            Some(url) if url.has_host() => Ok(Self {
                host: url.host_str().unwrap_or_default().to_owned(),
                port: url.port().unwrap_or(DEFAULT_PORT),
            }),
            _ => invalid!("'{url}' is no address of a scheduler, such as df://localhost:{DEFAULT_PORT}"),
        }
    }

    /// Ballista would keep a job waiting for ever where no executor has joined.
    async fn wait_for_executors(&self) -> Result<()> {
        let (Self { host, port }, start) = (self, Instant::now());
        let is_ready = || async {
            let (mut stream, mut status) = (TcpStream::connect(format!("{host}:{port}")).await?, [0; 12]);
            stream.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").await?;
            stream.read_exact(&mut status).await.map(|_| status.ends_with(b"200"))
        };
        loop {
            match tokio::time::timeout(JOINING_TIME, is_ready()).await {
                Ok(Ok(true)) => return Ok(()),
                Ok(Ok(false)) if start.elapsed() < JOINING_TIME => tokio::time::sleep(Duration::from_millis(100)).await,
                Ok(Ok(false)) => {
                    invalid!("the scheduler at {host}:{port} has no executor. Start one with linkage executor")
                }
                _ => invalid!("no scheduler answers at {host}:{port}. Start one with linkage scheduler"),
            }
        }
    }

    fn url(&self) -> String {
        format!("http://{}:{}", self.host, self.port)
    }
}
