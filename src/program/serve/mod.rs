//! `linkage serve`: the same SQL over the PostgreSQL protocol, for reading only.
//!
//! pgwire gives the messages, TLS and SCRAM. The loop over them is ours, because a query must also
//! stop while its rows are being sent, and a large result must never be held whole. What a query means is up to the
//! crate `linkage_postgres`.

mod action;
mod args;
mod connection;
mod copy;
mod errors;
mod function_limits;
mod login;
mod numeric;
mod parameter_types;
mod parameters;
mod protocol;
mod rows;
mod session;
mod shared_state;
mod socket;
mod startup;

use std::sync::Arc;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

pub use self::args::ServeArgs;
use self::login::Authenticator;
use self::shared_state::SharedState;
use crate::program::failure::Failure;
use crate::stack::polled_on_large_stack;

const MAX_CONNECTIONS: usize = 400;
/// A connection is probed after this idle time, because a client whose machine has gone cannot close it.
const KEEPALIVE_TIME: Duration = Duration::from_secs(30);

pub async fn run(args: &ServeArgs) -> Result<(), Failure> {
    let authenticator = Arc::new(Authenticator::new(args)?);
    let listener = TcpListener::bind((args.host, args.port)).await;
    let listener = listener
        .map_err(|error| Failure::other(format!("cannot listen on port {} of {}: {error}", args.port, args.host)))?;
    let shared = Arc::new(SharedState::open(args).await?);
    eprintln!("Listening on {}. The user is {}.", listener.local_addr()?, linkage_postgres::USER);

    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let permit = Arc::clone(&permits).acquire_owned().await;
        let Ok((socket, _)) = listener.accept().await else {
            // The process is most likely out of file handles, which lasts until a client leaves.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = SockRef::from(&socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE_TIME));
        let (authenticator, shared) = (Arc::clone(&authenticator), Arc::clone(&shared));
        tokio::spawn(async move {
            // A broken connection concerns only its client.
            let _ = polled_on_large_stack(connection::serve(socket, &authenticator, &shared)).await;
            drop(permit);
        });
    }
}
