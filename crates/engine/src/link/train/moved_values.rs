//! Notices texts that stand in another column on the other side, such as a surname as the birth name.

use super::ceiling::Ceiling;
use super::constants::{MIN_MOVED_MATCHES, MIN_MOVED_SHARE};
use super::pairs::{Pair, Pairs};
use super::relatives::shares_the_rest;
use crate::link::model::ComparisonCall;
use crate::link::score::{LeftValues, ScoringInputs};
use crate::link::weight::probability_of_odds;
use crate::side::Side;

/// Adds `moved_from` to the calls where the candidates show it, and returns whether there were any. All the calls
/// must be learned ones. Relatives count too, because a moved name makes a pair look like them.
pub fn notice_moved_values(
    calls: &mut [ComparisonCall],
    pairs: &Pairs,
    ceiling: &Ceiling,
    left: &LeftValues,
    inputs: &ScoringInputs,
) -> bool {
    let with_function = |functions: &[&str]| -> Vec<usize> {
        let is_wanted = |call: &ComparisonCall| call.columns.len() == 1 && functions.contains(&call.function.as_str());
        (0..calls.len()).filter(|&index| is_wanted(&calls[index]) && !inputs.attributes[index].has_lists()).collect()
    };
    let (names, texts) = (with_function(&["proper_name"]), with_function(&["proper_name", "text"]));
    let right = &inputs.right;
    for attribute in names {
        let disagrees = |pair: &&Pair| pair.grades().any(|(position, grade)| position == attribute && grade.level > 1);
        let disagreeing = || pairs.all[..pairs.candidates].iter().filter(disagrees);
        let weight =
            |pair: &Pair| probability_of_odds(ceiling.by_likeness(pair)).max(shares_the_rest(&ceiling.likeness, pair));
        let own = calls[attribute].columns[0].clone();
        let least = MIN_MOVED_MATCHES.max(MIN_MOVED_SHARE * disagreeing().map(weight).sum::<f64>());
        for &other in &texts {
            let [source, its_partner] = calls[other].columns[0].clone();
            // These two columns are compared already.
            if source == own[Side::Left] || its_partner == own[Side::Right] {
                continue;
            }
            let right_text = |row: u32| right.values(attribute).get(right.codes.column(attribute)[row as usize]).text();
            let moved = disagreeing().filter(|Pair { rows, .. }| {
                left.attributes[other].values.of_row(rows[Side::Left] as usize) == Some(right_text(rows[Side::Right]))
            });
            if moved.map(weight).sum::<f64>() >= least {
                if calls[other].expressions.contains(&source) {
                    calls[attribute].expressions.push(source.clone());
                }
                calls[attribute].moved_from.push(source);
            }
        }
    }
    calls.iter().any(|call| !call.moved_from.is_empty())
}
