//! Finds the header among the first rows of a CSV file or worksheet, and names the columns by it.

use std::collections::HashSet;

use csv::ByteRecord;

use super::cell::{is_date, is_number};
use super::row::{NumberedRow, is_filled, most_common_width, used_width};
use crate::error::{Result, invalid};
use crate::files::encoding::Encoding;
use linkage_engine::runtime::{Code, Message};

/// The number of rows from which a file's header and delimiter are guessed. Blank rows do not count.
pub const HEAD_ROWS: usize = 200;
pub const MAX_TITLE_ROWS: usize = 30;
const MAX_COLUMNS: usize = 16_384;

#[derive(Debug)]
pub struct Header {
    /// The number of the line in which the header ends.
    pub line: u64,
    pub cells: ByteRecord,
    /// This is true if the file has a space after each delimiter.
    pub is_padded: bool,
}

impl Header {
    /// Returns whether the row lies below the header and is no repetition of it.
    pub fn is_data_row(&self, line: u64, row: &ByteRecord) -> bool {
        line > self.line && (row.len() < 2 || !self.is_repeated_in(row.as_slice()))
    }

    /// Recognizes the header in a later row. Files that were concatenated repeat it, with their byte order mark.
    fn is_repeated_in(&self, row: &[u8]) -> bool {
        let header = self.cells.as_slice();
        let without_quotes = |bytes: &[u8]| bytes.iter().copied().filter(|&byte| byte != b'"').collect::<Vec<u8>>();
        row == header
            || row
                .strip_prefix("\u{feff}".as_bytes())
                .is_some_and(|rest| without_quotes(rest) == without_quotes(header))
    }

    /// Returns a cell of the row without the padding and quoting that are no part of its value.
    pub fn cell<'a>(&self, row: &'a ByteRecord, position: usize) -> &'a [u8] {
        let cell = row.get(position).unwrap_or_default();
        match if self.is_padded { cell.trim_ascii() } else { cell } {
            // Some programs write ="007", so that Excel keeps the leading zeros.
            [b'=', b'"', inner @ .., b'"'] => inner,
            cell => cell,
        }
    }
}

/// Returns the header's position among the first rows that are not blank. The rows above it are a title.
pub fn find(head: &[NumberedRow]) -> Result<usize> {
    let filled = |row: &ByteRecord| row.iter().filter(|cell| is_filled(cell)).count();
    let (usually_filled, _) = most_common_width(head.iter().map(|(_, row)| filled(row)).filter(|&cells| cells > 1));
    let (usual_width, _) = most_common_width(head.iter().map(|(_, row)| used_width(row)));
    let precedes_blank = |position: usize| head.get(position + 1).is_some_and(|(next, _)| *next > head[position].0 + 1);
    let is_title = |position: usize| {
        let (_, row) = &head[position];
        // pandas and R leave the cell above their row numbers empty.
        let names = filled(row) + usize::from(row.get(0).is_some_and(|cell| !is_filled(cell)) && filled(row) > 0);
        // A blank line sets a row apart only if the next row has none, since some files have one after every row.
        let is_set_apart = precedes_blank(position) && !precedes_blank(position + 1);
        let is_narrow = row.len() < usual_width;
        2 * names <= usually_filled
            || (is_narrow && is_set_apart)
            || ((is_narrow || is_set_apart) && heads_typed_column(&head[position + 1..]))
    };
    let Some(position) = (0..head.len().min(MAX_TITLE_ROWS)).find(|&position| !is_title(position)) else {
        invalid!("it has no header row among its first {MAX_TITLE_ROWS} rows");
    };
    let (line, row) = &head[position];
    if row.len() > MAX_COLUMNS {
        invalid!("it has {} columns; the most is {MAX_COLUMNS}", row.len());
    }
    if row.iter().any(is_date) || row.get(0).is_some_and(is_number) {
        invalid!("line {line} should name the columns, but holds a number or date. Add a header row");
    }
    Ok(position)
}

/// Returns whether the first row looks like a header, because it has a word above a column of numbers or dates.
fn heads_typed_column(rows: &[NumberedRow]) -> bool {
    let Some(((_, first), below)) = rows.split_first() else { return false };
    let is_typed = |cell: &[u8]| is_number(cell) || is_date(cell);
    !below.is_empty()
        && !first.iter().any(is_typed)
        && first
            .iter()
            .enumerate()
            .any(|(column, name)| is_filled(name) && below.iter().all(|(_, row)| row.get(column).is_some_and(is_typed)))
}

/// Returns unique names for the columns, in lower case so that SQL needs no quotes around them. An empty cell
/// gives `None`.
pub fn names(header: &ByteRecord, encoding: Encoding, warnings: &mut Vec<Message>) -> Vec<Option<String>> {
    let mut taken = HashSet::new();
    let name = |cell: &[u8]| {
        let words = encoding.decode(cell).to_lowercase();
        let name = words.split_whitespace().collect::<Vec<_>>().join(" ").trim_matches('"').to_owned();
        if name.is_empty() {
            return None;
        }
        let mut candidates = (1..).map(|copy| if copy == 1 { name.clone() } else { format!("{name}_{copy}") });
        let unique = candidates.find(|name| taken.insert(name.clone()))?;
        if unique != name {
            warnings.push(Message::new(
                Code::FileHeader,
                format!("several columns are called {name}, so one was named {unique}"),
            ));
        }
        Some(unique)
    };
    header.iter().map(name).collect()
}
