//! What a column's values look like, over both sides.

use hashbrown::HashMap;

use crate::column::Column;
use crate::text::{date, finite_number, fold_into, words};

/// Shares and means are over the rows that have a value.
#[derive(Default)]
pub struct Profile {
    /// The number of rows with a value, on each side.
    pub rows: [usize; 2],
    pub distinct: usize,
    /// The number of distinct values that both sides hold.
    pub shared: usize,
    /// The number of equally common values that would agree as often.
    pub spread: f64,
    pub mean_length: f64,
    pub max_length: usize,
    pub mean_words: f64,
    /// The shares of digits and of letters are among all characters.
    pub digit_share: f64,
    pub letter_share: f64,
    /// The share of the values that have both digits and other characters.
    pub mixed_share: f64,
    pub date_share: f64,
    pub year_share: f64,
    pub email_share: f64,
    pub number_share: f64,
    pub whole_number_share: f64,
    /// The least number, the three quartiles and the greatest number.
    pub quantiles: [f64; 5],
}

impl Profile {
    /// All sums are of integers, so the order of the rows cannot show.
    pub fn of(columns: [&Column; 2]) -> Self {
        let (mut counts, mut folded): (HashMap<String, [usize; 2]>, _) = (HashMap::new(), String::new());
        for (side, column) in columns.iter().enumerate() {
            for (text, rows) in column.counted().filter(|(text, rows)| *rows > 0 && !text.trim().is_empty()) {
                fold_into(text.trim(), &mut folded);
                counts.entry_ref(&folded).or_default()[side] += rows;
            }
        }
        let values = || counts.iter().map(|(text, [left, right])| (text.as_str(), left + right));
        let sum = |of: &dyn Fn(&str) -> usize| values().map(|(text, rows)| of(text) * rows).sum::<usize>() as f64;
        let (rows, characters) = (sum(&|_| 1).max(1.0), sum(&|text| text.chars().count()));
        let share = |is: &dyn Fn(&str) -> bool| sum(&|text| is(text).into()) / rows;

        let mut numbers: Vec<(f64, usize)> =
            values().filter_map(|(text, rows)| Some((finite_number(text)?, rows))).collect();
        numbers.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let number_rows: usize = numbers.iter().map(|number| number.1).sum();
        let quantile = |quarters: usize| {
            let mut seen = 0;
            let is_reached = |&&(_, rows): &&(f64, usize)| {
                seen += rows;
                4 * seen >= quarters * number_rows
            };
            numbers.iter().find(is_reached).map_or(0.0, |number| number.0)
        };
        Self {
            rows: [0, 1].map(|side| counts.values().map(|rows| rows[side]).sum()),
            distinct: counts.len(),
            shared: counts.values().filter(|rows| !rows.contains(&0)).count(),
            spread: rows * rows / values().map(|(_, rows)| (rows as u128).pow(2)).sum::<u128>().max(1) as f64,
            mean_length: characters / rows,
            max_length: values().map(|(text, _)| text.chars().count()).max().unwrap_or(0),
            mean_words: sum(&|text| words(text).count()) / rows,
            digit_share: sum(&|text| text.bytes().filter(u8::is_ascii_digit).count()) / characters.max(1.0),
            letter_share: sum(&|text| text.chars().filter(|character| character.is_alphabetic()).count())
                / characters.max(1.0),
            mixed_share: share(&|text| (1..text.len()).contains(&text.bytes().filter(u8::is_ascii_digit).count())),
            date_share: share(&|text| text.bytes().any(|byte| byte.is_ascii_digit()) && date::is_plausible(text)),
            year_share: share(&date::is_year),
            email_share: share(&|text| text.contains('@') && !text.contains(' ')),
            number_share: number_rows as f64 / rows,
            whole_number_share: share(&|text| finite_number(text).is_some_and(|number| number.fract() == 0.0)),
            quantiles: [0, 1, 2, 3, 4].map(quantile),
        }
    }
}
