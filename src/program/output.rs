//! Formats results as text. All formats but the table are written as their rows arrive.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::json::writer::{LineDelimited, WriterBuilder};
use clap::ValueEnum;

use super::table_layout::TableLayout;
use crate::sql::logical::nested_as_text;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    Table,
    Csv,
    Tsv,
    Json,
    Ndjson,
}

pub struct Formatter {
    format: OutputFormat,
    schema: SchemaRef,
    layout: TableLayout,
    table: Vec<RecordBatch>,
    pub rows: usize,
}

impl Formatter {
    pub fn new(format: OutputFormat, schema: SchemaRef, layout: TableLayout) -> Self {
        Self { format, schema, layout, table: Vec::new(), rows: 0 }
    }

    /// Takes in a batch, and returns the text that can be printed now.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<Vec<u8>, ArrowError> {
        let earlier_rows = self.rows;
        self.rows += batch.num_rows();
        match self.format {
            _ if batch.num_rows() == 0 => Ok(Vec::new()),
            OutputFormat::Table => {
                if let Some(room) = self.layout.max_rows.checked_sub(earlier_rows) {
                    self.table.push(batch.slice(0, room.min(batch.num_rows())));
                }
                Ok(Vec::new())
            }
            OutputFormat::Csv | OutputFormat::Tsv => self.delimited(batch, earlier_rows == 0),
            OutputFormat::Ndjson => json_lines(batch),
            OutputFormat::Json => {
                let lines = json_lines(batch)?;
                let objects: Vec<&[u8]> = lines.trim_ascii_end().split(|&byte| byte == b'\n').collect();
                Ok([if earlier_rows == 0 { b"[\n" } else { b",\n" }, &objects.join(&b",\n"[..])[..]].concat())
            }
        }
    }

    pub fn finish(&self, compared: &[[String; 2]]) -> Result<Vec<u8>, ArrowError> {
        Ok(match self.format {
            _ if self.schema.fields().is_empty() => Vec::new(),
            OutputFormat::Table => self.layout.render(&self.schema, &self.table, compared)?.into(),
            OutputFormat::Csv | OutputFormat::Tsv if self.rows == 0 => {
                self.delimited(&RecordBatch::new_empty(Arc::clone(&self.schema)), true)?
            }
            OutputFormat::Json => if self.rows == 0 { "[]\n" } else { "\n]\n" }.into(),
            _ => Vec::new(),
        })
    }

    pub fn hidden_rows(&self) -> usize {
        if self.format == OutputFormat::Table { self.rows.saturating_sub(self.layout.max_rows) } else { 0 }
    }

    fn delimited(&self, batch: &RecordBatch, header: bool) -> Result<Vec<u8>, ArrowError> {
        let names = self.schema.fields().iter().map(|field| field.name());
        let columns: Vec<ArrayRef> = batch.columns().iter().map(nested_as_text).collect::<Result<_, _>>()?;
        let delimiter = if self.format == OutputFormat::Tsv { b'\t' } else { b',' };
        let mut writer =
            arrow::csv::WriterBuilder::new().with_header(header).with_delimiter(delimiter).build(Vec::new());
        writer.write(&RecordBatch::try_from_iter(names.zip(columns))?)?;
        Ok(writer.into_inner())
    }
}

fn json_lines(batch: &RecordBatch) -> Result<Vec<u8>, ArrowError> {
    let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, LineDelimited>(Vec::new());
    writer.write(batch)?;
    writer.finish()?;
    Ok(writer.into_inner())
}
