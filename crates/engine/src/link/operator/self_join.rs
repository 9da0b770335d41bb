//! Ties the two readings of a table that is matched with itself, and finds the rows that need no search.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use crate::column::{INPUT_CHANGED, originals};
use crate::constraints::{DecidedPair, Previous};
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

/// The table is read twice, as the left and as the right side. This checks that both readings agree. Also
/// returns the pairs of a row and its copy that no search would find, because the copies make their own values common.
pub fn self_join(
    search: &ModelSearch,
    left: &LeftSide,
    decided: &[DecidedPair],
    previous: Option<&Previous>,
    copies: Option<Copies<'_>>,
) -> Result<(SelfJoin, Vec<DecidedPair>)> {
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
    if let Some(previous) = previous {
        previous.old_rows().for_each(|(row, _)| is_unique[row as usize] = true);
        // A conflict is searched for again, to see whether decisions have settled all its links.
        let searched = previous.open_rows(&decided).into_iter().zip(&previous.was_conflict);
        is_settled = Some(searched.map(|(is_open, was_conflict)| !is_open && !was_conflict).collect());
    }
    // Rows that are equal on the left may differ in a column that only the right side reads.
    let copies = copies.filter(|_| crossed.is_empty());
    let (originals, hidden) =
        copies.map(|copies| copies.originals(search, left, &positions, &is_unique)).transpose()?.unzip();
    Ok((SelfJoin { ranks, positions: Some(positions), originals, is_settled }, hidden.unwrap_or_default()))
}

impl Copies<'_> {
    /// For each right row, the first one that it is a copy of, or else itself. The pairs are those of [`self_join`].
    fn originals(
        &self,
        search: &ModelSearch,
        left: &LeftSide,
        positions: &[u32],
        is_unique: &[bool],
    ) -> Result<(Vec<u32>, Vec<DecidedPair>)> {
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
        let judge =
            |pairs: EncodedPairs<'_>| Ok(pairs.scores().into_iter().zip(pairs.first_rules(self.rules)).collect());
        let mut weak: HashMap<u32, Vec<u32>> = HashMap::new();
        for (&[_, row], (score, rule)) in with_themselves.iter().zip(search.map_pairs(left, &with_themselves, judge)?) {
            let is_candidate = self.rules.is_empty() || rule.is_some();
            if !is_candidate || score < self.min_score {
                let original = std::mem::replace(&mut originals[row as usize], row);
                weak.entry(original).or_default().extend(is_candidate.then_some(row));
            }
        }
        // A row that was loaded many times is judged as if it had been loaded twice.
        let mut by_number: BTreeMap<usize, Vec<[u32; 2]>> = BTreeMap::new();
        for (&original, copies) in weak.iter().filter(|(_, copies)| copies.len() > 1) {
            by_number.entry(copies.len()).or_default().push([positions[original as usize], original]);
        }
        let mut hidden = Vec::new();
        for (copies, rows) in by_number {
            let scores = search.map_pairs(left, &rows, |EncodedPairs { scorer, left, rows }| {
                Ok(rows.iter().map(|&pair| scorer.score_without_copies(left, pair, copies as u32 - 1)).collect())
            })?;
            for ([position, original], _) in rows.into_iter().zip(scores).filter(|&(_, score)| score >= self.min_score)
            {
                for &copy in &weak[&original] {
                    originals[copy as usize] = original;
                    hidden.push(DecidedPair { rows: [position, copy], is_match: true });
                }
            }
        }
        Ok((originals, hidden))
    }
}
