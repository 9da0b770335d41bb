//! Where a scheduler listens, and whether it is ready for a job.

use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::Url;

use crate::error::{Result, invalid};

const DEFAULT_PORT: u16 = 50050;
/// A query waits this long for an executor, which may have been started just before it.
const EXECUTOR_JOIN_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct SchedulerAddress {
    pub host: String,
    pub port: u16,
}

impl SchedulerAddress {
    pub fn parse(url: &str) -> Result<Self> {
        let parsed = Url::parse(&if url.contains("://") { url.to_owned() } else { format!("df://{url}") });
        match parsed.ok().filter(|url| ["df", "http"].contains(&url.scheme())) {
            Some(url) if url.has_host() => Ok(Self {
                host: url.host_str().unwrap_or_default().to_owned(),
                port: url.port().unwrap_or(DEFAULT_PORT),
            }),
            _ => invalid!("'{url}' is no address of a scheduler, such as df://localhost:{DEFAULT_PORT}"),
        }
    }

    /// Fails unless the scheduler answers and has an executor. Without one, Ballista would keep a job
    /// waiting for ever.
    pub async fn wait_for_executors(&self) -> Result<()> {
        let (Self { host, port }, start) = (self, Instant::now());
        let is_ready = || async {
            let (mut stream, mut status) = (TcpStream::connect(format!("{host}:{port}")).await?, [0; 12]);
            stream.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").await?;
            stream.read_exact(&mut status).await.map(|_| status.ends_with(b"200"))
        };
        loop {
            match tokio::time::timeout(EXECUTOR_JOIN_TIMEOUT, is_ready()).await {
                Ok(Ok(true)) => return Ok(()),
                Ok(Ok(false)) if start.elapsed() < EXECUTOR_JOIN_TIMEOUT => {
                    tokio::time::sleep(Duration::from_millis(100)).await
                }
                Ok(Ok(false)) => {
                    invalid!("the scheduler at {host}:{port} has no executor. Start one with linkage executor")
                }
                _ => invalid!("no scheduler answers at {host}:{port}. Start one with linkage scheduler"),
            }
        }
    }

    pub fn url(&self) -> String {
        format!("http://{}:{}", self.host, self.port)
    }
}
