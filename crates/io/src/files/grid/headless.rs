//! Notices a file of text that has no header, so that its first row is not lost as one.

use super::row::{NumberedRow, is_filled};
use crate::error::{Result, invalid};

/// One of these among the cells settles that a row is a header. So does a cell that ends in `name`.
const USUAL_NAMES: [&str; 12] =
    ["id", "key", "code", "title", "label", "text", "city", "country", "address", "email", "company", "description"];
/// A shorter value may equal its column's name by chance.
const MIN_TELLING_BYTES: usize = 3;

/// Fails if the first of the rows is surely one of values, and returns a warning if it may be.
pub fn check(rows: &[NumberedRow]) -> Result<Option<String>> {
    let Some(((line, header), below)) = rows.split_first() else { return Ok(None) };
    let names = || header.iter().map(<[u8]>::trim_ascii).enumerate().filter(|(_, name)| !name.is_empty());
    let values = |column: usize| {
        let rows = below.iter().filter(|(_, row)| header.len() == 1 || !row.as_slice().ends_with(header.as_slice()));
        rows.filter_map(move |(_, row)| row.get(column)).filter(|cell| is_filled(cell)).map(<[u8]>::trim_ascii)
    };
    let stands_out = |(column, name): (usize, &[u8])| {
        let name_shape = shape(name);
        is_usual(name) || (values(column).next().is_some() && values(column).all(|value| shape(value) != name_shape))
    };
    if below.is_empty() || names().any(stands_out) {
        return Ok(None);
    }
    let recurs =
        |(column, name): (usize, &[u8])| name.len() >= MIN_TELLING_BYTES && values(column).any(|value| value == name);
    if header.len() > 1 && names().any(recurs) {
        invalid!("line {line} should name the columns, but holds a value of the rows below. Add a header row");
    }
    Ok(Some(format!(
        "line {line} was taken as the header, though it looks like the rows below. If it is one of them, add a header row"
    )))
}

fn is_usual(name: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with(b"name") || USUAL_NAMES.iter().any(|usual| usual.as_bytes() == name)
}

/// The kinds of characters that a cell holds.
fn shape(cell: &[u8]) -> [bool; 5] {
    let kinds: [fn(&u8) -> bool; 5] = [
        u8::is_ascii_digit,
        u8::is_ascii_lowercase,
        u8::is_ascii_uppercase,
        |&byte| byte == b'_',
        |&byte| byte == b'@',
    ];
    kinds.map(|is_of_kind| cell.iter().any(is_of_kind))
}
