//! The chance that a pair is true, given the other candidates of its two rows.
//!
//! If the right side holds each entity once, a left row has one partner at most, and its candidates are rivals. The
//! same goes the other way round. A rival counts for as much as it is free itself, so the two sides pass messages
//! in turns. This is belief propagation on a matching.

use serde::{Deserialize, Serialize};

use crate::side::Side;

/// Each round carries a claim two pairs further. Longer chains are rare, and further rounds would count the same
/// evidence again wherever pairs form a circle.
const ROUNDS: usize = 4;
/// Odds are kept within this many bits, so that their sums and their inverses stay finite.
const MAX_BITS: f64 = 900.0;

/// How one input holds its entities.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Population {
    /// How likely an entity is to have a further row: 0 if each stands once, and 1 if it may stand many times.
    pub duplicates: f64,
    /// The share of the rows that have a partner in the other input.
    pub matched: f64,
}

impl Population {
    pub fn has_rivals(self) -> bool {
        self.duplicates < 1.0
    }
}

/// What multiplies a pair's odds for its row on this side, if the odds of the row's other pairs add up to `rivals`.
/// With none it is above 1, because the row probably has a partner and there is no other.
fn factor(inputs: &[Population; 2], side: Side, rivals: f64) -> f64 {
    let duplicates = inputs[side.other()].duplicates;
    duplicates + (1.0 - duplicates) / (1.0 - inputs[side].matched + rivals)
}

/// The most bits that a lack of rivals can add to a pair's odds.
pub fn max_gain_bits(inputs: &[Population; 2]) -> f64 {
    Side::BOTH.into_iter().map(|side| factor(inputs, side, 0.0).log2()).sum()
}

pub fn odds_of(bits: f64) -> f64 {
    bits.clamp(-MAX_BITS, MAX_BITS).exp2()
}

/// A pair of rows.
#[derive(Clone, Copy)]
pub struct Claim {
    pub rows: [u32; 2],
    /// A pair that is no rival gets its probability, and changes no other's.
    pub is_rival: bool,
}

/// Some pairs, grouped by the rows that they compete for.
pub struct Rivals {
    claims: Vec<Claim>,
    /// For each side, the pairs' positions in the order of their rows on that side.
    by_row: [Vec<u32>; 2],
}

impl Rivals {
    pub fn among(claims: Vec<Claim>) -> Self {
        let by_row = Side::BOTH.map(|side| {
            let mut positions: Vec<u32> = (0..claims.len() as u32).collect();
            positions.sort_by_key(|&position| claims[position as usize].rows[side]);
            positions
        });
        Self { claims, by_row }
    }

    /// Lists the positions of each row's pairs.
    pub fn groups(&self, side: Side) -> impl Iterator<Item = &[u32]> {
        let row = move |position: &u32| self.claims[*position as usize].rows[side];
        self.by_row[side].chunk_by(move |a, b| row(a) == row(b))
    }

    /// Turns the odds that each pair has by itself into its probability. The order of the pairs does not show.
    pub fn probabilities(&self, odds: &[f64], inputs: &[Population; 2]) -> Vec<f64> {
        let factors = self.factors(odds, inputs);
        let probability = |(pair, own): (usize, &f64)| {
            let odds = own * factors[Side::Left][pair] * factors[Side::Right][pair];
            odds / (1.0 + odds)
        };
        odds.iter().enumerate().map(probability).collect()
    }

    /// For each side, what each pair's odds are multiplied by for its row there.
    pub fn factors(&self, odds: &[f64], inputs: &[Population; 2]) -> [Vec<f64>; 2] {
        let mut factors = Side::BOTH.map(|side| vec![factor(inputs, side, 0.0); odds.len()]);
        let mut sorted = Vec::new();
        let contested = Side::BOTH.into_iter().filter(|side| inputs[side.other()].has_rivals());
        for side in contested.cycle().take(2 * ROUNDS) {
            for group in self.groups(side).filter(|group| group.len() > 1) {
                let strength = |factors: &[Vec<f64>; 2], pair: usize| {
                    if self.claims[pair].is_rival { odds[pair] * factors[side.other()][pair] } else { 0.0 }
                };
                sorted.clear();
                sorted.extend(group.iter().map(|&pair| strength(&factors, pair as usize)));
                sorted.sort_unstable_by(f64::total_cmp);
                // Taking the strongest out of a total would lose all the others to rounding.
                let strongest = sorted.pop().unwrap_or(0.0);
                let rest: f64 = sorted.iter().sum();
                for pair in group.iter().map(|&pair| pair as usize) {
                    factors[side][pair] = factor(inputs, side, strongest - strength(&factors, pair) + rest);
                }
            }
        }
        factors
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// Adds up the odds of all sets of pairs in which no row stands twice.
    fn by_enumeration(claims: &[Claim], odds: &[f64]) -> Vec<f64> {
        let (mut total, mut with_pair) = (0.0, vec![0.0; claims.len()]);
        for set in 0..1u32 << claims.len() {
            let members: Vec<usize> = (0..claims.len()).filter(|pair| set >> pair & 1 == 1).collect();
            let clash = |a: usize, b: usize| a < b && (0..2).any(|side| claims[a].rows[side] == claims[b].rows[side]);
            if !members.iter().any(|&a| members.iter().any(|&b| clash(a, b))) {
                let product: f64 = members.iter().map(|&pair| odds[pair]).product();
                total += product;
                members.iter().for_each(|&pair| with_pair[pair] += product);
            }
        }
        with_pair.iter().map(|sum| sum / total).collect()
    }

    #[test]
    fn pairs_without_a_circle_get_the_probabilities_of_all_matchings() {
        let random = &mut Rng::with_seed(1);
        let inputs = [0.5, 0.75].map(|matched| Population { duplicates: 0.0, matched });
        for _ in 0..300 {
            // Each pair adds one new row, so the pairs form a tree.
            let mut claims = vec![Claim { rows: [0, 0], is_rival: true }];
            for new_row in 1..random.u32(1..7) {
                let mut claim = claims[random.usize(..claims.len())];
                claim.rows[random.usize(..2)] = new_row;
                claims.push(claim);
            }
            let odds: Vec<f64> = claims.iter().map(|_| odds_of(random.f64() * 80.0 - 10.0)).collect();
            let expected = by_enumeration(&claims, &odds.iter().map(|odds| odds / (0.5 * 0.25)).collect::<Vec<_>>());
            let found = Rivals::among(claims).probabilities(&odds, &inputs);
            assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-9), "{found:?} {expected:?}");
        }
    }
}
