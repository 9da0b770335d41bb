//! The proof that lets a search stop early.
//!
//! A probe looks up the left row's values in a few attributes. Once its bucket has been scored, every unseen
//! right row disagrees with the left row in at least one of them. So the attributes that an unseen row gives up
//! are a *hitting set* of all probes so far, and the cheapest hitting set bounds its score.
//!
//! A fuzzy attribute can be given up in two steps: its value, and then its near values too. A probe that looks up
//! the near values as well is hit only by the second step.

use crate::link::attribute_set::{AttributeSet, contains, members};
use crate::link::index::RightCodes;
use crate::link::score::{LeftRow, NearLists, UNMATCHABLE};

/// Finding the cheapest hitting set takes exponential time at worst. Past this many steps it gives up, and
/// the caller assumes nothing.
const MAX_STEPS: u32 = 4000;

/// The attributes of one probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probed {
    /// In these it looked up the left row's value alone.
    pub exact: AttributeSet,
    /// In these it looked up the near values too.
    pub widened: AttributeSet,
}

/// The attributes in which a right row falls short of the best possible one.
#[derive(Clone, Copy, Debug, Default)]
pub struct GivenUp {
    /// In these it does not have the left row's value.
    pub values: AttributeSet,
    /// In these, which are among the former, it has no near value either.
    pub near: AttributeSet,
}

/// What a right row loses by giving up one attribute.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Loss {
    /// The least that it loses without the value.
    value: i32,
    /// What it loses on top of that without a near value.
    near: i32,
}

/// What one left row can hope for.
#[derive(Clone, Copy)]
pub struct RowBound<'a> {
    /// The score of a right row that is as good as can be in every attribute.
    pub max_score: i64,
    /// The attributes in which no right row agrees.
    pub unmatchable: AttributeSet,
    /// The attributes whose near values weigh more than the rest.
    pub with_near: AttributeSet,
    pub losses: &'a [Loss],
    /// For each attribute, the share of the right rows that agree.
    pub shares: &'a [f32],
    pub near: NearLists<'a>,
}

pub enum HittingSet {
    /// Every hitting set loses too much, so no unseen row can matter.
    TooCostly,
    /// The best that an unseen row can do is to give up these attributes, and score `bound`.
    Cheapest { given_up: GivenUp, bound: i64 },
    /// The search for the cheapest one took too long.
    Unknown,
}

impl<'a> RowBound<'a> {
    /// `losses` is room for one entry for each attribute, so that many rows can share one allocation.
    pub fn new(row: LeftRow<'a>, near: NearLists<'a>, right: &RightCodes, losses: &'a mut [Loss]) -> Self {
        let (mut max_score, mut unmatchable, mut with_near) = (0, 0, 0);
        for (attribute, loss) in losses.iter_mut().enumerate() {
            let list = near.get(attribute);
            let differ = list.map_or(row.differ[attribute], |list| list.unprobed_weight);
            // A missing right value weighs 0, which may be more than a different one does.
            let otherwise = if right.has_gaps(attribute) { differ.max(0) } else { differ };
            let if_near = list.map_or(otherwise, |list| list.best_weight.max(otherwise));
            let is_unmatchable = row.codes[attribute] == UNMATCHABLE;
            let value = if is_unmatchable { 0 } else { (row.agree[attribute] - if_near).max(0) };
            *loss = Loss { value, near: if_near - otherwise };
            max_score += i64::from(if_near + value);
            unmatchable |= AttributeSet::from(is_unmatchable) << attribute;
            with_near |= AttributeSet::from(if_near > otherwise) << attribute;
        }
        Self { max_score, unmatchable, with_near, losses, shares: row.shares, near }
    }

    /// Finds the cheapest way to hit all probes and still reach `min_score`. If there are blocking `rules`, an
    /// unseen row must also keep all attributes of one of them.
    pub fn cheapest_hitting_set(&self, probes: &[Probed], rules: &[AttributeSet], min_score: i64) -> HittingSet {
        let mut search = BranchAndBound {
            losses: self.losses,
            rules,
            max_loss: self.max_score - min_score,
            cheapest: None,
            steps: 0,
        };
        if search.max_loss >= 0 {
            search.branch(probes, GivenUp { values: self.unmatchable, near: 0 }, GivenUp::default(), 0);
        }
        match search.cheapest {
            _ if search.steps > MAX_STEPS => HittingSet::Unknown,
            Some((given_up, loss)) => HittingSet::Cheapest { given_up, bound: self.max_score - loss },
            None => HittingSet::TooCostly,
        }
    }
}

