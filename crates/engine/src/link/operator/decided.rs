//! The decisions of a linkage, tied to the rows of its right side.

use hashbrown::HashMap;

use crate::column::Rows;
use crate::constraints::{DecidedPair, Decisions, KeyRows};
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

    /// `whole_right` is present if the right rows are only a segment.
    pub fn warn_of_strays(&self, left: &Rows, whole_right: Option<&KeyRows>, listener: &dyn Listener) {
        let left = rows_in(&self.decisions, Side::Left, left);
        self.decisions.warn_of_strays([&left, whole_right.unwrap_or(&self.right)], listener);
    }
}

pub fn rows_in(decisions: &Decisions, side: Side, rows: &Rows) -> KeyRows {
    decisions.rows_in(side, &rows.columns[decisions.options.column])
}

pub fn by_row(mut pairs: Vec<DecidedPair>) -> DecisionsByRow {
    let mut all = DecisionsByRow::new();
    pairs.sort_unstable();
    for DecidedPair { rows: [left, right], is_match } in pairs {
        all.entry(left).or_default().push((right, is_match));
    }
    all
}
