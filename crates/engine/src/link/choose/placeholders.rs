//! Finds the values that stand for "not known", by how they behave. A row that has a real value shares it with its
//! partner, however common it is. A row that has a placeholder does not.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;
use rayon::prelude::*;

use super::cell::Cell;
use super::evidence::Evidence;
use crate::link::values::{Pairing, Values};
use crate::side::Side;

/// A column must agree in this share of the pairs for a value that does not to stand out. More is not assumed.
const USUAL_AGREEMENT: std::ops::RangeInclusive<f64> = 0.7..=0.9;
/// A placeholder is taken to agree in this share of its pairs, where both sides have it.
const PLACEHOLDER_AGREEMENT: f64 = 0.2;
/// The evidence that a value needs. A column has thousands of values, and chance gives one in 2^12 this much.
const MIN_BITS: f64 = 12.0;
/// If more of the differing partners than this have one value, that is another name for the same thing.
const MAX_SAME_PARTNER: f64 = 0.7;
/// A rarer value that seldom agrees is an error, such as a forename among the surnames, and may be personal.
const MIN_SHARE: f64 = 0.005;
/// A value stands out by its number if it has this many times the rows of the value of this rank.
const MIN_SURPLUS: usize = 5;
const ORDINARY_RANK: usize = 5;
/// A capital city stands out like that too. So either the pairs are enough to hold a real value this many times, or the
/// value has the surplus below, which no real one reaches.
const MIN_EXPECTED_PAIRS: f64 = 8.0;
const SURE_SURPLUS: usize = 20;
/// Among fewer values than this, one may well be much the commonest.
const MIN_DISTINCT: usize = 30;
/// This many pairs that mostly agree show that a value is real.
const MIN_CONFIRMING_PAIRS: usize = 3;
/// This many rows with one value are held against each other, to see whether they are one entity.
const HOLDERS: usize = 30;
/// Strangers agree in no more than this share of their other columns, beyond chance.
const MAX_STRANGERS_KAPPA: f64 = 1.0 / 3.0;

/// A longer text that many rows hold says something, and might be personal. A saved model would hold it too.
const MAX_CHARACTERS: usize = 32;

/// The confirmed pairs that have one value on one side.
#[derive(Default)]
struct Partners<'a> {
    agreeing: usize,
    differing: BTreeMap<&'a str, usize>,
}

impl Partners<'_> {
    fn len(&self) -> usize {
        self.agreeing + self.differing.values().sum::<usize>()
    }

    /// How often the column's other pairs agree. `all` are the number of all its pairs, and of those that agree.
    fn usual_agreement(&self, [all, all_agreeing]: [usize; 2]) -> f64 {
        ((all_agreeing - self.agreeing) as f64 / (all - self.len()).max(1) as f64).min(*USUAL_AGREEMENT.end())
    }

    fn show_a_real_value(&self, all: [usize; 2]) -> bool {
        let least_share = f64::midpoint(PLACEHOLDER_AGREEMENT, self.usual_agreement(all));
        self.len() >= MIN_CONFIRMING_PAIRS && self.agreeing as f64 >= least_share * self.len() as f64
    }

    fn show_a_placeholder(&self, all: [usize; 2]) -> bool {
        let usual = self.usual_agreement(all);
        let (agreeing, differing) = (self.agreeing as f64, (self.len() - self.agreeing) as f64);
        let bits = agreeing * (PLACEHOLDER_AGREEMENT / usual).log2()
            + differing * ((1.0 - PLACEHOLDER_AGREEMENT) / (1.0 - usual)).log2();
        USUAL_AGREEMENT.contains(&usual)
            && bits >= MIN_BITS
            && self.differing.values().all(|&count| count as f64 <= MAX_SAME_PARTNER * differing)
    }
}

