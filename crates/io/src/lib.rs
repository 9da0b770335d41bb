//! Reading and writing files for `datafusion-linkage`, with the errors and the blocking calls that both crates use.
//! It has no stable API.
//!
//! It is a crate of its own because its decoders touch every byte, and so need full optimisation, which would make the
//! rest slow to build.

pub mod block_on;
pub mod blocking;
pub mod error;
pub mod files;
