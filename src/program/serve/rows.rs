//! Describes a result's columns to the client, and encodes its rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema};
use arrow_pg::datatypes::encode_recordbatch;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use futures::stream::Fuse;
use futures::{StreamExt, TryStreamExt};
use linkage_postgres::ResultColumn;
use pgwire::api::Type;
use pgwire::api::portal::Format;
use pgwire::api::results::{FieldFormat, FieldInfo};
use pgwire::error::PgWireResult;
use pgwire::messages::data::{DataRow, FieldDescription, RowDescription};

use super::errors::{client_error, execution_error, redacted_error};
use super::numeric;

pub type Columns = Arc<[ResultColumn]>;

pub fn check_format(columns: &Columns, format: &Format) -> PgWireResult<()> {
    if matches!(format, Format::Individual(codes) if codes.len() != columns.len()) {
        return Err(client_error("08P01", "the number of result formats is not that of the columns"));
    }
    Ok(())
}

pub fn describe(columns: &Columns, format: &Format) -> PgWireResult<RowDescription> {
    check_format(columns, format)?;
    let describe = |(index, column): (usize, &ResultColumn)| {
        let (name, code) = (column.name.clone(), format.format_for(index).value());
        FieldDescription::new(name, 0, 0, column.pg_type.oid(), column.size(), column.modifier, code)
    };
    Ok(RowDescription::new(columns.iter().enumerate().map(describe).collect()))
}

/// Returns the columns in which to send a result that was described before its parameters had values. Fails if
/// a column cannot be cast to its described type without loss.
pub fn as_described(actual: &Columns, described: &Columns) -> PgWireResult<Columns> {
    let column = |(actual, described): (&ResultColumn, &ResultColumn)| {
        let (from, to) = (&actual.data_type, &described.data_type);
        let loses_nothing = from.is_null()
            || described.pg_type == Type::TEXT
            || (from.is_integer() && to.is_numeric())
            || (from.is_numeric() && to.is_floating());
        if actual.pg_type == described.pg_type {
            Some(actual.clone())
        } else {
            loses_nothing.then(|| actual.sent_as(described))
        }
    };
    match actual.iter().zip(described.iter()).map(column).collect() {
        Some(columns) if actual.len() == described.len() => Ok(columns),
        _ => Err(client_error(
            "0A000",
            "the columns of the result depend on a parameter. Cast it, or write it into the SQL",
        )),
    }
}

pub struct RowStream {
    /// The columns that the client was told of. The batches may differ from them, if a parameter's value changed a type.
    pub columns: Columns,
    batches: Fuse<SendableRecordBatchStream>,
    /// The rows of the latest batch that have not been sent yet.
    rest: Option<RecordBatch>,
}

impl RowStream {
    pub fn new(columns: Columns, batches: SendableRecordBatchStream) -> Self {
        Self { columns, batches: batches.fuse(), rest: None }
    }

    /// Encodes up to `max_rows` further rows. Returns `None` at the end of the result.
    pub async fn next(&mut self, max_rows: usize, format: &Format) -> PgWireResult<Option<Vec<DataRow>>> {
        let batch = match self.rest.take() {
            Some(rest) => rest,
            None => match self.batches.try_next().await.map_err(execution_error)? {
                Some(batch) => batch,
                None => return Ok(None),
            },
        };
        let rows = max_rows.min(batch.num_rows());
        self.rest = (rows < batch.num_rows()).then(|| batch.slice(rows, batch.num_rows() - rows));
        let (fields, sent) = self.as_sent(&batch.slice(0, rows), format).map_err(execution_error)?;
        let encoded = encode_recordbatch(Arc::new(fields), sent).collect::<PgWireResult<_>>();
        encoded
            .map(Some)
            .map_err(|_| redacted_error("a value has no binary form in PostgreSQL's protocol; cast it to text"))
    }

    /// Returns the batch with each column as the encoder takes it, and what the encoder is to take it for.
    fn as_sent(&self, batch: &RecordBatch, format: &Format) -> Result<(Vec<FieldInfo>, RecordBatch)> {
        let (mut fields, mut columns) = (Vec::new(), Vec::<ArrayRef>::new());
        for (index, (column, values)) in self.columns.iter().zip(batch.columns()).enumerate() {
            let format = format.format_for(index);
            let (pg_type, values) = match format {
                FieldFormat::Text => (Type::TEXT, Arc::new(column.texts(values)?) as ArrayRef),
                FieldFormat::Binary => {
                    let values = column.binary_values(values)?;
                    // The encoder sends bytes as they are.
                    let as_bytes = |encoded| (Type::BYTEA, Arc::new(encoded) as ArrayRef);
                    numeric::encode_all(&values)?.map_or((column.pg_type.clone(), values), as_bytes)
                }
            };
            fields.push(FieldInfo::new(String::new(), None, None, pg_type, format));
            columns.push(values);
        }
        let schema = Schema::new(
            columns.iter().map(|values| Field::new("", values.data_type().clone(), true)).collect::<Vec<_>>(),
        );
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok((fields, RecordBatch::try_new_with_options(Arc::new(schema), columns, &options)?))
    }
}
