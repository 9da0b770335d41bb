//! Serves one client from login until it leaves. A cancel request, a timeout or a hang-up ends its query early.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::{FutureExt, SinkExt, StreamExt};
use linkage_postgres::Backend;
use pgwire::error::PgWireResult;
use pgwire::messages::{PgWireBackendMessage as BackendMessage, PgWireFrontendMessage as FrontendMessage};
use pgwire::tokio::server::negotiate_tls;
use tokio::io::Interest;
use tokio::net::TcpStream;

use super::errors::{client_error, fatal, planning_error, redacted_error};
use super::login::Authenticator;
use super::protocol::Protocol;
use super::session::ClientSession;
use super::shared_state::SharedState;
use super::socket::Socket;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(30);
const FAREWELL_TIMEOUT: Duration = Duration::from_millis(200);

pub async fn serve(socket: TcpStream, authenticator: &Authenticator, shared: &SharedState) -> PgWireResult<()> {
    let socket = socket.into_std()?;
    let (second_handle, socket) = (TcpStream::from_std(socket.try_clone()?)?, TcpStream::from_std(socket)?);
    let login = async {
        let Some(mut socket) = negotiate_tls::<()>(socket, authenticator.tls.clone()).await? else { return Ok(None) };
        match authenticator.log_in(&mut socket, shared).await {
            Ok(Some(backend)) => Ok(Some((socket, backend))),
            // After a cancel request, libpq waits for the end of the connection, which TLS must announce.
            Ok(None) => socket.close().await.map(|()| None),
            Err(error) => socket.send(BackendMessage::ErrorResponse(fatal(error).into())).await.map(|()| None),
        }
    };
    let Some((socket, backend)) = tokio::time::timeout(LOGIN_TIMEOUT, login).await.unwrap_or(Ok(None))? else {
        return Ok(());
    };
    let mut protocol = Protocol::new(socket, ClientSession::new(shared, &backend).map_err(planning_error)?);
    tokio::select! {
        result = answer_all(&mut protocol, &backend, &second_handle) => result,
        () = backend.terminated() => {
            let reason = fatal(client_error("57P01", "the connection was ended by pg_terminate_backend"));
            // A client that has stopped reading must not keep its query alive.
            let farewell = protocol.socket.send(BackendMessage::ErrorResponse(reason.into()));
            Ok(tokio::time::timeout(FAREWELL_TIMEOUT, farewell).await.unwrap_or(Ok(()))?)
        }
    }
}

async fn answer_all(
    protocol: &mut Protocol<impl Socket>,
    backend: &Backend,
    second_handle: &TcpStream,
) -> PgWireResult<()> {
    // After an error in the extended protocol, all messages are skipped until the client's next Sync.
    let mut awaits_sync = false;
    while let Some(message) = protocol.socket.next().await.transpose()? {
        let ends_exchange = matches!(message, FrontendMessage::Query(_) | FrontendMessage::Sync(_));
        if matches!(message, FrontendMessage::Terminate(_)) {
            break;
        } else if awaits_sync && !matches!(message, FrontendMessage::Sync(_)) {
            continue;
        }
        let timeout = backend.settings.lock().timeout().unwrap_or(Duration::MAX);
        backend.is_active.store(true, Ordering::Relaxed);
        let result = tokio::select! {
            result = AssertUnwindSafe(protocol.answer(message)).catch_unwind() => result.unwrap_or_else(|_| Err(redacted_error("an internal error stopped the query"))),
            () = backend.cancelled() => Err(client_error("57014", "the query was cancelled")),
            () = tokio::time::sleep(timeout) => Err(client_error("57014", "the query took longer than statement_timeout")),
            () = hung_up(second_handle) => break,
        };
        backend.is_active.store(false, Ordering::Relaxed);
        awaits_sync = result.is_err() && !ends_exchange;
        if let Err(error) = result {
            protocol.fail(error).await?;
        }
        if ends_exchange {
            protocol.ready().await?;
        }
    }
    Ok(())
}

/// Returns when the client has hung up. It watches a second handle of the socket, and takes none of the client's bytes.
async fn hung_up(second_handle: &TcpStream) {
    while second_handle.ready(Interest::READABLE).await.is_ok_and(|ready| !ready.is_read_closed()) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
