//! `linkage serve`: the same SQL over the PostgreSQL protocol, for reading only.
//!
//! pgwire gives the messages, TLS and SCRAM. The loop over them is ours, because a query must also
//! stop while its rows are being sent, and a large result must never be held whole.

mod connection;
mod errors;
mod guards;
mod login;
mod parameters;
mod pg_catalog;
mod protocol;
mod rows;
mod session;
mod stand_ins;
mod tables;

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use self::login::Gate;
use self::tables::Tables;
use crate::failure::Failure;

const MOST_CONNECTIONS: usize = 400;
/// A client whose machine has gone sends no goodbye.
const KEEPALIVE_TIME: Duration = Duration::from_secs(30);

#[derive(Args)]
pub struct Options {
    /// Each data file or folder in it becomes a table. Nothing outside it can be read
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The address to listen on. Any but loopback needs LINKAGE_PASSWORD
    #[arg(long, default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// 0 takes a free one
    #[arg(long, default_value_t = 5432)]
    port: u16,
    /// Statements to run first, such as CREATE VIEW; may be repeated
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// The most memory that all queries together may hold, such as 4g
    #[arg(short, long, value_name = "SIZE", value_parser = crate::parse_memory)]
    memory_limit: Option<usize>,
    /// The certificate chain, as PEM. Clients must then use TLS
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

pub async fn run(options: &Options) -> Result<(), Failure> {
    let gate = Arc::new(Gate::new(options)?);
    let listener = TcpListener::bind((options.host, options.port)).await;
    let listener = listener.map_err(|error| {
        Failure::Error(format!("cannot listen on port {} of {}: {error}", options.port, options.host))
    })?;
    let tables = Arc::new(Tables::open(options).await?);
    eprintln!("Listening on {}. The user is {}.", listener.local_addr()?, login::USER);

    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    loop {
        let place = Arc::clone(&places).acquire_owned().await;
        let Ok((socket, _)) = listener.accept().await else {
            // Out of file handles, most likely, until a client leaves.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = SockRef::from(&socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE_TIME));
        let (gate, tables) = (Arc::clone(&gate), Arc::clone(&tables));
        tokio::spawn(async move {
            // A broken connection concerns only its client.
            let _ = connection::serve(socket, &gate, &tables).await;
            drop(place);
        });
    }
}
