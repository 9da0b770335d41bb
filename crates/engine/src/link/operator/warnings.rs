//! Warnings about a linkage that will run, but probably not as its author meant.

use std::cmp::Reverse;

use crate::column::Rows;
use crate::error::{Result, invalid};
use crate::link::index::Dictionary;
use crate::link::measure::{MAX_CHARACTERS, elements};
use crate::link::model::{Comparison, Frequency, Model, Reading, Status, TestKind, Thresholds};
use crate::link::score::ScoringInputs;
use crate::link::search::{LeftSide, ModelSearch};
use crate::link::values::{Attribute, Domain};
use crate::runtime::{Code, Diagnostic, Diagnostics, Listener, Subject, When};
use crate::side::Side;
use crate::text::{FilterProfile, any_date, date, finite_number};
use crate::topk::Outcome;

/// Rounded chances do not add up exactly.
const SUM_TOLERANCE: f64 = 0.05;
/// A few values are always placeholders or mistyped, so only larger shares than these earn a warning.
const MAX_UNREADABLE_SHARE: f64 = 0.25;
const MAX_PLACEHOLDER_SHARE: f64 = 0.005;
/// A date that is this many times as common as the others was not anyone's real one.
const MIN_DATE_SURPLUS: usize = 50;
/// Only the commonest are named. Where a year alone is written as 1 January, there is one for every year.
const MAX_HEAPED_DATES: usize = 2;

/// A prior that is this many times too high gives a pair of 0.64 the probability of a link.
const MAX_GROWTH: f64 = 5.0;

/// These are in the canonical spelling of values.
const PLACEHOLDERS: &[&str] = &[
    "unknown",
    "unk",
    "not known",
    "not given",
    "not stated",
    "not available",
    "missing",
    "none",
    "n/a",
    "n.a.",
    "n.n.",
    "tbd",
    "unbekannt",
    "keine angabe",
    "k.a.",
    "inconnu",
    "desconocido",
    "onbekend",
    "-",
    "--",
    "---",
    ".",
    "?",
    "??",
    "???",
    "xxx",
    "xxxx",
    "0000-00-00",
    "0001-01-01",
    "1753-01-01",
    "1800-01-01",
    "1899-12-30",
    "1899-12-31",
    "1900-01-01",
    "1901-01-01",
    "9999-01-01",
    "9999-09-09",
    "9999-12-31",
    "9999-99-99",
    "01.01.1900",
    "01/01/1900",
    "19000101",
];

pub fn about_model(model: &Model, listener: &dyn Listener) {
    for Comparison { field, levels, frequency, imported, .. } in
        model.comparisons.iter().filter(|comparison| !comparison.has_weights())
    {
        if levels.len() == 2 && *frequency == Frequency::Agreement {
            listener.tell(Code::OddArgument, &format!("agreement on {field} weighs by each value's frequency, and not by the given u. To use that, add frequency => false"));
        }
        let sum: Option<f64> = levels.iter().map(|level| level.m).sum();
        if let Some(sum) = sum.filter(|sum| (sum - 1.0).abs() > SUM_TOLERANCE && imported.is_none()) {
            listener.tell(
                Code::OddArgument,
                &format!(
                    "the m of {field} add up to {sum:.2}. As the chances of all its levels, they should add up to 1"
                ),
            );
        }
    }
}

/// A learned prior is that of one pair, so it falls as the right side grows. `counted` has the right side's values.
pub fn about_growth(model: &Model, counted: &[Dictionary], right_rows: usize, listener: &dyn Listener) {
    let sizes =
        model.comparisons.iter().zip(counted).filter_map(|(own, now)| Some((own.rarity?.rows?, now.present as u64)));
    let (then, now) = sizes.fold((0, 0), |(then, now), own| (then + own.0, now + own.1));
    let growth = match model.inputs.zip(model.prior) {
        _ if then > 0 => now as f64 / then as f64,
        // An older file has no sizes. But where the right side held each entity once, a row had one partner at most.
        Some((inputs, prior)) if inputs[Side::Right].has_rivals() => prior * right_rows as f64,
        _ => 1.0,
    };
    if growth >= MAX_GROWTH {
        listener.tell(Code::OutgrownModel, &format!(
            "the model no longer fits: the rows that it searches have grown about {growth:.0}-fold since it was learned, so its probabilities are too high. Learn it anew"
        ));
    }
}

