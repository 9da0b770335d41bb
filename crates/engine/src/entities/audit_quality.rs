//! `MATCH_QUALITY` of an answered audit: the error rates of the links, with intervals.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, StringArray};
use arrow::datatypes::{DataType, Field};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::audit::SAMPLING_WEIGHT;
use super::tally::{self, COUNTS, key_domain};
use crate::column::Kind;
use crate::constraints::read_verdict;
use crate::context::QueryContext;
use crate::error::{Result, invalid};
use crate::link::values::Values;
use crate::operator::{BuildInputs, Matcher, Operator, Summary};
use crate::runtime::Code;

/// 95% of a normal distribution lies within this many standard deviations.
const DEVIATIONS: f64 = 1.959_964;
const RATES: [&str; 7] = ["precision", "precision_low", "precision_high", "recall", "recall_low", "recall_high", "f1"];

/// The left side is the matches: two keys, whether the pair is a link, and its group. The right side is the audit: two
/// keys, `is_match` and the sampling weight. The result has a row for each group.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditQuality {
    /// For each of the two keys, its kind in the matches and in the audit.
    pub kinds: [[Kind; 2]; 2],
    /// Without groups there is always one row, even for no matches.
    pub has_groups: bool,
}

impl fmt::Display for AuditQuality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("by an audit")
    }
}

impl Operator for AuditQuality {
    fn added_fields(&self) -> Vec<Field> {
        let counts = ["links", "answers"].map(|name| Field::new(name, DataType::Int64, false));
        let estimates = COUNTS.into_iter().chain(RATES).map(|name| Field::new(name, DataType::Float64, true));
        [Field::new("group", DataType::Utf8, true)].into_iter().chain(counts).chain(estimates).collect()
    }

    fn needs_whole_left(&self) -> bool {
        true
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let (matches, audit) = (inputs.whole_left()?, &inputs.right);
        let _reservation = context.memory.reserve((matches.len + audit.len) * size_of::<[&str; 4]>())?;
        let [found_keys, drawn_keys] = [matches, audit]
            .map(|rows| [0, 1].map(|key| Values::read(&rows.columns[key], key_domain(self.kinds[key]))));
        let mut drawn = HashMap::new();
        for (row, (verdict, weight)) in audit.columns[2].texts().zip(audit.columns[3].texts()).enumerate() {
            let Some(pair) = drawn_keys[0].of_row(row).zip(drawn_keys[1].of_row(row)) else { continue };
            let Some(weight) = weight.parse().ok().filter(|weight| (1.0..f64::INFINITY).contains(weight)) else {
                invalid!("{SAMPLING_WEIGHT} is '{weight}' in one row, and must be a number from 1 on");
            };
            if drawn.insert(pair, (weight, read_verdict(verdict)?)).is_some() {
                invalid!("the audit has ({}, {}) twice. Give one audit at a time", pair.0, pair.1);
            }
        }

        // Each group has its links, and then its other pairs.
        let mut groups: BTreeMap<&str, [Pairs; 2]> = (!self.has_groups).then(Default::default).into_iter().collect();
        for (row, (is_link, group)) in matches.columns[2].texts().zip(matches.columns[3].texts()).enumerate() {
            if let Some(pair) = found_keys[0].of_row(row).zip(found_keys[1].of_row(row)) {
                let pairs = &mut groups.entry(group).or_default()[usize::from(is_link != "true")];
                pairs.len += 1;
                pairs.drawn.extend(drawn.remove(&pair));
            }
        }
        if !drawn.is_empty() {
            context.listener.tell(Code::ForeignAudit, &format!(
                "{} pairs of the audit are not among the matches, so it was drawn from another result, and its rates may not hold for this one",
                drawn.len()
            ));
        }
        let open = groups.values().flatten().flat_map(|pairs| &pairs.drawn).filter(|own| own.1.is_none()).count();
        if open > 0 {
            context.listener.tell(
                Code::OpenAudit,
                &format!("{open} pairs of the audit have no yes or no. They are taken to be like the answered ones"),
            );
        }

        let count = |of: fn(&[Pairs; 2]) -> usize| -> ArrayRef {
            Arc::new(Int64Array::from_iter_values(groups.values().map(|own| of(own) as i64)))
        };
        let mut columns: Vec<ArrayRef> = vec![
            Arc::new(StringArray::from_iter(groups.keys().map(|&group| (!group.is_empty()).then_some(group)))),
            count(|[links, _]| links.len),
            count(|both| both.iter().flat_map(|pairs| &pairs.drawn).filter(|own| own.1.is_some()).count()),
        ];
        let rows: Vec<Vec<Option<f64>>> = groups.values().map(estimates).collect();
        let column = |index: usize| Arc::new(Float64Array::from_iter(rows.iter().map(|row| row[index]))) as ArrayRef;
        columns.extend((0..COUNTS.len() + RATES.len()).map(column));
        Ok(Arc::new(Summary(columns)))
    }
}

/// The pairs of one group that are links, or those that are not.
#[derive(Default)]
struct Pairs {
    len: usize,
    /// Each has its sampling weight and its answer.
    drawn: Vec<(f64, Option<bool>)>,
}

/// An estimate, and the ends of its interval.
#[derive(Clone, Copy, Debug)]
struct Estimate {
    value: Option<f64>,
    low: f64,
    high: f64,
}

