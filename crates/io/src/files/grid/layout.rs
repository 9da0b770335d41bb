//! Infers the layout of one CSV file or worksheet: its header, its encoding and its columns.

use csv::ByteRecord;

use super::column_type::ColumnStats;
use super::header::{self, HEAD_ROWS, Header};
use super::headless;
use super::row::{NumberedRow, used_width};
use super::short_rows::ShortRows;
use crate::error::{Result, invalid, list};
use crate::files::decoder::EMPTY_FILE;
use crate::files::encoding::{Encoding, EncodingVotes};
use linkage_engine::runtime::{Code, Message};

/// Takes in a file's rows one by one, and infers its [`GridLayout`] and the statistics of its columns.
#[derive(Default)]
pub struct LayoutBuilder {
    /// A worksheet has no delimiter.
    delimiter: Option<u8>,
    has_spaced_quotes: bool,
    /// The first rows, which wait here until the header has been found among them.
    head: Vec<NumberedRow>,
    header: Option<Header>,
    columns: Vec<ColumnStats>,
    encodings: EncodingVotes,
    /// The line in which a quoted value starts that seems to hold further rows, as it would after a stray quote.
    stray_quote: Option<u64>,
    last_line: u64,
    short_rows: ShortRows,
    header_warning: Option<String>,
}

impl LayoutBuilder {
    pub fn new(delimiter: Option<u8>, has_spaced_quotes: bool) -> Self {
        Self { delimiter, has_spaced_quotes, ..Self::default() }
    }

    pub fn add(&mut self, line: u64, row: &ByteRecord) -> Result<()> {
        let Some(header) = &self.header else {
            self.head.push((line, row.clone()));
            return if self.head.len() == HEAD_ROWS { self.find_header() } else { Ok(()) };
        };
        self.encodings.add(row.as_slice(), line);
        let previous_line = std::mem::replace(&mut self.last_line, line);
        if !header.is_data_row(line, row) {
            return Ok(());
        }
        let width = used_width(&header.cells);
        if let Some(delimiter) = self.delimiter {
            self.short_rows.add(line, row.len(), width);
            if row.len() > header.cells.len() && used_width(row) > header.cells.len() {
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
            self.columns.resize_with(used_width(row).max(self.columns.len()), ColumnStats::default);
        }
        self.columns.iter_mut().enumerate().for_each(|(position, column)| column.add(header.cell(row, position), line));
        Ok(())
    }

    fn find_header(&mut self) -> Result<()> {
        let head = std::mem::take(&mut self.head);
        let table = &head[header::find(&head)?..];
        self.header_warning = headless::check(table)?;
        let (line, cells) = table[0].clone();
        let is_padded = self.has_spaced_quotes
            || (self.delimiter.is_some() && cells.len() > 1 && cells.iter().skip(1).all(|cell| cell.starts_with(b" ")));
        self.columns.resize_with(used_width(&cells), ColumnStats::default);
        self.header = Some(Header { line, cells, is_padded });
        head.iter().try_for_each(|(line, row)| self.add(*line, row))
    }

    pub fn has_rows(&self) -> bool {
        self.header.is_some() || !self.head.is_empty()
    }

    /// Returns the layout, and the statistics of the columns by their position in the file. `open_line` is the
    /// last line if no line break ends it.
    pub fn finish(
        mut self,
        open_line: Option<u64>,
        warnings: &mut Vec<Message>,
    ) -> Result<(GridLayout, Vec<ColumnStats>)> {
        if !self.head.is_empty() {
            self.find_header()?;
        }
        let Some(header) = self.header else { invalid!("{EMPTY_FILE}") };
        let encoding = self.encodings.result(warnings)?;
        self.short_rows.judge(used_width(&header.cells), open_line, warnings)?;
        warnings.extend(self.header_warning.map(|text| Message::new(Code::FileHeader, text)));
        // In a CSV file, each line break within a column's name moves the header's last line down by one.
        let line_breaks = if self.delimiter.is_some() {
            header.cells.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64
        } else {
            0
        };
        if header.line > 1 + line_breaks {
            warnings.push(Message::new(
                Code::FileHeader,
                format!("line {} was taken as the header, and what is above it was left out", header.line),
            ));
        }
        if let Some(line) = self.stray_quote {
            warnings.push(Message::new(
                Code::FileHeader,
                format!("a quoted value from line {line} holds what looks like further rows. Is a quote missing?"),
            ));
        }
        let mut names = header::names(&header.cells, encoding, warnings);
        names.resize(self.columns.len(), None);
        for (name, line) in
            names.iter().zip(&self.columns).filter_map(|(name, column)| name.as_ref().zip(column.outlier_line()))
        {
            warnings.push(Message::new(Code::ColumnType, format!("{name} was read as text, because line {line} has no number or date there. If that line is a total or a note, remove it")));
        }
        // A column without a name is numbered if it has values, and is left out if it has none.
        let named = names.into_iter().zip(&self.columns).enumerate().filter_map(|(position, (name, stats))| {
            Some((name.or_else(|| (!stats.is_empty()).then(|| format!("column_{}", position + 1)))?, position))
        });
        Ok((GridLayout { columns: named.collect(), header, encoding }, self.columns))
    }
}

#[derive(Debug)]
pub struct GridLayout {
    pub header: Header,
    pub encoding: Encoding,
    /// The table's columns, each with its position in this file.
    pub columns: Vec<(String, usize)>,
}

impl GridLayout {
    /// Puts the columns in the order of the table's first file. Fails unless both files have the same columns.
    pub fn in_order_of(self, first: &[(String, ColumnStats)]) -> Result<Self> {
        let find = |(name, _): &(String, ColumnStats)| self.columns.iter().find(|(own, _)| own == name).cloned();
        match first.iter().map(find).collect::<Option<Vec<_>>>() {
            Some(columns) if columns.len() == self.columns.len() => Ok(Self { columns, ..self }),
            _ => invalid!(
                "its columns are not those of the first file, which are: {}",
                list(first.iter().map(|(name, _)| name))
            ),
        }
    }
}
