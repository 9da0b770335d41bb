//! The messages that travel between the client and the executors.

use std::io::Cursor;
use std::sync::Arc;

use arrow::array::{RecordBatch, StringArray, new_null_array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use bytes::Bytes;
use datafusion::error::{DataFusionError, Result};
use linkage_engine::runtime::{Diagnostic, Message};
use serde::{Deserialize, Serialize};

use crate::sql::exec::Step;

/// The limit on a gRPC message is this high because tables in memory travel within the plan.
pub const MAX_MESSAGE_BYTES: usize = 1 << 30;

/// A request to run one operator over its inputs.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Job {
    /// The client's version of this crate, which the executors must have too.
    #[prost(string, tag = "1")]
    pub version: String,
    #[prost(uint64, tag = "2")]
    pub id: u64,
    /// The number of shares that the left rows are split into.
    #[prost(uint32, tag = "3")]
    pub shares: u32,
    #[prost(btree_map = "string, string", tag = "4")]
    pub settings: std::collections::BTreeMap<String, String>,
    /// The encoded logical plan.
    #[prost(bytes = "bytes", tag = "5")]
    pub plan: Bytes,
    /// The schema that [`with_trailer_column`] returns, encoded as an Arrow stream.
    #[prost(bytes = "vec", tag = "6")]
    pub schema: Vec<u8>,
    /// The first attempt runs all shares, and a later one those whose results were lost.
    #[prost(uint32, repeated, tag = "7")]
    pub shares_to_run: Vec<u32>,
    /// Whether the shares return only the candidates of their rows.
    #[prost(bool, tag = "8")]
    pub finds_candidates: bool,
    /// What those have returned, as an Arrow stream. With it, a single share resolves all rows.
    #[prost(bytes = "bytes", optional, tag = "9")]
    pub candidates: Option<Bytes>,
    /// Whether the first share only learns the model and returns it. The others then only prepare their executors.
    #[prost(bool, tag = "10")]
    pub trains: bool,
    /// What that share has returned.
    #[prost(string, optional, tag = "11")]
    pub model: Option<String>,
}

impl Job {
    pub fn step(&self) -> Result<Step> {
        Ok(match &self.candidates {
            Some(candidates) => Step::Resolve(read_batches(candidates)?.1.into()),
            None if self.trains => Step::Train,
            None if self.finds_candidates => Step::Candidates,
            None => Step::All,
        })
    }

    /// Decodes the schema of the rows that the shares send, which includes the trailer's column.
    pub fn result_schema(&self) -> Result<SchemaRef> {
        Ok(read_batches(&self.schema)?.0)
    }
}

/// The last row that each share sends. A result is complete only if it has the trailer of every share, and as
/// many rows as the trailers count.
#[derive(Default, Serialize, Deserialize)]
pub struct ShareTrailer {
    pub share: u32,
    pub result_rows: usize,
    /// This and `own_rows` are the counts of [`Share`](crate::sql::exec::Share).
    pub seen_rows: usize,
    pub own_rows: usize,
    /// An error travels here, because Ballista would bury its message in its own.
    pub error: Option<String>,
    pub messages: Vec<Message>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Returns the result's columns, followed by one that holds a trailer as JSON and is NULL in all other rows.
pub fn with_trailer_column(schema: &Schema) -> SchemaRef {
    let fields = schema.fields().iter().map(|field| Field::clone(field).with_nullable(true));
    Arc::new(Schema::new(fields.chain([Field::new("__trailer", DataType::Utf8, true)]).collect::<Vec<_>>()))
}

impl ShareTrailer {
    pub fn as_row(&self, schema: &SchemaRef) -> Result<RecordBatch> {
        let mut columns: Vec<_> = schema.fields().iter().map(|field| new_null_array(field.data_type(), 1)).collect();
        columns.pop();
        columns.push(Arc::new(StringArray::from(vec![serde_json::to_string(self).map_err(external)?])));
        Ok(RecordBatch::try_new(Arc::clone(schema), columns)?)
    }
}

pub fn external(error: impl std::error::Error + Send + Sync + 'static) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

pub fn write_batches(schema: &Schema, batches: &[RecordBatch]) -> Result<Vec<u8>> {
    let mut writer = StreamWriter::try_new(Vec::new(), schema)?;
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    Ok(writer.into_inner()?)
}

pub fn read_batches(bytes: &[u8]) -> Result<(SchemaRef, Vec<RecordBatch>)> {
    let reader = StreamReader::try_new(Cursor::new(bytes), None)?;
    Ok((reader.schema(), reader.collect::<Result<_, _>>()?))
}
