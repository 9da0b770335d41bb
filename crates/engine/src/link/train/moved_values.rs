//! Notices texts that stand in another column on the other side, such as a surname as the birth name.

use super::constants::{MIN_MOVED_MATCHES, MIN_MOVED_SHARE};
use super::fit::Fit;
use super::pairs::{Pair, Pairs};
use crate::link::attribute_set::set_of;
use crate::link::model::ComparisonCall;
use crate::link::score::{LeftValues, ScoringInputs};
use crate::link::weight::probability_of_odds;
use crate::side::Side;

/// Adds `moved_from` to the calls where the candidates show it, and returns whether any were new. All the calls
/// must be learned ones. A move spoils the weights of both its columns, so a pair is judged by the others alone.
pub fn notice_moved_values(
    calls: &mut [ComparisonCall],
    pairs: &Pairs,
    fit: &Fit<'_>,
    left: &LeftValues,
    inputs: &ScoringInputs,
) -> bool {
    let with_function = |functions: &[&str]| -> Vec<usize> {
        let is_wanted = |call: &ComparisonCall| call.columns.len() == 1 && functions.contains(&call.function.as_str());
        (0..calls.len()).filter(|&index| is_wanted(&calls[index]) && !inputs.attributes[index].has_lists()).collect()
    };
    let (names, texts) = (with_function(&["proper_name"]), with_function(&["proper_name", "text"]));
    let (right, odds_of) = (&inputs.right, fit.estimate.odds());
    let mut is_new = false;
    for attribute in names {
        let disagrees = |pair: &&Pair| pair.grades().any(|(position, grade)| position == attribute && grade.level > 1);
        let disagreeing: Vec<&Pair> = pairs.all[..pairs.candidates].iter().filter(disagrees).collect();
        let own = calls[attribute].columns[0].clone();
        for &other in &texts {
            let [source, its_partner] = calls[other].columns[0].clone();
            // These two columns are compared already.
            if source == own[Side::Left]
                || its_partner == own[Side::Right]
                || calls[attribute].moved_from.contains(&source)
            {
                continue;
            }
            let right_text = |row: u32| right.values(attribute).get(right.codes.column(attribute)[row as usize]).text();
            let has_moved = |Pair { rows, .. }: &&&Pair| {
                left.attributes[other].values.of_row(rows[Side::Left] as usize) == Some(right_text(rows[Side::Right]))
            };
            let chance =
                |pair: &&Pair| probability_of_odds(odds_of(pair.weight_in(!set_of([attribute, other]), &fit.curves)));
            let moved: f64 = disagreeing.iter().filter(has_moved).map(chance).sum();
            if moved >= MIN_MOVED_MATCHES && moved >= MIN_MOVED_SHARE * disagreeing.iter().map(chance).sum::<f64>() {
                if calls[other].expressions.contains(&source) {
                    calls[attribute].expressions.push(source.clone());
                }
                calls[attribute].moved_from.push(source);
                is_new = true;
            }
        }
    }
    is_new
}
