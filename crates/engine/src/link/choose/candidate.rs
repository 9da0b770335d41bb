//! One side's column or expression, and what speaks for pairing it with one of the other side.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::cell::Cell;
use super::evidence::{Agreement, Evidence, MIN_PAIRS, agreeing_share};
use super::paired::Reason;
use super::vocabulary::Vocabulary;
use crate::column::Column;
use crate::link::values::Expression;
use crate::side::Side;

/// Two columns hold the same thing from this kappa on. Most related ones, such as the places of birth and of death,
/// stay below it.
pub const MIN_KAPPA: f64 = 0.7;
/// Less is enough where nearly every row has a value of its own, as with a title or one of two telephone numbers.
const MIN_KAPPA_OF_UNIQUE: f64 = 0.3;
/// Relatives are among the sure pairs, so only the surest quarter is asked, within these numbers.
const SUREST_PAIRS: [usize; 2] = [40, 400];
/// Errors in a year go both ways. If this share of the pairs differs, and nearly all of those in one direction, the
/// columns date two events, such as a diagnosis and a death.
const MIN_SHARE_APART: f64 = 0.1;
const MIN_SHARE_IN_ORDER: f64 = 0.95;

/// What a pairing rests on.
#[derive(Clone, Copy, PartialEq)]
pub enum Ground {
    /// The values agree in the sure pairs.
    Matches,
    /// They do so often, and the rest of the value is known to agree. A spouse is as sure a partner as the true one.
    SomeMatches,
    /// The whole columns draw on the same words.
    Words,
}

#[derive(Clone, Copy)]
pub struct Support {
    /// Of two pairings on one ground, that with the greater strength wins.
    pub strength: f64,
    pub reason: Reason,
}

pub struct Candidate<'a> {
    pub expression: Expression,
    /// Its value in each sure pair.
    pub cells: Vec<Cell>,
    evidence: &'a Evidence,
    side: Side,
    vocabulary: OnceLock<Vocabulary>,
}

impl<'a> Candidate<'a> {
    pub fn new(expression: Expression, side: Side, evidence: &'a Evidence) -> Self {
        Self { cells: evidence.cells(&expression, side), expression, evidence, side, vocabulary: OnceLock::new() }
    }

    pub fn in_sure_pairs(&self) -> Cow<'a, Column> {
        self.expression.evaluate(&self.evidence.pairs[self.side])
    }

    /// It is made outside the lock. A thread that waits for the pool takes on other jobs, which may ask for it too.
    pub fn vocabulary(&self) -> &Vocabulary {
        self.vocabulary.get().unwrap_or_else(|| {
            let own = Vocabulary::of(&self.expression, self.side, self.evidence);
            self.vocabulary.get_or_init(|| own)
        })
    }
}

/// How well a left and a right candidate agree in the surest pairs that have both, if their kappa is at least this.
pub fn agreement_from(min_kappa: f64, [left, right]: [&Candidate<'_>; 2]) -> Option<Agreement> {
    let cells = [&left.cells[..], &right.cells];
    let count = (left.cells.len() / 4).clamp(SUREST_PAIRS[0], SUREST_PAIRS[1]);
    let has_both = |&pair: &usize| cells.iter().all(|own| !own[pair].key.is_empty());
    let surest: Vec<usize> = (0..left.cells.len()).filter(has_both).take(count).collect();
    // Kappa is never above the share, so most pairs of columns are spared the count among strangers.
    let (_, share) = agreeing_share(cells, &surest, 0..1, Cell::agrees);
    let agreement = (share >= min_kappa).then(|| Agreement::of(cells, &surest, Cell::agrees));
    agreement.filter(|own| own.kappa() >= min_kappa)
}

/// Returns `None` if the ground does not show that a left and a right candidate hold the same thing.
pub fn support(both: [&Candidate<'_>; 2], ground: Ground) -> Option<Support> {
    let [left, right] = both;
    let support = match ground {
        Ground::Matches | Ground::SomeMatches => {
            let agreement = agreement_from(MIN_KAPPA_OF_UNIQUE, both)?;
            let kappa = agreement.kappa();
            let are_unique = || both.iter().all(|own| own.vocabulary().is_nearly_unique());
            // A birth name that few rows have may agree as well as the surname does, but in fewer pairs.
            let points = |(left, right): (&Cell, &Cell)| match left.agrees(right) {
                Some(true) => 1 + usize::from(left.equals(right) == Some(true)),
                _ => 0,
            };
            (kappa >= MIN_KAPPA || ground == Ground::SomeMatches || are_unique()).then(|| Support {
                strength: kappa * left.cells.iter().zip(&right.cells).map(points).sum::<usize>() as f64,
                reason: Reason::Agreement(agreement.share),
            })
        }
        Ground::Words => left
            .vocabulary()
            .likeness(right.vocabulary())
            .map(|strength| Support { strength, reason: Reason::SameWords }),
    };
    support.filter(|_| !date_two_events(both.map(|own| &own.cells[..])))
}

pub fn date_two_events([left, right]: [&[Cell]; 2]) -> bool {
    let years = left.iter().zip(right).filter_map(|(left, right)| Some(left.year()? - right.year()?));
    // A year of two digits may have been given the wrong century.
    let differences: Vec<i32> = years.map(|difference| (difference % 100).signum()).collect();
    let [earlier, later] = [-1, 1].map(|sign| differences.iter().filter(|&&own| own == sign).count() as f64);
    earlier + later >= (MIN_SHARE_APART * differences.len() as f64).max(MIN_PAIRS as f64)
        && earlier.max(later) >= MIN_SHARE_IN_ORDER * (earlier + later)
}
