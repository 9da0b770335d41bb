//! CSV files and worksheets: rows of text cells under a header.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema, SchemaRef};
use csv::ByteRecord;

use super::bytes::{Encoding, EncodingVotes, Reader};
use super::delimited::Delimited;
use super::format::Format;
use super::header::{self, HEAD_ROWS, Line, is_blank, used_width};
use super::sheet::Sheet;
use super::surveyed::{BATCH_BYTES, Emit, Files, Survey};
use super::typing::{self, ColumnType, Evidence};
use crate::error::{Error, Result, invalid, list};

/// Takes a row and the number of its last line.
pub type TakeRow<'a> = dyn FnMut(u64, &ByteRecord) -> Result<()> + 'a;

enum Grid {
    Delimited(Delimited),
    Sheet(Box<Sheet>),
}

impl Grid {
    fn open(file: Reader, format: Format, sheet: Option<&str>, warnings: &mut Vec<String>) -> Result<Self> {
        Ok(match format {
            Format::Sheet => Self::Sheet(Box::new(Sheet::open(file, sheet, warnings)?)),
            _ => Self::Delimited(Delimited::sniff(file)?),
        })
    }

    fn delimiter(&self) -> Option<u8> {
        if let Self::Delimited(file) = self { Some(file.delimiter) } else { None }
    }

    /// Blank rows are left out, and so is the mark with which DOS ends a file.
    fn each_row(self, take: &mut TakeRow<'_>) -> Result<()> {
        let mut take =
            |line, row: &ByteRecord| if is_blank(row) || row.as_slice() == b"\x1a" { Ok(()) } else { take(line, row) };
        match self {
            Self::Delimited(file) => file.each_row(&mut take),
            Self::Sheet(sheet) => sheet.each_row(&mut take),
        }
    }
}

#[derive(Debug)]
struct Header {
    line: u64,
    cells: ByteRecord,
    /// The file has a space after each delimiter.
    is_padded: bool,
}

impl Header {
    fn is_above(&self, line: u64, row: &ByteRecord) -> bool {
        line > self.line && (row.len() < 2 || !self.is_repeated_in(row.as_slice()))
    }

    /// Files that were joined end to end repeat their header, and their byte order mark.
    fn is_repeated_in(&self, row: &[u8]) -> bool {
        let header = self.cells.as_slice();
        let without_quotes = |bytes: &[u8]| bytes.iter().copied().filter(|&byte| byte != b'"').collect::<Vec<u8>>();
        row == header
            || row
                .strip_prefix("\u{feff}".as_bytes())
                .is_some_and(|rest| without_quotes(rest) == without_quotes(header))
    }

    fn cell<'a>(&self, row: &'a ByteRecord, position: usize) -> &'a [u8] {
        let cell = row.get(position).unwrap_or_default();
        match if self.is_padded { cell.trim_ascii() } else { cell } {
            // This is how leading zeros are kept from Excel.
            [b'=', b'"', inner @ .., b'"'] => inner,
            [b'"', inner @ .., b'"'] if self.is_padded => inner,
            cell => cell,
        }
    }
}

/// One file while it is surveyed.
#[derive(Default)]
struct Reading {
    delimiter: Option<u8>,
    head: Vec<Line>,
    header: Option<Header>,
    columns: Vec<Evidence>,
    encodings: EncodingVotes,
    /// The first line of a value that seems to have swallowed rows.
    stray_quote: Option<u64>,
    last_line: u64,
}

impl Reading {
    fn add(&mut self, line: u64, row: &ByteRecord) -> Result<()> {
        let Some(header) = &self.header else {
            self.head.push((line, row.clone()));
            return if self.head.len() == HEAD_ROWS { self.find_header() } else { Ok(()) };
        };
        self.encodings.add(row.as_slice(), line);
        let previous_line = std::mem::replace(&mut self.last_line, line);
        if !header.is_above(line, row) {
            return Ok(());
        }
        let width = used_width(&header.cells);
        if let Some(delimiter) = self.delimiter {
            if row.len() < width || (row.len() > header.cells.len() && used_width(row) > header.cells.len()) {
                invalid!(
                    "line {line} has {} values, but the header in line {} has {width}, with {:?} between them",
                    row.len(),
                    header.line,
                    char::from(delimiter)
                );
            }
            let holds_rows =
                |cell: &[u8]| cell.contains(&b'\n') && cell.split(|&byte| byte == delimiter).count() >= width;
            if line > previous_line + 1 && width > 1 && row.iter().any(holds_rows) {
                self.stray_quote.get_or_insert(previous_line + 1);
            }
        }
        if self.columns.len() < row.len() {
            self.columns.resize_with(used_width(row).max(self.columns.len()), Evidence::default);
        }
        self.columns.iter_mut().enumerate().for_each(|(position, column)| column.add(header.cell(row, position), line));
        Ok(())
    }

    fn find_header(&mut self) -> Result<()> {
        let head = std::mem::take(&mut self.head);
        let (line, cells) = head[header::find(&head)?].clone();
        let is_padded =
            self.delimiter.is_some() && cells.len() > 1 && cells.iter().skip(1).all(|cell| cell.starts_with(b" "));
        self.columns.resize_with(used_width(&cells), Evidence::default);
        self.header = Some(Header { line, cells, is_padded });
        head.iter().try_for_each(|(line, row)| self.add(*line, row))
    }

