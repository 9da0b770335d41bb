//! What travels between the client and the executors.

use std::io::Cursor;
use std::sync::Arc;

use arrow::array::{RecordBatch, StringArray, new_null_array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use bytes::Bytes;
use datafusion::error::{DataFusionError, Result};
use serde::{Deserialize, Serialize};

use crate::findings::Finding;

/// One operator with its inputs.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Job {
    #[prost(string, tag = "1")]
    pub version: String,
    #[prost(uint64, tag = "2")]
    pub id: u64,
    #[prost(uint32, tag = "3")]
    pub shares: u32,
    #[prost(btree_map = "string, string", tag = "4")]
    pub settings: std::collections::BTreeMap<String, String>,
    /// The logical plan.
    #[prost(bytes = "bytes", tag = "5")]
    pub plan: Bytes,
    /// That of [`with_note`], as an Arrow stream.
    #[prost(bytes = "vec", tag = "6")]
    pub schema: Vec<u8>,
    /// The shares to run: all, or those whose results were lost.
    #[prost(uint32, repeated, tag = "7")]
    pub wanted: Vec<u32>,
}

/// The last row of each share. A result without all notes, or that they do not add up to, is not whole.
#[derive(Default, Serialize, Deserialize)]
pub struct Note {
    pub share: u32,
    pub result_rows: usize,
    /// As in [`Share`](crate::sql::exec::Share).
    pub seen_rows: usize,
    pub own_rows: usize,
    /// Ballista would bury its message.
    pub error: Option<String>,
    pub warnings: Vec<String>,
    pub notices: Vec<String>,
    pub findings: Vec<Finding>,
}

/// The result's columns, and one more that only notes fill.
pub fn with_note(schema: &Schema) -> SchemaRef {
    let fields = schema.fields().iter().map(|field| Field::clone(field).with_nullable(true));
    Arc::new(Schema::new(fields.chain([Field::new("__note", DataType::Utf8, true)]).collect::<Vec<_>>()))
}

impl Note {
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
