//! Turns values into pseudonyms under a secret: keyed hashes, and the Bloom filters of clkhash's linkage schemas.
//!
//! This crate is a part of `datafusion-linkage`, and has no stable API of its own.

mod encoder;
mod format;
mod hashing;
mod recipe;
mod schema;
mod secret;
mod tokens;

pub use encoder::Encoder;
pub use recipe::{ENCODING_PREFIX, FIELD_KINDS, Field, Level, Recipe, check_encodings};
pub use secret::{MIN_SECRET_BYTES, Secret};
