//! `PRL_QUESTIONS` as an operator. It learns a model, and returns the pairs whose answers would teach it most.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field};
use hashbrown::HashMap;

use super::options::LinkOptions;
use super::output::{LinkOutput, details_field};
use super::setup::{Linkage, TrainingPairs};
use crate::column::Rows;
use crate::context::QueryContext;
use crate::error::Result;
use crate::link::imported::Importer;
use crate::link::model::{Model, Thresholds};
use crate::link::sample::hash_rows;
use crate::link::search::ModelSearch;
use crate::link::train::Question;
use crate::link::values::with_pairings;
use crate::operator::{BuildInputs, GlobalStatistics, Matcher, Operator, Probe, Request};
use crate::runtime::Memory;
use crate::side::Side;
use crate::topk::{Hit, Match, Outcome};

/// The column with each question's place in the order of usefulness.
pub const QUESTION_NUMBER: &str = "question";

pub struct Questions(Linkage);

impl Questions {
    /// The operator's columns must include the keys.
    pub fn new(options: LinkOptions, importer: Importer) -> Self {
        Self(Linkage { options, importer })
    }
}

impl Operator for Questions {
    fn added_fields(&self) -> Vec<Field> {
        let numbers =
            [(QUESTION_NUMBER, DataType::UInt32), ("weight", DataType::Float64), ("probability", DataType::Float64)];
        let numbers = numbers.into_iter().map(|(name, data_type)| Field::new(name, data_type, true));
        numbers.chain(self.0.options.details.then(details_field)).collect()
    }

    fn needs_whole_left(&self) -> bool {
        true
    }

    fn trains(&self) -> bool {
        true
    }

    fn is_self_join(&self) -> bool {
        self.0.options.is_self_join
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let left = inputs.whole_left()?;
        let setup = self.0.index_and_train(inputs, TrainingPairs::WithinRules, context)?;
        let asked = left.take(&Vec::from_iter(setup.questions.iter().map(|question| question.rows[Side::Left])));
        let hit =
            |(number, question): (u32, &Question)| Hit { score: -i64::from(number), row: question.rows[Side::Right] };
        let hits = row_hashes(&asked).into_iter().zip((0..).zip(&setup.questions).map(hit)).collect();

        let search = ModelSearch::new(&setup.inputs, &setup.model, None, Vec::new(), 0, context)?;
        let asked = with_pairings(Cow::Owned(asked), &setup.added, Side::Left).into_owned();
        let asked = search.prepare(asked, None, &context.memory)?;
        // The output works out the weight of a decided pair by itself.
        let outcomes = (0..).zip(&setup.questions).map(|(left, question)| Outcome {
            left,
            found: Some(Match {
                hit: Hit::decided(question.rows[Side::Right]),
                rank: 1,
                tied: false,
                probability: None,
                is_ruled_out: false,
            }),
            displaced: false,
        });
        let output = LinkOutput { search: &search, left: &asked, self_join: None, outcomes: &Vec::from_iter(outcomes) };
        let mut columns: Vec<ArrayRef> = vec![
            Arc::new(UInt32Array::from_iter_values(0..setup.questions.len() as u32)),
            Arc::new(output.weights()?),
            Arc::new(Float64Array::from_iter_values(setup.questions.iter().map(|question| question.probability))),
        ];
        columns.extend(self.0.options.details.then(|| output.details()).transpose()?);
        Ok(Arc::new(Asked { thresholds: setup.thresholds(&self.0.options)?, model: setup.model, hits, columns }))
    }

    fn global_statistics(&self) -> Result<Box<dyn GlobalStatistics>> {
        Err(super::train::needs_memory())
    }
}

/// The left rows come again in batches, where they are known by their keys and values.
fn row_hashes(rows: &Rows) -> Vec<u64> {
    hash_rows(rows, &Vec::from_iter(0..rows.columns.len()))
}

pub(super) struct Asked {
    pub model: Model,
    pub thresholds: Thresholds,
    /// The question about a left row, by that row's hash. Its score is the negative of its number.
    hits: HashMap<u64, Hit>,
    /// These have a row for each question.
    columns: Vec<ArrayRef>,
}

impl Matcher for Asked {
    fn prepare(self: Arc<Self>, left: &Rows, _memory: &Memory) -> Result<Box<dyn Probe>> {
        Ok(Box::new(AskedRows { hashes: row_hashes(left), asked: self }))
    }
}

struct AskedRows {
    asked: Arc<Asked>,
    hashes: Vec<u64>,
}

impl Probe for AskedRows {
    fn search(&self, rows: &[u32], _request: &Request<'_>) -> Result<Vec<Vec<Hit>>> {
        Ok(rows.iter().map(|&row| Vec::from_iter(self.asked.hits.get(&self.hashes[row as usize]).copied())).collect())
    }

    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>> {
        let numbers: UInt32Array = outcomes.iter().map(|outcome| Some(-outcome.found?.hit.score as u32)).collect();
        self.asked.columns.iter().map(|column| Ok(take(column, &numbers, None)?)).collect()
    }
}
