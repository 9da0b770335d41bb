//! The comparison that suits a pair of columns, by their types and values. A name is only ever a hint.

use super::paired::Reason;
use super::profile::{CLEAR_MAJORITY, Profile};
use super::scripts::bridge;
use crate::column::Kind;
use crate::link::measure::MAX_CHARACTERS;
use crate::link::model::{Cleaning, ComparisonCall, Normalize};
use crate::link::values::{InputColumn, Pairing};
use crate::side::Side;
use crate::text::{Derivation, Script, cjk, words};

/// Texts of this many words describe a thing. Names and streets are shorter.
pub const DESCRIPTION_WORDS: f64 = 4.0;
/// A form is worth reading if this share of the values has it. Fewer may be typing errors.
const NOTICEABLE_SHARE: f64 = 0.002;
/// Shorter values are codes, such as the blood group A+, whose punctuation counts.
const MIN_WORD_LENGTH: f64 = 3.5;

/// A call of this function on the pairing.
pub fn call(function: &str, pairing: &Pairing, thresholds: &[f64]) -> ComparisonCall {
    let names = &pairing.column.names;
    let computed = Side::BOTH.into_iter().filter(|&side| pairing.expressions[side].as_column().is_none());
    ComparisonCall {
        function: function.to_owned(),
        columns: vec![names.clone()],
        expressions: computed.map(|side| names[side].clone()).collect(),
        thresholds: (!thresholds.is_empty()).then(|| thresholds.to_vec()),
        ..ComparisonCall::default()
    }
}

pub fn best_call(pairing: &Pairing, reason: Reason, profile: &Profile) -> ComparisonCall {
    let column = &pairing.column;
    let call = |function: &str, thresholds: &[f64], cleaning| ComparisonCall {
        cleaning,
        ..call(function, pairing, thresholds)
    };
    let plain = |function: &str| call(function, &[], Cleaning::default());
    let [_, low, _, high, _] = profile.quantiles;
    let is_number = profile.number_share >= CLEAR_MAJORITY;
    let has_postcode_name = name_holds(column, &["postcode", "postal", "postleit", "zip", "plz"]);
    // This is the shape of "SW1A 1AA" or "1012 AB".
    let has_postcode_shape = (1.7..2.1).contains(&profile.mean_words)
        && (0.25..0.7).contains(&profile.digit_share)
        && profile.letter_share >= 0.2
        && profile.mean_length <= 8.5;
    let is_part_of_name = pairing.expressions.iter().any(|own| matches!(own.derivation(), Some(Derivation::Name(_))));
    let is_age = is_number && name_has_word(column, &["age"]);
    let has_amounts = profile.amount_share > NOTICEABLE_SHARE;

    let is_cjk = profile.scripts.iter().all(|own| own.share(Script::Cjk) > 0.5);
    let in_script = bridge(profile.scripts).or(is_cjk.then_some(Normalize::Cjk)).filter(|_| profile.letter_share > 0.5);

    if let Reason::Close(days) = reason {
        let mut limits = [(days + 1) / 2, days, 2 * days, 4 * days].map(f64::from).to_vec();
        limits.dedup();
        call("days", &limits, Cleaning::default())
    } else if profile.max_length > MAX_CHARACTERS {
        plain("text")
    } else if let Some(normalize) = in_script.filter(|_| !profile.holds_categories() && !profile.holds_dates()) {
        let is_short = if is_cjk {
            profile.mean_length <= cjk::MAX_NAME_CHARACTERS as f64
        } else {
            profile.mean_words < DESCRIPTION_WORDS
        };
        let is_name = is_short && profile.legal_form_share <= NOTICEABLE_SHARE && profile.holds_words();
        call(if is_name { "proper_name" } else { "text" }, &[], Cleaning::by(normalize))
    } else if profile.holds_dates() || Side::BOTH.into_iter().any(|side| column.kind(side) == Kind::Date) {
        plain(if profile.incomplete_date_share > NOTICEABLE_SHARE { "any_date" } else { "date" })
    } else if profile.email_share >= CLEAR_MAJORITY {
        plain("email")
    } else if profile.pseudonym_share >= CLEAR_MAJORITY && profile.has_one_length() {
        call("exact", &[], Cleaning::by(Normalize::None))
    } else if is_number && (profile.whole_number_share < CLEAR_MAJORITY || profile.currency_share > NOTICEABLE_SHARE) {
        // These are measurements. Their scale is unknown, so the thresholds follow their spread.
        let scale = 10f64.powi((high - low).max(1e-9).log10().floor() as i32);
        let cleaning = if has_amounts { Cleaning::by(Normalize::Amount) } else { Cleaning::default() };
        call("number", &[scale / 100.0, scale / 10.0], cleaning)
    } else if (profile.holds_years() || profile.holds_sizes() || is_age) && !has_postcode_name {
        call("number", &[1.0, 3.0], Cleaning::default())
    } else if !is_number && profile.year_share >= CLEAR_MAJORITY {
        plain("numbers")
    } else if profile.mean_length < MIN_WORD_LENGTH || profile.holds_categories() {
        call("exact", &[], cleaning_of_words(profile))
    } else if has_postcode_shape || (has_postcode_name && profile.digit_share >= 0.25 && profile.mean_length <= 10.5) {
        call("postcode", &[], cleaning_of_identifiers(column, profile))
    } else if profile.digit_share >= 0.4 && profile.mean_length <= 24.0 {
        let thresholds: &[f64] = if profile.mean_length >= 6.5 { &[1.0, 2.0] } else { &[1.0] };
        call("damerau", thresholds, cleaning_of_identifiers(column, profile))
    } else if is_part_of_name || holds_short_words(profile) {
        plain("proper_name")
    } else {
        call("text", &[], cleaning_of_words(profile))
    }
}

