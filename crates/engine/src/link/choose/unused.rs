//! Warns of a column that is left out, although it would have told rivals apart.

use hashbrown::HashMap;

use super::evidence::Evidence;
use crate::column::Rows;
use crate::error::list;
use crate::link::model::sql::column_name;
use crate::link::sample::hash_rows;
use crate::link::values::{InputColumn, Pairing};
use crate::side::Side;

/// Fewer rows than this share, or than this number, are not worth a warning.
const MIN_SHARE: f64 = 0.02;
const MIN_ROWS: usize = 6;

/// `unused` has each side's columns that no comparison reads. One of them can help only if the other side has one too.
pub fn about_unused(
    unused: &[Vec<usize>; 2],
    compared: &[&Pairing],
    columns: &[InputColumn],
    evidence: &Evidence,
    is_self_join: bool,
) -> Option<String> {
    if unused.iter().any(Vec::is_empty) {
        return None;
    }
    let name = |side: Side, column: usize| column_name(&columns[column].names[side]);
    let of_side = |side: Side| {
        let sample = &evidence.samples[side];
        let values = compared.iter().map(|pairing| pairing.expressions[side].evaluate(sample).into_owned()).collect();
        let hashes = hash_rows(&Rows::unordered(sample.len, values), &Vec::from_iter(0..compared.len()));
        let counted =
            unused[side].iter().map(|&column| (rows_told_apart(&hashes, &hash_rows(sample, &[column])), column));
        let (rows, column) =
            counted.max().filter(|&(rows, _)| rows >= MIN_ROWS && rows as f64 >= MIN_SHARE * sample.len as f64)?;
        let (own, others) =
            (name(side, column), Vec::from_iter(unused[side.other()].iter().map(|&other| name(side.other(), other))));
        let (whose, advice) = if is_self_join {
            ("", "If that makes them different entities, add it to compare".to_owned())
        } else {
            let advice =
                format!("If one of the other side's unused columns ({}) says the same, compare the two", list(others));
            (["left ", "right "][side], advice)
        };
        Some(format!(
            "{own} is left out, and would tell rivals apart: {:.0}% of the {whose}rows are the same as another in all that \
             is compared, and differ in {own}. {advice}",
            100.0 * rows as f64 / sample.len as f64,
        ))
    };
    of_side(Side::Right).or_else(|| of_side(Side::Left))
}

/// Counts the rows that have the same first hash as another, and not the same second one.
fn rows_told_apart(compared: &[u64], unused: &[u64]) -> usize {
    let mut groups: HashMap<u64, (u64, bool, usize)> = HashMap::new();
    for (&group, &own) in compared.iter().zip(unused) {
        let (first, differs, rows) = groups.entry(group).or_insert((own, false, 0));
        (*differs, *rows) = (*differs || own != *first, *rows + 1);
    }
    groups.values().filter(|(_, differs, _)| *differs).map(|(.., rows)| rows).sum()
}
