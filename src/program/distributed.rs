//! `linkage scheduler` and `linkage executor`: the processes that spread a query over several machines.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use clap::Args;

use crate::distributed::{ExecutorOptions, run_executor, run_scheduler};
use crate::program::failure::Failure;
use crate::program::memory_limit::parse_memory;

#[derive(Args)]
pub struct SchedulerArgs {
    /// The address to listen on. Nothing is encrypted, so use only a network that you trust
    #[arg(long, default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// 0 takes a free one
    #[arg(long, default_value_t = 50050)]
    port: u16,
}

#[derive(Args)]
pub struct ExecutorArgs {
    /// The scheduler to work for
    #[arg(long, value_name = "URL", default_value = "df://localhost:50050")]
    scheduler: String,
    /// The address to listen on, by which clients reach this machine
    #[arg(long, default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// The port from which clients fetch results. 0 takes a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// The most memory that a query may hold, such as 32g. The default is 70% of the machine's
    #[arg(short, long, value_name = "SIZE", value_parser = parse_memory)]
    memory_limit: Option<usize>,
}

impl SchedulerArgs {
    pub async fn run(&self) -> Result<(), Failure> {
        Ok(run_scheduler(SocketAddr::new(self.host, self.port), |address| eprintln!("Listening on df://{address}"))
            .await?)
    }
}

impl ExecutorArgs {
    pub async fn run(&self) -> Result<(), Failure> {
        let (scheduler, address) = (self.scheduler.clone(), SocketAddr::new(self.host, self.port));
        Ok(run_executor(ExecutorOptions {
            scheduler,
            address,
            memory_limit: self.memory_limit,
            log: |line| eprintln!("{line}"),
        })
        .await?)
    }
}
