//! Results as text. All formats but the table are written as their rows arrive.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::json::writer::{LineDelimited, WriterBuilder};
use arrow::util::display::array_value_to_string;
use arrow::util::pretty::pretty_format_batches_with_schema;
use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Tsv,
    Json,
    Ndjson,
}

pub struct Formatter {
    format: Format,
    schema: SchemaRef,
    /// The most rows that a table shows.
    most_rows: usize,
    table: Vec<RecordBatch>,
    pub rows: usize,
}

impl Formatter {
    pub fn new(format: Format, schema: SchemaRef, most_rows: usize) -> Self {
        Self { format, schema, most_rows, table: Vec::new(), rows: 0 }
    }

    /// The text that is ready after this batch.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<Vec<u8>, ArrowError> {
        let earlier_rows = self.rows;
        self.rows += batch.num_rows();
        match self.format {
            _ if batch.num_rows() == 0 => Ok(Vec::new()),
            Format::Table => {
                if let Some(room) = self.most_rows.checked_sub(earlier_rows) {
                    self.table.push(batch.slice(0, room.min(batch.num_rows())));
                }
                Ok(Vec::new())
            }
            Format::Csv | Format::Tsv => self.separated(batch, earlier_rows == 0),
            Format::Ndjson => json_lines(batch),
            Format::Json => {
                let lines = json_lines(batch)?;
                let objects: Vec<&[u8]> = lines.trim_ascii_end().split(|&byte| byte == b'\n').collect();
                Ok([if earlier_rows == 0 { b"[\n" } else { b",\n" }, &objects.join(&b",\n"[..])[..]].concat())
            }
        }
    }

    pub fn finish(&self) -> Result<Vec<u8>, ArrowError> {
        Ok(match self.format {
            _ if self.schema.fields().is_empty() => Vec::new(),
            Format::Table => {
                format!("{}\n", pretty_format_batches_with_schema(Arc::clone(&self.schema), &self.table)?).into()
            }
            Format::Csv | Format::Tsv if self.rows == 0 => {
                self.separated(&RecordBatch::new_empty(Arc::clone(&self.schema)), true)?
            }
            Format::Json => if self.rows == 0 { "[]\n" } else { "\n]\n" }.into(),
            _ => Vec::new(),
        })
    }

    pub fn hidden_rows(&self) -> usize {
        if self.format == Format::Table { self.rows.saturating_sub(self.most_rows) } else { 0 }
    }

    fn separated(&self, batch: &RecordBatch, header: bool) -> Result<Vec<u8>, ArrowError> {
        let names = self.schema.fields().iter().map(|field| field.name());
        let columns: Vec<ArrayRef> = batch.columns().iter().map(flattened).collect::<Result<_, _>>()?;
        let delimiter = if self.format == Format::Tsv { b'\t' } else { b',' };
        let mut writer =
            arrow::csv::WriterBuilder::new().with_header(header).with_delimiter(delimiter).build(Vec::new());
        writer.write(&RecordBatch::try_from_iter(names.zip(columns))?)?;
        Ok(writer.into_inner())
    }
}

/// CSV has no lists or structs, so they are written as in a table.
fn flattened(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    if !column.data_type().is_nested() {
        return Ok(Arc::clone(column));
    }
    let cell = |row: usize| column.is_valid(row).then(|| array_value_to_string(column, row)).transpose();
    Ok(Arc::new((0..column.len()).map(cell).collect::<Result<StringArray, _>>()?))
}

pub fn json_lines(batch: &RecordBatch) -> Result<Vec<u8>, ArrowError> {
    let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, LineDelimited>(Vec::new());
    writer.write(batch)?;
    writer.finish()?;
    Ok(writer.into_inner())
}
