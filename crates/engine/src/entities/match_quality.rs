//! `MATCH_QUALITY`: precision and recall at every threshold.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array};
use arrow::datatypes::{DataType, Field};
use serde::{Deserialize, Serialize};

use crate::column::{Kind, Rows};
use crate::constraints::read_verdict;
use crate::context::QueryContext;
use crate::error::{Result, invalid};
use crate::link::values::{Domain, Values};
use crate::operator::{BuildInputs, Matcher, Operator, Summary};

/// A warning comes if more than one pair in this many is true only when reversed. Fewer may be chance, where both
/// sides use the same keys.
const REVERSED_ONE_IN: usize = 20;

/// The left side is the matches: two keys and a score. The right side is the truth: two keys and `is_match`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MatchQuality {
    /// For each of the two keys, its kind in the matches and in the truth.
    pub kinds: [[Kind; 2]; 2],
    /// Whether the truth says of each of its pairs if it is a match. No other pair is judged then.
    pub has_verdicts: bool,
    /// Whether a left row that the truth does not name has no match. Otherwise it is not judged.
    pub is_complete: bool,
}

impl fmt::Display for MatchQuality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("by threshold")
    }
}

impl Operator for MatchQuality {
    fn added_fields(&self) -> Vec<Field> {
        let counts = ["true_positives", "false_positives", "false_negatives"]
            .map(|name| Field::new(name, DataType::Int64, false));
        let [threshold, precision, recall, f1] =
            ["threshold", "precision", "recall", "f1"].map(|name| Field::new(name, DataType::Float64, true));
        [threshold].into_iter().chain(counts).chain([precision, recall, f1]).collect()
    }

    fn needs_whole_left(&self) -> bool {
        true
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let no_rows = Rows::unordered(0, inputs.right.columns.iter().map(|column| column.take(&[])).collect());
        let (matches, truth) = (inputs.left.unwrap_or(&no_rows), &inputs.right);
        let _reservation = context.memory.reserve((matches.len + truth.len) * size_of::<[&str; 6]>())?;
        // A truth file from CSV may hold as numbers the keys that are text in the data.
        let domain = |key: usize| if self.kinds[key].contains(&Kind::Number) { Domain::Number } else { Domain::Raw };
        let [found_keys, true_keys] =
            [matches, truth].map(|rows| [0, 1].map(|key| Values::read(&rows.columns[key], domain(key))));
        let (mut true_pairs, mut false_pairs, mut named_rows) = (HashSet::new(), HashSet::new(), HashSet::new());
        for (row, verdict) in truth.columns[2].texts().enumerate() {
            let Some(is_match) = (if self.has_verdicts { read_verdict(verdict)? } else { Some(true) }) else {
                continue;
            };
            let pairs = if is_match { &mut true_pairs } else { &mut false_pairs };
            pairs.extend(true_keys[0].of_row(row).zip(true_keys[1].of_row(row)));
            named_rows.extend(true_keys[0].of_row(row));
        }
        if let Some((a, b)) = true_pairs.intersection(&false_pairs).min() {
            invalid!("the truth says both yes and no to ({a}, {b})");
        }
        let is_judged = |pair: &(&str, &str)| match self.has_verdicts {
            true => true_pairs.contains(pair) || false_pairs.contains(pair),
            false => self.is_complete || named_rows.contains(pair.0),
        };

        let scores = Values::read(&matches.columns[2], Domain::Raw);
        let mut best_scores = HashMap::new();
        for row in 0..matches.len {
            let pair = found_keys[0].of_row(row).zip(found_keys[1].of_row(row));
            if let Some((pair, score)) = pair.zip(scores.of_row(row).and_then(|score| score.parse::<f64>().ok())) {
                best_scores.entry(pair).and_modify(|best: &mut f64| *best = best.max(score)).or_insert(score);
            }
        }
        let reversed =
            best_scores.keys().filter(|&&(a, b)| !true_pairs.contains(&(a, b)) && true_pairs.contains(&(b, a))).count();
        if reversed * REVERSED_ONE_IN > best_scores.len() {
            context.listener.warning(&format!(
                "{reversed} pairs count as wrong because the truth has their keys the other way round. For pairs within one table, put the smaller key first"
            ));
        }
        best_scores.retain(|pair, _| is_judged(pair));
        let mut found: Vec<(f64, bool)> =
            best_scores.into_iter().map(|(pair, score)| (score, true_pairs.contains(&pair))).collect();
        found.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));

        let (mut steps, mut true_links, mut false_links) = (Vec::new(), 0, 0);
        for equal in found.chunk_by(|a, b| a.0 == b.0) {
            true_links += equal.iter().filter(|pair| pair.1).count() as i64;
            false_links += equal.iter().filter(|pair| !pair.1).count() as i64;
            steps.push((equal[0].0, [true_links, false_links, true_pairs.len() as i64 - true_links]));
        }
        let count =
            |index: usize| Arc::new(Int64Array::from_iter_values(steps.iter().map(|step| step.1[index]))) as ArrayRef;
        let ratio = |parts: fn([i64; 3]) -> (i64, i64)| {
            let ratios = steps
                .iter()
                .map(|step| parts(step.1))
                .map(|(part, whole)| (whole > 0).then(|| part as f64 / whole as f64));
            Arc::new(ratios.collect::<Float64Array>()) as ArrayRef
        };
        Ok(Arc::new(Summary(vec![
            Arc::new(Float64Array::from_iter_values(steps.iter().map(|step| step.0))),
            count(0),
            count(1),
            count(2),
            ratio(|[true_links, false_links, _]| (true_links, true_links + false_links)),
            ratio(|[true_links, _, missed]| (true_links, true_links + missed)),
            ratio(|[true_links, false_links, missed]| (2 * true_links, 2 * true_links + false_links + missed)),
        ])))
    }
}
