//! Reads the rows of an xlsx worksheet as text.

use std::io::{Cursor, Read};

use calamine::{DataRef, Reader as _, SheetType, SheetVisible, Xlsx};
use csv::ByteRecord;

use super::row::OnRow;
use crate::error::{Error, Result, invalid, list};
use crate::files::reader::Reader;

/// Excel itself allows no more columns than this.
const MAX_COLUMNS: u32 = 16_384;

pub struct Worksheet {
    book: Xlsx<Cursor<Vec<u8>>>,
    name: String,
}

fn invalid_workbook(error: calamine::XlsxError) -> Error {
    Error::Invalid(format!("it is damaged, protected by a password or no xlsx workbook: {error}"))
}

impl Worksheet {
    /// Opens the `wanted` sheet, or else the first visible one that has cells.
    pub fn open(mut file: Reader, wanted: Option<&str>, warnings: &mut Vec<String>) -> Result<Self> {
        let mut content = Vec::new();
        file.read_to_end(&mut content)?;
        let mut book = Xlsx::new(Cursor::new(content)).map_err(invalid_workbook)?;
        if let Some(wanted) = wanted {
            let names = book.sheet_names();
            return match names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase()) {
                Some(name) => Ok(Self { book, name: name.clone() }),
                None => invalid!("it has no sheet {wanted}. Its sheets are: {}", list(names)),
            };
        }
        let mut filled = Vec::new();
        for sheet in book.sheets_metadata().to_vec() {
            if sheet.typ == SheetType::WorkSheet
                && sheet.visible == SheetVisible::Visible
                && book
                    .worksheet_cells_reader(&sheet.name)
                    .and_then(|mut cells| Ok(cells.next_cell()?.is_some()))
                    .map_err(invalid_workbook)?
            {
                filled.push(sheet.name);
            }
        }
        let Some((name, others)) = filled.split_first() else { invalid!("all its sheets are empty") };
        if let Some(other) = others.first() {
            warnings.push(format!(
                "only the sheet {name} was read, and not {}. To choose one, end the path in #{other}",
                list(others)
            ));
        }
        Ok(Self { book, name: name.clone() })
    }

    pub fn each_row(mut self, on_row: &mut OnRow<'_>) -> Result<()> {
        let mut cells = self.book.worksheet_cells_reader(&self.name).map_err(invalid_workbook)?;
        let (mut row, mut current) = (ByteRecord::new(), 0);
        while let Some(cell) = cells.next_cell().map_err(invalid_workbook)? {
            let (line, column) = cell.get_position();
            if line != current {
                on_row(u64::from(current) + 1, &row)?;
                row.clear();
                current = line;
            }
            if column >= MAX_COLUMNS || (column as usize) < row.len() {
                invalid!("the cells of row {} are out of order", u64::from(line) + 1);
            }
            (row.len()..column as usize).for_each(|_| row.push_field(b""));
            row.push_field(cell_text(cell.get_value()).as_bytes());
        }
        on_row(u64::from(current) + 1, &row)
    }
}

fn cell_text(cell: &DataRef<'_>) -> String {
    match cell {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::DateTime(time) => match time.as_datetime() {
            // Excel stores a time of day without a date as a fraction of day zero.
            Some(moment) if time.is_datetime() && (0.0..1.0).contains(&time.as_f64()) => moment.time().to_string(),
            Some(moment) if time.is_datetime() => moment.to_string(),
            _ => time.as_f64().to_string(),
        },
        DataRef::Error(_) | DataRef::Empty => String::new(),
    }
}
