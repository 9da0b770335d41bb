//! Guesses a CSV file's delimiter, and reads its rows.

use std::io::{Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use csv::{ByteRecord, ReaderBuilder};

use super::header::HEAD_ROWS;
use super::row::{OnRow, most_common_width};
use crate::error::{Error, Result, invalid};
use crate::files::encoding::normalize_text;
use crate::files::reader::{Reader, peek};

/// Among delimiters that fit equally well the last one wins, because ordinary text holds it least often.
const DELIMITERS: [u8; 4] = [b',', b'|', b';', b'\t'];
const HEAD_BYTES: u64 = 1 << 18;
/// Without this limit, a quote that is never closed would pull the rest of the file into memory.
const MAX_ROW_BYTES: usize = 64 << 20;
/// This row is appended to every file. If the parser does not return it as a row of its own, a quote was left open.
const END_MARK: &[u8] = b"\n\0\0end\n";

pub struct DelimitedFile {
    pub delimiter: u8,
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
        if let [b's', b'e', b'p', b'=', delimiter, b'\n', ..] = head[..] {
            reader.read_exact(&mut [0; 6])?;
            return Ok(Self { delimiter, reader, skipped_lines: 1 });
        }
        let delimiter =
            DELIMITERS.into_iter().max_by_key(|&delimiter| delimiter_score(&head, delimiter)).unwrap_or(b',');
        Ok(Self { delimiter, reader, skipped_lines: 0 })
    }

    pub fn each_row(self, on_row: &mut OnRow<'_>) -> Result<()> {
        let unparsed = Arc::new(AtomicUsize::new(0));
        let bounded =
            RowLimitReader { inner: self.reader.chain(Cursor::new(END_MARK)), unparsed: Arc::clone(&unparsed) };
        let (mut parser, mut row) = (parser(self.delimiter).from_reader(bounded), ByteRecord::new());
        loop {
            let first_line = parser.position().line() + self.skipped_lines;
            let has_row = parser.read_byte_record(&mut row).map_err(|error| Error::Invalid(error.to_string()))?;
            if row.len() == 1 && row[0] == *END_MARK.trim_ascii() {
                return Ok(());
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
            on_row(parser.position().line() + self.skipped_lines - 1, &row)?;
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
    let rows = parser(delimiter).from_reader(head).into_byte_records().flatten().take(HEAD_ROWS);
    let widths: Vec<usize> = rows.map(|row| row.len()).collect();
    let (width, rows) = most_common_width(widths.iter().copied().filter(|&width| width > 1));
    // In a file of one column, a delimiter that occurs in only a few values must not split them. So it scores
    // below one that occurs nowhere.
    if 4 * rows >= widths.len() && rows > 0 { (rows, width) } else { (0, usize::from(rows == 0)) }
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
