//! Reads the rows of an input, into memory or into spill files.

mod cursor;
mod keys;
mod materialize;
mod payload;
mod payload_file;
mod spill;
mod tasks;

pub use self::cursor::BatchCursor;
pub use self::keys::KeyChecker;
pub use self::materialize::{MaterializedRows, Materializer, materialize};
pub use self::payload::{Payload, gc_string_views};
pub use self::spill::SpillableInput;
