//! Notices *relatives*: rows that share all but a name or a birth date, as a couple or a father and his son do.
//!
//! Errors mostly leave a near miss, and strike all columns about alike. If personal columns differ flatly in more pairs
//! than that explains, those pairs are different entities. An identifier that `agree_in` names shows how many are.

use rayon::prelude::*;

use super::constants::*;
use super::likeness::{Likeness, chance_above};
use super::pairs::{Pair, Pairs};
use super::traits::{Personal, Traits};
use crate::link::attribute_set::{AttributeSet, members, set_of};

pub struct Relatives {
    /// For each comparison, the highest odds of a pair that differs flatly there.
    ceilings: Vec<f64>,
    /// The same as the identifiers show it, for a pair that lacks them and for one that differs in them.
    by_identifiers: Vec<[f64; 2]>,
    /// For each comparison, how many pairs were taken for relatives by it alone, for each pair that agrees.
    pub per_match: Vec<f64>,
}

/// How the personal comparisons of a pair came out. The last three sets are parts of the first.
#[derive(Clone, Copy, Default)]
struct Outcome {
    present: AttributeSet,
    near: AttributeSet,
    flat: AttributeSet,
    /// The same initial may be a short form or another name, so it shows neither errors nor relatives.
    same_initial: AttributeSet,
    /// Whether the rows share an identifier, if they both have one.
    shares_identifier: Option<bool>,
}

/// The pairs that share the rest. The lists have an entry for each comparison.
struct Counts {
    /// The pairs that have a comparison and differ flatly in nothing, and among them those with a near miss in it.
    alike: Vec<f64>,
    near: Vec<f64>,
    flat_alone: Vec<f64>,
}

impl Relatives {
    /// Pairs below the cut count too, because rivals could lift them above it later.
    pub fn find(pairs: &Pairs, likeness: &Likeness) -> Self {
        let counts = Counts::of(pairs, likeness);
        let positions = 0..likeness.traits.len();
        let ceilings: Vec<f64> =
            positions.clone().map(|position| counts.ceiling(position, likeness.traits[position].personal)).collect();
        let per_match = |own: usize| counts.flat_alone[own] / (1.0 + ceilings[own]) / (counts.alike[own] + 1.0);
        Self {
            per_match: positions.map(per_match).collect(),
            ceilings,
            by_identifiers: by_identifiers(pairs, likeness),
        }
    }

    /// The highest odds that a pair can have, as it may be of relatives.
    pub fn ceiling(&self, likeness: &Likeness, pair: &Pair) -> f64 {
        let Outcome { flat, same_initial, shares_identifier, .. } = Outcome::of(likeness, pair);
        let by_identifiers = members(flat).filter(|_| shares_identifier != Some(true));
        let ceilings = (members(flat | same_initial).map(|position| self.ceilings[position])).chain(
            by_identifiers.map(|position| self.by_identifiers[position][usize::from(shares_identifier.is_some())]),
        );
        let is_birth_date = |position: usize| likeness.traits[position].personal == Some(Personal::BirthDate);
        let are_born_together = pair.grades().any(|(position, grade)| grade.level == 0 && is_birth_date(position));
        let most = if flat == 0 || are_born_together {
            f64::INFINITY
        } else {
            MAX_FLAT_ODDS.powi(2 - flat.count_ones() as i32) / shares_the_rest(likeness, pair, |_| true)
        };
        ceilings.fold(most, f64::min)
    }
}

impl Outcome {
    fn of(likeness: &Likeness, pair: &Pair) -> Self {
        let mut outcome = Self::default();
        for (position, grade) in pair.grades() {
            let (traits, own) = (&likeness.traits[position], set_of([position]));
            if traits.is_identifier {
                *outcome.shares_identifier.get_or_insert(false) |= traits.similarity(grade) >= FLAT_SIMILARITY;
            }
            if traits.personal.is_none() || likeness.exact_shares[position] < MIN_EXACT_SHARE {
                continue;
            }
            outcome.present |= own;
            match traits.similarity(grade) {
                1.0.. => {}
                FLAT_SIMILARITY.. => outcome.near |= own,
                _ if traits.initial_level == Some(grade.level.into()) => outcome.same_initial |= own,
                _ => outcome.flat |= own,
            }
        }
        outcome
    }
}

