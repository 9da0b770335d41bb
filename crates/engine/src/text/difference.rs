//! Whether a person who compares two values should have their difference pointed out.

use super::date::{self, DayOrder};
use super::fold::fold_into;
use super::number::canonical_number;

/// Codes such as 1 and 2 for a sex have at most this many digits.
const MAX_CODE_DIGITS: usize = 2;

/// A gap is no difference. Nor is letter case, or the spelling of a number or a date. Nor is a code against a word, as
/// with `2` and `f`, since only a model can tell whether those agree.
pub fn differ(values: [&str; 2]) -> bool {
    let values = values.map(str::trim);
    let are_equal = |spell: &dyn Fn(&str) -> Option<String>| matches!(values.map(spell), [Some(a), Some(b)] if a == b);
    let folded = |text: &str| {
        let mut folded = String::new();
        fold_into(text, &mut folded);
        Some(folded)
    };
    let is_code = |text: &str| text.len() <= MAX_CODE_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_word = |text: &str| text.chars().all(char::is_alphabetic);
    let is_coded = |[a, b]: [&str; 2]| (is_code(a) && is_word(b)) || (is_word(a) && is_code(b));
    !(values.contains(&"")
        || is_coded(values)
        || are_equal(&folded)
        || are_equal(&canonical_number)
        || [DayOrder::DayFirst, DayOrder::MonthFirst]
            .iter()
            .any(|&order| are_equal(&|text| date::canonical(text, order))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_differences_count() {
        for same in [["Köln", " KÖLN"], ["", "x"], ["07", "7.0"], ["2.3.1970", "1970-03-02"], ["f", "2"]] {
            assert!(!differ(same), "{same:?}");
        }
        for different in [["C", "C#"], ["1.5", "15"], ["1", "2"], ["2.3.1970", "3.2.1970"], ["Meier", "Maier"]] {
            assert!(differ(different), "{different:?}");
        }
    }
}
