//! From the arguments and the rows to an indexed right side and a complete model.

use std::sync::Arc;

use super::options::LinkOptions;
use super::warnings;
use crate::column::{KEY_NOT_UNIQUE, Rows};
use crate::context::QueryContext;
use crate::error::{Error, Result, invalid};
use crate::link::attribute_set::AttributeSet;
use crate::link::imported::Importer;
use crate::link::index::{Dictionary, RightIndex};
use crate::link::model::{Model, Thresholds};
use crate::link::score::{GivenFrequencies, Scorer, ScoringInputs};
use crate::link::train::{RowHashes, TrainingData, choose_comparisons, train};
use crate::operator::BuildInputs;
use crate::side::Side;
use crate::text::date::DayVotes;

/// All that weights take from the whole right side, for when only a segment of it is indexed.
pub struct GlobalCounts {
    pub rows: usize,
    /// For each side and column, what its dates show about the order of day and month.
    pub votes: [Vec<DayVotes>; 2],
    /// One for each comparison.
    pub dictionaries: Arc<Vec<Dictionary>>,
}

/// The arguments of a linkage function, with the reader of imported comparisons.
#[derive(Clone)]
pub struct Linkage {
    pub options: LinkOptions,
    pub importer: Importer,
}

/// Which pairs training looks for matches in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrainingPairs {
    WithinRules,
    All,
}

/// Everything that a search needs.
pub struct Setup {
    pub inputs: Arc<ScoringInputs>,
    pub model: Model,
    pub rules: Vec<AttributeSet>,
    /// The number of rows of the whole right side.
    right_rows: usize,
}

impl Linkage {
    /// Indexes the right rows, and trains the model unless it is complete.
    pub fn set_up(&self, inputs: BuildInputs<'_>, pairs: TrainingPairs, context: &Arc<QueryContext>) -> Result<Setup> {
        if self.options.needs_training() {
            self.index_and_train(inputs, pairs, context)
        } else {
            self.index(self.options.model.clone(), inputs, None, context)
        }
    }

    pub fn index_and_train(
        &self,
        inputs: BuildInputs<'_>,
        pairs: TrainingPairs,
        context: &Arc<QueryContext>,
    ) -> Result<Setup> {
        let (options, cancel) = (&self.options, inputs.cancel);
        let left = inputs.left.ok_or_else(|| Error::Other("training needs all left rows".into()))?;
        self.check_keys(&inputs.right)?;
        let choose =
            |inference| choose_comparisons(inference, &options.columns, [left, &inputs.right], options.is_self_join);
        let choice = options.inference.as_ref().map(choose).transpose()?;
        let mut model = options.model.clone();
        if let Some(choice) = &choice {
            model.comparisons = choice.comparisons()?;
        }
        // Indexing uses up the right rows, so they are hashed first.
        let compared: Vec<usize> =
            model.comparisons.iter().flat_map(|comparison| options.positions(comparison)).collect();
        let hashes = RowHashes::of(&compared, left, &inputs.right);
        let setup = self.index(model, inputs, None, context)?;

        let rules = if pairs == TrainingPairs::WithinRules { &setup.rules[..] } else { &[] };
        let is_self_join = options.is_self_join;
        let data = TrainingData { inputs: &setup.inputs, left, hashes, rules, is_self_join, context, cancel };
        let model = train(&data, setup.model.clone(), choice)?;
        Ok(Setup { model, ..setup })
    }

    /// Indexes the right rows for the model's comparisons. `global` is present if they are only a segment.
    pub fn index(
        &self,
        mut model: Model,
        BuildInputs { right, left, tables, cancel }: BuildInputs<'_>,
        global: Option<&GlobalCounts>,
        context: &QueryContext,
    ) -> Result<Setup> {
        self.check_keys(&right)?;
        // Within one table any row may have duplicates, whatever the model was learned from.
        model.inputs = model.inputs.filter(|_| !self.options.is_self_join);
        model.rules = self.options.rules.iter().map(|rule| rule.sql.clone()).collect();
        let sides = [left, Some(&right)];
        let votes = |side: Side, position: usize| match global {
            Some(global) => global.votes[side][position],
            None => sides[side].map_or_else(DayVotes::default, |rows| DayVotes::of(rows.columns[position].counted())),
        };
        let (attributes, rules) = self.options.attributes(&model, &votes)?;
        for side in Side::BOTH {
            sides[side].map_or(Ok(()), |rows| warnings::check_lengths(&model, &attributes, rows, side))?;
        }
        let given_frequencies = GivenFrequencies::read(tables.first(), &model.comparisons, &attributes)?;
        let right = Arc::new(RightIndex::build(&right, &attributes, &context.memory)?);
        cancel.check()?;

        warnings::about_model(&model, &*context.listener);
        // The segments of a right side were looked at when they were counted.
        if global.is_none() {
            for ((comparison, attribute), dictionary) in
                model.comparisons.iter().zip(&attributes).zip(&right.codes.dictionaries)
            {
                warnings::about_right(comparison, attribute, dictionary, &context.diagnostics);
            }
        }
        let right_rows = global.map_or(right.codes.len, |global| global.rows);
        let inputs = ScoringInputs {
            columns: self.options.columns.clone(),
            attributes,
            given_frequencies,
            right,
            global_counts: global.map(|global| Arc::clone(&global.dictionaries)),
            importer: self.importer,
        };
        Ok(Setup { inputs: Arc::new(inputs), model, rules, right_rows })
    }

    fn check_keys(&self, right: &Rows) -> Result<()> {
        if self.options.is_self_join && right.repeats_key {
            invalid!("{KEY_NOT_UNIQUE}");
        }
        Ok(())
    }
}

impl Setup {
    pub fn thresholds(&self, options: &LinkOptions) -> Result<Thresholds> {
        Thresholds::of(&self.model, self.right_rows, options.minimums)
    }

    pub fn scorer(&self, options: &LinkOptions, left: Option<&Rows>, context: &QueryContext) -> Result<Scorer> {
        // In a self-join the left rows are the right rows, and must not be counted again.
        let further_rows = if options.is_self_join { None } else { left };
        Scorer::new(&self.inputs, &self.model, further_rows, &context.memory)
    }
}
