//! `PRL_REVIEW`: the pairs of a result that a person should look at.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::Field;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ranking::Ranking;
use crate::column::{Column, Rows};
use crate::context::QueryContext;
use crate::error::Result;
use crate::link::{Cell, weight};
use crate::operator::{BuildInputs, Matcher, Operator};

/// A pair is doubtful if its status is wrong with this chance or more.
const MIN_DOUBT: f64 = 0.05;
/// One place in this many goes to a confident link that looks odd, because a model's own doubt cannot show where the
/// model is wrong.
const PLACES_PER_ODD_LINK: usize = 4;
/// Links seldom disagree in a column if at most this share of them does.
const MAX_SELDOM_SHARE: f64 = 0.1;
/// Looking like twins counts as much as a disagreement that is this many bits rarer.
const TWIN_BITS: f64 = 8.0;
/// What a pair takes for each compared column, with the forms of its two values.
const BYTES_PER_COLUMN: usize = 200;

/// The left side is one row, whose matches are the picked pairs, from the best down. The right side has the pairs that
/// are not decided. Its columns are two keys, the score, whether the pair is a link and whether it is tied, and then
/// the left and the right value of each column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    /// Whether the score is a weight in bits, and not a probability or a similarity.
    pub has_weights: bool,
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("by doubt")
    }
}

impl Operator for Review {
    fn added_fields(&self) -> Vec<Field> {
        Vec::new()
    }

    fn needs_whole_left(&self) -> bool {
        false
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let pairs = &inputs.right;
        let _reservation = context.memory.reserve(pairs.len * (BYTES_PER_COLUMN + size_of::<[&str; 8]>()))?;
        let [a_keys, b_keys, scores, links, ties] =
            [0, 1, 2, 3, 4].map(|column| Vec::from_iter(pairs.columns[column].texts()));
        let is_link: Vec<bool> = links.iter().map(|flag| *flag == "true").collect();
        let doubt = |row: usize| {
            let score = scores[row].parse().unwrap_or(0.0);
            let chance_of_false = if self.has_weights { weight::probability(-score, 0.5) } else { 1.0 - score };
            match is_link[row] {
                true if ties[row] == "true" => chance_of_false.max(0.5),
                true => chance_of_false,
                false => 1.0 - chance_of_false,
            }
        };
        let (doubts, oddities) = (Vec::from_iter((0..pairs.len).map(doubt)), oddities(pairs, &is_link));
        inputs.cancel.check()?;

        let ranked = |values: &[f64], is_wanted: &dyn Fn(usize) -> bool| {
            let mut rows: Vec<usize> = (0..pairs.len).filter(|&row| is_wanted(row)).collect();
            let keys = |row: usize| (a_keys[row], b_keys[row]);
            rows.par_sort_by(|&x, &y| values[y].total_cmp(&values[x]).then_with(|| keys(x).cmp(&keys(y))));
            rows.into_iter()
        };
        let (is_doubtful, is_odd) = (|row: usize| doubts[row] >= MIN_DOUBT, |row: usize| oddities[row] > 0.0);
        let mut odd = ranked(&oddities, &|row| !is_doubtful(row) && is_odd(row));
        let mut order = Vec::with_capacity(pairs.len);
        for row in ranked(&doubts, &is_doubtful) {
            order.push(row);
            if (order.len() + 1).is_multiple_of(PLACES_PER_ODD_LINK) {
                order.extend(odd.next());
            }
        }
        order.extend(odd.chain(ranked(&doubts, &|row| !is_doubtful(row) && !is_odd(row))));
        Ok(Arc::new(Ranking::new(order, Vec::new())))
    }
}

/// For each link, the bits of surprise in its disagreeing where links seldom do. It is 0 for other pairs.
fn oddities(pairs: &Rows, is_link: &[bool]) -> Vec<f64> {
    let (mut bits, mut differs_in_name, mut shares_date) =
        (vec![0.0; pairs.len], vec![false; pairs.len], vec![false; pairs.len]);
    for [left, right] in pairs.columns[5..].as_chunks::<2>().0 {
        let cells = [left, right].map(|column| Cell::of_values(column, None));
        let links = || cells_by_row([left, right], &cells).enumerate().filter(|&(row, _)| is_link[row]);
        let outcomes: Vec<Option<bool>> = links().map(|(_, [x, y])| x.agrees(y)).collect();
        let count = |outcome: bool| outcomes.iter().filter(|&&own| own == Some(outcome)).count() as f64;
        let share = count(false) / (count(false) + count(true));
        for ((row, [x, y]), outcome) in links().zip(&outcomes) {
            shares_date[row] |= x.key == y.key && x.year().is_some();
            if *outcome == Some(false) && share <= MAX_SELDOM_SHARE {
                bits[row] -= share.log2();
                differs_in_name[row] |= [x, y].iter().all(|cell| cell.key.chars().all(char::is_alphabetic));
            }
        }
    }
    (0..pairs.len)
        .map(|row| bits[row] + if differs_in_name[row] && shares_date[row] { TWIN_BITS } else { 0.0 })
        .collect()
}

fn cells_by_row<'a>([left, right]: [&'a Column; 2], cells: &'a [Vec<Cell>; 2]) -> impl Iterator<Item = [&'a Cell; 2]> {
    left.entries().zip(right.entries()).map(|(x, y)| [&cells[0][x as usize], &cells[1][y as usize]])
}
