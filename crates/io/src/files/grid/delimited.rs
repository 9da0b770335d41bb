//! Guesses a CSV file's delimiter, and reads its rows.

use std::io::{BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use csv::{ByteRecord, ReaderBuilder};

use super::header::{HEAD_ROWS, MAX_TITLE_ROWS};
use super::row::{MAX_ROW_BYTES, OnRow, most_common_width};
use super::spaced_quotes::SpacedQuoteTrimmer;
use crate::error::{Error, Result, invalid};
use crate::files::encoding::normalize_text;
use crate::files::reader::{Reader, peek};

/// Among delimiters that fit equally well the last one wins, because ordinary text holds it least often.
const DELIMITERS: [u8; 4] = [b',', b'|', b';', b'\t'];
const HEAD_BYTES: u64 = 1 << 18;
/// This row is appended to every file. If the parser does not return it as a row of its own, a quote was left open.
const END_MARK: &[u8] = b"\n\0\0end\n";

pub struct DelimitedFile {
    pub delimiter: u8,
    /// Whether some of the first rows have a space before a quoted value.
    pub has_spaced_quotes: bool,
    reader: Reader,
    skipped_lines: u64,
}

impl DelimitedFile {
    pub fn sniff(file: Reader) -> Result<Self> {
        let (head, mut reader) = peek(normalize_text(file)?, HEAD_BYTES)?;
        if head.contains(&0) || head.starts_with(b"PK\x03\x04") {
            invalid!("it is not text. If it is compressed or a spreadsheet, give it the ending that says so");
        }
        // A first line such as `sep=;` names the delimiter. Excel writes and obeys it.
        let (delimiter, skipped_lines) = if let [b's', b'e', b'p', b'=', delimiter, b'\n', ..] = head[..] {
            reader.read_exact(&mut [0; 6])?;
            (delimiter, 1)
        } else {
            (DELIMITERS.into_iter().max_by_key(|&delimiter| delimiter_score(&head, delimiter)).unwrap_or(b','), 0)
        };
        let trimmed_len = std::io::copy(&mut SpacedQuoteTrimmer::new(&head[..], delimiter), &mut std::io::sink())?;
        let reader = Box::new(SpacedQuoteTrimmer::new(BufReader::with_capacity(1 << 16, reader), delimiter));
        Ok(Self { delimiter, has_spaced_quotes: trimmed_len < head.len() as u64, reader, skipped_lines })
    }

    /// Returns the number of the last line if no line break ends it.
    pub fn each_row(self, on_row: &mut OnRow<'_>) -> Result<Option<u64>> {
        let unparsed = Arc::new(AtomicUsize::new(0));
        let bounded =
            RowLimitReader { inner: self.reader.chain(Cursor::new(END_MARK)), unparsed: Arc::clone(&unparsed) };
        let (mut parser, mut row) = (parser(self.delimiter).from_reader(bounded), ByteRecord::new());
        loop {
            let first_line = parser.position().line() + self.skipped_lines;
            let has_row = parser.read_byte_record(&mut row).map_err(|error| Error::Invalid(error.to_string()))?;
            let last_line = parser.position().line() + self.skipped_lines - 1;
            if row.len() == 1 && row[0] == *END_MARK.trim_ascii() {
                return Ok((last_line == first_line).then(|| last_line - 1));
            }
            if !has_row || row.as_slice().ends_with(END_MARK) {
                invalid!("a quote that opens in line {first_line} is never closed");
            }
            if unparsed.swap(0, Relaxed) > MAX_ROW_BYTES {
                invalid!(
                    "the row from line {first_line} is longer than {} MiB. Is a quote never closed?",
                    MAX_ROW_BYTES >> 20
                );
            }
            on_row(last_line, &row)?;
        }
    }
}

fn parser(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).buffer_capacity(1 << 16);
    builder
}

/// Scores a delimiter by how many of the first rows it splits into the most common number of cells, and then by
/// that number. Rows that it leaves whole do not count.
fn delimiter_score(head: &[u8], delimiter: u8) -> (usize, usize) {
    let head = SpacedQuoteTrimmer::new(head, delimiter);
    let rows = parser(delimiter).from_reader(head).into_byte_records().flatten().take(HEAD_ROWS);
    let widths: Vec<usize> = rows.map(|row| row.len()).collect();
    let (width, rows) = most_common_width(widths.iter().copied().filter(|&width| width > 1));
    let (rows, width) = (rows, width).max(ragged_score(&widths).unwrap_or_default());
    // In a file of one column, a delimiter that occurs in only a few values must not split them. So it scores
    // below one that occurs nowhere.
    if 4 * rows >= widths.len() && rows > 0 { (rows, width) } else { (0, usize::from(rows == 0)) }
}

/// Where rows end after their last value, no width is common. Then the header is the widest, and nearly all rows
/// below it are split.
fn ragged_score(widths: &[usize]) -> Option<(usize, usize)> {
    let widest = *widths.iter().max().filter(|&&widest| widest > 1)?;
    let table = &widths[widths.iter().take(MAX_TITLE_ROWS).position(|&width| width == widest)?..];
    let split = table.iter().filter(|&&width| width > 1).count();
    (10 * split >= 9 * table.len()).then_some((split, widest))
}

/// A reader that reports the end of the file once a single row has taken more than [`MAX_ROW_BYTES`].
struct RowLimitReader<R> {
    inner: R,
    /// The bytes read since the parser last returned a row.
    unparsed: Arc<AtomicUsize>,
}

impl<R: Read> Read for RowLimitReader<R> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        let len = if self.unparsed.load(Relaxed) > MAX_ROW_BYTES { 0 } else { self.inner.read(out)? };
        self.unparsed.fetch_add(len, Relaxed);
        Ok(len)
    }
}
