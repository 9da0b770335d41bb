//! What every step of training reads.

use std::sync::Arc;

use crate::column::Rows;
use crate::context::QueryContext;
use crate::error::Result;
use crate::link::attribute_set::AttributeSet;
use crate::link::model::Model;
use crate::link::sample::RowHashes;
use crate::link::score::{Scorer, ScoringInputs};
use crate::runtime::Cancel;

pub struct TrainingData<'a> {
    pub inputs: &'a Arc<ScoringInputs>,
    pub left: &'a Rows,
    pub hashes: RowHashes,
    /// Matches are looked for only among the pairs that satisfy one of these blocking rules, if there are any.
    pub rules: &'a [AttributeSet],
    pub is_self_join: bool,
    pub context: &'a Arc<QueryContext>,
    pub cancel: &'a Cancel,
}

impl TrainingData<'_> {
    pub(super) fn scorer(&self, model: &Model) -> Result<Scorer> {
        Scorer::new(self.inputs, model, None, &self.context.memory)
    }

    pub(super) fn right_rows(&self) -> usize {
        self.inputs.right.codes.len
    }
}
