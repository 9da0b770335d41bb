//! Finds one fact in two forms, such as an age and a birth date. Derived values are offered wherever the values have
//! the shape for them, and the sure pairs decide.

use std::collections::BTreeMap;

use super::candidate::{Candidate, date_two_events};
use super::cell::Cell;
use super::evidence::{Agreement, Evidence};
use super::profile::CLEAR_MAJORITY;
use crate::link::values::Expression;
use crate::side::Side;
use crate::text::{Derivation, digits};

/// A form must make this many of the pairs agree that differ as they are written, beyond chance. That is not many,
/// because without the form, a row is as sure of its partner's namesake or spouse as of its partner.
const MIN_KAPPA: f64 = 0.35;
/// Every form loses something, so it must be needed by this share of the pairs.
const MIN_DIFFERING_SHARE: f64 = 0.08;
/// Values may have a short form if this share of one side's has it.
const MIN_SHORT_SHARE: f64 = 0.2;
/// A number that is one digit shorter than another has lost a leading zero.
const MIN_EXTRA_DIGITS: usize = 2;
const MAX_AGE: f64 = 125.0;
/// Two dates or years *lie close* if this share of the pairs is at most so many days or years apart. Otherwise they
/// date two events. Their reach is the distance that the second share of those pairs keeps.
const MIN_CLOSE_SHARE: f64 = 0.55;
const REACHED_SHARE: f64 = 0.85;
const MAX_DAYS: i32 = 62;
const MAX_YEARS: i32 = 4;

pub struct Form {
    pub expressions: [Expression; 2],
    /// This is present if the values lie this many days apart, or nearer.
    pub days: Option<i32>,
    pub agreement: Agreement,
}

/// What one side's values in the sure pairs look like.
pub struct Shape<'a> {
    pub candidate: Candidate<'a>,
    holds_dates: bool,
    /// A date has a year too.
    holds_years: bool,
    holds_ages: bool,
    holds_words: bool,
    holds_initials: bool,
    /// The share of the values with each number of digits. It is empty if they are mostly no numbers.
    digit_counts: BTreeMap<usize, f64>,
}

impl<'a> Shape<'a> {
    pub fn of(candidate: Candidate<'a>) -> Self {
        let column = candidate.in_sure_pairs();
        let filled = column.texts().zip(&candidate.cells).filter(|(_, cell)| !cell.key.is_empty() && !column.is_list());
        let filled: Vec<(&str, &Cell)> = filled.collect();
        let mostly = |is: &dyn Fn(&str, &Cell) -> bool| {
            filled.iter().filter(|(text, cell)| is(text, cell)).count() as f64 > CLEAR_MAJORITY * filled.len() as f64
        };
        // A number may be masked, as in XXX-XX-1234.
        let is_number =
            |text: &str, _: &Cell| !text.contains(|own: char| own.is_alphabetic() && !matches!(own, 'x' | 'X'));
        let (holds_dates, mut digit_counts) = (mostly(&|_, cell| cell.day().is_some()), BTreeMap::new());
        for own in filled.iter().filter(|_| !holds_dates).filter_map(|(text, _)| digits(text)) {
            *digit_counts.entry(own.len()).or_default() += 1.0 / filled.len() as f64;
        }
        Self {
            holds_dates,
            holds_years: mostly(&|_, cell| cell.year().is_some()),
            holds_ages: mostly(&|text, _| text.trim().parse().is_ok_and(|age| (0.0..MAX_AGE).contains(&age))),
            holds_words: mostly(&|_, cell| cell.key.starts_with(char::is_alphabetic)),
            holds_initials: mostly(&|text, cell| {
                cell.is_initial() || text.trim().ends_with('.') && cell.key.len() <= 2
            }),
            digit_counts: if mostly(&is_number) { digit_counts } else { BTreeMap::new() },
            candidate,
        }
    }

    pub fn holds_years(&self) -> bool {
        self.holds_years
    }

    /// Whether the other side has a gap in most of the sure pairs that have this value.
    pub fn mostly_meets_gaps(&self, other: &Self) -> bool {
        let filled = self.candidate.cells.iter().zip(&other.candidate.cells).filter(|(own, _)| !own.key.is_empty());
        let (gaps, values): (Vec<_>, Vec<_>) = filled.partition(|(own, other)| own.equals(other).is_none());
        gaps.len() > values.len()
    }

    fn value(&self) -> Expression {
        self.candidate.expression.clone()
    }

    fn year(&self) -> Expression {
        if self.holds_dates { self.value().derived(Derivation::YearOf, []) } else { self.value() }
    }
}

/// How two derived values are held against each other.
#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Equality,
    Days,
    Years,
}

