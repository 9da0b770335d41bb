//! The likeness from which two rows can be one entity.
//!
//! Lower a threshold, and the rows gain partners: first their own entity's rows, then for a while hardly any, and then
//! ever more look-alikes. The cut lies in that valley. Its place is never certain, so it is kept as a distribution.

use super::constants::*;
use super::likeness::chance_above;
use super::pairs::Pairs;
use crate::side::Side;

/// Likeness is counted in this many steps.
const STEPS: usize = 100;
/// Growth is measured over a fall of the threshold by this many steps.
const GROWTH_STEPS: f64 = 10.0;

pub struct Cut {
    /// For each step of likeness, the logarithm of the odds that the cut lies below it.
    log_odds: Vec<f64>,
}

fn step_of(likeness: f64) -> usize {
    (likeness * STEPS as f64).round() as usize
}

fn likeness_at(step: usize) -> f64 {
    step as f64 / STEPS as f64
}

impl Cut {
    /// `likeness` has an entry for each pair. `rise_part` is as [`RISE_PART`], and `log_prior` says where the cut is
    /// expected.
    pub fn find(pairs: &Pairs, likeness: &[f64], rise_part: f64, log_prior: impl Fn(f64) -> f64) -> Self {
        let growth = Partners::count(pairs, likeness).growth();
        let weigh = |step: usize| {
            let cut = likeness_at(step);
            let lower = step_of(MIN_LIKENESS)..=step_of((cut - BANDWIDTH).max(MIN_LIKENESS));
            let rise = growth[lower].iter().copied().fold(0.0, f64::max).min(LOOK_ALIKE_GROWTH);
            let depth = rise_part * rise.ln() - growth[step].ln();
            (cut, log_prior(cut) + VALLEY_POWER * depth)
        };
        let mut places: Vec<(f64, f64)> = (step_of(MIN_LIKENESS)..=step_of(MAX_CUT)).map(weigh).collect();
        let most = places.iter().map(|&(_, log_chance)| log_chance).fold(f64::MIN, f64::max);
        places.iter_mut().for_each(|(_, chance)| *chance = (*chance - most).exp());
        let log_odds = |likeness: f64| {
            let below: f64 = places.iter().map(|&(cut, chance)| chance * chance_above(likeness, cut)).sum();
            let above: f64 = places.iter().map(|&(cut, chance)| chance * chance_above(cut, likeness)).sum();
            (below / above).ln()
        };
        Self { log_odds: (0..=STEPS + 1).map(likeness_at).map(log_odds).collect() }
    }

    /// The odds that a pair of this likeness lies above the cut.
    pub fn odds(&self, likeness: f64) -> f64 {
        let place = likeness * STEPS as f64;
        let [below, above] = [0, 1].map(|next| self.log_odds[place as usize + next]);
        (below + place.fract() * (above - below)).exp()
    }
}

/// What the sampled rows gain at each step of likeness. A row's *mass* grows with the root of its partners' number, so
/// that a few large clusters do not decide.
struct Partners {
    gained_mass: Vec<f64>,
    /// Below the end of a full list nothing is known of its row. These are the rows that end at a step, and their mass.
    ended_rows: Vec<f64>,
    ended_mass: Vec<f64>,
}

impl Partners {
    fn count(pairs: &Pairs, likeness: &[f64]) -> Self {
        let [mut gained_mass, mut ended_rows, mut ended_mass] = [(); 3].map(|()| vec![0.0; STEPS + 1]);
        for group in pairs.rivals.groups(Side::Left) {
            let mut of_row: Vec<f64> = group.iter().map(|&pair| likeness[pair as usize]).collect();
            of_row.sort_unstable_by(|a, b| b.total_cmp(a));
            let (mut partners, mut mass) = (0.0, 0.0);
            for &likeness in &of_row {
                partners += if likeness > COPY_LIKENESS { COPY_WEIGHT } else { 1.0 };
                let grown = f64::sqrt(1.0 + partners) - 1.0;
                gained_mass[step_of(likeness)] += grown - std::mem::replace(&mut mass, grown);
            }
            if pairs.is_full[pairs.all[group[0] as usize].rows[Side::Left] as usize] {
                let end = step_of(of_row[of_row.len() - 1]);
                ended_rows[end] += 1.0;
                ended_mass[end] += mass;
            }
        }
        Self { gained_mass, ended_rows, ended_mass }
    }

    /// For each step, the share by which the mass grows there.
    fn growth(&self) -> Vec<f64> {
        // Above all pairs, one imagined row keeps the share from being 0 over 0.
        let (mut mass, mut unknown, mut growth) = (1.0, 0.0, vec![0.0; STEPS + 1]);
        for step in (step_of(MIN_LIKENESS)..=STEPS).rev() {
            mass += self.gained_mass[step];
            let gained = GROWTH_STEPS * self.gained_near(step) + START_GROWTH + unknown * LOOK_ALIKE_GROWTH;
            growth[step] = gained / (mass + unknown) + MIN_GROWTH;
            mass -= self.ended_mass[step];
            unknown += FULL_LIST_MASS * self.ended_rows[step];
        }
        growth
    }

    /// The mean gain of the steps around this one. The search missed those below the least likeness.
    fn gained_near(&self, step: usize) -> f64 {
        let bell = |other: usize| (-((likeness_at(other) - likeness_at(step)) / BANDWIDTH).powi(2) / 2.0).exp();
        let searched = step_of(MIN_LIKENESS) + 1..=2 * STEPS;
        let gained = |other: usize| self.gained_mass.get(other).map_or(0.0, |mass| mass * bell(other));
        searched.clone().map(gained).sum::<f64>() / searched.map(bell).sum::<f64>()
    }
}
