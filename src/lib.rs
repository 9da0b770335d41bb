//! Record linkage and fuzzy text matching as SQL, on Apache DataFusion, Arrow and OpenCL.
//!
//! [`register`] adds the functions and the `linkage.*` settings to a [`SessionContext`]. Queries
//! then run as any other, and return Arrow record batches.
//!
//! ```
//! use datafusion::prelude::SessionContext;
//!
//! # #[tokio::main]
//! # async fn main() -> datafusion::error::Result<()> {
//! let context = SessionContext::new();
//! datafusion_linkage::register(&context)?;
//!
//! context.sql("CREATE TABLE visits (id INT, name TEXT) AS VALUES (1, 'STRAUSS')").await?;
//! context.sql("CREATE TABLE people (id INT, name TEXT) AS VALUES (7, 'Strauß'), (8, 'Abel')").await?;
//! let sql = "SELECT a_id, b_id FROM PRL_LINK(visits, people, compare => [exact(name, m => 0.9)])
//!            WHERE b_id = 7";
//! assert_eq!(context.sql(sql).await?.count().await?, 1);
//! # Ok(())
//! # }
//! ```
//!
//! The SQL itself is described in the `docs` folder of the repository.

#![warn(missing_docs)]
// Some helpers serve only the program or its server. The build with all features still finds code that nothing uses.
#![cfg_attr(not(feature = "server"), allow(dead_code, unused_imports))]

#[cfg(feature = "cluster")]
mod distributed;
#[doc(hidden)]
pub mod internal;
mod json_source;
mod model_source;
#[cfg(feature = "cli")]
mod program;
#[cfg(feature = "report")]
mod report;
#[cfg(any(feature = "cli", feature = "cluster"))]
mod secret;
mod sql;
mod stack;
mod statement;

use std::sync::Arc;
use std::time::Duration;

use datafusion::error::Result;
use datafusion::prelude::SessionContext;
pub use linkage_engine::device::{DeviceInfo, devices};
pub use linkage_engine::runtime::{Code, Level, Listener, Message, Progress};
pub use linkage_engine::tune::Tuning;

/// Adds the table functions, the scalar functions, quoted file paths as tables, and the `linkage.*`
/// settings to the context. Calling it again changes nothing.
///
/// If the context has a query planner of its own, that one goes on planning every query that uses
/// none of this crate's operators.
pub fn register(context: &SessionContext) -> Result<()> {
    sql::register(context)
}

/// Sends the warnings and the progress of the context's queries to `listener`. Without one,
/// warnings go to the `log` crate.
pub fn set_listener(context: &SessionContext, listener: Arc<dyn Listener>) {
    sql::set_listener(context, listener);
}

/// Runs the matching in the context's queries on the Ballista cluster whose scheduler is at `url`, such
/// as `df://localhost:50050`. Its processes are `linkage scheduler` and `linkage executor`.
///
/// Call it after [`register`]. The first query connects. The cluster's token is the variable `LINKAGE_TOKEN`, or else
/// the file that those processes make for their user.
#[cfg(feature = "cluster")]
pub fn use_cluster(context: &SessionContext, url: &str) -> Result<()> {
    Ok(distributed::use_cluster(context, url)?)
}

/// Searches the best constants of every kernel on every OpenCL device for about `budget`, and saves
/// them for all later queries of this user. `report` is called as each kernel is done.
///
/// It keeps the machine busy and blocks, so do not call it from an async task.
pub fn tune(budget: Duration, mut report: impl FnMut(&Tuning)) -> Result<()> {
    linkage_engine::tune::tune(budget, &mut report).map_err(linkage_io::error::from_engine)
}