pub fn check_lengths(model: &Model, attributes: &[Attribute], rows: &Rows, side: Side) -> Result<()> {
    let is_limited = |comparison: &Comparison| {
        let is_quick = comparison.cosine_tokens().is_some() || comparison.has_test(TestKind::Bloom);
        comparison.is_fuzzy() && !is_quick && comparison.reading != Reading::List
    };
    let limited = model.comparisons.iter().zip(attributes).filter(|(comparison, _)| is_limited(comparison));
    for (position, column) in limited.flat_map(|(_, attribute)| &attribute.columns) {
        let long = rows.columns[*position].values().iter().filter(|text| text.len() > MAX_CHARACTERS);
        if let Some(length) = long.map(|text| text.chars().count()).find(|&length| length > MAX_CHARACTERS) {
            let name = &column.names[side];
            invalid!(
                "a value of {name} has {length} characters; the most that can be compared by similarity is {MAX_CHARACTERS}. Compare it with text({name}), or cut it in a subquery, with left({name}, 200)"
            );
        }
    }
    Ok(())
}

/// Fails unless each comparison of Bloom filters has filters of one length, on the right and in these left rows.
pub fn check_filters(
    model: &Model,
    inputs: &ScoringInputs,
    left: Option<&Rows>,
    diagnostics: &Diagnostics,
) -> Result<()> {
    for (index, Comparison { field, .. }) in
        model.comparisons.iter().enumerate().filter(|(_, own)| own.has_test(TestKind::Bloom))
    {
        let right = inputs.right.values(index).filter_profile(field)?;
        if let Some(rows) = left {
            let left = inputs.attributes[index].left_values(rows).texts;
            right.compare(&FilterProfile::of(left.iter().flat_map(elements), field)?, field, diagnostics)?;
        }
    }
    Ok(())
}

pub fn about_right(comparison: &Comparison, attribute: &Attribute, dictionary: &Dictionary, diagnostics: &Diagnostics) {
    about_values(comparison, attribute, Side::Right, &|| dictionary.counted(), diagnostics);
    let mut kinds = comparison.levels.iter().map(|level| level.test.kind);
    let (what, is_readable): (_, fn(&str) -> bool) = match kinds
        .find(|kind| matches!(kind, TestKind::Days | TestKind::Difference))
    {
        Some(_) if comparison.reading == Reading::AnyDate => ("dates", |text| any_date::known_parts(text).is_some()),
        Some(TestKind::Days) => ("dates", |text| date::day_number(text).is_some()),
        Some(_) => ("numbers", |text| finite_number(text).is_some()),
        None => return,
    };
    let unreadable =
        dictionary.counted().filter(|(text, _)| !elements(text).all(is_readable)).map(|(_, rows)| rows).sum();
    let text = format!("of {} on the right are not {what}, so no value counts as close to them", comparison.field);
    let diagnostic = Diagnostic::rows(
        Code::UnreadableValues,
        Subject::Right,
        When::Above(MAX_UNREADABLE_SHARE),
        unreadable,
        dictionary.present,
        text,
    );
    diagnostics.add(diagnostic.with_unit("value", "values"));
}

pub fn about_ties(outcomes: &[Outcome], thresholds: &Thresholds, diagnostics: &Diagnostics) {
    let matches = outcomes.iter().filter_map(|outcome| outcome.found);
    let tied_links = matches.filter(|found| found.tied && thresholds.status(found) == Some(Status::Link)).count();
    let text = "tied: another right row has the same weight. To see which, add WHERE tied AND status = 'link'";
    let diagnostic = Diagnostic::rows(Code::TiedLinks, Subject::Result, When::Any, tied_links, 0, text.to_owned());
    diagnostics.add(diagnostic.with_unit("link is", "links are"));
}

