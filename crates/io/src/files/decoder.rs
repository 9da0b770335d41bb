//! What the formats without a schema of their own have in common: one pass over all files infers a
//! [`Decoder`], which then turns each file into record batches.

use std::fmt;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::reader::Reader;
use crate::error::Result;

pub const EMPTY_FILE: &str = "the file is empty";

/// A batch ends early once its rows hold this much text, so that long rows do not make it huge.
pub const MAX_BATCH_BYTES: usize = 4 << 20;

pub type OnBatch<'a> = dyn FnMut(RecordBatch) -> Result<()> + 'a;
/// A callback that gets an open file, and a check for cancellation that it should call at each row.
pub type OnFile<'a> = dyn FnMut(Reader, &dyn Fn() -> Result<()>) -> Result<()> + 'a;

/// Reads a table's files with the schema that was inferred from them.
pub trait Decoder: fmt::Debug + Send + Sync {
    fn schema(&self) -> SchemaRef;

    /// Decodes the table's `index`-th file, and passes its batches to `emit`.
    fn read(
        &self,
        index: usize,
        file: Reader,
        projection: &[usize],
        batch_rows: usize,
        emit: &mut OnBatch<'_>,
    ) -> Result<()>;
}

/// The files of one table, as a function that opens them one after the other.
pub struct InputFiles<'a>(pub &'a dyn Fn(&mut OnFile<'_>) -> Result<()>);

impl InputFiles<'_> {
    pub fn each(&self, on_file: &mut OnFile<'_>) -> Result<()> {
        (self.0)(on_file)
    }
}
