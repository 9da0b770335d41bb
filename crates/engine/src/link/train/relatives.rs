//! The pairs that are alike without being one entity: two members of a household, of a family or of an event, two
//! namesakes, or two editions of a work.
//!
//! Errors strike one column at a time. So where a name or a date differs together with one more column far more often
//! than that explains, those pairs are *relatives*. Each kind is like a match, except that its two columns agree only
//! by chance. Without these kinds, the matches would grow to take the relatives in.

use super::implications::Implied;
use super::level_chances::LevelChances;
use super::training_data::TrainingData;
use crate::link::attribute_set::{AttributeSet, MAX_ATTRIBUTES, members, set_of};
use crate::link::model::{Comparison, Model, TestKind};
use crate::text::date;

/// Each kind starts as this many pairs for each match. That is about how often a match has errors in two columns.
const START_PER_MATCH: f64 = 0.01;
/// A column in which more strangers agree than this cannot show that relatives agree only by chance.
const MAX_TELLING_U: f64 = 0.1;
/// Nor can a column in which fewer matches agree than this.
const MIN_TELLING_M: f64 = 0.25;
/// A kind is held against this many more matches than there are, so that a few pairs do not found one.
const UNSEEN_MATCHES: f64 = 20.0;
/// The last levels of a name are a common initial, and nothing in common. Those of a date are over a year apart.
const DIFFERENT_LEVELS: usize = 2;
/// Where relatives outnumber the matches that differ in a name, a small error in counting the former would pass for
/// many of the latter. Those are then held to this share, which is about what errors and changes of name give.
const MAX_HIDDEN_NAME_ERRORS: f64 = 0.1;
/// If more of the matches than this differ in a name, and also in every date of birth, they are mostly relatives.
const MAX_DIFFERENT_PERSONS: f64 = 1.0 / 3.0;
/// The matches that differ in such a column are then held to this share.
const HELD_ERRORS: f64 = 0.03;
/// A date may be one of birth if this share of strangers is as far apart in it as its last level says.
const MIN_FAR_APART_U: f64 = 0.3;

/// The comparisons are given by their places among the learned ones.
pub struct Relatives {
    /// The comparisons of names. One that another column implies is a place, which changes when someone moves.
    pub names: Vec<usize>,
    birth_dates: Vec<usize>,
    /// The comparisons in which the matches are made to agree.
    held: Vec<usize>,
    /// Some relatives differ in a name alone, which no likelihood can tell from a match with an error or a new name.
    /// Across two tables they show as the runners-up of rows that have their partner.
    in_one_name: Vec<Kind>,
    in_two_columns: Vec<Kind>,
    is_self_join: bool,
}

struct Kind {
    /// The comparisons that agree only by chance.
    differs_in: AttributeSet,
    /// How many such pairs there are for each match.
    per_match: f64,
}

/// For each comparison, how much likelier a pair's grade is by chance than in a match. It is 1 where a value is missing.
pub struct ChanceRatios {
    pub ratios: [f32; MAX_ATTRIBUTES],
    pub present: AttributeSet,
}

/// For each kind, the expected relatives and matches among the pairs that have its columns.
pub struct RelativeCounts(Vec<[f64; 2]>);

/// What one pair adds to the counts.
pub struct Expected {
    pub matches: f64,
    /// The relatives of a kind whose odds are 1.
    pub per_odds: f64,
    /// The part of those that is a runner-up, over the share of the rows that can have one.
    pub runner_up: f64,
}

impl Kind {
    fn new(differs_in: impl IntoIterator<Item = usize>, per_match: f64) -> Self {
        Self { differs_in: set_of(differs_in), per_match }
    }

    /// The odds of this kind against a match.
    #[inline]
    fn odds(&self, pair: &ChanceRatios) -> f64 {
        members(self.differs_in).fold(self.per_match, |odds, place| odds * f64::from(pair.ratios[place]))
    }
}

impl Relatives {
    pub fn start(data: &TrainingData<'_>, model: &Model, learned: &[usize], implications: &[Implied]) -> Self {
        let (places, comparison) = (0..learned.len(), |place: usize| &model.comparisons[learned[place]]);
        let is_name =
            |&place: &usize| comparison(place).is_of_names() && implications.iter().all(|found| found.implied != place);
        let names: Vec<usize> = places.clone().filter(is_name).collect();
        let dates = places.clone().filter(|&place| holds_dates(data, comparison(place), learned[place]));
        let lasting: Vec<usize> = names.iter().copied().chain(dates.clone()).collect();
        let is_spread =
            |&place: &usize| comparison(place).levels.last().is_some_and(|last| last.u >= Some(MIN_FAR_APART_U));
        let birth_dates = dates.filter(is_spread).collect();

        let mut in_two_columns = Vec::new();
        for (index, &first) in lasting.iter().enumerate() {
            let tells = |&second: &usize| {
                comparison(second).levels[0].u < Some(MAX_TELLING_U)
                    && !comparison(second).shares_a_column_with(comparison(first))
                    && !lasting[..index].contains(&second)
            };
            in_two_columns
                .extend(places.clone().filter(tells).map(|second| Kind::new([first, second], START_PER_MATCH)));
        }
        let in_one_name = names.iter().map(|&name| Kind::new([name], 0.0)).collect();
        Self { names, birth_dates, held: Vec::new(), in_one_name, in_two_columns, is_self_join: data.is_self_join }
    }

    fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.in_one_name.iter().chain(&self.in_two_columns)
    }

    /// The kinds whose number is counted in the pairs.
    fn counted_kinds(&mut self) -> impl Iterator<Item = (usize, &mut Kind)> {
        let skipped = if self.is_self_join { self.in_one_name.len() } else { 0 };
        self.in_one_name.iter_mut().chain(&mut self.in_two_columns).enumerate().skip(skipped)
    }

    /// Gives the kinds that earlier pairs did not show a new chance.
    pub fn restart(&mut self) {
        self.counted_kinds().for_each(|(_, kind)| kind.per_match = kind.per_match.max(START_PER_MATCH));
    }

    /// Where two inputs share many more households than persons, the matches grow to take the relatives in before
    /// their kind can. This notices that, and from then on makes the matches agree. Returns whether it did so now.
    pub fn hold_if_mistaken(&mut self, chances: &[LevelChances]) -> bool {
        let differs = |place: &usize| different_share(&chances[*place].m) > MAX_DIFFERENT_PERSONS;
        let names: Vec<usize> = self.names.iter().copied().filter(differs).collect();
        let dates_differ = !self.birth_dates.is_empty() && self.birth_dates.iter().all(differs);
        let is_mistaken = !self.is_self_join && self.held.is_empty() && !names.is_empty() && dates_differ;
        if is_mistaken {
            self.held = [&names[..], &self.birth_dates].concat();
        }
        is_mistaken
    }

    /// The odds of any kind against a match.
    pub fn odds(&self, pair: &ChanceRatios) -> f64 {
        self.kinds().map(|kind| kind.odds(pair)).sum()
    }

    pub fn no_counts(&self) -> RelativeCounts {
        RelativeCounts(vec![[0.0; 2]; self.kinds().count()])
    }

    pub fn count(&self, counts: &mut RelativeCounts, pair: &ChanceRatios, expected: &Expected) {
        for (index, (kind, count)) in self.kinds().zip(&mut counts.0).enumerate() {
            if kind.differs_in & !pair.present == 0 {
                let part = if index < self.in_one_name.len() { expected.runner_up } else { 1.0 };
                *count = [count[0] + part * expected.per_odds * kind.odds(pair), count[1] + expected.matches];
            }
        }
    }

    /// The maximisation step. `chances` must have been counted anew before.
    pub fn update(&mut self, counts: &[RelativeCounts], chances: &mut [LevelChances]) {
        for (kind, &name) in self.in_one_name.iter_mut().zip(&self.names) {
            let m = &mut chances[name].m;
            let different = different_share(m);
            if self.is_self_join {
                kind.per_match = set_apart(m, kind.per_match);
            } else if kind.per_match > different {
                set_different_share(m, different.min(MAX_HIDDEN_NAME_ERRORS));
            }
        }
        for &place in &self.held {
            let share = different_share(&chances[place].m).min(HELD_ERRORS);
            set_different_share(&mut chances[place].m, share);
        }
        let held = set_of(self.held.iter().copied());
        for (index, kind) in self.counted_kinds() {
            let [relatives, matches] = [0, 1].map(|what| counts.iter().map(|part| part.0[index][what]).sum::<f64>());
            let tells = members(kind.differs_in & !held).all(|place| chances[place].m[0] >= MIN_TELLING_M);
            kind.per_match = if tells { relatives / (matches + UNSEEN_MATCHES) } else { 0.0 };
        }
    }
}

/// Takes the pairs that differ in one name alone out of its `m`, and returns how many they are for each match.
/// `before` is that number so far.
///
/// Within one table nothing shows what they are. They count as matches while they are fewer than
/// the pairs that agree. The more they outnumber those, the surer it is that they are families, and the fewer stay.
fn set_apart(m: &mut [f64], before: f64) -> f64 {
    let own = different_share(m);
    let (alike, different) = (1.0 - own, own + before);
    let kept = different.min(alike * alike / different);
    set_different_share(m, kept / (alike + kept));
    (different - kept) / (alike + kept)
}

fn different_share(m: &[f64]) -> f64 {
    m.iter().rev().take(DIFFERENT_LEVELS).sum()
}

fn set_different_share(m: &mut [f64], share: f64) {
    let before = different_share(m);
    let (alike, different) = m.split_at_mut(m.len().saturating_sub(DIFFERENT_LEVELS));
    alike.iter_mut().for_each(|m| *m *= (1.0 - share) / (1.0 - before));
    different.iter_mut().for_each(|m| *m *= share / before);
}

/// Whether a comparison is of dates, or of numbers that are mostly years.
fn holds_dates(data: &TrainingData<'_>, comparison: &Comparison, position: usize) -> bool {
    let dictionary = data.inputs.frequencies(position);
    let years = || dictionary.counted().filter(|(text, _)| date::is_year(text)).map(|(_, rows)| rows).sum::<usize>();
    let has_numbers = comparison.has_test(TestKind::Difference) || comparison.has_test(TestKind::WordCosine);
    comparison.is_of_dates() || (has_numbers && 2 * years() > dictionary.present)
}
