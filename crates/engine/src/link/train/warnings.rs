//! Says when a learned model should not be trusted, and what to change.

use super::ceiling::Ceiling;
use super::estimate::Estimate;
use super::likeness::Likeness;
use super::pairs::Pairs;
use crate::error::list;
use crate::link::model::Model;
use crate::runtime::{Code, Message};

/// With fewer matches than this, the starting values still show in the weights.
const FEW_MATCHES: f64 = 25.0;
/// A fit is doubtful if it expects more wrong and missed links than this for each match.
const MAX_EXPECTED_ERRORS: f64 = 0.2;
/// From this many relatives for each match on, the user should know that they were kept apart.
const MANY_RELATIVES: f64 = 0.5;

pub fn about_fit(
    model: &Model,
    ceiling: &Ceiling,
    estimate: &Estimate,
    pairs: &Pairs,
    has_decisions: bool,
) -> Vec<Message> {
    let matches = estimate.matches;
    if matches < 1.0 {
        return vec![Message::new(
            Code::NothingLearned,
            "no two rows seem to describe the same thing, so there is nothing to learn from. The weights are starting values",
        )];
    }
    let mut warnings = Vec::new();
    let doubts: Vec<f64> = estimate.probabilities.iter().map(|chance| chance.min(1.0 - chance)).collect();
    let errors = pairs.all.iter().zip(&doubts).map(|(pair, doubt)| pair.count * doubt).sum::<f64>() / matches;
    if matches < FEW_MATCHES {
        warnings.push(Message::new(
            Code::FewMatches,
            format!("the model was learned from only about {matches:.0} matches, so its weights are rough"),
        ));
    } else if errors > MAX_EXPECTED_ERRORS {
        let columns = columns_of_doubt(&ceiling.likeness, pairs, &estimate.probabilities, &doubts);
        warnings.push(Message::new(Code::DoubtfulFit, format!(
            "the compared columns leave many pairs in doubt: for 100 matches, expect about {:.0} that are missed or wrong. \
             The data do not show how far the rows of one entity may differ in {}. Compare a column that tells look-alikes \
             apart, or answer some pairs of PRL_QUESTIONS and pass them as decisions",
            100.0 * errors,
            list(columns.into_iter().map(|position| &model.comparisons[position].field))
        )));
    }
    let relatives = model.comparisons.iter().zip(&ceiling.relatives.per_match);
    let fields: Vec<&String> = relatives
        .filter(|(_, per_match)| **per_match >= MANY_RELATIVES)
        .map(|(comparison, _)| &comparison.field)
        .collect();
    // Decisions may have overruled what was taken for relatives.
    if !fields.is_empty() && !has_decisions {
        warnings.push(Message::new(Code::Relatives, format!(
            "many rows agree except in {}, and are taken for different people, such as those of one household. If they are \
             the same, answer some pairs of PRL_QUESTIONS, or ignore what differs",
            list(fields)
        )));
    }
    warnings
}

/// The comparisons in which the doubtful pairs fall furthest behind the matches, or at least half as far.
fn columns_of_doubt(likeness: &Likeness, pairs: &Pairs, probabilities: &[f64], doubts: &[f64]) -> Vec<usize> {
    let [sure, doubtful] = [probabilities, doubts].map(|weights| mean_similarities(likeness, pairs, weights));
    let gap = |position: usize| (sure[position] - doubtful[position]) * likeness.weights[position];
    let widest = (0..sure.len()).map(gap).fold(f64::MIN, f64::max);
    (0..sure.len()).filter(|&position| gap(position) >= widest.min(widest / 2.0)).collect()
}

/// Each comparison's mean similarity, if each of the possible pairs has this weight.
fn mean_similarities(likeness: &Likeness, pairs: &Pairs, weights: &[f64]) -> Vec<f64> {
    let mut sums = vec![[0.0, f64::MIN_POSITIVE]; likeness.traits.len()];
    for (pair, weight) in pairs.limited_by_row(weights, 1.0) {
        for (position, similarity) in likeness.similarities(pair) {
            sums[position] = [sums[position][0] + weight * similarity, sums[position][1] + weight];
        }
    }
    sums.into_iter().map(|[sum, weight]| sum / weight).collect()
}
