//! Infers one schema for all CSV files or worksheets of a table, and decodes them with it.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema, SchemaRef};
use csv::ByteRecord;

use super::column_type::{ColumnStats, ColumnType, infer_types};
use super::delimited::DelimitedFile;
use super::layout::{GridLayout, LayoutBuilder};
use super::row::{OnRow, is_blank};
use super::worksheet::Worksheet;
use crate::error::{Error, Result, invalid};
use crate::files::decoder::{Decoder, EMPTY_FILE, InputFiles, MAX_BATCH_BYTES, OnBatch};
use crate::files::format::Format;
use crate::files::reader::Reader;
use crate::files::unchanged::FILE_CHANGED;
use linkage_engine::runtime::Message;

/// An open CSV file or worksheet.
enum Grid {
    Delimited(DelimitedFile),
    Sheet(Box<Worksheet>),
}

impl Grid {
    fn open(file: Reader, format: Format, sheet: Option<&str>, warnings: &mut Vec<Message>) -> Result<Self> {
        Ok(match format {
            Format::Sheet => Self::Sheet(Box::new(Worksheet::open(file, sheet, warnings)?)),
            _ => Self::Delimited(DelimitedFile::sniff(file)?),
        })
    }

    fn delimiter(&self) -> Option<u8> {
        if let Self::Delimited(file) = self { Some(file.delimiter) } else { None }
    }

    /// Passes on each row, except blank rows and the mark with which DOS ends a file. Returns the number of the last
    /// line if no line break ends it. A sheet is looked through for lost values only if there is a list of `warnings`.
    fn each_row(self, warnings: Option<&mut Vec<Message>>, on_row: &mut OnRow<'_>) -> Result<Option<u64>> {
        let mut on_row = |line, row: &ByteRecord| {
            if is_blank(row) || row.as_slice() == b"\x1a" { Ok(()) } else { on_row(line, row) }
        };
        match self {
            Self::Delimited(file) => file.each_row(&mut on_row),
            Self::Sheet(sheet) => sheet.each_row(warnings, &mut on_row).map(|()| None),
        }
    }
}

#[derive(Debug)]
pub struct GridDecoder {
    format: Format,
    sheet: Option<String>,
    schema: SchemaRef,
    types: Vec<ColumnType>,
    /// One layout for each file, in the order of the listing. A file of only blank lines has none.
    layouts: Vec<Option<GridLayout>>,
}

impl GridDecoder {
    pub fn infer(
        files: &InputFiles<'_>,
        format: Format,
        sheet: Option<&str>,
        warnings: &mut Vec<Message>,
    ) -> Result<Self> {
        let (mut columns, mut layouts) = (Vec::<(String, ColumnStats)>::new(), Vec::new());
        let (mut expects_point, mut expects_comma) = (true, true);
        files.each(&mut |file, check_cancelled| {
            let grid = Grid::open(file, format, sheet, warnings)?;
            let has_spaced_quotes = matches!(&grid, Grid::Delimited(file) if file.has_spaced_quotes);
            let delimiter = grid.delimiter();
            let mut builder = LayoutBuilder::new(delimiter, has_spaced_quotes);
            let open_line = grid
                .each_row(Some(warnings), &mut |line, row| check_cancelled().and_then(|()| builder.add(line, row)))?;
            if !builder.has_rows() {
                layouts.push(None);
                return Ok(());
            }
            // Semicolons between the cells suggest a decimal comma, and anything else a decimal point.
            if delimiter == Some(b';') {
                expects_point = false;
            } else {
                expects_comma = false;
            }
            let (layout, stats) = builder.finish(open_line, warnings)?;
            if columns.is_empty() {
                columns = layout.columns.iter().map(|(name, _)| (name.clone(), ColumnStats::default())).collect();
            }
            let layout = layout.in_order_of(&columns)?;
            for ((_, known), (_, position)) in columns.iter_mut().zip(&layout.columns) {
                known.merge(&stats[*position]);
            }
            layouts.push(Some(layout));
            Ok(())
        })?;
        if columns.is_empty() {
            invalid!("{EMPTY_FILE}");
        }
        let types = infer_types(&columns, [expects_point, expects_comma], warnings);
        let fields = columns.iter().zip(&types).map(|((name, _), column)| Field::new(name, column.data_type(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Ok(Self { format, sheet: sheet.map(str::to_owned), schema, types, layouts })
    }
}

impl Decoder for GridDecoder {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn read(
        &self,
        index: usize,
        file: Reader,
        projection: &[usize],
        batch_rows: usize,
        emit: &mut OnBatch<'_>,
    ) -> Result<()> {
        let Some(GridLayout { header, encoding, columns }) = &self.layouts[index] else { return Ok(()) };
        let schema = Arc::new(self.schema.project(projection)?);
        // Each record buffers the cells of one column until the batch is full.
        let mut cells = vec![ByteRecord::new(); projection.len()];
        let mut flush = |cells: &mut [ByteRecord], rows: usize| {
            let arrays = projection
                .iter()
                .zip(&*cells)
                .map(|(&column, cells)| self.types[column].array(cells.iter(), *encoding));
            let arrays: Option<Vec<ArrayRef>> = arrays.collect();
            let arrays = arrays.ok_or_else(|| Error::Invalid(FILE_CHANGED.to_owned()))?;
            cells.iter_mut().for_each(ByteRecord::clear);
            let options = RecordBatchOptions::new().with_row_count(Some(rows));
            emit(RecordBatch::try_new_with_options(Arc::clone(&schema), arrays, &options)?)
        };
        let (mut rows, mut bytes) = (0, 0);
        Grid::open(file, self.format, self.sheet.as_deref(), &mut Vec::new())?.each_row(None, &mut |line, row| {
            if header.is_data_row(line, row) {
                cells
                    .iter_mut()
                    .zip(projection)
                    .for_each(|(cells, &column)| cells.push_field(header.cell(row, columns[column].1)));
                (rows, bytes) = (rows + 1, bytes + row.as_slice().len());
            }
            if rows >= batch_rows || bytes >= MAX_BATCH_BYTES {
                bytes = 0;
                flush(&mut cells, std::mem::take(&mut rows))?;
            }
            Ok(())
        })?;
        flush(&mut cells, rows)
    }
}
