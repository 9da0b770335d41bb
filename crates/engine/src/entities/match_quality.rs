//! `MATCH_QUALITY`: precision and recall at every threshold.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array};
use arrow::datatypes::{DataType, Field};
use serde::{Deserialize, Serialize};

use super::tally::{self, key_domain};
use crate::column::Kind;
use crate::constraints::read_verdict;
use crate::context::QueryContext;
use crate::error::{Result, invalid};
use crate::link::values::{Domain, Values};
use crate::operator::{BuildInputs, Matcher, Operator, Summary};
use crate::runtime::Code;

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
        [Field::new("threshold", DataType::Float64, true)].into_iter().chain(tally::fields()).collect()
    }

    fn needs_whole_left(&self) -> bool {
        true
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let (matches, truth) = (inputs.whole_left()?, &inputs.right);
        let _reservation = context.memory.reserve((matches.len + truth.len) * size_of::<[&str; 6]>())?;
        let [found_keys, true_keys] = [matches, truth]
            .map(|rows| [0, 1].map(|key| Values::read(&rows.columns[key], key_domain(self.kinds[key]))));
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
            context.listener.tell(Code::ReversedTruth, &format!(
                "{reversed} pairs count as wrong because the truth has their keys the other way round. For pairs within one table, put the smaller key first"
            ));
        }
        let pairs = best_scores.len();
        best_scores.retain(|pair, _| is_judged(pair));
        if self.has_verdicts && best_scores.len() < pairs {
            context.listener.tell(Code::BiasedSample, &format!(
                "the truth judges only {} of the {pairs} pairs. Unless those were drawn at random, their precision and recall are not those of the result. PRL_AUDIT draws such a sample",
                best_scores.len()
            ));
        }
        let mut found: Vec<(f64, bool)> =
            best_scores.into_iter().map(|(pair, score)| (score, true_pairs.contains(&pair))).collect();
        found.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));

        let (mut steps, mut true_links, mut false_links) = (Vec::new(), 0, 0);
        for equal in found.chunk_by(|a, b| a.0 == b.0) {
            true_links += equal.iter().filter(|pair| pair.1).count() as i64;
            false_links += equal.iter().filter(|pair| !pair.1).count() as i64;
            steps.push((equal[0].0, [true_links, false_links, true_pairs.len() as i64 - true_links]));
        }
        let (thresholds, counts): (Vec<f64>, Vec<[i64; 3]>) = steps.into_iter().unzip();
        let thresholds: ArrayRef = Arc::new(Float64Array::from(thresholds));
        Ok(Arc::new(Summary([thresholds].into_iter().chain(tally::columns(&counts)).collect())))
    }
}