pub fn about_left(search: &ModelSearch, left: &LeftSide, diagnostics: &Diagnostics) {
    let inputs = &search.inputs;
    for (index, comparison) in search.model.comparisons.iter().enumerate() {
        let (values, right) = (search.values(left, index), inputs.frequencies(index));
        let mut rows = vec![0; values.texts.len()];
        values.entries.iter().for_each(|&entry| rows[entry as usize] += 1);
        let counted = || values.texts.iter().zip(rows.iter().copied()).skip(1).filter(|&(_, rows)| rows > 0);
        about_values(comparison, &inputs.attributes[index], Side::Left, &counted, diagnostics);
        // Places, lists, partial dates and long texts are seldom equal even where they match.
        if !matches!(comparison.reading, Reading::Point | Reading::List | Reading::Parts | Reading::AnyDate)
            && comparison.cosine_tokens().is_none()
            && !comparison.has_test(TestKind::Bloom)
            && inputs.attributes[index].columns.len() == 1
        {
            let agrees = counted().flat_map(|(text, _)| elements(text)).any(|text| right.find(text).is_some());
            let outcome =
                if comparison.is_fuzzy() { "its values can at best be similar" } else { "it can never agree" };
            let text = format!(
                "no left value of {} occurs on the right, so {outcome}. Is the column empty, or written another way there?",
                comparison.field
            );
            // A column that few rows fill, such as a third forename, may well be empty on one side.
            let expected =
                if 2 * right.present > right.rows { left.rows.len } else { counted().map(|(_, rows)| rows).sum() };
            diagnostics.add(Diagnostic::rows(
                Code::NoCommonValue,
                Subject::Left,
                When::Never,
                agrees.into(),
                expected,
                text,
            ));
        }
    }
}

fn about_values<'a, I: Iterator<Item = (&'a str, usize)>>(
    comparison: &Comparison,
    attribute: &Attribute,
    side: Side,
    values: &dyn Fn() -> I,
    diagnostics: &Diagnostics,
) {
    // These are pieces of values, which the user would not recognise.
    if comparison.reading == Reading::Numbers {
        return;
    }
    let (subject, field) = (Subject::of(side), &comparison.field);
    // The value of an imported comparison is a JSON array, and the text within it is what the user knows.
    let values = || {
        let all = values().flat_map(|(text, rows)| elements(text).map(move |element| (element, rows)));
        all.filter_map(|(text, rows)| match comparison.reading {
            Reading::Cells => Some((text.strip_prefix("[\"")?.strip_suffix("\"]")?, rows)),
            _ => Some((text, rows)),
        })
    };
    let (mut distinct, mut present, mut dates, mut impossible) = (0, 0, 0, 0);
    for (text, rows) in values() {
        (distinct, present) = (distinct + 1, present + rows);
        if date::parts(text).is_some_and(|parts| parts.concat().bytes().all(|byte| byte.is_ascii_digit())) {
            *if date::is_impossible(text) { &mut impossible } else { &mut dates } += rows;
        }
    }
    let holds_dates =
        matches!(attribute.domains[side], Domain::Date(_) | Domain::AnyDate(_)) || 2 * (dates + impossible) > present;
    let text = format!("an impossible date in {field}, such as 31 April. It is compared as written");
    diagnostics.add(
        Diagnostic::rows(
            Code::UnreadableValues,
            subject,
            When::Any,
            if holds_dates { impossible } else { 0 },
            present,
            text,
        )
        .about(field),
    );
    let is_heaped = |&(value, rows): &(&str, usize)| {
        holds_dates
            && !is_placeholder(value)
            && any_date::chance_of_partial(value) == 0.0
            && rows * distinct > MIN_DATE_SURPLUS * present
    };
    let mut heaped: Vec<(&str, usize)> = values().filter(is_heaped).collect();
    heaped.sort_unstable_by_key(|&(value, rows)| (Reverse(rows), value));
    heaped.truncate(MAX_HEAPED_DATES);
    for (value, rows) in values().filter(|(value, _)| is_placeholder(value)).chain(heaped) {
        let text = format!(
            "'{value}' in {field}, which looks like a placeholder, and counts as a real value. To make it a gap, list it in the comparison's gaps => [...]"
        );
        diagnostics.add(
            Diagnostic::rows(Code::Placeholder, subject, When::Above(MAX_PLACEHOLDER_SHARE), rows, present, text)
                .about(field),
        );
    }
}

fn is_placeholder(value: &str) -> bool {
    let repeats = |digit: u8| value.len() >= 4 && value.bytes().all(|byte| byte == digit);
    repeats(b'0') || repeats(b'9') || PLACEHOLDERS.iter().any(|known| known.eq_ignore_ascii_case(value))
}
