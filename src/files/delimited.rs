//! The rows of a CSV file, whichever delimiter it has.

use std::io::{Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use csv::{ByteRecord, ReaderBuilder};

use super::bytes::{self, MOST_ROW_BYTES, Reader};
use super::grid::TakeRow;
use super::header::{HEAD_ROWS, commonest};
use crate::error::{Error, Result, invalid};

/// Among equally good ones the last wins, because text holds it least often.
const DELIMITERS: [u8; 4] = [b',', b'|', b';', b'\t'];
const HEAD_BYTES: u64 = 1 << 18;
/// A last row of our own. If it does not arrive as one, a quote was left open.
const END_MARK: &[u8] = b"\n\0\0end\n";

pub struct Delimited {
    pub delimiter: u8,
    reader: Reader,
    skipped_lines: u64,
}

impl Delimited {
    pub fn sniff(file: Reader) -> Result<Self> {
        let (head, mut reader) = bytes::peek(bytes::text(file)?, HEAD_BYTES)?;
        if head.contains(&0) || head.starts_with(b"PK\x03\x04") {
            invalid!("it is not text. If it is compressed or a spreadsheet, give it the ending that says so");
        }
        // Excel writes and obeys such a line.
        if let [b's', b'e', b'p', b'=', delimiter, b'\n', ..] = head[..] {
            reader.read_exact(&mut [0; 6])?;
            return Ok(Self { delimiter, reader, skipped_lines: 1 });
        }
        let delimiter = DELIMITERS.into_iter().max_by_key(|&delimiter| fit(&head, delimiter)).unwrap_or(b',');
        Ok(Self { delimiter, reader, skipped_lines: 0 })
    }

    pub fn each_row(self, take: &mut TakeRow<'_>) -> Result<()> {
        let unparsed = Arc::new(AtomicUsize::new(0));
        let bounded = Bounded { inner: self.reader.chain(Cursor::new(END_MARK)), unparsed: Arc::clone(&unparsed) };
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
            if unparsed.swap(0, Relaxed) > MOST_ROW_BYTES {
                invalid!(
                    "the row from line {first_line} is longer than {} MiB. Is a quote never closed?",
                    MOST_ROW_BYTES >> 20
                );
            }
            take(parser.position().line() + self.skipped_lines - 1, &row)?;
        }
    }
}

fn parser(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).buffer_capacity(1 << 16);
    builder
}

/// How many of the first rows have the usual number of cells, and that number, if it is above one.
fn fit(head: &[u8], delimiter: u8) -> (usize, usize) {
    let rows = parser(delimiter).from_reader(head).into_byte_records().flatten().take(HEAD_ROWS);
    let widths: Vec<usize> = rows.map(|row| row.len()).collect();
    let (width, rows) = commonest(widths.iter().copied().filter(|&width| width > 1));
    // In a file of one column, the default must not split the few values that hold it.
    if 4 * rows >= widths.len() && rows > 0 { (rows, width) } else { (0, usize::from(rows == 0)) }
}

/// Ends early when one row has taken too many bytes.
struct Bounded<R> {
    inner: R,
    unparsed: Arc<AtomicUsize>,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        let len = if self.unparsed.load(Relaxed) > MOST_ROW_BYTES { 0 } else { self.inner.read(out)? };
        self.unparsed.fetch_add(len, Relaxed);
        Ok(len)
    }
}
