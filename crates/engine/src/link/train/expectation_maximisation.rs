//! Expectation maximisation over the pairs that could be matches.

use crate::link::attribute_set::MAX_ATTRIBUTES;
use crate::link::model::{Level, Model, TestKind};
use crate::link::weight::log_odds;

/// The starting values count as this many matches. That keeps rare levels and small inputs sane.
const START_MATCHES: f64 = 5.0;
/// The `m` that the first and the last level start from.
const START_EXACT: f64 = 0.85;
const START_ELSE: f64 = 0.07;
/// The share of left rows that are taken to have a match at first.
const START_SHARE: f64 = 0.5;
const MAX_STEPS: usize = 100;
/// The estimate has converged when the posteriors change by less than this share of their sum.
const CONVERGED: f64 = 1e-5;

/// One comparison's level in a pair, and the chance of that level if the pair is a non-match.
pub struct Evidence {
    pub attribute: usize,
    pub level: usize,
    pub u: f64,
}

pub struct Candidate {
    pub left: u32,
    pub right: u32,
    /// There is one entry for each comparison that has both values.
    pub evidence: Vec<Evidence>,
    /// The chance that the pair is a match, under the estimate so far.
    pub posterior: f64,
}

pub struct Fit {
    pub model: Model,
    /// The candidates are in the order of their left rows.
    pub candidates: Vec<Candidate>,
    /// For each comparison, whether its `m` is to be learned.
    is_learned: Vec<bool>,
    /// The number of matches that a left row is expected to have.
    share: f64,
    right_rows: f64,
    is_self_join: bool,
}

/// Each level in between starts at half of the one before. Long texts seldom agree exactly, so their
/// levels start out even.
fn starting_m(levels: &[Level]) -> Vec<f64> {
    if levels.iter().any(|level| level.test.kind == TestKind::Ngram) {
        return (0..levels.len()).map(|index| if index == 0 { 0.5 } else { 0.5 / (levels.len() - 1) as f64 }).collect();
    }
    let between = (0..levels.len() - 2).map(|index| (1.0 - START_EXACT - START_ELSE) * 0.5f64.powi(index as i32 + 1));
    let mut m: Vec<f64> = [START_EXACT].into_iter().chain(between).collect();
    m.push(1.0 - m.iter().sum::<f64>());
    m
}

impl Fit {
    /// `given` is the user's model, and `model` is the same with every `u` filled in.
    pub fn start(given: &Model, mut model: Model, right_rows: usize, is_self_join: bool) -> Self {
        let is_learned: Vec<bool> = given.comparisons.iter().map(|comparison| comparison.lacks_m()).collect();
        for (comparison, _) in model.comparisons.iter_mut().zip(&is_learned).filter(|(_, is_learned)| **is_learned) {
            let counts = vec![0.0; comparison.levels.len()];
            set_m(&mut comparison.levels, &counts);
        }
        Self {
            model,
            candidates: Vec::new(),
            is_learned,
            share: START_SHARE,
            right_rows: right_rows as f64,
            is_self_join,
        }
    }

    /// The expected number of matches among the candidates.
    pub fn matches(&self) -> f64 {
        self.candidates.iter().map(|candidate| candidate.posterior).sum()
    }

    fn prior(&self) -> f64 {
        (self.share / self.right_rows).min(0.5)
    }

    /// The weight at which a pair is as likely a match as not. It does not rise when few matches have
    /// been found so far, which would keep the others from being found.
    pub fn even_odds_bits(&self) -> f64 {
        -log_odds((self.share.max(START_SHARE) / self.right_rows).min(0.5))
    }

    /// Iterates over these candidates, which were found for `sample_rows` left rows, until the estimate converges.
    pub fn improve(&mut self, candidates: Vec<Candidate>, sample_rows: usize) {
        self.candidates = candidates;
        for _ in 0..MAX_STEPS {
            let change = self.expect();
            self.maximise(sample_rows);
            if change <= CONVERGED * self.matches() {
                break;
            }
        }
        self.model.prior = Some(self.prior());
    }

