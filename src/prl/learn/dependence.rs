//! Keeps correlated columns from counting twice.
//!
//! Strangers who share a postcode also share the city, and those who share an address often share the
//! surname. Adding up such weights overrates neighbours, until learning settles on "same household"
//! instead of "same person". So a column gives up the weight of the coarser ones that it implies.
//! Where it only makes another likely to be close, learning counts the stronger of the two.

use hashbrown::HashMap;
use rayon::prelude::*;

use super::Trainer;
use super::chance::ROWS;
use super::sample::{Purpose, lot, smallest};
use crate::prl::dictionary::MISSING;
use crate::prl::model::Model;
use crate::prl::scoring::Scoring;

/// Fewer pairs of strangers show nothing for sure.
const LEAST_PAIRS: usize = 30;
/// One column implies another if it brings agreement there to this share of strangers.
const LEAST_IMPLIED_SHARE: f64 = 0.5;
/// Smaller discounts are noise.
const LEAST_BITS: f64 = 0.5;
/// It overlaps with another if it brings closeness there to this share, and to so many times the usual one.
const LEAST_OVERLAP: (f64, f64) = (0.2, 8.0);
/// A level that holds for more strangers than this is a disagreement.
const COMMON_LEVEL: f64 = 0.02;

/// Pairs of right rows that agree on one attribute, and are different people.
struct Strangers {
    /// For each pair, the level of each comparison.
    levels: Vec<Vec<Option<usize>>>,
    /// The share of the rows that have such a partner.
    reach: f64,
}

impl Strangers {
    /// The share of the pairs whose level in a comparison is at most `level`.
    fn share(&self, attribute: usize, level: usize) -> f64 {
        let levels = || self.levels.iter().filter_map(|levels| levels[attribute]);
        let count = levels().count();
        if count < LEAST_PAIRS { 0.0 } else { levels().filter(|&found| found <= level).count() as f64 / count as f64 }
    }
}

/// Raises the `u` of comparisons that `given` leaves wholly to be learned. Also returns the overlaps.
pub fn discount(trainer: &Trainer<'_>, given: &Model, mut model: Model) -> (Model, Vec<[usize; 2]>) {
    let scoring = Scoring::new(trainer.setup, &model, None);
    let count = model.comparisons.len();
    let strangers: Vec<Strangers> =
        (0..count).into_par_iter().map(|attribute| agreeing_strangers(trainer, &scoring, &model, attribute)).collect();
    let mut bits: Vec<f64> =
        model.comparisons.iter().map(|comparison| -comparison.levels[0].u.unwrap_or(1.0).log2()).collect();
    let mut coarsest_first: Vec<usize> = (0..count).collect();
    coarsest_first.sort_by(|&a, &b| bits[a].total_cmp(&bits[b]));

    let (mut discounts, mut implied) = (vec![0.0; count], Vec::new());
    let is_learned =
        |attribute: usize| given.comparisons[attribute].lacks_m() && given.comparisons[attribute].levels[0].u.is_none();
    for (place, &attribute) in coarsest_first.iter().enumerate().filter(|&(_, &attribute)| is_learned(attribute)) {
        for &coarser in &coarsest_first[..place] {
            let share = strangers[attribute].share(coarser, 0);
            // A few shared values, such as a recurring title, say nothing about all the others.
            let gain = (bits[coarser] + share.log2()) * strangers[attribute].reach;
            if share >= LEAST_IMPLIED_SHARE && gain >= LEAST_BITS {
                discounts[attribute] = f64::min(discounts[attribute] + gain, bits[attribute]);
                implied.extend([[attribute, coarser], [coarser, attribute]]);
            }
        }
        bits[attribute] -= discounts[attribute];
    }

    let draws = |attribute: usize, other: usize| {
        let mut usual = 0.0;
        strangers[attribute].reach >= LEAST_OVERLAP.0
            && model.comparisons[other].levels.iter().enumerate().any(|(level, chances)| {
                usual += chances.u.unwrap_or(1.0);
                strangers[attribute].share(other, level) >= f64::max(LEAST_OVERLAP.0, LEAST_OVERLAP.1 * usual)
            })
    };
    let pairs = (0..count).flat_map(|a| (0..a).map(move |b| [a, b]));
    let overlaps = pairs.filter(|&[a, b]| !implied.contains(&[a, b]) && (draws(a, b) || draws(b, a))).collect();

    for (comparison, discount) in model.comparisons.iter_mut().zip(discounts).filter(|(_, discount)| *discount > 0.0) {
        comparison.frequency_factor = discount.exp2();
        let last = comparison.levels.len() - 1;
        for u in comparison.levels[..last].iter_mut().filter_map(|level| level.u.as_mut()) {
            *u = (*u * comparison.frequency_factor).min(0.5).max(*u);
        }
    }
    (model, overlaps)
}

/// There are none if most pairs that agree on the attribute look like one person: then the rest
/// are probably that too.
fn agreeing_strangers(trainer: &Trainer<'_>, scoring: &Scoring, model: &Model, attribute: usize) -> Strangers {
    let (right, hashes) = (&scoring.right, &trainer.hashes.right);
    let codes = right.column(attribute);
    let rows = smallest(hashes, Purpose::RightStrangers, ROWS, |row| codes[row] != MISSING);
    // For each sampled value, the two rows with the smallest lots. One may be the sampled row itself.
    let mut partners: HashMap<u32, [(u64, u32); 2]> =
        rows.iter().map(|&row| (codes[row as usize], [(u64::MAX, row); 2])).collect();
    for (row, code) in (0..).zip(codes).filter(|(_, code)| **code != MISSING) {
        if let Some(two) = partners.get_mut(code) {
            two[1] = two[1].min((lot(hashes[row as usize], Purpose::Partners), row));
            two.sort_unstable();
        }
    }
    let pair = |&row: &u32| Some([row, partners[&codes[row as usize]].iter().find(|partner| partner.1 != row)?.1]);

    let level = |other: usize, pair: [u32; 2]| match pair.map(|row| right.column(other)[row as usize]) {
        [MISSING, _] | [_, MISSING] => None,
        [a, b] if a == b => Some(0),
        [a, b] => {
            scoring.judges[other]
                .decide(right.dictionaries[other].value(a), right.dictionaries[other].value(b), false)
                .level
        }
    };
    let count = model.comparisons.len();
    let mut levels: Vec<Vec<Option<usize>>> =
        rows.iter().filter_map(pair).map(|pair| (0..count).map(|other| level(other, pair)).collect()).collect();
    let pairs = levels.len();

    let least_differences = if count <= 3 { 1 } else { (count / 3).clamp(2, 3) };
    let differs = |(other, level): &(usize, &Option<usize>)| {
        level.is_some_and(|level| level > 0 && model.comparisons[*other].levels[level].u > Some(COMMON_LEVEL))
    };
    levels.retain(|levels| levels.iter().enumerate().filter(differs).count() >= least_differences);
    if 2 * levels.len() < pairs {
        levels.clear();
    }
    Strangers { reach: levels.len() as f64 / rows.len().max(1) as f64, levels }
}
