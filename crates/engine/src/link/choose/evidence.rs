//! Samples of both inputs with their sure pairs, and how well two expressions agree in those.

use super::cell::Cell;
use super::scripts::{Scripts, bridge};
use super::sure_pairs::sure_pairs;
use crate::column::Rows;
use crate::link::model::Normalize;
use crate::link::sample::{Purpose, draw, hash_rows};
use crate::link::values::{Expression, Pairing};
use crate::side::Side;

/// The most rows that are sampled on the right. The left sample grows as far as that leaves matches out.
const RIGHT_ROWS: usize = 100_000;
const LEFT_ROWS: [usize; 2] = [3000, 20_000];
/// Fewer pairs show nothing for sure.
pub const MIN_PAIRS: usize = 8;
/// Agreement is beyond doubt if it is this many standard errors above chance.
const MIN_STANDARD_ERRORS: f64 = 3.5;
/// Many derived values are tried, so one needs this much evidence. Chance gives it to one in 2^16.
const MIN_DERIVED_BITS: f64 = 16.0;
/// Each left cell meets this many right cells of other pairs, to show what chance gives.
const STRANGERS: usize = 5;
/// A pair is confirmed if it differs in no more than one of this many columns. That shuts out relatives.
const COLUMNS_PER_DIFFERENCE: usize = 5;

pub struct Evidence {
    pub samples: [Rows; 2],
    /// The left and the right row of each sure pair, from the surest down.
    pub pairs: [Rows; 2],
    /// How words are spelled if the two sides differ in their script.
    pub bridge: Option<Normalize>,
}

/// How often two expressions agree in some pairs that have both.
#[derive(Clone, Copy)]
pub struct Agreement {
    pub pairs: usize,
    pub share: f64,
    /// The share among strangers.
    pub chance: f64,
}

impl Evidence {
    /// The samples follow from the values in `all`.
    pub fn draw_samples(sides: [&Rows; 2], all: &[usize]) -> [Rows; 2] {
        let [least, most] = LEFT_ROWS;
        let lens = [(least * sides[Side::Right].len / RIGHT_ROWS).clamp(least, most), RIGHT_ROWS];
        let sample = |side: Side| {
            let hashes = hash_rows(sides[side], all);
            sides[side].take(&draw(&hashes, Purpose::SurePairs, lens[side], |_| true))
        };
        rayon::join(|| sample(Side::Left), || sample(Side::Right)).into()
    }

    /// Only the words in `columns` make a pair sure.
    pub fn gather(samples: [Rows; 2], columns: &[Vec<usize>; 2], is_self_join: bool) -> Self {
        let bridge = bridge(
            Side::BOTH.map(|side| Scripts::of_table(columns[side].iter().map(|&own| &samples[side].columns[own]))),
        );
        let found = sure_pairs(&samples, columns, bridge, is_self_join);
        let pairs = Side::BOTH.map(|side| samples[side].take(&Vec::from_iter(found.iter().map(|pair| pair[side]))));
        Self { samples, pairs, bridge }
    }

    pub fn len(&self) -> usize {
        self.pairs[Side::Left].len
    }

    /// An expression's value in each sure pair.
    pub fn cells(&self, expression: &Expression, side: Side) -> Vec<Cell> {
        Cell::of_rows(&expression.evaluate(&self.pairs[side]), self.bridge)
    }

    /// For each sure pair, whether it agrees in this pairing.
    pub fn outcomes(&self, pairing: &Pairing) -> Vec<Option<bool>> {
        let [left, right] = Side::BOTH.map(|side| self.cells(&pairing.expressions[side], side));
        left.iter().zip(&right).map(|(left, right)| left.agrees(right)).collect()
    }

    /// Whether enough sure pairs have this pairing to show that it agrees no more often than among strangers.
    pub fn shows_idle(&self, pairing: &Pairing) -> bool {
        let [left, right] = Side::BOTH.map(|side| self.cells(&pairing.expressions[side], side));
        let agreement = Agreement::of([&left, &right], &Vec::from_iter(0..self.len()), Cell::agrees);
        agreement.pairs >= MIN_PAIRS && agreement.kappa() == 0.0
    }

