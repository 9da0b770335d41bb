//! Serves one client from login until it leaves. A cancel request, a timeout or a hang-up ends its query early.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use datafusion_postgres::pgwire::error::{ErrorInfo, PgWireResult};
use datafusion_postgres::pgwire::messages::{
    PgWireBackendMessage as BackendMessage, PgWireFrontendMessage as FrontendMessage,
};
use datafusion_postgres::pgwire::tokio::server::negotiate_tls;
use futures::{FutureExt, SinkExt, StreamExt};
use tokio::io::Interest;
use tokio::net::TcpStream;

use super::errors::{client_error, planning_error, redacted_error};
use super::login::Authenticator;
use super::protocol::Protocol;
use super::session::ClientSession;
use super::shared_state::SharedState;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn serve(socket: TcpStream, authenticator: &Authenticator, shared: &SharedState) -> PgWireResult<()> {
    let socket = socket.into_std()?;
    let (second_handle, socket) = (TcpStream::from_std(socket.try_clone()?)?, TcpStream::from_std(socket)?);
    let login = async {
        let Some(mut socket) = negotiate_tls::<()>(socket, authenticator.tls.clone()).await? else { return Ok(None) };
        match authenticator.log_in(&mut socket).await {
            Ok(cancel) => Ok(cancel.map(|cancel| (socket, cancel))),
            Err(error) => {
                let mut error = ErrorInfo::from(error);
                error.severity = "FATAL".to_owned();
                socket.send(BackendMessage::ErrorResponse(error.into())).await.map(|()| None)
            }
        }
    };
    let Some((socket, cancel)) = tokio::time::timeout(LOGIN_TIMEOUT, login).await.unwrap_or(Ok(None))? else {
        return Ok(());
    };
    let mut protocol = Protocol::new(socket, ClientSession::new(shared).map_err(planning_error)?);

    // After an error in the extended protocol, all messages are skipped until the client's next Sync.
    let mut awaits_sync = false;
    while let Some(message) = protocol.socket.next().await.transpose()? {
        let ends_exchange = matches!(message, FrontendMessage::Query(_) | FrontendMessage::Sync(_));
        if matches!(message, FrontendMessage::Terminate(_)) {
            break;
        } else if awaits_sync && !matches!(message, FrontendMessage::Sync(_)) {
            continue;
        }
        let timeout = protocol.session.timeout.unwrap_or(Duration::MAX);
        let result = tokio::select! {
            result = AssertUnwindSafe(protocol.answer(message)).catch_unwind() => result.unwrap_or_else(|_| Err(redacted_error("an internal error stopped the query"))),
            () = cancel.notified() => Err(client_error("57014", "the query was cancelled")),
            () = tokio::time::sleep(timeout) => Err(client_error("57014", "the query took longer than statement_timeout")),
            () = hung_up(&second_handle) => break,
        };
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