/// Returns the placeholders of each pairing, in the spelling that its argument `gaps` takes.
pub fn find_placeholders(evidence: &Evidence, pairings: &[&Pairing]) -> Vec<Vec<String>> {
    let outcomes: Vec<_> = pairings.par_iter().map(|pairing| evidence.outcomes(pairing)).collect();
    let of_pairing = |(index, pairing): (usize, &&Pairing)| {
        let mut found = BTreeSet::new();
        if pairing.column.has_lists() {
            return Vec::new();
        }
        // A placeholder may fill two columns at once, and must not keep its own pairs from being confirmed.
        let without = |other: usize| evidence.confirmed(&outcomes, &[index, other]);
        let confirmed: BTreeSet<usize> = (0..pairings.len()).flat_map(without).collect();
        let read =
            |rows, side: Side| Values::read(&pairing.expressions[side].evaluate(rows), pairing.column.plain_domain());
        let values = Side::BOTH.map(|side| read(&evidence.pairs[side], side));
        let pairs: Vec<([&str; 2], bool)> = (confirmed.iter())
            .filter_map(|&pair| Some(([values[0].of_row(pair)?, values[1].of_row(pair)?], outcomes[index][pair]?)))
            .collect();
        let all = [pairs.len(), pairs.iter().filter(|pair| pair.1).count()];
        for side in Side::BOTH {
            let mut partners: BTreeMap<&str, Partners<'_>> = BTreeMap::new();
            for &(texts, agrees) in &pairs {
                let own = partners.entry(texts[side]).or_default();
                *if agrees { &mut own.agreeing } else { own.differing.entry(texts[side.other()]).or_default() } += 1;
            }
            let sample = read(&evidence.samples[side], side);
            let counts = count_rows(&sample);
            let (rows, ordinary) = (counts.values().sum::<usize>() as f64, rows_of_ordinary_value(&counts));
            for (&text, &count) in counts.iter().filter(|(_, count)| **count as f64 >= MIN_SHARE * rows) {
                let own = partners.get(text);
                let has_pairs_to_show = count as f64 / rows * pairs.len() as f64 >= MIN_EXPECTED_PAIRS;
                let others = pairings.iter().enumerate().filter(|&(other, _)| other != index).map(|(_, &other)| other);
                let stands_out = count / ordinary >= if has_pairs_to_show { MIN_SURPLUS } else { SURE_SURPLUS }
                    && !own.is_some_and(|own| own.show_a_real_value(all))
                    && are_strangers(evidence, side, &holders(&sample, text), others);
                if stands_out || own.is_some_and(|own| own.show_a_placeholder(all)) {
                    found.insert(text.to_owned());
                }
            }
        }
        found.into_iter().filter(|text| text.chars().count() <= MAX_CHARACTERS).collect()
    };
    pairings.par_iter().enumerate().map(of_pairing).collect()
}

fn count_rows(values: &Values) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    (0..values.entries.len())
        .filter_map(|row| values.of_row(row))
        .for_each(|text| *counts.entry(text).or_default() += 1);
    counts
}

/// Among few values, none can stand out against this.
fn rows_of_ordinary_value(counts: &HashMap<&str, usize>) -> usize {
    let mut rows: Vec<usize> = counts.values().copied().collect();
    if rows.len() < MIN_DISTINCT {
        usize::MAX
    } else {
        *rows.select_nth_unstable_by(ORDINARY_RANK - 1, |a, b| b.cmp(a)).1
    }
}

fn holders(values: &Values, text: &str) -> Vec<u32> {
    (0..values.entries.len() as u32).filter(|&row| values.of_row(row as usize) == Some(text)).take(HOLDERS).collect()
}

/// Whether these rows of a sample have little else in common. Otherwise they may be the many rows of one entity.
fn are_strangers<'a>(evidence: &Evidence, side: Side, rows: &[u32], others: impl Iterator<Item = &'a Pairing>) -> bool {
    let sample = &evidence.samples[side];
    let groups = [sample.take(rows), sample.take(&Vec::from_iter(0..HOLDERS.min(sample.len) as u32))];
    let kappa = |pairing: &Pairing| {
        let [among_holders, among_any] = groups.each_ref().map(|group| {
            let cells = Cell::of_rows(&pairing.expressions[side].evaluate(group), evidence.bridge);
            let outcomes: Vec<bool> = cells.windows(2).filter_map(|two| two[0].agrees(&two[1])).collect();
            (!outcomes.is_empty())
                .then(|| outcomes.iter().filter(|&&agrees| agrees).count() as f64 / outcomes.len() as f64)
        });
        let chance = among_any.filter(|&chance| chance < 1.0)?;
        Some((among_holders? - chance) / (1.0 - chance))
    };
    let kappas: Vec<f64> = others.filter_map(kappa).collect();
    !kappas.is_empty() && kappas.iter().sum::<f64>() <= MAX_STRANGERS_KAPPA * kappas.len() as f64
}
