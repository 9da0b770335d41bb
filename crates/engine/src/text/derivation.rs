//! The functions that give a value in another form. The automatic choice tries them, and SQL has each by its name.

use std::ops::RangeInclusive;

use super::any_date;
use super::date::DayOrder;
use super::digits::western_digits;
use super::names::{self, NamePart};

/// No identifier is longer, and the result is padded to the length that is asked for.
const MAX_DIGITS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Derivation {
    Name(NamePart),
    Initial,
    JoinWords,
    JoinDate,
    IsoDate,
    YearOf,
    BirthYear,
    FirstDigits,
    LastDigits,
}

impl Derivation {
    pub const ALL: [Self; 11] = [
        Self::Name(NamePart::Given),
        Self::Name(NamePart::Family),
        Self::Name(NamePart::Generation),
        Self::Initial,
        Self::JoinWords,
        Self::JoinDate,
        Self::IsoDate,
        Self::YearOf,
        Self::BirthYear,
        Self::FirstDigits,
        Self::LastDigits,
    ];

    /// Its name in SQL, and how many arguments it takes.
    pub fn signature(self) -> (&'static str, RangeInclusive<usize>) {
        match self {
            Self::Name(NamePart::Given) => ("given_names", 1..=2),
            Self::Name(NamePart::Family) => ("family_name", 1..=2),
            Self::Name(NamePart::Generation) => ("name_suffix", 1..=1),
            Self::Initial => ("initial", 1..=1),
            Self::JoinWords => ("join_words", 1..=64),
            Self::JoinDate => ("join_date", 3..=3),
            Self::IsoDate => ("iso_date", 1..=2),
            Self::YearOf => ("year_of", 1..=1),
            Self::BirthYear => ("birth_year", 2..=2),
            Self::FirstDigits => ("first_digits", 2..=3),
            Self::LastDigits => ("last_digits", 2..=2),
        }
    }

    /// Whether the result says less than the arguments do.
    pub fn is_lossy(self) -> bool {
        matches!(self, Self::Initial | Self::YearOf | Self::BirthYear | Self::FirstDigits | Self::LastDigits)
    }

    /// The empty text stands for NULL, as an argument and as the result. No value makes it fail.
    pub fn of(self, arguments: &[&str]) -> String {
        let text = |place: usize| western_digits(arguments.get(place).map_or("", |text| text.trim()));
        let length = |place: usize| text(place).parse().ok().filter(|&length: &usize| length <= MAX_DIGITS);
        let result = match self {
            Self::Name(part) => Some(part.of(arguments[0], text(1) == "true")),
            Self::Initial => initial(&text(0)),
            Self::JoinWords => {
                Some(Vec::from_iter(arguments.iter().map(|own| own.trim()).filter(|own| !own.is_empty())).join(" "))
            }
            Self::JoinDate => Some(any_date::join([&text(0), &text(1), &text(2)])),
            Self::IsoDate => {
                let order = if text(1) == "true" { DayOrder::MonthFirst } else { DayOrder::DayFirst };
                any_date::canonical(&text(0), order).or_else(|| Some(arguments[0].to_owned()))
            }
            Self::YearOf => any_date::year(&text(0)).map(|year| year.to_string()),
            Self::BirthYear => birth_year(&text(0), &text(1)),
            Self::FirstDigits => length(1).and_then(|count| {
                let digits = digits(&text(0))?;
                let whole = if digits.len() > count { length(2).unwrap_or(0) } else { count };
                Some(format!("{digits:0>whole$}")[..count].to_owned())
            }),
            Self::LastDigits => length(1).and_then(|count| {
                let padded = format!("{:0>count$}", digits(&text(0))?);
                Some(padded[padded.len() - count..].to_owned())
            }),
        };
        result.unwrap_or_default()
    }
}

fn initial(name: &str) -> Option<String> {
    let mut spelled = String::new();
    names::spell_into(name, &mut spelled);
    spelled.chars().next().map(String::from)
}

fn birth_year(age: &str, date: &str) -> Option<String> {
    let age = age.parse::<f32>().ok().filter(|age| (0.0..1000.0).contains(age))?;
    Some((any_date::year(date)? - age as i32).to_string())
}

/// The digits of a text, if it has any. A whole number that was stored as a float loses its `.0`.
pub fn digits(text: &str) -> Option<String> {
    let digits: String = text.strip_suffix(".0").unwrap_or(text).chars().filter(char::is_ascii_digit).collect();
    (!digits.is_empty()).then_some(digits)
}