/// The [`COUNTS`] and the [`RATES`] of a group.
fn estimates([links, others]: &[Pairs; 2]) -> Vec<Option<f64>> {
    let [right, missed] = [links, others].map(Pairs::true_pairs);
    let wrong = right.value.map(|right| links.len as f64 - right);
    let precision = [right.value, Some(right.low), Some(right.high)]
        .map(|right| Some(right? / links.len as f64).filter(|_| links.len > 0));
    let recall_of = |right: f64, missed: f64| tally::ratios([right, 0.0, missed])[1];
    // Each end takes the unfavourable or the favourable ends of both counts, which errs on the wide side.
    let recall = [
        right.value.zip(missed.value).and_then(|(right, missed)| recall_of(right, missed)),
        recall_of(right.low, missed.high),
        recall_of(right.high, missed.low),
    ];
    let f1 = || tally::ratios([right.value?, wrong?, missed.value?])[2];
    [&[right.value, wrong, missed.value][..], &precision, &recall, &[f1()]].concat()
}

impl Pairs {
    /// The drawn pairs that have an answer. Each also stands for the unanswered ones of its stratum, which is known by
    /// its weight.
    fn answers(&self) -> Vec<(f64, bool)> {
        let mut drawn = self.drawn.clone();
        drawn.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let mut answers = Vec::new();
        for stratum in drawn.chunk_by(|a, b| a.0 == b.0) {
            let verdicts = || stratum.iter().filter_map(|own| own.1);
            let weight = stratum[0].0 * stratum.len() as f64 / verdicts().count() as f64;
            answers.extend(verdicts().map(|is_match| (weight, is_match)));
        }
        answers
    }

    /// Estimates how many of all these pairs are true. The interval is Wilson's, at the size of a simple random sample
    /// that would be as precise.
    fn true_pairs(&self) -> Estimate {
        let (answers, len) = (self.answers(), self.len as f64);
        if answers.is_empty() {
            return Estimate { value: (self.len == 0).then_some(0.0), low: 0.0, high: len };
        }
        let sum = |of: &dyn Fn(f64, f64) -> f64| -> f64 {
            answers.iter().map(|&(weight, is_match)| of(weight, is_match.into())).sum()
        };
        let covered = sum(&|weight, _| weight);
        let share = sum(&|weight, answer| weight * answer) / covered;
        // A pair that stands only for itself adds no variance.
        let variance = sum(&|weight, answer| weight * (weight - 1.0) * (answer - share).powi(2)) / covered.powi(2);
        // A large stratum in which no error was drawn would seem to have no variance, so Kish's size is the most.
        let by_weights = sum(&|weight, _| weight * (weight - 1.0)) / covered.powi(2);
        let per_size = if variance > 0.0 { by_weights.max(variance / (share * (1.0 - share))) } else { by_weights };
        let pull = DEVIATIONS.powi(2) * per_size;
        let middle = (share + pull / 2.0) / (1.0 + pull);
        let reach = (pull * share * (1.0 - share) + pull * pull / 4.0).sqrt() / (1.0 + pull);
        // A stratum without any answer may be all true or all false.
        let unknown = len * (1.0 - covered / self.drawn.iter().map(|own| own.0).sum::<f64>()).max(0.0);
        let [low, high] = [(middle - reach).clamp(0.0, share), (middle + reach).clamp(share, 1.0)];
        let value = share * len;
        Estimate {
            value: Some(value),
            low: low * (len - unknown),
            high: (high * (len - unknown) + unknown).clamp(value, len),
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn a_simple_sample_of_very_many_pairs_has_wilsons_interval() {
        let drawn = (0..100).map(|index| (1e6, Some(index < 90))).collect();
        let Estimate { value, low, high } = Pairs { len: 100_000_000, drawn }.true_pairs();
        assert_eq!([value.unwrap(), low, high].map(|count| (count / 1e4).round()), [9000.0, 8256.0, 9448.0]);
    }

    #[test]
    fn answers_on_all_pairs_leave_no_doubt() {
        let Estimate { value, low, high } =
            Pairs { len: 4, drawn: [true, true, true, false].map(|own| (1.0, Some(own))).into() }.true_pairs();
        assert_eq!([value.unwrap(), low, high], [3.0; 3]);
    }

    #[test]
    fn the_interval_covers_the_truth_wherever_the_errors_hide() {
        let random = &mut Rng::with_seed(1);
        // Each stratum has its size, its drawn pairs, and its share of errors.
        for strata in [
            [(5000, 150, 0.004), (300, 50, 0.4)],
            [(5000, 150, 0.05), (300, 50, 0.0)],
            [(900, 100, 0.2), (90, 90, 0.5)],
        ] {
            let truth: f64 = strata.iter().map(|&(size, _, errors)| f64::from(size) * (1.0 - errors)).sum();
            let mut is_covered = || {
                let mut pairs = Pairs::default();
                for (size, drawn, errors) in strata {
                    pairs.len += size as usize;
                    let rows = random.choose_multiple(0..size, drawn);
                    let answer = |row: u32| (random.u8(..10) > 0).then(|| f64::from(row) >= errors * f64::from(size));
                    let weight = f64::from(size) / drawn as f64;
                    pairs.drawn.extend(rows.into_iter().map(answer).map(|answer| (weight, answer)));
                }
                let estimate = pairs.true_pairs();
                (estimate.low..=estimate.high).contains(&truth)
            };
            let covered = (0..300).filter(|_| is_covered()).count();
            assert!(covered >= 275, "{covered} of 300 in {strata:?}");
        }
    }
}
