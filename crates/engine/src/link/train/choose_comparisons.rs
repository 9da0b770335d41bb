//! Chooses a comparison for each column from its type and its values. A name is only ever a hint.

use std::collections::HashSet;
use std::fmt;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::column_profile::Profile;
use super::sample::{Purpose, draw, hash_rows};
use crate::column::{Kind, Rows};
use crate::error::{Result, invalid, list};
use crate::link::attribute_set::MAX_ATTRIBUTES;
use crate::link::measure::MAX_CHARACTERS;
use crate::link::model::Comparison;
use crate::link::model::library::ComparisonCall;
use crate::link::values::{Domain, InputColumn, Values};
use crate::side::Side;
use crate::text::words;

/// A column is of a kind if this share of its values is. The rest are errors and placeholders.
const CLEAR_MAJORITY: f64 = 0.8;
/// A column with fewer values, each in many rows, is a category.
const MAX_CATEGORIES: f64 = 35.0;
/// A column repeats others if they hold this share of its words.
const REPEATED_WORDS: f64 = 0.7;
const PROFILED_ROWS: usize = 2000;
/// A column's numbers are compared too if this share of its values has some among other characters.
const MIN_SHARE_WITH_NUMBERS: f64 = 0.3;
/// Texts of this many words describe a thing, and so may hold what other columns do. Names and streets are shorter.
const DESCRIPTION_WORDS: f64 = 4.0;

/// The columns that the data may choose from, when the user names no comparisons.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inference {
    /// The number of columns to choose from. They are the first of the operator's columns.
    pub candidates: usize,
    /// The columns that are out of the question, each with the reason.
    pub left_out: Vec<String>,
}

/// The chosen comparisons. They are displayed as an argument that the user can copy.
pub struct Choice {
    pub(super) calls: Vec<ComparisonCall>,
    left_out: Vec<String>,
}

struct Profiled<'a> {
    position: usize,
    column: &'a InputColumn,
    profile: Profile,
}

pub fn choose_comparisons(
    inference: &Inference,
    columns: &[InputColumn],
    sides: [&Rows; 2],
    is_self_join: bool,
) -> Result<Choice> {
    if sides.iter().any(|rows| rows.len == 0) {
        invalid!(
            "an input has no rows, which is too few to learn a model from. Give a model, or comparisons with their m"
        );
    }
    let profile = |(position, column)| Profiled {
        position,
        column,
        profile: Profile::of(sides.map(|rows| &rows.columns[position])),
    };
    let mut kept: Vec<Profiled<'_>> =
        columns[..inference.candidates].par_iter().enumerate().with_max_len(1).map(profile).collect();
    let mut choice = Choice { calls: Vec::new(), left_out: inference.left_out.clone() };
    let mut leave_out =
        |column: &Profiled<'_>, reason: &str| choice.left_out.push(format!("{} ({reason})", column.name()));
    kept.retain(|column| column.flaw().inspect(|flaw| leave_out(column, flaw)).is_none());
    for position in repeating_columns(&kept, sides[Side::Right]) {
        kept.extract_if(.., |column| column.position == position)
            .for_each(|column| leave_out(&column, "other columns hold its words"));
    }

    let coordinate = |hints: &[&str], most: f64| {
        let is_in_range = |profile: &Profile| {
            profile.number_share >= CLEAR_MAJORITY && profile.quantiles[1] >= -most && profile.quantiles[3] <= most
        };
        kept.iter().find(|column| {
            words(&column.name().to_lowercase()).any(|word| hints.contains(&word)) && is_in_range(&column.profile)
        })
    };
    let point = coordinate(&["lat", "latitude"], 90.0).zip(coordinate(&["lon", "lng", "long", "longitude"], 180.0));
    for column in &kept {
        choice.calls.extend(match point {
            Some((_, longitude)) if longitude.position == column.position => None,
            Some((latitude, longitude)) if latitude.position == column.position => {
                let mut call = column.call("distance_km", &[0.1, 1.0, 10.0]);
                call.columns.push(longitude.column.names.clone());
                Some(call)
            }
            _ => Some(column.best_call()),
        });
    }
    if choice.calls.is_empty() {
        invalid!("a model needs a column that both inputs have, besides the key, and there is none. {choice}");
    }
    let room = MAX_ATTRIBUTES - columns.len().max(choice.calls.len()).min(MAX_ATTRIBUTES);
    choice.calls.extend(further_calls(&kept, is_self_join).into_iter().take(room));
    Ok(choice)
}

/// Adds to the columns' own comparisons those that read their texts in another way.
fn further_calls(columns: &[Profiled<'_>], is_self_join: bool) -> Vec<ComparisonCall> {
    let chosen_as = |functions: &[&str]| -> Vec<&Profiled<'_>> {
        columns.iter().filter(|column| functions.contains(&column.best_call().function.as_str())).collect()
    };
    let has_numbers = |column: &&Profiled<'_>| column.profile.mixed_share > MIN_SHARE_WITH_NUMBERS;
    let mut calls: Vec<ComparisonCall> = chosen_as(&["text", "damerau"])
        .into_iter()
        .filter(has_numbers)
        .map(|column| column.call("numbers", &[]))
        .collect();

    // One source has the brand or the model in a column of its own, and the other in the description. Within
    // one table the whole text would only show what the rows of a group share.
    let worded = chosen_as(&["text", "name", "damerau"]);
    if worded.len() > 1 && !is_self_join && worded.iter().any(|column| column.profile.mean_words >= DESCRIPTION_WORDS) {
        let together = |function: &str| ComparisonCall {
            columns: worded.iter().map(|column| column.column.names.clone()).collect(),
            ..ComparisonCall::new(function, "")
        };
        calls.push(together("text"));
        calls.extend(worded.iter().any(has_numbers).then(|| together("numbers")));
    }
    calls
}

