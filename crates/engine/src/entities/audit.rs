//! `PRL_AUDIT`: a stratified random sample of a result's pairs, from whose answers error rates can be estimated.

use std::collections::{BTreeMap, BinaryHeap};
use std::fmt;
use std::sync::Arc;

use arrow::array::Float64Array;
use arrow::datatypes::{DataType, Field};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::ranking::Ranking;
use crate::context::QueryContext;
use crate::error::{Result, invalid};
use crate::link::weight;
use crate::operator::{BuildInputs, Matcher, Operator};
use crate::text::stable_hash;

/// The column with the number of pairs that a drawn one stands for.
pub const SAMPLING_WEIGHT: &str = "sampling_weight";
/// The probabilities at which one band ends and the next begins.
const BAND_LIMITS: [f64; 5] = [0.1, 0.5, 0.9, 0.99, 0.999];
/// An audit is there to find the errors that the model does not expect, so no pair counts as surer than this.
const MIN_DOUBT: f64 = 0.05;
/// Bands are left out if a stratum would get fewer pairs than this on average.
const MIN_ROWS_PER_STRATUM: usize = 4;
const PAIR_BYTES: usize = size_of::<[&str; 8]>();

/// A group, a status, and a band of probabilities.
type Stratum<'a> = (&'a str, &'a str, usize);

/// The left side is one row, whose matches are the drawn pairs. The right side has all pairs. Its columns are two keys,
/// the score, the status and the group.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Audit {
    pub rows: usize,
    pub seed: i64,
    /// Whether the score is a weight in bits, and not a probability or a similarity.
    pub has_weights: bool,
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at random, seed={}", self.seed)
    }
}

impl Operator for Audit {
    fn added_fields(&self) -> Vec<Field> {
        vec![Field::new(SAMPLING_WEIGHT, DataType::Float64, true)]
    }

    fn needs_whole_left(&self) -> bool {
        false
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let pairs = &inputs.right;
        let _reservation = context.memory.reserve(pairs.len * PAIR_BYTES)?;
        let [a_keys, b_keys, scores, statuses, groups] =
            [0, 1, 2, 3, 4].map(|column| Vec::from_iter(pairs.columns[column].texts()));
        let probability = |row: usize| {
            let score: f64 = scores[row].parse().unwrap_or(0.0);
            if self.has_weights { weight::probability(score, 0.5) } else { score }
        };
        // The hashes follow from the keys alone, so the order of the rows does not show.
        let hash = |row: usize| stable_hash(&format!("{}\0{}\0{}", self.seed, a_keys[row], b_keys[row]));
        let mut shuffled: Vec<(u64, usize)> = (0..pairs.len).map(|row| (hash(row), row)).collect();
        shuffled.sort_unstable();
        let strata_with = |limits: &[f64]| {
            let mut strata: BTreeMap<Stratum<'_>, Vec<(u64, usize)>> = BTreeMap::new();
            for &(hash, row) in &shuffled {
                let band = limits.partition_point(|&limit| limit <= probability(row));
                strata.entry((groups[row], statuses[row], band)).or_default().push((hash, row));
            }
            strata
        };
        let mut strata = strata_with(&BAND_LIMITS);
        if strata.len() * MIN_ROWS_PER_STRATUM > self.rows {
            strata = strata_with(&[]);
        }
        if strata.len() > self.rows {
            invalid!(
                "an audit needs a pair of each status in each group, which takes at least rows => {}. Give more rows, or fewer groups",
                strata.len()
            );
        }

        let mut group_sizes: HashMap<&str, usize> = HashMap::new();
        groups.iter().for_each(|&group| *group_sizes.entry(group).or_default() += 1);
        // This is Neyman's allocation, but a group's share grows only by the root of its size, so that a small one gets
        // a usable rate too.
        let claim = |(&(group, ..), members): (&Stratum<'_>, &Vec<(u64, usize)>)| {
            let mean = members.iter().map(|&(_, row)| probability(row)).sum::<f64>() / members.len() as f64;
            let chance = mean.clamp(MIN_DOUBT, 1.0 - MIN_DOUBT);
            let spread = (chance * (1.0 - chance)).sqrt();
            (members.len(), members.len() as f64 * spread / (group_sizes[group] as f64).sqrt())
        };
        let sizes = allocate(self.rows, &Vec::from_iter(strata.iter().map(claim)));
        let mut drawn = Vec::new();
        for (members, size) in strata.values().zip(sizes) {
            // Within a stratum the hashes are the smallest, and so would sort the strata by their size.
            let shuffled_anew =
                |&(hash, row): &(u64, usize)| (hash.reverse_bits(), row, members.len() as f64 / size as f64);
            drawn.extend(members[..size].iter().map(shuffled_anew));
        }
        // In a random order, the first half of an audit is a random sample too.
        drawn.sort_unstable_by_key(|&(hash, row, _)| (hash, row));
        let weights = Float64Array::from_iter_values(drawn.iter().map(|own| own.2));
        Ok(Arc::new(Ranking::new(drawn.iter().map(|own| own.1).collect(), vec![Arc::new(weights)])))
    }
}

/// Shares out the rows among strata, each given by its size and its claim. Each gets at least one, and at most its size.
fn allocate(rows: usize, strata: &[(usize, f64)]) -> Vec<usize> {
    let mut sizes = vec![1; strata.len()];
    // This is how much a further row lowers the variance. The bits of positive floats are ordered as their values are.
    let gain = |stratum: usize, size: usize| {
        let (members, claim) = strata[stratum];
        (size < members).then(|| ((claim * claim / (size * (size + 1)) as f64).to_bits(), stratum))
    };
    let mut gains: BinaryHeap<(u64, usize)> = (0..strata.len()).filter_map(|stratum| gain(stratum, 1)).collect();
    for _ in strata.len()..rows {
        let Some((_, stratum)) = gains.pop() else { break };
        sizes[stratum] += 1;
        gains.extend(gain(stratum, sizes[stratum]));
    }
    sizes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_shared_by_the_claims_within_the_sizes() {
        assert_eq!(allocate(41, &[(1000, 30.0), (1000, 10.0), (1000, 0.01)]), [30, 10, 1]);
        assert_eq!(allocate(40, &[(5, 30.0), (1000, 10.0)]), [5, 35]);
        assert_eq!(allocate(40, &[(5, 1.0), (3, 1.0)]), [5, 3]);
    }
}
