//! Warnings about a model that will run, but probably not as its author meant.

use super::dictionary::Dictionary;
use super::model::{Comparison, Frequency, TestKind};

/// Rounded chances do not add up exactly.
const SUM_TOLERANCE: f64 = 0.05;
/// Some values are always placeholders or mistyped.
const MOST_UNREADABLE_SHARE: f64 = 0.25;

pub fn about(comparison: &Comparison, dictionary: &Dictionary) -> Vec<String> {
    let Comparison { field, levels, frequency, .. } = comparison;
    let mut doubts = Vec::new();
    if levels.len() == 2 && *frequency == Frequency::Agreement {
        doubts.push(format!("agreement on {field} weighs by each value's frequency, and not by the given u. To use that, add frequency => false"));
    }
    let sum: Option<f64> = levels.iter().map(|level| level.m).sum();
    if let Some(sum) = sum.filter(|sum| (sum - 1.0).abs() > SUM_TOLERANCE && comparison.conditions.is_none()) {
        doubts.push(format!(
            "the m of {field} add up to {sum:.2}. As the chances of all its levels, they should add up to 1"
        ));
    }
    if let Some(level) = levels.iter().find(|level| matches!(level.test.kind, TestKind::Days | TestKind::Difference)) {
        let is_unreadable = |&code: &u32| level.test.position(dictionary.value(code).text).is_none();
        let unreadable: usize =
            (1..dictionary.len() as u32).filter(is_unreadable).map(|code| dictionary.count(code) as usize).sum();
        if unreadable as f64 > MOST_UNREADABLE_SHARE * dictionary.present as f64 {
            let kind = if level.test.kind == TestKind::Days { "dates" } else { "numbers" };
            doubts.push(format!(
                "{unreadable} values of {field} on the right are not {kind}, so no value counts as close to them"
            ));
        }
    }
    doubts
}
