//! Edit distances of any size, with memory that grows only with the length of the texts.

use std::convert::Infallible;

use serde::{Deserialize, Serialize};

/// Whether swapping two neighbours counts as one edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edits {
    Levenshtein,
    Damerau,
}

pub fn full_distance(a: &str, b: &str, edits: Edits) -> usize {
    let Ok(distance) = fill_table(a, b, edits, || Ok::<(), Infallible>(()));
    distance
}

/// Like [`full_distance`], but an error of `check` stops it. It is not generic, so it is optimised with this crate.
pub fn stoppable_distance(
    a: &str,
    b: &str,
    edits: Edits,
    check: &dyn Fn() -> crate::error::Result<()>,
) -> crate::error::Result<usize> {
    fill_table(a, b, edits, check)
}

/// Fills the table of the distances between all beginnings of the two texts, and calls `check` before each row.
///
/// A swap may have other edits between its two characters. It is enough to try those with a gap in only one of the
/// texts, so that two earlier rows suffice (Zhao and Sahni, "String correction using the Damerau-Levenshtein distance").
fn fill_table<E>(a: &str, b: &str, edits: Edits, check: impl Fn() -> Result<(), E>) -> Result<usize, E> {
    /// What the table holds for one character of `b`.
    struct Column {
        character: char,
        /// The entries of the last two rows, the latest first.
        above: [usize; 2],
        /// The last row with this character, and the distance before a swap of that row with the column to the left.
        last_match: Option<(usize, usize)>,
    }
    let column = |(position, character)| Column { character, above: [position, 0], last_match: None };
    let mut columns: Vec<Column> = (1..).zip(b.chars()).map(column).collect();
    let (mut distance, mut character_above) = (columns.len(), None);
    for (row, character) in (1usize..).zip(a.chars()) {
        check()?;
        // `diagonal` is like `above` for the column to the left, and `two_left` is its first entry one further on.
        let (mut diagonal, mut two_left) = ([row - 1, row.saturating_sub(2)], 0);
        let (mut character_left, mut last_match) = (None, None);
        distance = row;
        for (position, column) in (1..).zip(&mut columns) {
            distance =
                (diagonal[0] + usize::from(character != column.character)).min(distance.min(column.above[0]) + 1);
            if edits == Edits::Damerau {
                if character == column.character {
                    (last_match, column.last_match) = (Some((position, diagonal[1])), Some((row, two_left)));
                } else if let Some((first, before)) = column.last_match.filter(|_| character_left == Some(character)) {
                    distance = distance.min(before + row - first);
                } else if let Some((first, before)) = last_match.filter(|_| character_above == Some(column.character)) {
                    distance = distance.min(before + position - first);
                }
            }
            (two_left, diagonal, character_left) = (diagonal[0], column.above, Some(column.character));
            column.above = [distance, column.above[0]];
        }
        character_above = Some(character);
    }
    Ok(distance)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_distances_are_those_of_strsim() {
        let random = &mut fastrand::Rng::with_seed(2);
        for round in 0..30_000 {
            let letters = &['a', 'b', 'ç', 'd', 'e'][..2 + round % 4];
            let mut text = || (0..random.usize(..10)).map(|_| *random.choice(letters).unwrap()).collect::<String>();
            let (a, b) = (text(), text());
            assert_eq!(full_distance(&a, &b, Edits::Damerau), strsim::damerau_levenshtein(&a, &b), "{a} {b}");
            assert_eq!(full_distance(&a, &b, Edits::Levenshtein), strsim::levenshtein(&a, &b), "{a} {b}");
        }
    }
}
