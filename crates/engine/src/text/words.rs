//! Splitting a text into words, and finding its numbers.

/// A word is a run of letters and digits.
pub fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Replaces each word for which `other` gives another.
pub fn replace_words<'a>(text: &str, other: impl Fn(&str) -> Option<&'a str>) -> String {
    let (mut replaced, mut rest) = (String::new(), text);
    for word in words(text) {
        let (before, after) = rest.split_once(word).unwrap_or_default();
        replaced.push_str(before);
        replaced.push_str(other(word).unwrap_or(word));
        rest = after;
    }
    replaced + rest
}

/// Lists the runs of digits, without their leading zeros. A letter that stands alone counts too, because it numbers
/// a thing in the same way: "flat b", "12a".
pub fn numbers(text: &str) -> impl Iterator<Item = &str> {
    words(text).flat_map(runs).filter_map(|run| {
        if run.starts_with(|first: char| first.is_ascii_digit()) {
            Some(&run[run.find(|digit| digit != '0').unwrap_or(run.len() - 1)..])
        } else {
            (run.chars().count() == 1).then_some(run)
        }
    })
}

/// Splits a word wherever digits and other characters meet.
fn runs(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_digit = word.chars().next()?.is_ascii_digit();
        let run;
        (run, word) = word.split_at(word.find(|next: char| next.is_ascii_digit() != is_digit).unwrap_or(word.len()));
        Some(run)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_digit_runs_and_single_letters() {
        let found: Vec<&str> = numbers("flat b, 012a elm st; ps-lx350h 00 é").collect();
        assert_eq!(found, ["b", "12", "a", "350", "h", "0", "é"]);
    }
}
