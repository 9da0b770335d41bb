//! What the values of a column look like, on one side or over both.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::scripts::Scripts;
use crate::column::{Column, StringSet};
use crate::runtime::Cancel;
use crate::side::Side;
use crate::text::any_date::{self, Form};
use crate::text::{
    canonical_amount, cjk, date, finite_number, fold_into, is_email, stable_hash, western_digits, words,
};

/// A column is of a kind if this share of its values is. The rest are errors and placeholders.
pub const CLEAR_MAJORITY: f64 = 0.8;
/// A column with fewer values, each in many rows, is a category.
pub const MAX_CATEGORIES: f64 = 35.0;
/// The most codes that one category has, such as the countries of the world.
const MAX_CODES: usize = 250;
/// A few values may stand for an unknown month.
const MONTH_VALUES: std::ops::RangeInclusive<usize> = 6..=14;
/// The range of the middle half of whole numbers, over their spread, is 0.38 on a bell curve and 0.5 if they are even.
const MAX_SIZES_QUARTILE_RANGE: f64 = 0.45;
/// A shorter pseudonym would be shared by chance.
const MIN_PSEUDONYM_LENGTH: usize = 12;
/// In a hash, at least this share of the characters is of another class than the one before. In hexadecimal it is
/// 0.47 on average, and in an identifier that people made it is far less.
const MIN_CLASS_CHANGES: f64 = 0.27;
/// Numbers of one length are that long by design if they are this share of all.
const MIN_FULL_LENGTH_SHARE: f64 = 0.5;
/// Of more distinct values, only about this many rare ones are looked at.
const SAMPLED_VALUES: usize = 30_000;
const VALUES_PER_JOB: usize = 4096;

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
    /// The share of the values that have two to four words, as nearly every full name does.
    pub few_words_share: f64,
    /// The shares of digits and of letters are among all characters.
    pub digit_share: f64,
    pub letter_share: f64,
    /// The share of the values that have both digits and other characters.
    pub mixed_share: f64,
    /// The share of the values that have a character beyond ASCII.
    pub foreign_share: f64,
    pub scripts: [Scripts; 2],
    pub legal_form_share: f64,
    pub punctuation_share: f64,
    /// The share of the values that end in a sign with a meaning, as C# and AB- do.
    pub sign_share: f64,
    /// The share of the values that `any_date` reads as a date, and `date` does not read in the same way.
    pub incomplete_date_share: f64,
    pub year_share: f64,
    /// A month may be a number or a name.
    pub month_share: f64,
    pub email_share: f64,
    pub pseudonym_share: f64,
    pub calling_code_share: f64,
    /// Amounts count as numbers. `amount_share` is of those that need reading as such.
    pub number_share: f64,
    pub amount_share: f64,
    pub currency_share: f64,
    pub whole_number_share: f64,
    /// The least number, the three quartiles and the greatest number.
    pub quantiles: [f64; 5],
    /// On each side, the shares of the values that are dates by their form, and that are dates or could be.
    date_shares: [[f64; 2]; 2],
    /// For each length, the share of the values that have it, and the share that are that many digits.
    lengths: BTreeMap<usize, [f64; 2]>,
}

/// The number of equally common values that would agree as often as values with these numbers of rows.
pub fn spread(counts: impl Iterator<Item = usize> + Clone) -> f64 {
    let squares: u128 = counts.clone().map(|rows| (rows as u128).pow(2)).sum();
    (counts.sum::<usize>().max(1) as f64).powi(2) / squares.max(1) as f64
}

