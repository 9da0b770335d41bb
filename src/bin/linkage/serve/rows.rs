//! Describes a result's columns in PostgreSQL's types, and encodes its rows for the client.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use arrow::error::ArrowError;
use arrow::json::writer::{EncoderOptions, make_encoder};
use datafusion::execution::SendableRecordBatchStream;
use datafusion_postgres::arrow_pg::datatypes::{encode_recordbatch, field_into_pg_type};
use datafusion_postgres::pgwire::api::Type;
use datafusion_postgres::pgwire::api::portal::Format;
use datafusion_postgres::pgwire::api::results::FieldInfo;
use datafusion_postgres::pgwire::error::PgWireResult;
use datafusion_postgres::pgwire::messages::data::DataRow;
use futures::stream::Fuse;
use futures::{StreamExt, TryStreamExt};

use super::errors::{client_error, execution_error, redacted_error};

/// Returns the type in which a column is sent, or `None` if it is sent as JSON.
fn sent_type(data_type: &DataType) -> Option<DataType> {
    match data_type {
        DataType::Dictionary(_, values) => sent_type(values),
        DataType::Float16 => Some(DataType::Float32),
        DataType::List(item) if !item.data_type().is_nested() => {
            Some(DataType::new_list(sent_type(item.data_type())?, true))
        }
        nested if nested.is_nested() => None,
        DataType::Null | DataType::Utf8View | DataType::LargeUtf8 => Some(DataType::Utf8),
        known if field_into_pg_type(&Arc::new(Field::new("", known.clone(), true))).is_ok() => Some(known.clone()),
        _ => Some(DataType::Utf8),
    }
}

fn sent_field(field: &FieldRef) -> FieldRef {
    Arc::new(
        Field::clone(field).with_data_type(sent_type(field.data_type()).unwrap_or(DataType::Utf8)).with_nullable(true),
    )
}

pub fn describe(schema: &Schema, format: &Format) -> PgWireResult<Arc<Vec<FieldInfo>>> {
    if matches!(format, Format::Individual(codes) if codes.len() != schema.fields().len()) {
        return Err(client_error("08P01", "the number of result formats is not that of the columns"));
    }
    let describe = |(index, field): (usize, &FieldRef)| {
        let pg_type =
            if sent_type(field.data_type()).is_some() { field_into_pg_type(&sent_field(field))? } else { Type::JSON };
        Ok(FieldInfo::new(field.name().clone(), None, None, pg_type, format.format_for(index)))
    };
    schema.fields().iter().enumerate().map(describe).collect::<PgWireResult<_>>().map(Arc::new)
}

/// Returns the schema in which to send a result that was described before its parameters had values. Fails if
/// a column cannot be cast to its described type without loss.
pub fn as_described(actual: &Schema, described: &Schema) -> PgWireResult<Arc<Schema>> {
    let pg_type =
        |field: &FieldRef| sent_type(field.data_type()).and_then(|_| field_into_pg_type(&sent_field(field)).ok());
    let field = |(actual, described): (&FieldRef, &FieldRef)| {
        let (from, to) = (actual.data_type(), described.data_type());
        let loses_nothing = from.is_null()
            || pg_type(described) == Some(Type::TEXT)
            || (from.is_integer() && to.is_numeric())
            || (from.is_numeric() && to.is_floating());
        if pg_type(actual) == pg_type(described) {
            Some(Arc::clone(actual))
        } else {
            loses_nothing.then(|| Arc::clone(described))
        }
    };
    match actual.fields().iter().zip(described.fields()).map(field).collect::<Option<Vec<_>>>() {
        Some(fields) if actual.fields().len() == described.fields().len() => Ok(Arc::new(Schema::new(fields))),
        _ => Err(client_error(
            "0A000",
            "the columns of the result depend on a parameter. Cast it, or write it into the SQL",
        )),
    }
}

pub struct RowStream {
    /// The schema that the client was told of. The batches may differ from it, if a parameter's value changed a type.
    pub schema: Arc<Schema>,
    batches: Fuse<SendableRecordBatchStream>,
    /// The rows of the latest batch that have not been sent yet.
    rest: Option<RecordBatch>,
}

impl RowStream {
    pub fn new(schema: Arc<Schema>, batches: SendableRecordBatchStream) -> Self {
        Self { schema, batches: batches.fuse(), rest: None }
    }

    /// Encodes up to `max_rows` further rows. Returns `None` at the end of the result.
    pub async fn next(&mut self, max_rows: usize, fields: &Arc<Vec<FieldInfo>>) -> PgWireResult<Option<Vec<DataRow>>> {
        let batch = match self.rest.take() {
            Some(rest) => rest,
            None => match self.batches.try_next().await.map_err(execution_error)? {
                Some(batch) => batch,
                None => return Ok(None),
            },
        };
        let rows = max_rows.min(batch.num_rows());
        self.rest = (rows < batch.num_rows()).then(|| batch.slice(rows, batch.num_rows() - rows));
        let cannot_send = || redacted_error("a value has no form in PostgreSQL's protocol; cast it to text");
        let sent = self.as_sent(&batch.slice(0, rows)).map_err(|_| cannot_send())?;
        encode_recordbatch(Arc::clone(fields), sent).collect::<PgWireResult<_>>().map(Some).map_err(|_| cannot_send())
    }

    fn as_sent(&self, batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
        let convert = |(column, field): (&ArrayRef, &FieldRef)| match sent_type(field.data_type()) {
            Some(data_type) => {
                cast_with_options(column, &data_type, &CastOptions { safe: false, ..CastOptions::default() })
            }
            None => as_json(column, field),
        };
        let columns = batch.columns().iter().zip(self.schema.fields()).map(convert).collect::<Result<_, _>>()?;
        let schema = Schema::new(self.schema.fields().iter().map(sent_field).collect::<Vec<_>>());
        RecordBatch::try_new_with_options(
            Arc::new(schema),
            columns,
            &RecordBatchOptions::new().with_row_count(Some(batch.num_rows())),
        )
    }
}

fn as_json(column: &ArrayRef, field: &FieldRef) -> Result<ArrayRef, ArrowError> {
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let mut encoder = make_encoder(field, column, &options)?;
    let text = |row: usize| {
        if encoder.is_null(row) {
            return None;
        }
        let mut text = Vec::new();
        encoder.encode(row, &mut text);
        Some(String::from_utf8_lossy(&text).into_owned())
    };
    Ok(Arc::new((0..column.len()).map(text).collect::<StringArray>()))
}
