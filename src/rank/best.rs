//! The best k right rows of one left row.

use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hit {
    pub score: i64,
    /// Among equal scores the smaller row ranks first.
    pub row: u32,
}

/// Up to this k, the bar is raised after every hit. Above it, when the list has doubled.
const EAGER_K: usize = 16;

/// Takes hits in any order. A row may be offered again, and counts with its highest score.
#[derive(Clone)]
pub struct Best {
    k: usize,
    hits: Vec<Hit>,
    /// Only a hit that ranks before this one can change the result.
    bar: Hit,
    settle_at: usize,
}

impl Best {
    pub fn new(k: usize, least_score: i64) -> Self {
        Self { k, hits: Vec::new(), bar: Hit { score: least_score, row: u32::MAX }, settle_at: k.min(EAGER_K) }
    }

    pub fn len(&self) -> usize {
        self.hits.len()
    }

    /// The least score that can still matter.
    pub fn floor(&self) -> i64 {
        self.bar.score
    }

    /// The least score that can still matter among the rows from `row` on.
    pub fn floor_from(&self, row: u32) -> i64 {
        self.bar.score.saturating_add(i64::from(row >= self.bar.row))
    }

    #[inline]
    pub fn wants(&self, score: i64, row: u32) -> bool {
        score >= self.floor_from(row)
    }

    #[inline]
    pub fn push(&mut self, hit: Hit) {
        if self.wants(hit.score, hit.row) {
            self.hits.push(hit);
            if self.hits.len() >= self.settle_at {
                self.settle();
            }
        }
    }

    /// The best k in order, and one more if it ties with the last. That one only witnesses the
    /// tie: it need not be the next in order.
    pub fn finish(mut self) -> Vec<Hit> {
        self.settle();
        self.hits
    }

    /// Brings the floor up to date.
    pub fn settle(&mut self) {
        if self.hits.len() > 1 {
            self.hits.sort_unstable_by_key(|hit| (hit.row, Reverse(hit.score)));
            self.hits.dedup_by_key(|hit| hit.row);
            self.hits.sort_unstable_by_key(|hit| (Reverse(hit.score), hit.row));
        }
        if let Some(&last) = self.hits.get(self.k - 1) {
            let is_tied = self.hits.get(self.k).is_some_and(|next| next.score == last.score);
            self.hits.truncate(self.k + usize::from(is_tied));
            self.bar = if is_tied { last } else { Hit { row: u32::MAX, ..last } };
        }
        if self.k > EAGER_K {
            self.settle_at = (2 * self.hits.len()).max(EAGER_K);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_order_of_offers_equals_sorting() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let k = [1, 2, 5, 20, usize::MAX][random.usize(..5)];
            let mut all: Vec<Hit> = (0..random.u32(..80)).map(|row| Hit { score: random.i64(-3..6), row }).collect();
            let mut offers = [all.clone(), all.clone()].concat();
            random.shuffle(&mut offers);
            let mut best = Best::new(k, 0);
            offers.into_iter().for_each(|hit| best.push(hit));
            let found = best.finish();

            all.retain(|hit| hit.score >= 0);
            all.sort_by_key(|hit| (-hit.score, hit.row));
            let kept = k.min(all.len());
            let is_tied = all.len() > kept && all[kept].score == all[kept - 1].score;
            assert_eq!(found[..kept], all[..kept]);
            assert_eq!(found.len(), kept + usize::from(is_tied));
        }
    }
}