impl Profile {
    /// Takes one column, or a left and a right one. All sums are of integers, so the order of the rows cannot show.
    ///
    /// After a cancel, the profile is of only some values.
    pub fn of(columns: &[&Column]) -> Self {
        let cancel = Cancel::current();
        let has_other_digits = |column: &Column| column.values().iter().any(|text| western_digits(text) != text);
        let western = |column: &Column| column.map_values(|text, out| *out = western_digits(text).into_owned());
        let columns = Vec::from_iter(
            columns
                .iter()
                .map(|&own| if has_other_digits(own) { Cow::Owned(western(own)) } else { Cow::Borrowed(own) }),
        );
        // The spelling that is kept beside the counts is the first of those that differ only in their case.
        let (mut numbers, mut folded) = (StringSet::default(), String::new());
        let mut counts: Vec<([usize; 2], &str)> = Vec::new();
        for (side, column) in columns.iter().enumerate() {
            for (text, rows) in cancel.until_set(column.counted()).map(|(text, rows)| (text.trim(), rows)) {
                if rows > 0 && !text.is_empty() {
                    fold_into(text, &mut folded);
                    let place = numbers.insert(&folded) as usize - 1;
                    counts.extend((place == counts.len()).then_some(([0; 2], text)));
                    counts[place].0[side] += rows;
                    counts[place].1 = counts[place].1.min(text);
                }
            }
        }
        let exact = Self {
            spread: spread(counts.iter().map(|([left, right], _)| left + right)),
            rows: [0, 1].map(|side| counts.iter().map(|(rows, _)| rows[side]).sum()),
            distinct: counts.len(),
            shared: counts.iter().filter(|(rows, _)| !rows.contains(&0)).count(),
            max_length: counts.iter().map(|(_, text)| text.chars().count()).max().unwrap_or(0),
            ..Self::default()
        };
        let counts = sampled(counts);
        let values = || cancel.until_set(&counts).map(|&([left, right], text)| (text, left + right));
        let sum = |of: &(dyn Fn(&str) -> usize + Sync)| {
            let of_value =
                |&([left, right], text): &([usize; 2], &str)| cancel.check().map_or(0, |()| of(text) * (left + right));
            counts.par_iter().with_min_len(VALUES_PER_JOB).map(of_value).sum::<usize>() as f64
        };
        let (rows, characters) = (sum(&|_| 1).max(1.0), sum(&|text| text.chars().count()));
        let share = |is: &(dyn Fn(&str) -> bool + Sync)| sum(&|text| is(text).into()) / rows;
        let digits = |text: &str| text.bytes().filter(u8::is_ascii_digit).count();

        let mut profile = Self {
            mean_length: characters / rows,
            mean_words: sum(&|text| words(text).count()) / rows,
            few_words_share: share(&|text| (2..=4).contains(&words(text).count())),
            digit_share: sum(&digits) / characters.max(1.0),
            letter_share: sum(&|text| text.chars().filter(|own| own.is_alphabetic()).count()) / characters.max(1.0),
            mixed_share: share(&|text| (1..text.len()).contains(&digits(text))),
            foreign_share: share(&|text| !text.is_ascii()),
            scripts: Side::BOTH.map(|side| Scripts::of(counts.iter().map(|(rows, text)| (*text, rows[side])))),
            legal_form_share: share(&cjk::has_legal_form),
            punctuation_share: share(&|text| text.contains(|own: char| own.is_ascii_punctuation())),
            sign_share: share(&|text| text.ends_with(['+', '-', '#'])),
            year_share: share(&date::is_year),
            month_share: share(&|text| any_date::month(text).is_some_and(|month| (1..=12).contains(&month))),
            email_share: share(&is_email),
            pseudonym_share: share(&is_pseudonym),
            calling_code_share: share(&|text| text.trim_start_matches('(').starts_with('+')),
            ..exact
        };
        let with_digits =
            || counts.iter().copied().take_while(|_| cancel.check().is_ok()).filter(|(_, text)| digits(text) > 0);
        profile.count_numbers(with_digits().map(|([left, right], text)| (text, left + right)), rows);
        profile.count_dates(with_digits(), rows);
        let mut lengths: BTreeMap<usize, [usize; 2]> = BTreeMap::new();
        for (text, rows) in values().map(|(text, rows)| (text.strip_suffix(".0").unwrap_or(text), rows)) {
            let [all, of_digits] = lengths.entry(text.len()).or_default();
            (*all, *of_digits) = (*all + rows, *of_digits + rows * usize::from(digits(text) == text.len()));
        }
        profile.lengths = lengths.into_iter().map(|(length, own)| (length, own.map(|own| own as f64 / rows))).collect();
        profile
    }

