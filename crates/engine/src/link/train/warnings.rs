//! Says when a learned model should not be trusted, and what to change.

use super::estimate::Estimate;
use super::pairs::Pairs;
use crate::link::model::{Comparison, Level, Model};
use crate::side::Side;

/// With fewer matches than this, the starting values still show in the weights.
const FEW_MATCHES: f64 = 25.0;
/// A fit is doubtful if it expects more wrong and missed links than this for each match.
const MAX_EXPECTED_ERRORS: f64 = 0.2;
/// Errors do not make a name differ altogether in more of the matches than this.
const MAX_DIFFERENT_NAMES: f64 = 0.5;
/// Matches may be mere look-alikes if a row has more of them than this, and fewer than the share below are equal in
/// any column that could single them out.
const MANY_PARTNERS: f64 = 3.0;
const MIN_EQUAL: f64 = 0.1;

pub const ONE_COLUMN: &str = "one column of one table cannot show which likeness makes a match, so the weights are \
                              assumed and not learned. Check some pairs, and set upper, or compare more columns";

/// `names` are the positions of the learned comparisons of names.
pub fn about_fit(model: &Model, names: &[usize], estimate: &Estimate, pairs: &Pairs) -> Vec<String> {
    let matches = estimate.matches;
    if matches < 1.0 {
        return vec![
            "no two rows seem to describe the same thing, so there is nothing to learn from. The weights are starting values"
                .to_owned(),
        ];
    }
    let mut warnings = Vec::new();
    let errors =
        pairs.all.iter().zip(&estimate.probabilities).map(|(pair, chance)| pair.count * chance.min(1.0 - chance));
    let errors = errors.sum::<f64>() / matches;
    if matches < FEW_MATCHES {
        warnings.push(format!("the model was learned from only about {matches:.0} matches, so its weights are rough"));
    } else if errors > MAX_EXPECTED_ERRORS {
        warnings.push(format!(
            "the compared columns leave many pairs in doubt: for 100 matches, expect about {:.0} that are missed or wrong. \
             Compare a column that tells look-alikes apart, or review the possible links",
            100.0 * errors
        ));
    }
    let partners = matches / pairs.rows[Side::Left];
    let singles_out = |exact: &Level| exact.u < model.prior && exact.m >= Some(MIN_EQUAL);
    if partners > MANY_PARTNERS && !model.comparisons.iter().any(|own| singles_out(&own.levels[0])) {
        warnings.push(format!(
            "a row has about {partners:.0} matches, and few of them are equal to it. If an entity has fewer rows, the model has \
             found look-alikes such as the products of a series, and there may be no true match: check some links"
        ));
    }
    // A name that is compared with two columns, such as a surname and a birth name, need not agree with both.
    let differs = |name: &&Comparison| {
        let mut readers = model.comparisons.iter().filter(|own| own.is_of_names() && own.shares_a_column_with(name));
        readers.all(|own| own.levels[own.levels.len() - 1].m > Some(MAX_DIFFERENT_NAMES))
    };
    let names = names.iter().map(|&position| &model.comparisons[position]);
    warnings.extend(names.filter(differs).map(|Comparison { field, .. }| {
        format!(
            "most of the learned matches disagree on {field}. If they should agree, the model has found groups such as households: leave out the columns that those share"
        )
    }));
    warnings
}