impl Counts {
    fn of(pairs: &Pairs, likeness: &Likeness) -> Self {
        let [alike, near, flat_alone] = [(); 3].map(|()| vec![0.0; likeness.traits.len()]);
        let mut counts = Self { alike, near, flat_alone };
        let sharing: Vec<f64> =
            pairs.possible().par_iter().map(|pair| shares_the_rest(likeness, pair, |_| true)).collect();
        for (pair, weight) in pairs.limited_by_row(&sharing, 1.0) {
            let outcome = Outcome::of(likeness, pair);
            let add =
                |counts: &mut [f64], set: AttributeSet| members(set).for_each(|position| counts[position] += weight);
            match outcome.flat.count_ones() {
                0 => {
                    add(&mut counts.alike, outcome.present);
                    add(&mut counts.near, outcome.near);
                }
                1 => add(&mut counts.flat_alone, outcome.flat),
                _ => {}
            }
        }
        counts
    }

    /// Holds the flat differences against the most that errors could give: a share of all pairs, twice the share that
    /// the other columns show, and one for each near miss.
    fn ceiling(&self, position: usize, kind: Option<Personal>) -> f64 {
        let others = |counts: &[f64]| counts.iter().sum::<f64>() - counts[position];
        let [near_elsewhere, flat_elsewhere] =
            [&self.near, &self.flat_alone].map(|counts| others(counts) / (others(&self.alike) + 1.0));
        let usual = if matches!(kind, Some(Personal::Name | Personal::ShortText)) { FLAT_NAMES } else { FLAT_DATES };
        let share = usual + (2.0 * flat_elsewhere).min(MAX_FLAT_ELSEWHERE);
        // A mistyped year is as far off as any other, so the near misses of the other columns stand in for its own.
        let near = self.near[position].max(near_elsewhere * self.alike[position]);
        odds_of_error(share * self.alike[position] + near, self.flat_alone[position])
    }
}

/// Twins are too few to stand out from errors, but they have different identifiers where one person has the same.
fn by_identifiers(pairs: &Pairs, likeness: &Likeness) -> Vec<[f64; 2]> {
    let shares = |pair: &Pair| match Outcome::of(likeness, pair).shares_identifier {
        Some(_) => shares_the_rest(likeness, pair, |traits| !traits.is_identifier),
        None => 0.0,
    };
    let sharing: Vec<f64> = pairs.possible().par_iter().map(shares).collect();
    // Each count is split into the pairs whose identifiers differ, and those that share one.
    let (mut alike, mut flat_alone) = ([0.0; 2], vec![[0.0; 2]; likeness.traits.len()]);
    for (pair, weight) in pairs.limited_by_row(&sharing, 1.0) {
        let Outcome { flat, shares_identifier, .. } = Outcome::of(likeness, pair);
        let counts = match flat.count_ones() {
            0 => &mut alike,
            1 => &mut flat_alone[flat.trailing_zeros() as usize],
            _ => continue,
        };
        counts[usize::from(shares_identifier == Some(true))] += weight;
    }
    let ceilings = |[differing, same]: [f64; 2]| {
        let changed = (same + 1.0) * (alike[0] + 1.0) / (alike[1] + 1.0);
        [same + changed, changed].map(|errors| (errors + 2.0) / beyond_doubt(differing - changed))
    };
    flat_alone.into_iter().map(ceilings).collect()
}

/// The part of a count that chance does not explain. It is never 0, so that it can divide.
fn beyond_doubt(seen: f64) -> f64 {
    (seen - CHANCE_DEVIATIONS * seen.max(0.0).sqrt()).max(f64::EPSILON)
}

/// The odds that one of `seen` differences is an error, if errors could give about this many. Two more always could.
fn odds_of_error(errors: f64, seen: f64) -> f64 {
    ((errors + 2.0) / beyond_doubt(seen)).powf(RELATIVES_POWER)
}

/// The probability that two rows agree in what is not personal, and not by chance. Someone who moved is no relative.
fn shares_the_rest(likeness: &Likeness, pair: &Pair, counts: impl Fn(&Traits) -> bool) -> f64 {
    let shares = |likeness: &Likeness| {
        let [agreeing, present] = likeness.sums(pair, |traits| traits.personal.is_none() && counts(traits));
        chance_above(agreeing / present.max(MIN_SHARED_WEIGHT), SHARED_LIKENESS) * likeness.beyond_chance(pair)
    };
    // Where no two rows match, namesakes make an address look idle. It is still what relatives share.
    likeness.start.iter().map(|start| shares(start)).fold(shares(likeness), f64::max)
}