    fn count_numbers<'a>(&mut self, values: impl Iterator<Item = (&'a str, usize)>, all_rows: f64) {
        let (mut numbers, [mut all, mut whole, mut amounts, mut currencies]) = (Vec::new(), [0; 4]);
        for (text, rows) in values {
            let plain = finite_number(text);
            let Some(number) = plain.or_else(|| finite_number(&canonical_amount(text)?)) else { continue };
            let has_currency =
                plain.is_none() && text.contains(|own: char| !own.is_ascii_digit() && !"-.,' ".contains(own));
            numbers.push((number, rows));
            all += rows;
            whole += rows * usize::from(number.fract() == 0.0);
            amounts += rows * usize::from(plain.is_none());
            currencies += rows * usize::from(has_currency);
        }
        [self.number_share, self.whole_number_share, self.amount_share, self.currency_share] =
            [all, whole, amounts, currencies].map(|rows| rows as f64 / all_rows);
        numbers.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        self.quantiles = [0, 1, 2, 3, 4].map(|quarters| {
            let mut seen = 0;
            let is_reached = |&&(_, rows): &&(f64, usize)| {
                seen += rows;
                4 * seen >= quarters * all
            };
            numbers.iter().find(is_reached).map_or(0.0, |number| number.0)
        });
    }

    fn count_dates<'a>(&mut self, values: impl Iterator<Item = ([usize; 2], &'a str)>, all_rows: f64) {
        let (mut counts, mut incomplete) = ([[0; 2]; 2], 0);
        for (rows, text) in values {
            let Some(form) = any_date::form(text) else { continue };
            for side in Side::BOTH {
                counts[side][0] += rows[side] * usize::from(form == Form::Date);
                counts[side][1] += rows[side];
            }
            incomplete += (rows[0] + rows[1]) * usize::from(!date::is_plausible(text));
        }
        self.date_shares = Side::BOTH.map(|side| counts[side].map(|rows| rows as f64 / self.rows[side].max(1) as f64));
        self.incomplete_date_share = incomplete as f64 / all_rows;
    }

    /// Whether one side has mostly dates, and the rest of both are years or day numbers.
    pub fn holds_dates(&self) -> bool {
        self.date_shares.iter().any(|[dates, _]| *dates >= 0.5)
            && self.date_shares.iter().all(|[_, any]| *any >= CLEAR_MAJORITY)
    }

    /// Whether a single column could be paired with a date.
    pub fn may_hold_dates(&self) -> bool {
        self.date_shares[Side::Left][0] >= 0.5
            || (self.date_shares[Side::Left][1] >= CLEAR_MAJORITY && self.distinct > MAX_CODES)
    }

    pub fn holds_years(&self) -> bool {
        let [_, low, _, high, _] = self.quantiles;
        self.number_share >= CLEAR_MAJORITY && low >= 1500.0 && high < 2100.0 && high - low < 200.0
    }

    /// Whether its numbers crowd around their middle without holes, as heights do. Codes have holes, and days and
    /// months are spread evenly.
    pub fn holds_sizes(&self) -> bool {
        let [_, low, _, high, _] = self.quantiles;
        let is_crowded = high > low && high - low < MAX_SIZES_QUARTILE_RANGE * self.spread;
        self.number_share >= CLEAR_MAJORITY && self.distinct > *MONTH_VALUES.end() && is_crowded
    }

    pub fn may_hold_months(&self) -> bool {
        MONTH_VALUES.contains(&self.distinct) && self.month_share >= CLEAR_MAJORITY
    }

    pub fn may_hold_days(&self) -> bool {
        self.distinct <= 33 && self.number_share >= CLEAR_MAJORITY && (13.0..=31.0).contains(&self.quantiles[3])
    }

    /// Whether it has few values, each in many rows.
    pub fn holds_categories(&self) -> bool {
        let repeats =
            self.rows[Side::Left] + self.rows[Side::Right] >= 10 * self.distinct.min(2 * self.spread as usize);
        repeats && self.spread < MAX_CATEGORIES && self.distinct < 100
    }

    pub fn may_hold_codes(&self) -> bool {
        (2..=MAX_CODES).contains(&self.distinct) && self.rows[Side::Left] >= 3 * self.distinct
    }

    pub fn holds_words(&self) -> bool {
        self.digit_share < 0.02 && self.letter_share > 0.5
    }

    pub fn may_hold_full_names(&self) -> bool {
        self.holds_words() && (1.7..5.0).contains(&self.mean_words)
    }

    pub fn has_one_length(&self) -> bool {
        self.lengths.values().any(|[share, _]| *share >= CLEAR_MAJORITY)
    }

    /// The length of numbers that have a fixed one, if some are shorter, as they are without their leading zeros.
    pub fn padded_digits(&self) -> Option<usize> {
        let (&digits, _) = self.lengths.iter().rfind(|(_, [_, share])| *share >= MIN_FULL_LENGTH_SHARE / 2.0)?;
        let share_up_to = |digits: usize| self.lengths.range(..=digits).map(|(_, [_, share])| share).sum::<f64>();
        (share_up_to(digits) >= MIN_FULL_LENGTH_SHARE && share_up_to(digits - 1) > 0.0).then_some(digits)
    }
}