    fn finish(mut self, warnings: &mut Vec<String>) -> Result<(Layout, Vec<Evidence>)> {
        if !self.head.is_empty() {
            self.find_header()?;
        }
        let Some(header) = self.header else { invalid!("the file is empty") };
        let encoding = self.encodings.result(warnings)?;
        if header.line
            > 1 + u64::from(self.delimiter.is_some())
                * header.cells.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64
        {
            warnings.push(format!("line {} was taken as the header, and what is above it was left out", header.line));
        }
        if let Some(line) = self.stray_quote {
            warnings.push(format!(
                "a quoted value from line {line} holds what looks like further rows. Is a quote missing?"
            ));
        }
        let mut names = header::names(&header.cells, encoding, warnings);
        names.resize(self.columns.len(), None);
        for (name, line) in
            names.iter().zip(&self.columns).filter_map(|(name, column)| name.as_ref().zip(column.stray_line()))
        {
            warnings.push(format!("{name} was read as text, because line {line} has no number or date there. If that line is a total or a note, remove it"));
        }
        let named = names.into_iter().zip(&self.columns).enumerate().filter_map(|(position, (name, evidence))| {
            Some((name.or_else(|| (!evidence.is_empty()).then(|| format!("column_{}", position + 1)))?, position))
        });
        Ok((Layout { columns: named.collect(), header, encoding }, self.columns))
    }
}

#[derive(Debug)]
struct Layout {
    header: Header,
    encoding: Encoding,
    /// The table's columns, each with its position in this file.
    columns: Vec<(String, usize)>,
}

#[derive(Debug)]
pub struct GridSurvey {
    format: Format,
    sheet: Option<String>,
    schema: SchemaRef,
    types: Vec<ColumnType>,
    layouts: Vec<Layout>,
}

impl GridSurvey {
    pub fn of(files: &Files<'_>, format: Format, sheet: Option<&str>, warnings: &mut Vec<String>) -> Result<Self> {
        let (mut columns, mut layouts, mut usual_marks) = (Vec::<(String, Evidence)>::new(), Vec::new(), [true; 2]);
        files.each(&mut |file, check| {
            let grid = Grid::open(file, format, sheet, warnings)?;
            let mut reading = Reading { delimiter: grid.delimiter(), ..Reading::default() };
            usual_marks[usize::from(reading.delimiter != Some(b';'))] = false;
            grid.each_row(&mut |line, row| check().and_then(|()| reading.add(line, row)))?;
            let (layout, evidence) = reading.finish(warnings)?;
            if layouts.is_empty() {
                columns = layout.columns.iter().map(|(name, _)| (name.clone(), Evidence::default())).collect();
            }
            let layout = layout.in_order_of(&columns)?;
            for ((_, known), (_, position)) in columns.iter_mut().zip(&layout.columns) {
                known.absorb(&evidence[*position]);
            }
            layouts.push(layout);
            Ok(())
        })?;
        let types = typing::decide(&columns, usual_marks, warnings);
        let fields = columns.iter().zip(&types).map(|((name, _), column)| Field::new(name, column.data_type(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Ok(Self { format, sheet: sheet.map(str::to_owned), schema, types, layouts })
    }
}

impl Layout {
    fn in_order_of(self, first: &[(String, Evidence)]) -> Result<Self> {
        let find = |(name, _): &(String, Evidence)| self.columns.iter().find(|(own, _)| own == name).cloned();
        match first.iter().map(find).collect::<Option<Vec<_>>>() {
            Some(columns) if columns.len() == self.columns.len() => Ok(Self { columns, ..self }),
            _ => invalid!(
                "its columns are not those of the first file, which are: {}",
                list(first.iter().map(|(name, _)| name))
            ),
        }
    }
}

impl Survey for GridSurvey {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn read(
        &self,
        index: usize,
        file: Reader,
        projection: &[usize],
        batch_rows: usize,
        emit: &mut Emit<'_>,
    ) -> Result<()> {
        let Layout { header, encoding, columns } = &self.layouts[index];
        let schema = Arc::new(self.schema.project(projection)?);
        // The cells of a batch, column by column.
        let mut cells = vec![ByteRecord::new(); projection.len()];
        let mut flush = |cells: &mut [ByteRecord], rows: usize| {
            let arrays = projection
                .iter()
                .zip(&*cells)
                .map(|(&column, cells)| self.types[column].array(cells.iter(), *encoding));
            let arrays: Option<Vec<ArrayRef>> = arrays.collect();
            let arrays = arrays.ok_or_else(|| Error::Invalid("the file changed during the query".to_owned()))?;
            cells.iter_mut().for_each(ByteRecord::clear);
            let options = RecordBatchOptions::new().with_row_count(Some(rows));
            emit(RecordBatch::try_new_with_options(Arc::clone(&schema), arrays, &options)?)
        };
        let (mut rows, mut bytes) = (0, 0);
        Grid::open(file, self.format, self.sheet.as_deref(), &mut Vec::new())?.each_row(&mut |line, row| {
            if header.is_above(line, row) {
                cells
                    .iter_mut()
                    .zip(projection)
                    .for_each(|(cells, &column)| cells.push_field(header.cell(row, columns[column].1)));
                (rows, bytes) = (rows + 1, bytes + row.as_slice().len());
            }
            if rows >= batch_rows || bytes >= BATCH_BYTES {
                bytes = 0;
                flush(&mut cells, std::mem::take(&mut rows))?;
            }
            Ok(())
        })?;
        flush(&mut cells, rows)
    }
}
