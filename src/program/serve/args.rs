//! The command line of `linkage serve`.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use clap::Args;

use crate::program::memory_limit::parse_memory;

#[derive(Args)]
pub struct ServeArgs {
    /// Each data file or folder in it becomes a table. Nothing outside it can be read
    #[arg(long, value_name = "DIR")]
    pub data: PathBuf,
    /// The address to listen on
    #[arg(long, default_value_t = Ipv4Addr::LOCALHOST.into())]
    pub host: IpAddr,
    /// 0 takes a free one
    #[arg(long, default_value_t = 5432)]
    pub port: u16,
    /// Let every user of this machine connect without a password. Only on a loopback address
    #[arg(long)]
    pub no_password: bool,
    /// Statements to run first, such as CREATE VIEW; may be repeated
    #[arg(short, long, value_name = "FILE")]
    pub file: Vec<PathBuf>,
    /// The most memory that all queries together may hold, such as 4g
    #[arg(short, long, value_name = "SIZE", value_parser = parse_memory)]
    pub memory_limit: Option<usize>,
    /// The certificate chain, as PEM. Clients must then use TLS
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
}
