//! `PRL_LINK` and `PRL_DEDUPE` as an operator.

use std::sync::Arc;

use arrow::datatypes::Field;

use super::global_statistics::LinkStatistics;
use super::linker::Linker;
use super::options::LinkOptions;
use super::output;
use super::setup::{Linkage, TrainingPairs, probe_bytes};
use crate::column::Rows;
use crate::context::QueryContext;
use crate::error::{Error, Result};
use crate::link::imported::Importer;
use crate::operator::{BuildInputs, GlobalStatistics, Matcher, Operator};
use crate::side::Side;

pub struct Link(Linkage);

impl Link {
    pub fn new(options: LinkOptions, importer: Importer) -> Self {
        Self(Linkage { options, importer })
    }

    /// Whether the matcher takes more from the left rows than the order of day and month in their dates.
    fn builds_from_left(&self) -> bool {
        let options = &self.0.options;
        options.is_self_join
            || options.needs_training()
            || options.model.is_imported()
            || options.decisions.is_some()
            || options.listed_pairs.is_some()
    }

    /// Whether the model says, or may learn, that this side holds an entity once.
    fn may_have_rivals_on(&self, side: Side) -> bool {
        let LinkOptions { model, is_self_join, .. } = &self.0.options;
        let will_be_learned = model.is_learned() && self.0.options.needs_training() && model.prior.is_none();
        !is_self_join && model.inputs.map_or(will_be_learned, |inputs| inputs[side].has_rivals())
    }
}

impl Operator for Link {
    fn added_fields(&self) -> Vec<Field> {
        output::fields(&self.0.options)
    }

    fn needs_whole_left(&self) -> bool {
        self.builds_from_left() || self.0.options.text_dates(Side::Left).next().is_some()
    }

    fn reuse_key(&self, left: Option<&Rows>) -> Option<String> {
        let orders = |position: usize| {
            let votes = self.0.options.day_votes(&self.0.options.model, left?, position);
            Some([votes.whole.order(), votes.any.order()])
        };
        (!self.builds_from_left())
            .then(|| format!("{:?}", Vec::from_iter(self.0.options.text_dates(Side::Left).map(orders))))
    }

    fn trains(&self) -> bool {
        self.0.options.needs_training()
    }

    fn is_self_join(&self) -> bool {
        self.0.options.is_self_join
    }

    fn may_have_rivals(&self) -> bool {
        self.may_have_rivals_on(Side::Left) || self.may_have_rivals_on(Side::Right)
    }

    fn left_rows_may_compete(&self) -> bool {
        self.may_have_rivals_on(Side::Left)
    }

    fn probe_bytes(&self, rows: usize, column_bytes: usize) -> usize {
        probe_bytes(&self.0.options.model, rows, column_bytes)
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let (left, tables) = (inputs.left, inputs.tables);
        let setup = self.0.set_up(inputs, TrainingPairs::WithinRules, context)?;
        Ok(Arc::new(Linker::new(&self.0.options, setup, left, tables, context)?))
    }

    fn global_statistics(&self) -> Result<Box<dyn GlobalStatistics>> {
        if self.is_self_join() {
            Err(Error::Memory("A table that is matched with itself must fit in memory once it is encoded".to_owned()))
        } else if self.0.options.entity.is_some() {
            Err(Error::Memory("With entity, the right side must fit in memory once it is encoded".to_owned()))
        } else if self.0.options.listed_pairs.is_some() {
            Err(Error::Memory("With pairs, the right side must fit in memory once it is encoded".to_owned()))
        } else if self.0.options.needs_training() {
            Err(super::train::needs_memory())
        } else {
            Ok(Box::new(LinkStatistics::new(self.0.clone())))
        }
    }
}
