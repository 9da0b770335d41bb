//! What `COPY ... TO` does beyond DataFusion's: it is all or nothing, and loses no rows that others wrote.

mod folder;
mod format;
mod local;
mod lock;
mod reads;
mod staged;
mod upload;

pub use self::format::name_format;
pub use self::reads::{Reads, StoredReads};
pub use self::staged::StagedCopy;
