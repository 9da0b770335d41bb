//! Picks the pairs whose answers would teach the weights most.
//!
//! A pair is worth asking about if it is near even odds, or if the weights that it rests on are so uncertain that it may
//! be. Each pick is taken as answered, which leaves less to learn from the pairs that are like it. The model may be sure
//! and wrong, so some questions check the pairs that it is sure of.

use rayon::prelude::*;

use super::constants::*;
use super::fit::Fit;
use super::matrix::Matrix;
use super::pairs::{Pair, Pairs};
use super::regression::{places_of, slopes};
use super::sample::Sample;
use super::settled::Settled;
use super::teaching::moderated;
use crate::link::model::LINK_PROBABILITY;
use crate::link::weight::probability_of_odds;

/// Each queue offers this many pairs for a pick.
const SHORTLIST: usize = 200;
/// An answer on a pair at even odds tells this much about its logit.
const INFORMATION: f64 = 0.25;

#[derive(Clone, Copy)]
pub struct Question {
    /// A left position and a right row.
    pub rows: [u32; 2],
    pub probability: f64,
}

/// A candidate, with its logit's variance before any pick.
struct Doubt {
    question: Question,
    variance: f64,
    /// The logarithm of the variance of its answer.
    log_doubt: f64,
    /// With Gumbel noise on the logarithms of weights, the greatest is a random draw by those weights.
    noise: f64,
}

#[derive(Clone, Copy)]
enum Kind {
    Doubtful,
    RuledOut,
    Link,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Doubtful, Self::RuledOut, Self::Link];

    fn of_question(number: usize) -> Self {
        match number.is_multiple_of(QUESTIONS_PER_CHECK) {
            false => Self::Doubtful,
            true => [Self::Link, Self::RuledOut][number / QUESTIONS_PER_CHECK % 2],
        }
    }

    /// Any link is checked as often as any other. Most pairs that are ruled out are hopeless, so those go by their doubt.
    fn priority(self, Doubt { question, log_doubt, noise, .. }: &Doubt) -> Option<f64> {
        match self {
            Self::Doubtful => Some(DOUBT_POWER * log_doubt + noise),
            Self::RuledOut => (question.probability < 1.0 - LINK_PROBABILITY).then_some(log_doubt + noise),
            Self::Link => (question.probability > LINK_PROBABILITY).then_some(*noise),
        }
    }
}

/// The places of the candidates of one kind, by their priority.
struct Queue {
    /// The next one stands last.
    waiting: Vec<usize>,
    shortlist: Vec<usize>,
}

/// Returns up to `count` undecided pairs, from the most useful down. No answers to them can contradict each other or the
/// decisions.
pub fn pick(fit: &Fit<'_>, mut covariance: Matrix, sample: &Sample<'_>, pairs: &Pairs, count: usize) -> Vec<Question> {
    let (places, candidates) = (places_of(&fit.curves), &pairs.all[..pairs.candidates]);
    let slopes_of = |pair: &Pair| slopes(&places, &fit.curves, pair);
    let doubt = |(place, (pair, [odds, factor])): (usize, (&Pair, [f64; 2]))| {
        let variance = covariance.form(&slopes_of(pair));
        let distance = moderated((odds * factor).ln(), ASKED_VARIANCE_PART * variance).abs();
        Doubt {
            question: Question { rows: sample.in_whole(pair.rows), probability: probability_of_odds(odds * factor) },
            variance,
            log_doubt: -distance - 2.0 * (-distance).exp().ln_1p(),
            noise: -(-fastrand::Rng::with_seed(place as u64).f64().ln()).ln(),
        }
    };
    let doubts: Vec<Doubt> =
        candidates.par_iter().zip(fit.estimate.with_rivals(pairs, &fit.curves)).enumerate().map(doubt).collect();

    let mut settled =
        Settled::new(fit.data, doubts.iter().map(|doubt| (doubt.question.rows, doubt.question.probability)));
    let mut queues = Kind::ALL.map(|kind| Queue::of(&doubts, kind));
    let mut picked = Vec::new();
    for number in 1..=count {
        queues.iter_mut().for_each(|queue| queue.refill(|place| settled.is_open(doubts[place].question.rows)));
        let variance_now = |place: usize| covariance.form(&slopes_of(&candidates[place]));
        // The most doubtful pairs may all be alike, so each pick looks at all shortlists.
        let best = |kind: Kind| {
            let rated = queues.iter().flat_map(|queue| &queue.shortlist).filter_map(|&place| {
                let priority = kind.priority(&doubts[place])?;
                let left_to_learn = (variance_now(place) / doubts[place].variance).max(NEGLIGIBLE);
                Some((place, priority + NOVELTY_POWER * left_to_learn.ln()))
            });
            rated.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place)
        };
        let Some(place) = best(Kind::of_question(number)).or_else(|| best(Kind::Doubtful)) else { break };
        let factor = -INFORMATION / (1.0 + INFORMATION * variance_now(place));
        covariance.add_square(&covariance.times(&slopes_of(&candidates[place])), factor);
        settled.ask(doubts[place].question.rows);
        picked.push(doubts[place].question);
    }
    picked
}

impl Queue {
    fn of(doubts: &[Doubt], kind: Kind) -> Self {
        let rated = |(place, doubt): (usize, &Doubt)| Some((place, kind.priority(doubt)?));
        let mut waiting: Vec<(usize, f64)> = doubts.iter().enumerate().filter_map(rated).collect();
        waiting.par_sort_by(|a, b| a.1.total_cmp(&b.1));
        Self { waiting: waiting.into_iter().map(|(place, _)| place).collect(), shortlist: Vec::new() }
    }

    fn refill(&mut self, is_open: impl Fn(usize) -> bool) {
        self.shortlist.retain(|&place| is_open(place));
        let next = std::iter::from_fn(|| self.waiting.pop()).filter(|&place| is_open(place));
        self.shortlist.extend(next.take(SHORTLIST - self.shortlist.len()));
    }
}
