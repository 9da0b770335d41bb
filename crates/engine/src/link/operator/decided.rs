//! The decisions of a linkage, tied to the rows of its right side.

use hashbrown::HashMap;

use crate::column::Rows;
use crate::constraints::{DecidedPair, Decisions, Entities, KeyRows};
use crate::runtime::Listener;
use crate::side::Side;

/// For each left row that has decisions, its right rows in ascending order. The flag is true for a match.
pub type DecisionsByRow = HashMap<u32, Vec<(u32, bool)>>;

pub struct Decided {
    decisions: Decisions,
    right: KeyRows,
}

impl Decided {
    pub fn new(decisions: Decisions, right: &Rows) -> Self {
        Self { right: rows_in(&decisions, Side::Right, right).ranked(&right.ranks()), decisions }
    }

    /// Each pair is a position among these left rows, and a right row as the search numbers them.
    pub fn pairs(&self, left: &Rows) -> Vec<DecidedPair> {
        self.decisions.among([&rows_in(&self.decisions, Side::Left, left), &self.right])
    }

    /// The warning calls each pair a `noun`. `whole_right` is present if the right rows are only a segment.
    pub fn warn_of_strays(&self, noun: &str, left: &Rows, whole_right: Option<&KeyRows>, listener: &dyn Listener) {
        let left = rows_in(&self.decisions, Side::Left, left);
        self.decisions.warn_of_strays(noun, [&left, whole_right.unwrap_or(&self.right)], listener);
    }

    /// Names the decisions that learning takes for careless. They are numbered as [`Self::pairs`] does it.
    pub fn warn_of_doubted(&self, left: &Rows, doubted: &[DecidedPair], listener: &dyn Listener) {
        if !doubted.is_empty() {
            self.decisions.warn_of_doubted(
                [&rows_in(&self.decisions, Side::Left, left), &self.right],
                doubted,
                listener,
            );
        }
    }
}

pub fn rows_in(decisions: &Decisions, side: Side, rows: &Rows) -> KeyRows {
    decisions.rows_in(side, &rows.columns[decisions.options.column])
}

/// A no on one row of an entity holds for its other rows too, unless they have a yes.
pub fn by_row(pairs: Vec<DecidedPair>, entities: Option<&Entities>) -> DecisionsByRow {
    let mut all = DecisionsByRow::new();
    for DecidedPair { rows: [left, right], is_match } in pairs {
        let rows = entities.filter(|_| !is_match).map_or(std::slice::from_ref(&right), |own| own.rows_with(right));
        all.entry(left).or_default().extend(rows.iter().map(|&row| (row, is_match)));
    }
    for decisions in all.values_mut() {
        decisions.sort_unstable_by_key(|&(row, is_match)| (row, !is_match));
        decisions.dedup_by_key(|&mut (row, _)| row);
    }
    all
}
