//! A short name for the bounds that pgwire's socket meets.

use futures::{Sink, Stream};
use pgwire::api::ClientInfo;
use pgwire::error::PgWireResult;
use pgwire::messages::{PgWireBackendMessage as BackendMessage, PgWireFrontendMessage as FrontendMessage};

pub trait Socket:
    ClientInfo
    + Sink<BackendMessage, Error = std::io::Error>
    + Stream<Item = PgWireResult<FrontendMessage>>
    + Unpin
    + Send
    + Sync
{
}

impl<
    S: ClientInfo
        + Sink<BackendMessage, Error = std::io::Error>
        + Stream<Item = PgWireResult<FrontendMessage>>
        + Unpin
        + Send
        + Sync,
> Socket for S
{
}