    /// Keeps the sure pairs that differ in none of these pairings, or none if they are too few to show anything.
    pub fn keep_agreeing<'a>(&mut self, pairings: impl Iterator<Item = &'a Pairing>) {
        let outcomes: Vec<_> = pairings.map(|pairing| self.outcomes(pairing)).collect();
        let agrees = |&pair: &u32| outcomes.iter().all(|own| own[pair as usize] != Some(false));
        let kept: Vec<u32> = (0..self.len() as u32).filter(agrees).collect();
        self.pairs = self.pairs.each_ref().map(|rows| rows.take(if kept.len() >= MIN_PAIRS { &kept } else { &[] }));
    }

    /// Lists the sure pairs that the outcomes of all pairings but those in `except` confirm.
    pub fn confirmed(&self, outcomes: &[Vec<Option<bool>>], except: &[usize]) -> Vec<usize> {
        let is_confirmed = |&pair: &usize| {
            let asked = || (0..outcomes.len()).filter(|index| !except.contains(index));
            let count = |outcome: bool| asked().filter(|&index| outcomes[index][pair] == Some(outcome)).count();
            count(true) > 0 && count(false) * COLUMNS_PER_DIFFERENCE <= count(true) + count(false)
        };
        (0..self.len()).filter(is_confirmed).collect()
    }
}

/// Whether two cells agree in some sense. It gives `None` if either is a gap.
pub trait Agrees: Fn(&Cell, &Cell) -> Option<bool> + Copy {}

impl<F: Fn(&Cell, &Cell) -> Option<bool> + Copy> Agrees for F {}

/// Each left cell meets the right cell of the pair that comes so many places later. Returns the number of those that
/// have both cells, and the share that agrees.
pub fn agreeing_share(
    [left, right]: [&[Cell]; 2],
    pairs: &[usize],
    shifts: impl Iterator<Item = usize>,
    agrees: impl Agrees,
) -> (usize, f64) {
    let shifted = |shift: usize| pairs.iter().zip(pairs.iter().cycle().skip(shift));
    let outcomes: Vec<bool> = shifts.flat_map(shifted).filter_map(|(&l, &r)| agrees(&left[l], &right[r])).collect();
    (outcomes.len(), outcomes.iter().filter(|&&agrees| agrees).count() as f64 / outcomes.len().max(1) as f64)
}

impl Agreement {
    pub fn of(cells: [&[Cell]; 2], pairs: &[usize], agrees: impl Agrees) -> Self {
        let (len, share) = agreeing_share(cells, pairs, 0..1, agrees);
        Self { pairs: len, share, chance: agreeing_share(cells, pairs, 1..=STRANGERS, agrees).1 }
    }

    /// The evidence against chance, as the logarithm of a likelihood ratio.
    pub fn bits(self) -> f64 {
        let chance = self.counted_chance();
        let term = |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).log2() } else { 0.0 };
        let per_pair = term(self.share, chance) + term(1.0 - self.share, 1.0 - chance);
        if self.share > chance { self.pairs as f64 * per_pair } else { 0.0 }
    }

    /// Whether the evidence is enough for a derived value.
    pub fn is_beyond_doubt(self) -> bool {
        self.bits() >= MIN_DERIVED_BITS
    }

    /// That no strangers agreed does not show that none would.
    fn counted_chance(self) -> f64 {
        self.chance.max(1.0 / (STRANGERS * self.pairs.max(1)) as f64)
    }

    /// Cohen's kappa: 0 is what chance gives, and 1 is agreement in all pairs. It is 0 if chance may explain it.
    pub fn kappa(self) -> f64 {
        let chance = self.counted_chance();
        let error = (chance * (1.0 - chance) / self.pairs as f64).sqrt();
        let is_clear = self.pairs >= MIN_PAIRS && self.share - chance > MIN_STANDARD_ERRORS * error;
        if is_clear { (self.share - self.chance) / (1.0 - self.chance) } else { 0.0 }
    }
}
