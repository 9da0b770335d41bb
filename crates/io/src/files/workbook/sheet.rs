//! Writes rows to a worksheet that is ready to be read, or to be filled in if it has the column `is_match`.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use linkage_engine::text::differ;
use rust_xlsxwriter::{Color, DataValidation, Format, Workbook, Worksheet, XlsxError};

use super::cells::{Cell, Content, cells_of};
use crate::error::{Error, Result, invalid};

/// Excel has room for these below the header.
const MAX_ROWS: u32 = (1 << 20) - 1;
const MAX_COLUMNS: usize = 1 << 14;
/// Widths are in characters. The margin leaves room for a filter's button.
const MAX_WIDTH: usize = 60;
const WIDTH_MARGIN: usize = 3;
/// A fraction's further digits do not widen its column. Excel rounds what it shows to fit.
const MAX_FRACTION_WIDTH: usize = 8;
const DIFFERENCE_COLOR: Color = Color::RGB(0xFF_DF_8A);

pub struct Sheet {
    book: Workbook,
    names: Vec<String>,
    widths: Vec<usize>,
    /// In a review, each column whose differences are marked has that of the other row here.
    partners: Vec<Option<usize>>,
    /// For cells without and with a mark, the formats of text, dates, moments and the rest.
    formats: [[Format; 4]; 2],
    rows: u32,
}

impl From<XlsxError> for Error {
    fn from(error: XlsxError) -> Self {
        Self::Other(Box::new(error))
    }
}

impl Sheet {
    pub fn new(schema: &Schema) -> Result<Self> {
        let names: Vec<String> = schema.fields().iter().map(|field| field.name().clone()).collect();
        if names.len() > MAX_COLUMNS {
            invalid!("a workbook has room for {MAX_COLUMNS} columns, and the query has {}", names.len());
        }
        let plain = ["@", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "General"].map(|own| Format::new().set_num_format(own));
        let marked = plain.clone().map(|format| format.set_background_color(DIFFERENCE_COLOR));
        let (mut book, header) = (Workbook::new(), plain[0].clone().set_bold());
        let sheet = book.add_worksheet_with_constant_memory()?;
        sheet.write_row_with_format(0, 0, &names, &header)?.set_freeze_panes(1, 0)?;
        let widths = names.iter().map(|name| name.chars().count()).collect();
        Ok(Self { book, widths, partners: partners(&names), names, formats: [plain, marked], rows: 0 })
    }

    pub fn rows(&self) -> u32 {
        self.rows
    }

    pub fn append(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.rows as usize + batch.num_rows() > MAX_ROWS as usize {
            invalid!(
                "a workbook has room for {MAX_ROWS} rows, and the query has more. Add a LIMIT, or write CSV or Parquet"
            );
        }
        let columns = batch.columns().iter().map(cells_of).collect::<Result<Vec<_>>>()?;
        let sheet = self.book.worksheet_from_index(0)?;
        for row in 0..batch.num_rows() {
            self.rows += 1;
            for (column, cell) in columns.iter().map(|cells| &cells[row]).enumerate() {
                let is_marked =
                    self.partners[column].is_some_and(|other| differ([&cell.text, &columns[other][row].text]));
                if let Err(error) = write(sheet, self.rows, column as u16, cell, &self.formats[usize::from(is_marked)])
                {
                    invalid!("row {} of {} does not fit a workbook: {error}", self.rows, self.names[column]);
                }
                let is_fraction =
                    matches!(cell.content, Content::Number(number) if number.fract() != 0.0 && number.abs() < 1e4);
                let width = cell.text.chars().count().min(if is_fraction { MAX_FRACTION_WIDTH } else { MAX_WIDTH });
                self.widths[column] = self.widths[column].max(width);
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        let sheet = self.book.worksheet_from_index(0)?;
        for (column, width) in (0..).zip(&self.widths) {
            sheet.set_column_width(column, (width + WIDTH_MARGIN) as f64)?;
        }
        if let Some(column) = verdict_column(&self.names).filter(|_| self.rows > 0) {
            let choices = DataValidation::new().allow_list_strings(&["yes", "no", "unsure"])?;
            sheet.add_data_validation(1, column as u16, self.rows, column as u16, &choices)?;
        }
        if let Some(last) = self.names.len().checked_sub(1) {
            sheet.autofilter(0, 0, self.rows, last as u16)?;
        }
        Ok(self.book.save_to_buffer()?)
    }
}

fn verdict_column(names: &[String]) -> Option<usize> {
    names.iter().position(|name| name == "is_match")
}

/// Pairs each `a_x` of a review with its `b_x`. The first `a_` column is the key, which always differs.
fn partners(names: &[String]) -> Vec<Option<usize>> {
    let mut partners = vec![None; names.len()];
    let lefts = names.iter().enumerate().filter_map(|(left, name)| Some((left, name.strip_prefix("a_")?)));
    for (left, name) in lefts.skip(1).filter(|_| verdict_column(names).is_some()) {
        if let Some(right) = names.iter().position(|other| other.strip_prefix("b_") == Some(name)) {
            (partners[left], partners[right]) = (Some(right), Some(left));
        }
    }
    partners
}

/// Text is written as a string with the format of text, so that neither opening nor editing it makes it a formula.
fn write(sheet: &mut Worksheet, row: u32, column: u16, cell: &Cell, formats: &[Format; 4]) -> Result<(), XlsxError> {
    let [text, date, moment, general] = formats;
    match cell.content {
        Content::Empty => return Ok(()),
        Content::Text => sheet.write_string_with_format(row, column, &cell.text, text),
        Content::Flag(flag) => sheet.write_boolean_with_format(row, column, flag, general),
        Content::Number(number) => sheet.write_number_with_format(row, column, number, general),
        Content::Date(days) => sheet.write_number_with_format(row, column, days, date),
        Content::Moment(days) => sheet.write_number_with_format(row, column, days, moment),
    }
    .map(drop)
}
