//! Reads the rows of an xlsx worksheet as text.

use std::io::{Cursor, Read};

use calamine::{DataRef, Reader as _, SheetType, SheetVisible, Xlsx};
use csv::ByteRecord;

use super::cell_count::CellCount;
use super::merged_cells::MergedCells;
use super::number_format::NumberFormat;
use super::row::OnRow;
use super::sheet_cell::cell_text;
use crate::error::{Error, Result, invalid, list};
use crate::files::reader::Reader;
use linkage_engine::runtime::{Code, Message};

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
    pub fn open(mut file: Reader, wanted: Option<&str>, warnings: &mut Vec<Message>) -> Result<Self> {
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
            warnings.push(Message::new(
                Code::SheetCells,
                format!(
                    "only the sheet {name} was read, and not {}. To choose one, end the path in #{other}",
                    list(others)
                ),
            ));
        }
        Ok(Self { book, name: name.clone() })
    }

    /// If there is a list of `warnings`, it gets one for each kind of cell whose value is lost or guessed.
    pub fn each_row(mut self, warnings: Option<&mut Vec<Message>>, on_row: &mut OnRow<'_>) -> Result<()> {
        let mut merged = MergedCells::new(self.book.merge_cells_by_sheet_name(&self.name).map_err(invalid_workbook)?);
        let is_1904 = self.book.has_1904_epoch();
        let mut cells = self.book.worksheet_cells_reader(&self.name).map_err(invalid_workbook)?;
        let codes = cells.styles().iter().map(|style| style.number_format.as_ref().map_or("", |own| &own.format_code));
        let (formats, general) = (Vec::from_iter(codes.map(NumberFormat::parse)), NumberFormat::default());
        let (mut row, mut current, mut errors, mut has_empty) = (ByteRecord::new(), 0, CellCount::default(), false);
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(invalid_workbook)? {
            let (line, column) = cell.get_position();
            if line != current {
                on_row(u64::from(current) + 1, &merged.fill(current, &row))?;
                row.clear();
                current = line;
            }
            if column >= MAX_COLUMNS || (column as usize) < row.len() {
                invalid!("the cells of row {} are out of order", u64::from(line) + 1);
            }
            match cell.get_value() {
                DataRef::Error(_) => errors.add((line, column)),
                value => has_empty |= *value == DataRef::Empty,
            }
            (row.len()..column as usize).for_each(|_| row.push_field(b""));
            row.push_field(cell_text(cell.get_value(), formats.get(style).unwrap_or(&general), is_1904).as_bytes());
        }
        on_row(u64::from(current) + 1, &merged.fill(current, &row))?;
        drop(cells);

        let Some(warnings) = warnings else { return Ok(()) };
        let formulas = if has_empty { self.formulas_without_value()? } else { CellCount::default() };
        let counts = [
            (errors, "cells with an error such as #N/A were read as gaps"),
            (
                formulas,
                "formulas without a stored value were read as gaps. To store the values, save the workbook in a spreadsheet program",
            ),
            (merged.in_rows, "merged cells were read as one value for each of their rows, in their first column"),
        ];
        warnings.extend(
            counts
                .iter()
                .filter_map(|(count, text)| count.warning(text))
                .map(|text| Message::new(Code::SheetCells, text)),
        );
        Ok(())
    }

    fn formulas_without_value(&mut self) -> Result<CellCount> {
        let mut cells = self.book.worksheet_cells_reader(&self.name).map_err(invalid_workbook)?;
        let mut count = CellCount::default();
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(invalid_workbook)? {
            if cell.formula.is_some() && cell.value == DataRef::Empty {
                count.add(cell.pos);
            }
        }
        Ok(count)
    }
}
