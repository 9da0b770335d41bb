//! One client from login to goodbye, and all that ends a query early.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use datafusion_postgres::pgwire::api::ClientInfo;
use datafusion_postgres::pgwire::error::{ErrorInfo, PgWireResult};
use datafusion_postgres::pgwire::messages::{PgWireBackendMessage as Answer, PgWireFrontendMessage as Message};
use datafusion_postgres::pgwire::tokio::server::negotiate_tls;
use futures::{FutureExt, Sink, SinkExt, Stream, StreamExt};
use tokio::io::Interest;
use tokio::net::TcpStream;

use super::errors::{of_planning, refusal, withheld};
use super::login::Gate;
use super::protocol::Protocol;
use super::session::Session;
use super::tables::Tables;

const LOGIN_TIME: Duration = Duration::from_secs(30);

pub trait Socket:
    ClientInfo + Sink<Answer, Error = std::io::Error> + Stream<Item = PgWireResult<Message>> + Unpin + Send + Sync
{
}

impl<S: ClientInfo + Sink<Answer, Error = std::io::Error> + Stream<Item = PgWireResult<Message>> + Unpin + Send + Sync>
    Socket for S
{
}

pub async fn serve(socket: TcpStream, gate: &Gate, tables: &Tables) -> PgWireResult<()> {
    let socket = socket.into_std()?;
    let (twin, socket) = (TcpStream::from_std(socket.try_clone()?)?, TcpStream::from_std(socket)?);
    let login = async {
        let Some(mut socket) = negotiate_tls::<()>(socket, gate.tls.clone()).await? else { return Ok(None) };
        match gate.admit(&mut socket).await {
            Ok(cancel) => Ok(cancel.map(|cancel| (socket, cancel))),
            Err(error) => {
                let mut error = ErrorInfo::from(error);
                error.severity = "FATAL".to_owned();
                socket.send(Answer::ErrorResponse(error.into())).await.map(|()| None)
            }
        }
    };
    let Some((socket, cancel)) = tokio::time::timeout(LOGIN_TIME, login).await.unwrap_or(Ok(None))? else {
        return Ok(());
    };
    let mut protocol = Protocol::new(socket, Session::new(tables).map_err(of_planning)?);

    let mut awaits_sync = false;
    while let Some(message) = protocol.socket.next().await.transpose()? {
        let ends_exchange = matches!(message, Message::Query(_) | Message::Sync(_));
        if matches!(message, Message::Terminate(_)) {
            break;
        } else if awaits_sync && !matches!(message, Message::Sync(_)) {
            continue;
        }
        let timeout = protocol.session.timeout.unwrap_or(Duration::MAX);
        let result = tokio::select! {
            result = AssertUnwindSafe(protocol.answer(message)).catch_unwind() => result.unwrap_or_else(|_| Err(withheld("an internal error stopped the query"))),
            () = cancel.notified() => Err(refusal("57014", "the query was cancelled")),
            () = tokio::time::sleep(timeout) => Err(refusal("57014", "the query took longer than statement_timeout")),
            () = hung_up(&twin) => break,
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

/// Watches a second handle of the socket, so that it takes none of the client's bytes.
async fn hung_up(twin: &TcpStream) {
    while twin.ready(Interest::READABLE).await.is_ok_and(|ready| !ready.is_read_closed()) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
