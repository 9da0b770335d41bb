//! `NGRAM_MATCH` as an operator.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, StringArray};
use arrow::datatypes::{DataType, Field};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::census::GramCensus;
use super::measure::{Aggregate, Measure, overlap, similarity_of};
use super::right::RightSide;
use super::search;
use super::texts::Texts;
use super::vocabulary::{GramCounts, GramSets, split_into_grams};
use crate::column::Rows;
use crate::error::Result;
use crate::operator::{Census, Inputs, Matcher, Operator, Plain, Probe, Request};
use crate::rank::{Hit, Outcome, rank_columns, rank_fields};
use crate::run::Run;
use crate::text::Tokenizer;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NgramMatch {
    pub tokenizer: Tokenizer,
    pub threshold: f64,
    pub measure: Measure,
    pub idf: bool,
    pub aggregate: Aggregate,
    /// Whether to add `matched_a` and `matched_b`, which a join does not need.
    pub names_texts: bool,
}

impl Default for NgramMatch {
    fn default() -> Self {
        Self {
            tokenizer: Tokenizer::default(),
            threshold: 0.8,
            measure: Measure::Dice,
            idf: false,
            aggregate: Aggregate::Max,
            names_texts: true,
        }
    }
}

impl fmt::Display for NgramMatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "measure={:?}, n={}, threshold={}", self.measure, self.tokenizer.n, self.threshold)
    }
}

impl Operator for NgramMatch {
    fn name(&self) -> &'static str {
        "NgramMatch"
    }

    fn exec_name(&self) -> &'static str {
        "NgramMatchExec"
    }

    fn plain(&self) -> Plain {
        Plain::NgramMatch(self.clone())
    }

    fn added_fields(&self) -> Vec<Field> {
        let texts = ["matched_a", "matched_b"].map(|name| Field::new(name, DataType::Utf8, true));
        let mut fields = vec![Field::new("similarity", DataType::Float64, true)];
        fields.extend(rank_fields().into_iter().chain(texts.into_iter().filter(|_| self.names_texts)));
        fields
    }

    fn needs_whole_left(&self) -> bool {
        self.idf
    }

    fn build(&self, inputs: Inputs<'_>, run: &Arc<Run>) -> Result<Arc<dyn Matcher>> {
        self.build_with(inputs, None, run)
    }

    fn census(&self) -> Result<Box<dyn Census>> {
        Ok(Box::new(GramCensus::new(self.clone())))
    }
}

impl NgramMatch {
    pub(super) fn build_with(
        &self,
        inputs: Inputs<'_>,
        census: Option<&GramCounts>,
        run: &Arc<Run>,
    ) -> Result<Arc<dyn Matcher>> {
        let right = RightSide::build(self, &inputs, census, run)?;
        Ok(Arc::new(TextMatcher { right, options: self.clone(), run: Arc::clone(run) }))
    }
}

pub struct TextMatcher {
    pub options: NgramMatch,
    pub right: RightSide,
    pub run: Arc<Run>,
}

impl Matcher for TextMatcher {
    fn prepare(self: Arc<Self>, left: &Rows) -> Result<Box<dyn Probe>> {
        let texts = Texts::read(&left.columns[0], &self.options.tokenizer)?;
        let sets = self.right.vocabulary.encode(split_into_grams(texts.distinct(), &self.options.tokenizer));
        Ok(Box::new(TextProbe { matcher: self, texts, sets }))
    }
}

pub struct TextProbe {
    pub matcher: Arc<TextMatcher>,
    pub texts: Texts,
    pub sets: GramSets,
}

impl TextProbe {
    pub fn overlap(&self, left_set: u32, right_set: u32) -> u64 {
        let (right, grams) = (&self.matcher.right, self.sets.grams.get(left_set as usize));
        overlap(grams, right.tiles.grams(right_set), |position| right.vocabulary.weights[grams[position] as usize])
    }

    pub fn set_similarity(&self, left_set: u32, right_set: u32, overlap: u64) -> f64 {
        self.matcher.options.measure.similarity(
            overlap,
            self.sets.sizes[left_set as usize],
            self.matcher.right.sizes[right_set as usize],
        )
    }

    /// All pairs of the two rows' texts, each text with its set.
    fn text_pairs(&self, left: u32, right: u32) -> impl Iterator<Item = [(&str, u32); 2]> {
        let right_texts = self.matcher.right.texts.of_row(right as usize);
        self.texts.of_row(left as usize).flat_map(move |left| right_texts.clone().map(move |right| [left, right]))
    }

    pub fn row_similarity(&self, left: u32, right: u32) -> f64 {
        let aggregate = self.matcher.options.aggregate;
        let (mut sum, mut count, mut max) = (0.0, 0.0, 0.0f64);
        for [(_, x), (_, y)] in self.text_pairs(left, right) {
            let similarity = self.set_similarity(x, y, self.overlap(x, y));
            (sum, count, max) = (sum + similarity, count + 1.0, max.max(similarity));
        }
        aggregate.rounded(if aggregate == Aggregate::Average { max.min(sum / count) } else { max })
    }

    /// The first of the most similar pairs.
    fn best_texts(&self, left: u32, hit: Hit) -> Option<[&str; 2]> {
        let known_best = (self.matcher.options.aggregate == Aggregate::Max).then(|| similarity_of(hit.score));
        let mut best = (0.0, None);
        for [(left_text, x), (right_text, y)] in self.text_pairs(left, hit.row) {
            let most_overlap = self.sets.sizes[x as usize].min(self.matcher.right.sizes[y as usize]);
            if self.set_similarity(x, y, most_overlap) < known_best.unwrap_or(best.0) {
                continue;
            }
            let similarity = self.set_similarity(x, y, self.overlap(x, y));
            if similarity > best.0 {
                best = (similarity, Some([left_text, right_text]));
            }
            if Some(similarity) == known_best {
                break;
            }
        }
        best.1
    }
}

impl Probe for TextProbe {
    fn search(&self, rows: &[u32], request: &Request<'_>) -> Result<Vec<Vec<Hit>>> {
        let run = &*self.matcher.run;
        run.dispatcher.dispatch(run, rows, |worker, rows| search::search(self, worker, rows, request))
    }

    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>> {
        let similarities = outcomes.iter().map(|outcome| Some(similarity_of(outcome.found?.hit.score)));
        let mut columns: Vec<ArrayRef> = vec![Arc::new(similarities.collect::<Float64Array>())];
        columns.extend(rank_columns(outcomes));
        if self.matcher.options.names_texts {
            let texts: Vec<Option<[&str; 2]>> =
                outcomes.par_iter().map(|outcome| self.best_texts(outcome.left, outcome.found?.hit)).collect();
            columns.extend([0, 1].map(|half| {
                Arc::new(texts.iter().map(|pair| Some((*pair)?[half])).collect::<StringArray>()) as ArrayRef
            }));
        }
        Ok(columns)
    }

    fn bytes(&self) -> usize {
        self.texts.bytes() + self.sets.bytes()
    }
}
