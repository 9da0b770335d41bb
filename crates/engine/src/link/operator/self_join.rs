//! Ties the two readings of a table that is matched with itself, and finds the rows that need no search.

use crate::column::{INPUT_CHANGED, originals};
use crate::constraints::{DecidedPair, Previous, PreviousColumns};
use crate::error::{Result, invalid};
use crate::link::attribute_set::AttributeSet;
use crate::link::score::{EncodedPairs, codes_of_column};
use crate::link::search::{LeftSide, ModelSearch, SelfJoin};

/// When a row counts as the copy of an earlier one with the same values.
pub struct Copies<'a> {
    /// Rows that hold too little to reach this score with their like each stand for themselves.
    pub min_score: i64,
    /// So do those that satisfy none of these, if there are any.
    pub rules: &'a [AttributeSet],
}

/// The table is read twice, as the left and as the right side. This checks that both readings agree.
pub fn self_join(
    search: &ModelSearch,
    left: &LeftSide,
    decided: &[DecidedPair],
    previous: Option<PreviousColumns>,
    copies: Option<Copies<'_>>,
) -> Result<SelfJoin> {
    let (rows, right, attributes) = (&left.rows, &search.inputs.right.codes, &search.inputs.attributes);
    let positions: Vec<u32> = rows.positions().map(|position| position as u32).collect();
    let is_same = |attribute: usize| {
        let codes = search.codes(left, attribute);
        positions.iter().map(|&position| &codes[position as usize]).eq(right.column(attribute))
    };
    let (crossed, plain): (Vec<usize>, _) = (0..attributes.len()).partition(|&own| attributes[own].is_crossed());
    if rows.len != right.len || !plain.into_iter().all(is_same) {
        invalid!("{INPUT_CHANGED}");
    }
    let ranks = rows.ranks();
    let by_rank =
        |pair: &DecidedPair| DecidedPair { rows: [ranks[pair.rows[0] as usize].row(), pair.rows[1]], ..*pair };
    let decided: Vec<DecidedPair> = decided.iter().map(by_rank).collect();
    // A row that is decided on, or has a cluster already, may not go where its like goes.
    let (mut is_unique, mut is_settled) = (vec![false; rows.len], None);
    decided.iter().for_each(|pair| is_unique[pair.rows[0] as usize] = true);
    if let Some(previous) = previous.map(|columns| Previous::read(rows, columns)).transpose()? {
        previous.old_rows().for_each(|(row, _)| is_unique[row as usize] = true);
        let searched = previous.is_delivered.iter().zip(previous.reopened(&decided));
        is_settled = Some(searched.map(|(&is_delivered, is_reopened)| !is_delivered && !is_reopened).collect());
    }
    // Rows that are equal on the left may differ in a column that only the right side reads.
    let copies = copies.filter(|_| crossed.is_empty());
    let originals = copies.map(|copies| copies.originals(search, left, &positions, &is_unique)).transpose()?;
    Ok(SelfJoin { ranks, positions: Some(positions), originals, is_settled })
}

impl Copies<'_> {
    /// For each right row, the first one that it is a copy of, or else itself.
    fn originals(
        &self,
        search: &ModelSearch,
        left: &LeftSide,
        positions: &[u32],
        is_unique: &[bool],
    ) -> Result<Vec<u32>> {
        let (right, comparisons) = (&search.inputs.right.codes, &search.searcher.scorer.comparisons);
        let sources = comparisons.iter().enumerate().flat_map(|(attribute, comparison)| {
            comparison
                .moved_from
                .iter()
                .map(move |&column| codes_of_column(&left.rows, column, attribute, &search.inputs))
        });
        let moved: Vec<Vec<u32>> = sources.collect();
        let mut originals = originals(right.len, |row, values| {
            if is_unique[row as usize] {
                values.extend([u32::MAX, row]);
            } else {
                values.extend((0..right.attributes()).map(|attribute| right.column(attribute)[row as usize]));
                values.extend(moved.iter().map(|codes| codes[positions[row as usize] as usize]));
            }
        });
        let repeats = (0..right.len as u32).filter(|&row| originals[row as usize] != row);
        let with_themselves: Vec<[u32; 2]> = repeats.map(|row| [positions[row as usize], row]).collect();
        let links = |pairs: EncodedPairs<'_>| {
            let outcomes = pairs.scores().into_iter().zip(pairs.first_rules(self.rules));
            Ok(outcomes
                .map(|(score, rule)| score >= self.min_score && (self.rules.is_empty() || rule.is_some()))
                .collect())
        };
        for (&[_, row], links) in with_themselves.iter().zip(search.map_pairs(left, &with_themselves, links)?) {
            if !links {
                originals[row as usize] = row;
            }
        }
        Ok(originals)
    }
}
