//! The best k right rows of one left row.

use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hit {
    pub score: i64,
    /// Among equal scores the smaller row ranks first.
    pub row: u32,
}

impl Hit {
    /// A pair of which a person has said that it matches. It ranks before all others, and passes every threshold.
    pub fn decided(row: u32) -> Self {
        Self { score: 1 << 40, row }
    }

    pub fn is_decided(self) -> bool {
        self == Self::decided(self.row)
    }
}

/// After the first few hits of a row, only those are wanted that come close to its best.
#[derive(Clone, Copy, Debug)]
pub struct Margin {
    /// This many hits are wanted however far behind they are.
    pub after: usize,
    pub score: i64,
}

impl Margin {
    /// Drops the unwanted ones from sorted hits. Returns the least score that is still wanted, once there is one.
    pub fn cut(self, hits: &mut Vec<Hit>) -> Option<i64> {
        let least = hits.get(self.after - 1)?.score.min(hits[0].score - self.score);
        hits.truncate(hits.partition_point(|hit| hit.score >= least));
        Some(least)
    }
}

/// Up to this k, the hits are sorted after every push. Above it, they are sorted when their number has doubled.
const EAGER_K: usize = 16;

/// Takes hits in any order. A row may be offered again, and counts with its highest score.
#[derive(Clone)]
pub struct TopK {
    k: usize,
    margin: Option<Margin>,
    hits: Vec<Hit>,
    /// Only a hit that ranks before this one can change the result.
    cutoff: Hit,
    settle_at: usize,
}

impl TopK {
    pub fn new(k: usize, min_score: i64) -> Self {
        Self::within(k, None, min_score)
    }

    pub fn within(k: usize, margin: Option<Margin>, min_score: i64) -> Self {
        let settle_at = margin.map_or(k, |margin| margin.after).min(EAGER_K);
        Self { k, margin, hits: Vec::new(), cutoff: Hit { score: min_score, row: u32::MAX }, settle_at }
    }

    pub(crate) fn len(&self) -> usize {
        self.hits.len()
    }

    /// The least score that can still matter.
    pub fn min_score(&self) -> i64 {
        self.cutoff.score
    }

    /// The least score that can still matter among the rows from `row` on.
    pub fn min_score_from(&self, row: u32) -> i64 {
        self.cutoff.score.saturating_add(i64::from(row >= self.cutoff.row))
    }

    #[inline]
    pub fn wants(&self, score: i64, row: u32) -> bool {
        score >= self.min_score_from(row)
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

    /// Returns the best k in order, and one more if it ties with the last. That extra hit only shows that
    /// there is a tie, and need not be the next in order.
    pub fn finish(mut self) -> Vec<Hit> {
        self.settle();
        self.hits
    }

    /// Sorts and cuts the hits, which brings [`Self::min_score`] up to date.
    pub fn settle(&mut self) {
        if self.hits.len() > 1 {
            self.hits.sort_unstable_by_key(|hit| (hit.row, Reverse(hit.score)));
            self.hits.dedup_by_key(|hit| hit.row);
            self.hits.sort_unstable_by_key(|hit| (Reverse(hit.score), hit.row));
        }
        if let Some(least) = self.margin.and_then(|margin| margin.cut(&mut self.hits))
            && least > self.cutoff.score
        {
            self.cutoff = Hit { score: least, row: u32::MAX };
        }
        if let Some(&last) = self.hits.get(self.k - 1) {
            let is_tied = self.hits.get(self.k).is_some_and(|next| next.score == last.score);
            self.hits.truncate(self.k + usize::from(is_tied));
            self.cutoff = if is_tied { last } else { Hit { row: u32::MAX, ..last } };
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
            let mut best = TopK::new(k, 0);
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
