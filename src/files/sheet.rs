//! The rows of a worksheet, as text.

use std::io::{Cursor, Read};

use calamine::{DataRef, Reader as _, SheetType, SheetVisible, Xlsx};
use csv::ByteRecord;

use super::bytes::Reader;
use super::grid::TakeRow;
use crate::error::{Error, Result, invalid, list};

/// Excel's own limit.
const MOST_COLUMNS: u32 = 16_384;

pub struct Sheet {
    book: Xlsx<Cursor<Vec<u8>>>,
    name: String,
}

fn broken(error: calamine::XlsxError) -> Error {
    Error::Invalid(format!("it is damaged, protected by a password or no xlsx workbook: {error}"))
}

impl Sheet {
    /// The sheet of that name, or else the first visible one that has cells.
    pub fn open(mut file: Reader, wanted: Option<&str>, warnings: &mut Vec<String>) -> Result<Self> {
        let mut content = Vec::new();
        file.read_to_end(&mut content)?;
        let mut book = Xlsx::new(Cursor::new(content)).map_err(broken)?;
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
                    .map_err(broken)?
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

    pub fn each_row(mut self, take: &mut TakeRow<'_>) -> Result<()> {
        let mut cells = self.book.worksheet_cells_reader(&self.name).map_err(broken)?;
        let (mut row, mut current) = (ByteRecord::new(), 0);
        while let Some(cell) = cells.next_cell().map_err(broken)? {
            let (line, column) = cell.get_position();
            if line != current {
                take(u64::from(current) + 1, &row)?;
                row.clear();
                current = line;
            }
            if column >= MOST_COLUMNS || (column as usize) < row.len() {
                invalid!("the cells of row {} are out of order", u64::from(line) + 1);
            }
            (row.len()..column as usize).for_each(|_| row.push_field(b""));
            row.push_field(spelled(cell.get_value()).as_bytes());
        }
        take(u64::from(current) + 1, &row)
    }
}

fn spelled(cell: &DataRef<'_>) -> String {
    match cell {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::DateTime(time) => match time.as_datetime().filter(|_| time.is_datetime()) {
            Some(moment) if (0.0..1.0).contains(&time.as_f64()) => moment.time().to_string(),
            Some(moment) => moment.to_string(),
            None => time.as_f64().to_string(),
        },
        DataRef::Error(_) | DataRef::Empty => String::new(),
    }
}
