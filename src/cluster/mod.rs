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
mod processes;
mod receipt;
mod shares;
mod shipping;

use std::sync::Arc;

use datafusion::prelude::SessionContext;
use url::Url;

pub use self::client::remote_plan;
pub use self::processes::{ExecutorOptions, run_executor, run_scheduler};
use crate::error::{Result, invalid};

const DEFAULT_PORT: u16 = 50050;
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

    fn url(&self) -> String {
        format!("http://{}:{}", self.host, self.port)
    }
}

pub fn use_cluster(context: &SessionContext, url: &str) -> Result<()> {
    context.state_ref().write().config_mut().set_extension(Arc::new(Scheduler::at(url)?));
    Ok(())
}
