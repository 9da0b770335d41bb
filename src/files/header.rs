//! Finds the header among the first rows of a CSV file or worksheet.

use std::collections::{BTreeMap, HashSet};

use csv::ByteRecord;

use super::bytes::Encoding;
use super::typing::{is_date, is_number};
use crate::error::{Result, invalid};

/// So many rows are looked at, blank ones aside.
pub const HEAD_ROWS: usize = 200;
const MOST_TITLE_ROWS: usize = 30;
const MOST_COLUMNS: usize = 16_384;

/// A row that is not blank, with its line.
pub type Line = (u64, ByteRecord);

fn is_filled(cell: &[u8]) -> bool {
    !cell.trim_ascii().is_empty()
}

pub fn is_blank(row: &ByteRecord) -> bool {
    !is_filled(row.as_slice())
}

/// Up to the last filled cell.
pub fn used_width(row: &ByteRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| !is_filled(cell)).count()
}

/// The commonest number, the larger among equals, and how often it comes.
pub fn commonest(numbers: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    numbers.for_each(|number| *counts.entry(number).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or_default()
}

/// The header's position. The rows above it are a title.
pub fn find(head: &[Line]) -> Result<usize> {
    let filled = |row: &ByteRecord| row.iter().filter(|cell| is_filled(cell)).count();
    let (usually_filled, _) = commonest(head.iter().map(|(_, row)| filled(row)).filter(|&cells| cells > 1));
    let (usual_width, _) = commonest(head.iter().map(|(_, row)| used_width(row)));
    let precedes_blank = |position: usize| head.get(position + 1).is_some_and(|(next, _)| *next > head[position].0 + 1);
    let is_title = |position: usize| {
        let (_, row) = &head[position];
        // pandas and R leave the cell above their row numbers empty.
        let names = filled(row) + usize::from(row.get(0).is_some_and(|cell| !is_filled(cell)) && filled(row) > 0);
        // Some files have a blank line after every row.
        let is_set_apart = precedes_blank(position) && !precedes_blank(position + 1);
        let is_narrow = row.len() < usual_width;
        2 * names <= usually_filled
            || (is_narrow && is_set_apart)
            || ((is_narrow || is_set_apart) && heads_typed_column(&head[position + 1..]))
    };
    let Some(position) = (0..head.len().min(MOST_TITLE_ROWS)).find(|&position| !is_title(position)) else {
        invalid!("it has no header row among its first {MOST_TITLE_ROWS} rows");
    };
    let (line, row) = &head[position];
    if row.len() > MOST_COLUMNS {
        invalid!("it has {} columns; the most is {MOST_COLUMNS}", row.len());
    }
    if row.iter().any(is_date) || row.get(0).is_some_and(is_number) {
        invalid!("line {line} should name the columns, but holds a number or date. Add a header row");
    }
    Ok(position)
}

/// Whether the first row has a word above a column of numbers or dates.
fn heads_typed_column(rows: &[Line]) -> bool {
    let Some(((_, first), below)) = rows.split_first().filter(|(_, below)| !below.is_empty()) else { return false };
    let is_typed = |cell: &[u8]| is_number(cell) || is_date(cell);
    !first.iter().any(is_typed)
        && first
            .iter()
            .enumerate()
            .any(|(column, name)| is_filled(name) && below.iter().all(|(_, row)| row.get(column).is_some_and(is_typed)))
}

/// In lower case, so that SQL needs no quotes around them. A cell without a name gives `None`.
pub fn names(header: &ByteRecord, encoding: Encoding, warnings: &mut Vec<String>) -> Vec<Option<String>> {
    let mut taken = HashSet::new();
    let name = |cell: &[u8]| {
        let words = encoding.decode(cell).to_lowercase();
        let name = words.split_whitespace().collect::<Vec<_>>().join(" ").trim_matches('"').to_owned();
        let mut tries = (1..).map(|copy| if copy == 1 { name.clone() } else { format!("{name}_{copy}") });
        let unique = (!name.is_empty()).then(|| tries.find(|name| taken.insert(name.clone())))??;
        if unique != name {
            warnings.push(format!("several columns are called {name}, so one was named {unique}"));
        }
        Some(unique)
    };
    header.iter().map(name).collect()
}
