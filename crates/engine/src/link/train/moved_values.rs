//! Notices texts that stand in another column on the other side, such as a surname as the birth name.

use super::pairs::{Pair, Pairs};
use crate::link::index::RightIndex;
use crate::link::model::ComparisonCall;
use crate::link::score::LeftValues;
use crate::side::Side;

/// Values move from one column to another if that explains this many matches.
const MIN_MOVED_MATCHES: f64 = 3.0;
/// It must also explain this share of the matches that disagree in the column.
const MIN_MOVED_SHARE: f64 = 0.03;
/// A pair loses much of its weight to a moved value, so from these odds on it counts as a whole match.
const LIKELY_MOVED_MATCH: f64 = 1.0 / 16.0;

/// Adds `moved_from` to the calls where the candidates show it, and returns whether there were any. All the calls
/// must be learned ones. `odds` are the candidates' own against strangers, because two names that changed places
/// make a pair look like relatives.
pub fn notice_moved_values(
    calls: &mut [ComparisonCall],
    pairs: &Pairs,
    odds: &[f64],
    left: &LeftValues,
    right: &RightIndex,
) -> bool {
    let with_function = |functions: &[&str]| -> Vec<usize> {
        let is_wanted = |call: &ComparisonCall| call.columns.len() == 1 && functions.contains(&call.function.as_str());
        (0..calls.len()).filter(|&index| is_wanted(&calls[index])).collect()
    };
    let (names, texts) = (with_function(&["proper_name"]), with_function(&["proper_name", "text"]));
    for attribute in names {
        let disagrees = |(pair, _): &(&Pair, &f64)| {
            pair.evidence.iter().any(|own| usize::from(own.comparison) == attribute && own.grade.level > 1)
        };
        let disagreeing = || pairs.all[..pairs.candidates].iter().zip(odds).filter(disagrees);
        let weight = |(_, odds): (&Pair, &f64)| (odds / LIKELY_MOVED_MATCH).min(1.0);
        let own = calls[attribute].columns[0].clone();
        let least = MIN_MOVED_MATCHES.max(MIN_MOVED_SHARE * disagreeing().map(weight).sum::<f64>());
        for &other in &texts {
            let [source, its_partner] = calls[other].columns[0].clone();
            // These two columns are compared already.
            if source == own[Side::Left] || its_partner == own[Side::Right] {
                continue;
            }
            let right_text = |row: u32| right.values(attribute).get(right.codes.column(attribute)[row as usize]).text();
            let moved = disagreeing().filter(|(Pair { rows, .. }, _)| {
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