impl Profiled<'_> {
    fn name(&self) -> &str {
        &self.column.names[Side::Left]
    }

    /// Why the column is of no use for matching, if it is not.
    fn flaw(&self) -> Option<&'static str> {
        let Profile { rows, distinct, shared, .. } = self.profile;
        match self.best_call().function.as_str() {
            _ if rows.contains(&0) => Some("empty on one side"),
            _ if distinct == 1 => Some("one value in all rows"),
            // Across types, the spellings may differ where the values do not.
            "exact" if shared == 0 && self.column.types[Side::Left] == self.column.types[Side::Right] => {
                Some("the sides share no value")
            }
            _ => None,
        }
    }

    fn call(&self, function: &str, thresholds: &[f64]) -> ComparisonCall {
        let thresholds = Some(thresholds.to_vec()).filter(|thresholds| !thresholds.is_empty());
        ComparisonCall {
            function: function.to_owned(),
            columns: vec![self.column.names.clone()],
            thresholds,
            ..ComparisonCall::default()
        }
    }

    fn best_call(&self) -> ComparisonCall {
        let (profile, name) = (&self.profile, self.name().to_lowercase());
        let [_, low, _, high, _] = profile.quantiles;
        let is_number = profile.number_share >= CLEAR_MAJORITY;
        let repeats = profile.rows[Side::Left] + profile.rows[Side::Right]
            >= 10 * profile.distinct.min(2 * profile.spread as usize);
        let has_postcode_name = ["post", "zip", "plz"].iter().any(|hint| name.contains(hint));
        // This is the shape of "SW1A 1AA" or "1012 AB".
        let has_postcode_shape = (1.7..2.1).contains(&profile.mean_words)
            && (0.25..0.7).contains(&profile.digit_share)
            && profile.letter_share >= 0.2
            && profile.mean_length <= 8.5;

        if self.column.is_list(Side::Left) {
            self.call("overlap", &[])
        } else if profile.max_length > MAX_CHARACTERS {
            self.call("text", &[])
        } else if profile.date_share >= CLEAR_MAJORITY
            || Side::BOTH.into_iter().any(|side| self.column.kind(side) == Kind::Date)
        {
            self.call("date", &[])
        } else if profile.email_share >= CLEAR_MAJORITY {
            self.call("email", &[])
        } else if is_number && profile.whole_number_share < CLEAR_MAJORITY {
            // These are measurements. Their scale is unknown, so the thresholds follow their spread.
            let scale = 10f64.powi((high - low).max(1e-9).log10().floor() as i32);
            self.call("number", &[scale / 100.0, scale / 10.0])
        } else if is_number
            && ((1500.0..2100.0).contains(&low) && high < 2100.0 && high - low < 200.0
                || words(&name).any(|word| word == "age"))
            && !has_postcode_name
        {
            self.call("number", &[1.0, 3.0])
        } else if !is_number && profile.year_share >= CLEAR_MAJORITY {
            self.call("numbers", &[])
        } else if profile.mean_length < 3.5 || (repeats && profile.spread < MAX_CATEGORIES && profile.distinct < 100) {
            self.call("exact", &[])
        } else if has_postcode_shape
            || (has_postcode_name && profile.digit_share >= 0.25 && profile.mean_length <= 10.5)
        {
            self.call("postcode", &[])
        } else if profile.digit_share >= 0.4 && profile.mean_length <= 24.0 {
            self.call("damerau", if profile.mean_length >= 6.5 { &[1.0, 2.0] } else { &[1.0] })
        } else if profile.mean_words <= 1.6 && profile.mean_length <= 16.0 {
            self.call("name", &[])
        } else {
            self.call("text", &[])
        }
    }
}

/// Finds columns such as a full name beside its parts. They would count the same evidence twice.
fn repeating_columns(columns: &[Profiled<'_>], rows: &Rows) -> Vec<usize> {
    let mut texts: Vec<&Profiled<'_>> = columns
        .iter()
        .filter(|column| !column.column.is_list(Side::Right) && column.profile.digit_share < 0.9)
        .collect();
    texts.sort_by(|a, b| b.profile.mean_words.total_cmp(&a.profile.mean_words));
    let positions: Vec<usize> = texts.iter().map(|column| column.position).collect();
    let sample = draw(&hash_rows(rows, &positions), Purpose::Profile, PROFILED_ROWS, |_| true);
    let values: Vec<Values> =
        positions.iter().map(|&position| Values::read(&rows.columns[position].take(&sample), Domain::Text)).collect();
    let words_of = |index: usize, row: usize| words(values[index].of_row(row).unwrap_or_default());
    let repeats_shorter = |&index: &usize| {
        let (mut all, mut repeated) = (0, 0);
        for row in 0..sample.len() {
            let elsewhere: HashSet<&str> = (index + 1..texts.len()).flat_map(|other| words_of(other, row)).collect();
            all += words_of(index, row).count();
            repeated += words_of(index, row).filter(|word| elsewhere.contains(word)).count();
        }
        // Short codes such as "y" and "n" repeat each other by chance.
        texts[index].profile.spread >= MAX_CATEGORIES && all > 0 && repeated as f64 >= REPEATED_WORDS * all as f64
    };
    (0..texts.len()).filter(repeats_shorter).map(|index| positions[index]).collect()
}

impl Choice {
    pub fn comparisons(&self) -> Result<Vec<Comparison>> {
        self.calls.iter().map(ComparisonCall::comparison).collect()
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Chosen: compare => [{}]", list(&self.calls))?;
        if !self.left_out.is_empty() {
            write!(f, "\nLeft out: {}", list(&self.left_out))?;
        }
        Ok(())
    }
}
