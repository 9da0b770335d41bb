//! Groups rows by the mean probability of the pairs between two clusters. This is average linkage.

use std::cmp::Reverse;

use crate::constraints::DisjointSets;

/// Probabilities are added up as integers in steps of one part in this many, so their order does not show.
const STEPS: f64 = 1e6;
/// Two clusters merge from this mean on. It is below a half, because a pair's probability knows nothing of the rows
/// that stand between its two: most pairs of a real entity's rows look doubtful by themselves. It is far enough above
/// zero that a few false links cannot chain two clusters.
const MIN_MEAN: f64 = 0.3;
/// Doubtful pairs alone make no cluster. At least one must be more likely true than not.
const MIN_BEST_PAIR: f64 = 0.5;

/// What a pair of this probability adds to the ties between its clusters.
pub fn tie(probability: f64) -> u64 {
    (probability * STEPS).round() as u64
}

/// Returns for each row the smallest row of its cluster. Each pair is two rows and their probability, and a pair
/// that is not listed has none. The sets must have their ties.
pub fn first_rows(mut sets: DisjointSets, pairs: &[([u32; 2], f64)]) -> Vec<u32> {
    let at_start = sets.first_rows();
    // Two clusters that are each other's nearest can merge at once, whatever the others do later.
    for row in 0..sets.rows() {
        let mut a = sets.root(row);
        while let Some(b) = nearest(&sets, a) {
            if nearest(&sets, b) == Some(a) {
                sets.merge(a, b);
                a = sets.root(row);
            } else {
                a = b;
            }
        }
    }
    without_doubtful_clusters(sets.first_rows(), &at_start, pairs)
}

/// The cluster with the highest mean, among those that this one may merge with. Both ends of a pair break ties in
/// the same way, so going from nearest to nearest never runs in a circle.
fn nearest(sets: &DisjointSets, root: u32) -> Option<u32> {
    let with_mean = |(other, ties): (u32, u64)| {
        let mean = ties as f64 / STEPS / (f64::from(sets.size(root)) * f64::from(sets.size(other)));
        (mean >= MIN_MEAN && sets.clash(root, other).is_none()).then_some((mean, other))
    };
    // The bits of positive floats are ordered as their values are.
    let rank = |&(mean, other): &(f64, u32)| (mean.to_bits(), Reverse((other.min(root), other.max(root))));
    sets.ties_of(root).filter_map(with_mean).max_by_key(rank).map(|(_, other)| other)
}

/// A doubtful cluster falls back into those that it started from.
fn without_doubtful_clusters(first_rows: Vec<u32>, at_start: &[u32], pairs: &[([u32; 2], f64)]) -> Vec<u32> {
    let mut is_founded = vec![false; first_rows.len()];
    for &(pair, probability) in pairs {
        let [a, b] = pair.map(|row| first_rows[row as usize]);
        is_founded[a as usize] |= a == b && probability > MIN_BEST_PAIR;
    }
    at_start
        .iter()
        .zip(first_rows)
        .map(|(&start, first)| if is_founded[first as usize] { first } else { start })
        .collect()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// Merges the two clusters with the highest mean, again and again.
    fn greedily(rows: u32, pairs: &[([u32; 2], f64)]) -> Vec<u32> {
        let mut first_rows: Vec<u32> = (0..rows).collect();
        loop {
            let mean = |[a, b]: [u32; 2]| {
                let is_between = |pair: &[u32; 2]| [[a, b], [b, a]].contains(&pair.map(|row| first_rows[row as usize]));
                let size = |first: u32| first_rows.iter().filter(|&&own| own == first).count().max(1) as f64;
                pairs.iter().filter(|pair| is_between(&pair.0)).map(|pair| pair.1).sum::<f64>() / (size(a) * size(b))
            };
            let means = (0..rows).flat_map(|b| (0..b).map(move |a| [a, b])).map(|two| (mean(two), two));
            let Some((_, [a, b])) = means.filter(|own| own.0 >= MIN_MEAN).max_by(|x, y| x.0.total_cmp(&y.0)) else {
                return without_doubtful_clusters(first_rows, &Vec::from_iter(0..rows), pairs);
            };
            first_rows.iter_mut().filter(|first| **first == b).for_each(|first| *first = a);
        }
    }

    #[test]
    fn merging_nearest_neighbours_equals_merging_the_best_first() {
        let random = &mut Rng::with_seed(1);
        for _ in 0..200 {
            let (rows, density) = (random.u32(1..14), random.f64());
            let all = (0..rows).flat_map(|b| (0..b).map(move |a| [a, b]));
            let pairs: Vec<_> =
                all.filter_map(|pair| (random.f64() < density).then_some((pair, random.f64()))).collect();
            let mut sets = DisjointSets::new(rows as usize);
            pairs.iter().for_each(|&(pair, probability)| sets.add_pair(pair, tie(probability)));
            assert_eq!(first_rows(sets, &pairs), greedily(rows, &pairs), "{pairs:?}");
        }
    }
}
