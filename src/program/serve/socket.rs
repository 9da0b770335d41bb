//! A short name for the bounds that pgwire's socket meets.

use datafusion_postgres::pgwire::api::ClientInfo;
use datafusion_postgres::pgwire::error::PgWireResult;
use datafusion_postgres::pgwire::messages::{
    PgWireBackendMessage as BackendMessage, PgWireFrontendMessage as FrontendMessage,
};
use futures::{Sink, Stream};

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