pub fn holds_short_words(profile: &Profile) -> bool {
    profile.mean_words <= 1.6 && profile.mean_length <= 16.0
}

/// Asks for no more than these values need, so that the printed choice stays short.
pub fn cleaning_of_words(profile: &Profile) -> Cleaning {
    let are_names =
        profile.holds_words() && (profile.mean_length >= MIN_WORD_LENGTH) && profile.mean_words < DESCRIPTION_WORDS;
    // Short categories that differ only in their signs, such as C and C++, must stay apart.
    if are_names && profile.sign_share == 0.0 && (profile.foreign_share > 0.0 || profile.punctuation_share > 0.0) {
        Cleaning::by(Normalize::Name)
    } else if profile.foreign_share > 0.0 {
        Cleaning::by(Normalize::Ascii)
    } else {
        Cleaning::default()
    }
}

fn cleaning_of_identifiers(column: &InputColumn, profile: &Profile) -> Cleaning {
    let has_phone_name =
        name_holds(column, &["phone", "telef", "mobil"]) || name_has_word(column, &["tel", "fax", "cell"]);
    if (has_phone_name || profile.calling_code_share > NOTICEABLE_SHARE) && profile.letter_share < 0.1 {
        Cleaning::by(Normalize::Phone)
    } else if let Some(digits) = profile.padded_digits() {
        Cleaning { digits: Some(digits), ..Cleaning::by(Normalize::Identifier) }
    } else if profile.punctuation_share > 0.0 || profile.foreign_share > 0.0 || profile.mean_words > 1.0 {
        Cleaning::by(Normalize::Identifier)
    } else {
        Cleaning::default()
    }
}

pub fn name_holds(column: &InputColumn, hints: &[&str]) -> bool {
    let letters = |name: &String| name.to_lowercase().replace(|own: char| !own.is_alphabetic(), "");
    column.names.iter().map(letters).any(|name| hints.iter().any(|hint| name.contains(hint)))
}

pub fn name_has_word(column: &InputColumn, hints: &[&str]) -> bool {
    column.names.iter().any(|name| words(&name.to_lowercase()).any(|word| hints.contains(&word)))
}