/// Returns the form that the sure pairs confirm best. `dates` has each side's columns of dates and years, on one of
/// which an age may have been taken.
pub fn best_form(shapes: [&Shape<'_>; 2], dates: &[Vec<Expression>; 2], evidence: &Evidence) -> Option<Form> {
    let mut offers = Vec::new();
    for side in Side::BOTH {
        let found = short_forms_of(shapes[side], shapes[side.other()], &dates[side]);
        offers.extend(found.into_iter().map(|(both, scale)| (side.first(both), scale)));
    }
    if shapes.iter().all(|shape| shape.holds_dates) {
        offers.push((shapes.map(Shape::value), Scale::Days));
    } else if shapes.iter().all(|shape| shape.holds_years) {
        offers.push((shapes.map(Shape::year), Scale::Years));
    }
    let tested = offers.into_iter().filter_map(|(expressions, scale)| test(expressions, scale, shapes, evidence));
    // Of two forms that are level, the one that was offered first wins.
    tested.min_by(|a, b| b.agreement.bits().total_cmp(&a.agreement.bits()))
}

/// Offers the forms in which `short` may say less than `long`. Each has the expression for `short` first.
fn short_forms_of(short: &Shape<'_>, long: &Shape<'_>, dates: &[Expression]) -> Vec<([Expression; 2], Scale)> {
    let mut offers = Vec::new();
    let mut for_both = |values: [Expression; 2], derivation: Derivation, numbers: &[usize]| {
        let derived = |value: Expression| value.derived(derivation, numbers.iter().map(Expression::constant));
        offers.push((values.map(derived), Scale::Equality));
    };
    if short.holds_initials && long.holds_words {
        for_both([short.value(), long.value()], Derivation::Initial, &[]);
    }
    for (&count, _) in short.digit_counts.iter().filter(|&(&count, &share)| count > 1 && share >= MIN_SHORT_SHARE) {
        let longer = long.digit_counts.range(count + MIN_EXTRA_DIGITS..).max_by(|a, b| a.1.total_cmp(b.1));
        if let Some((&whole, _)) = longer {
            for_both([short.value(), long.value()], Derivation::LastDigits, &[count]);
            for_both([short.value(), long.value()], Derivation::FirstDigits, &[count, whole]);
        } else if long.holds_dates && count == 2 {
            for_both([short.value(), long.year()], Derivation::LastDigits, &[count]);
        }
    }
    if short.holds_ages && long.holds_years {
        let year_then = |(age, born): (&str, &Cell)| Some(age.trim().parse::<f64>().ok()? as i32 + born.year()?);
        let ages = short.candidate.in_sure_pairs();
        let usual_year = quantile(ages.texts().zip(&long.candidate.cells).filter_map(year_then).collect(), 0.5);
        for date in dates.iter().cloned().chain(usual_year.map(Expression::constant)) {
            offers.push(([short.value().derived(Derivation::BirthYear, [date]), long.year()], Scale::Years));
        }
    }
    offers
}

fn test(expressions: [Expression; 2], scale: Scale, written: [&Shape<'_>; 2], evidence: &Evidence) -> Option<Form> {
    let [left, right] = Side::BOTH.map(|side| evidence.cells(&expressions[side], side));
    let distance = |x: &Cell, y: &Cell| match scale {
        Scale::Equality => x.equals(y).map(|are_equal| i32::from(!are_equal)),
        Scale::Days => Some((x.day()? - y.day()?).abs()),
        Scale::Years => Some((x.year()? - y.year()?).abs()),
    };
    let distances: Vec<i32> = left.iter().zip(&right).filter_map(|(x, y)| distance(x, y)).collect();
    let least_differing = MIN_DIFFERING_SHARE * distances.len() as f64;
    let reach = match scale {
        Scale::Equality => 0,
        Scale::Days => reach(distances, MAX_DAYS)?,
        Scale::Years => reach(distances, MAX_YEARS)?,
    };
    let [x, y] = written.map(|shape| &shape.candidate.cells);
    let differing: Vec<usize> = (0..x.len()).filter(|&pair| x[pair].equals(&y[pair]) == Some(false)).collect();
    let agreement = Agreement::of([&left, &right], &differing, |x, y| Some(distance(x, y)? <= reach));
    // An age is rounded down, so a year of birth that follows from one errs in one direction.
    let is_from_age = expressions.iter().any(|own| own.derivation() == Some(Derivation::BirthYear));
    let is_form = agreement.kappa() >= MIN_KAPPA
        && agreement.is_beyond_doubt()
        && agreement.pairs as f64 >= least_differing
        && (scale != Scale::Years || is_from_age || !date_two_events([&left, &right]));
    is_form.then(|| Form { expressions, days: (scale == Scale::Days).then_some(reach), agreement })
}

fn reach(mut distances: Vec<i32>, most: i32) -> Option<i32> {
    let least_close = MIN_CLOSE_SHARE * distances.len() as f64;
    distances.retain(|&distance| distance <= most);
    (distances.len() as f64 >= least_close).then(|| quantile(distances, REACHED_SHARE))?
}

fn quantile(mut numbers: Vec<i32>, share: f64) -> Option<i32> {
    numbers.sort_unstable();
    numbers.get((share * numbers.len() as f64) as usize).copied()
}