struct BranchAndBound<'a> {
    losses: &'a [Loss],
    rules: &'a [AttributeSet],
    /// Only a set that loses no more than this is of interest. It falls with each set that is found.
    max_loss: i64,
    cheapest: Option<(GivenUp, i64)>,
    steps: u32,
}

impl BranchAndBound<'_> {
    /// Tries each way to hit the first probe that `given_up` misses. Earlier branches have covered the ways in
    /// `tried`.
    fn branch(&mut self, probes: &[Probed], given_up: GivenUp, mut tried: GivenUp, loss: i64) {
        self.steps += 1;
        // Counting has no branch to mispredict.
        let whole_rules = self.rules.iter().filter(|&rule| rule & given_up.values == 0).count();
        if self.steps > MAX_STEPS || (whole_rules == 0 && !self.rules.is_empty()) {
            return;
        }
        let is_missed = |probe: &Probed| (probe.exact & given_up.values) | (probe.widened & given_up.near) == 0;
        let Some(missed) = probes.iter().position(is_missed) else {
            self.cheapest = Some((given_up, loss));
            self.max_loss = loss - 1;
            return;
        };
        let (Probed { exact, widened }, later) = (probes[missed], &probes[missed + 1..]);
        for attribute in members(exact & !tried.values) {
            let (bit, loss) = (1 << attribute, loss + i64::from(self.losses[attribute].value));
            if loss <= self.max_loss {
                self.branch(later, GivenUp { values: given_up.values | bit, ..given_up }, tried, loss);
            }
            tried.values |= bit;
        }
        for attribute in members(widened & !tried.near) {
            let Loss { value, near } = self.losses[attribute];
            let loss = loss + i64::from(near + if contains(given_up.values, attribute) { 0 } else { value });
            let bit = 1 << attribute;
            if loss <= self.max_loss {
                self.branch(later, GivenUp { values: given_up.values | bit, near: given_up.near | bit }, tried, loss);
            }
            tried.near |= bit;
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::link::attribute_set::{MAX_ATTRIBUTES, set_of};

    #[test]
    fn the_bound_equals_trying_every_subset() {
        let random = &mut Rng::with_seed(2);
        for _ in 0..3000 {
            // Six attributes from anywhere among the 64 take part. Only the first three can have near values.
            let places = random.choose_multiple(0..MAX_ATTRIBUTES, 6);
            let placed = |bits: u64| set_of(members(bits).map(|bit| places[bit]));
            let with_near = placed(random.u64(..8));
            let losses: Vec<Loss> =
                (0..MAX_ATTRIBUTES).map(|_| Loss { value: random.i32(0..6), near: random.i32(1..4) }).collect();
            let some_set = |random: &mut Rng| placed((random.u64(..64) & random.u64(..64)).max(1));
            let probe = |random: &mut Rng| {
                let attributes = some_set(random);
                let widened = attributes & with_near & random.u64(..);
                Probed { exact: attributes ^ widened, widened }
            };
            let probes: Vec<Probed> = (0..random.usize(..=6)).map(|_| probe(random)).collect();
            let rules: Vec<AttributeSet> = (0..random.usize(..=2)).map(|_| some_set(random)).collect();
            let near = NearLists::default();
            let row = RowBound { max_score: 20, unmatchable: 0, with_near, losses: &losses, shares: &[], near };
            let min_score = random.i64(5..22);

            let hits_all = |given_up: &GivenUp| {
                probes.iter().all(|probe| probe.exact & given_up.values != 0 || probe.widened & given_up.near != 0)
                    && (rules.is_empty() || rules.iter().any(|rule| rule & given_up.values == 0))
            };
            let score = |given_up: GivenUp| {
                let of_values = members(given_up.values).map(|attribute| losses[attribute].value);
                let of_near = members(given_up.near).map(|attribute| losses[attribute].near);
                20 - i64::from(of_values.chain(of_near).sum::<i32>())
            };
            let all = (0..64).map(placed).flat_map(|values| {
                (0..8).map(placed).map(move |near| GivenUp { values, near: near & values & with_near })
            });
            let expected = all.filter(hits_all).map(score).max().filter(|&best| best >= min_score);
            match row.cheapest_hitting_set(&probes, &rules, min_score) {
                HittingSet::Cheapest { given_up, bound } => {
                    assert_eq!(Some(bound), expected);
                    assert!(hits_all(&given_up) && score(given_up) == bound);
                }
                HittingSet::TooCostly => assert_eq!(expected, None),
                HittingSet::Unknown => panic!("six attributes need few steps"),
            }
        }
    }
}