    /// The expectation step. Returns how much the posteriors have changed.
    fn expect(&mut self) -> f64 {
        let (prior, comparisons) = (self.prior(), &self.model.comparisons);
        let implications = self.model.implications();
        let ratio = |&Evidence { attribute, level, u }: &Evidence| {
            let ratio = comparisons[attribute].levels[level].m.unwrap_or(u) / u;
            if level == 0 { ratio.max(1.0) } else { ratio }
        };
        let odds = |candidate: &Candidate| {
            let mut ratios = [1.0; MAX_ATTRIBUTES];
            candidate.evidence.iter().for_each(|evidence| ratios[evidence.attribute] = ratio(evidence));
            let own = ratios;
            for &(source, implied, keeps) in &implications {
                ratios[implied] = ratios[implied].min((own[implied] / own[source]).max(keeps.exp2()));
                // Someone who moves differs in street, postcode and city at once. Counted three times, that
                // would hide all movers, and then learning would conclude that there are none.
                if own[implied] < 1.0 && own[source] < 1.0 {
                    ratios[implied] = ratios[implied].max((own[implied] / own[source]).min(1.0));
                }
            }
            ratios[..comparisons.len()].iter().fold(prior, |odds, ratio| (odds * ratio).min(1e200))
        };
        let mut change = 0.0;
        for of_row in self.candidates.chunk_by_mut(|a, b| a.left == b.left) {
            let row_odds: Vec<f64> = of_row.iter().map(odds).collect();
            // Across two tables a row's candidates compete, so its relatives cannot pass for it.
            // Within one table it may have any number of duplicates.
            let all_odds: f64 = row_odds.iter().sum();
            for (candidate, own) in of_row.iter_mut().zip(row_odds) {
                let posterior =
                    own / if self.is_self_join { 1.0 - prior + own } else { (1.0 - self.share).max(0.01) + all_odds };
                change += (posterior - std::mem::replace(&mut candidate.posterior, posterior)).abs();
            }
        }
        change
    }

    fn maximise(&mut self, sample_rows: usize) {
        self.share = self.matches().max(0.1) / sample_rows as f64;
        let mut counts: Vec<Vec<f64>> =
            self.model.comparisons.iter().map(|comparison| vec![0.0; comparison.levels.len()]).collect();
        for candidate in &self.candidates {
            candidate
                .evidence
                .iter()
                .for_each(|evidence| counts[evidence.attribute][evidence.level] += candidate.posterior);
        }
        for ((comparison, counts), _) in
            self.model.comparisons.iter_mut().zip(counts).zip(&self.is_learned).filter(|(_, is_learned)| **is_learned)
        {
            set_m(&mut comparison.levels, &counts);
        }
    }

    /// Warns of signs that the learned matches are groups, such as households, and not one thing each.
    pub fn warnings(&self) -> Vec<String> {
        let is_odd = |levels: &[Level]| levels[0].u < Some(0.02) && levels[levels.len() - 1].m > Some(0.6);
        let odd = self
            .model
            .comparisons
            .iter()
            .zip(&self.is_learned)
            .filter(|(comparison, is_learned)| **is_learned && is_odd(&comparison.levels));
        let warning = |field: &str| {
            format!(
                "most of the learned matches disagree on {field}. If they should agree, the model has found groups such as households: leave out the columns that those share"
            )
        };
        odd.map(|(comparison, _)| warning(&comparison.field)).collect()
    }
}

/// Smooths the counted matches, and pools neighbouring levels until no looser one weighs more than a stricter one.
fn set_m(levels: &mut [Level], counts: &[f64]) {
    let total = counts.iter().sum::<f64>() + START_MATCHES;
    let starts = starting_m(levels);
    for ((level, count), start) in levels.iter_mut().zip(counts).zip(starts) {
        level.m = Some(((count + START_MATCHES * start) / total).max(1e-12));
    }
    // A moved value is neither stricter nor looser than a misspelled one.
    let mut ordered: Vec<&mut Level> = levels.iter_mut().filter(|level| level.test.kind != TestKind::Moved).collect();
    let mut pools: Vec<(f64, f64, usize)> = Vec::new();
    for level in &ordered {
        let mut pool = (level.m.unwrap_or(1.0), level.u.unwrap_or(1.0), 1);
        while let Some((m, u, len)) = pools.pop_if(|&mut (m, u, _)| m / u < pool.0 / pool.1) {
            pool = (pool.0 + m, pool.1 + u, pool.2 + len);
        }
        pools.push(pool);
    }
    let ratios = pools.into_iter().flat_map(|(m, u, len)| std::iter::repeat_n(m / u, len));
    for (level, ratio) in ordered.iter_mut().zip(ratios) {
        level.m = level.u.map(|u| (u * ratio).min(0.99999));
    }
}
