//! How much a value's frequency tells about a pair that agrees on it.
//!
//! A surname is common because many people have it, and agreeing on it then says little. But a firm's name may be
//! common because one firm has many rows, and agreeing on it says as much as ever. The matches show which it is. In the
//! first case their values are spread as those of the rows are. In the second they are spread as those of all agreeing
//! pairs are, among which common values weigh by their square.

use std::collections::BTreeMap;

use super::constants::{OWN_ROW, OWN_ROW_IN_ONE_TABLE};
use crate::link::index::Dictionary;

/// The factor is found to one part in two to this power.
const BISECTIONS: usize = 10;

pub struct ValueRarity {
    /// The geometric mean, over the rows, of their value's share. A few common values do not decide it.
    pub typical_share: f64,
    /// The number of right rows that have a value.
    pub rows: u64,
    /// The bits that agreement gains each time that a value's share halves, from 0 to 1.
    pub factor: f64,
    /// Each rarity that some values have, with the chance that a random pair agrees on one of them.
    agreements: Vec<(f64, f64)>,
}

impl ValueRarity {
    pub fn start(dictionary: &Dictionary, is_self_join: bool) -> Self {
        let mut values_by_rows: BTreeMap<usize, f64> = BTreeMap::new();
        dictionary.counted().for_each(|(_, rows)| *values_by_rows.entry(rows.max(1)).or_default() += 1.0);
        // One more row keeps a column with a single value from having a share of 1.
        let all_rows = (dictionary.present + 1) as f64;
        let shares = || values_by_rows.iter().map(|(&rows, &values)| (rows as f64 / all_rows, values));
        let typical_bits = shares().map(|(share, values)| values * share * share.log2()).sum::<f64>();
        // A row that has a list counts for each of its elements.
        let held: f64 = values_by_rows.iter().map(|(&rows, values)| rows as f64 * values).sum();
        let typical_share = (typical_bits * all_rows / held.max(1.0)).exp2().min(1.0 - 1.0 / (all_rows + 1.0));
        let own_share = if is_self_join { OWN_ROW_IN_ONE_TABLE } else { OWN_ROW } / all_rows;
        let agreement =
            |(share, values): (f64, f64)| ((typical_share / share).log2(), values * share * (share - own_share));
        Self {
            typical_share,
            rows: dictionary.present as u64,
            factor: 1.0,
            agreements: shares().map(agreement).collect(),
        }
    }

    /// What stands in for `u` in the weight of a typical value.
    pub fn typical_u(&self) -> f64 {
        self.among_matches(self.factor).map(|(_, chance)| chance).sum::<f64>().max(f64::MIN_POSITIVE)
    }

    /// Sets the factor under which the matches would agree on values of this mean rarity.
    pub fn fit(&mut self, mean_rarity: f64) {
        let [mut low, mut high] = [0.0, 1.0];
        for _ in 0..BISECTIONS {
            let middle = f64::midpoint(low, high);
            let excess: f64 = self.among_matches(middle).map(|(rarity, chance)| (rarity - mean_rarity) * chance).sum();
            *(if excess > 0.0 { &mut high } else { &mut low }) = middle;
        }
        self.factor = f64::midpoint(low, high);
    }

    fn among_matches(&self, factor: f64) -> impl Iterator<Item = (f64, f64)> {
        self.agreements.iter().map(move |&(rarity, chance)| (rarity, chance * (factor * rarity).exp2()))
    }
}