/// Leaves out most of the rare values if there are very many, and counts the others for more.
fn sampled(mut counts: Vec<([usize; 2], &str)>) -> Vec<([usize; 2], &str)> {
    let one_in = (counts.len() / SAMPLED_VALUES).max(1);
    counts.retain_mut(|(rows, text)| {
        let is_rare = rows[0] + rows[1] < one_in;
        *rows = rows.map(|rows| if is_rare { rows * one_in } else { rows });
        !is_rare || stable_hash(text).is_multiple_of(one_in as u64)
    });
    counts
}

/// Whether a text looks like a hash or a cipher: long, without spaces, and with its kinds of characters jumbled.
fn is_pseudonym(text: &str) -> bool {
    let class = |byte: u8| [byte.is_ascii_digit(), byte.is_ascii_lowercase(), byte.is_ascii_uppercase()];
    let changes = || text.as_bytes().windows(2).filter(|two| class(two[0]) != class(two[1])).count();
    let letters = || text.bytes().filter(u8::is_ascii_alphabetic).count();
    text.len() >= MIN_PSEUDONYM_LENGTH
        && text.bytes().all(|byte| byte.is_ascii_graphic())
        && 8 * letters() >= text.len()
        && changes() as f64 >= MIN_CLASS_CHANGES * text.len() as f64
}

/// Whether the column numbers its rows: each has a number of its own, after the same letters, and few are left out.
pub fn is_running_number(column: &Column) -> bool {
    /// Rows that were deleted later leave holes in the numbers.
    const MIN_FILLED: f64 = 0.9;
    const MIN_ROWS: usize = 10;
    let (mut first_prefix, mut rows, mut least, mut most) = (None, 0, u64::MAX, 0);
    for (text, count) in column.counted().filter(|&(_, count)| count > 0) {
        let (prefix, digits) = text.split_at(text.trim_end_matches(|own: char| own.is_ascii_digit()).len());
        match digits.parse::<u64>() {
            Ok(number) if count == 1 && *first_prefix.get_or_insert(prefix) == prefix => {
                (rows, least, most) = (rows + 1, least.min(number), most.max(number));
            }
            _ => return false,
        }
    }
    rows >= MIN_ROWS && (MIN_FILLED..=1.0).contains(&(rows as f64 / ((most - least) as f64 + 1.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_of_very_many_values_keeps_their_shares() {
        // A third of the rows hold one of ten words, and the others each a number of their own.
        let text = |row: usize| if row.is_multiple_of(3) { "x".repeat(1 + row % 10) } else { row.to_string() };
        let profile = Profile::of(&[&Column::of((0..6 * SAMPLED_VALUES).map(|row| Some(text(row))))]);
        assert_eq!((profile.rows[0], profile.distinct), (6 * SAMPLED_VALUES, 4 * SAMPLED_VALUES + 10));
        assert!((profile.number_share - 2.0 / 3.0).abs() < 0.02, "{}", profile.number_share);
    }
}
