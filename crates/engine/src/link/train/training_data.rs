//! What every step of training reads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::constants::NON_MATCH_ROWS;
use crate::column::Rows;
use crate::constraints::{DecidedPair, Entities};
use crate::context::QueryContext;
use crate::error::Result;
use crate::link::attribute_set::AttributeSet;
use crate::link::index::MISSING;
use crate::link::model::Model;
use crate::link::sample::RowHashes;
use crate::link::score::{RightSample, ScoringInputs};
use crate::runtime::{Cancel, Progress};
use crate::side::Side;

pub struct TrainingData<'a> {
    pub inputs: &'a Arc<ScoringInputs>,
    pub left: &'a Rows,
    pub hashes: RowHashes,
    /// The pairs that people have decided, each as a left position and a right row.
    pub labels: Vec<DecidedPair>,
    /// The number of questions to pick.
    pub questions: usize,
    /// Of the right rows of one entity, only the best is a left row's candidate.
    pub entities: Option<&'a Entities>,
    /// Matches are looked for only among the pairs that satisfy one of these blocking rules, if there are any.
    pub rules: &'a [AttributeSet],
    /// The columns of the argument `agree_in`.
    pub identifiers: &'a [String],
    pub is_self_join: bool,
    /// A side in which a key stands twice holds an entity several times, whatever its rows show.
    pub repeats_key: [bool; 2],
    pub context: &'a Arc<QueryContext>,
    pub cancel: &'a Cancel,
    pub searched_rows: AtomicU64,
}

impl TrainingData<'_> {
    pub(super) fn sample_of_right(&self, rows: Vec<u32>, model: &Model) -> Result<RightSample> {
        RightSample::new(self.inputs, rows, model, &self.context.memory)
    }

    /// Draws left rows that have a value in this attribute.
    pub(super) fn left_rows_with(&self, attribute: usize) -> Vec<u32> {
        self.hashes.non_matches(Side::Left, NON_MATCH_ROWS, |rows| {
            let taken = rows.map(|rows| self.left.take(rows));
            let entries = self.inputs.attributes[attribute].left_values(taken.as_ref().unwrap_or(self.left)).entries;
            move |place: usize| entries[place] != 0
        })
    }

    pub(super) fn right_rows_with(&self, attribute: usize) -> Vec<u32> {
        let codes = self.inputs.right.codes.column(attribute);
        self.hashes.non_matches(Side::Right, NON_MATCH_ROWS, |rows| {
            move |place: usize| codes[rows.map_or(place, |rows| rows[place] as usize)] != MISSING
        })
    }

    pub(super) fn right_rows(&self) -> usize {
        self.inputs.right.codes.len
    }

    /// The bits that it takes to name one right row.
    pub(super) fn naming_bits(&self) -> f64 {
        (self.right_rows().max(2) as f64).log2()
    }

    pub(super) fn report_searched(&self, rows: usize) {
        let searched = self.searched_rows.fetch_add(rows as u64, Ordering::Relaxed) + rows as u64;
        self.context.listener.progress(&Progress::new("learning", searched, None));
    }
}
