//! The proof that lets a search stop early.
//!
//! A key is a set of attributes. Once its bucket has been scored, every unseen right row disagrees
//! with the left row somewhere in that key. So an unseen row gives up at least one attribute of each
//! probed key, and the cheapest way to do that bounds its score.
//!
//! A fuzzy attribute can be given up in two steps: its value, and then its near values too. Bit
//! `NEAR + a` stands for the second. A key that has this bit is probed with all near values.

use std::sync::Arc;

use crate::prl::compare::Near;
use crate::prl::left::{LeftRow, UNMATCHABLE};
use crate::prl::right::RightSide;
use crate::prl::{Mask, members};

/// Near values are used for up to so many attributes, which leaves each a second bit.
pub const NEAR: usize = 32;

/// The search for the cheapest escape is exponential at worst. Past so many steps it gives up, and
/// the caller assumes nothing.
const MOST_STEPS: u32 = 4000;

/// What one left row can hope for.
#[derive(Clone, Copy)]
pub struct Prospect<'a> {
    /// The score of a right row that is as good as can be on every attribute.
    pub top: i64,
    /// Attributes on which no right row agrees.
    pub hopeless: Mask,
    /// Attributes whose near values weigh more than the rest.
    pub with_near: Mask,
    /// By attribute, the least cost of giving up its value, and then of giving up its near values.
    pub gains: &'a [[i32; 2]],
    pub shares: &'a [f32],
    pub near: &'a [Option<Arc<Near>>],
}

pub enum Escape {
    /// No unseen row reaches the floor.
    Impossible,
    /// The best that an unseen row can do is to give up these attributes, and score `bound`.
    Cheapest {
        given_up: Mask,
        bound: i64,
    },
    Unknown,
}

impl<'a> Prospect<'a> {
    pub fn new(row: LeftRow<'a>, near: &'a [Option<Arc<Near>>], right: &RightSide, gains: &'a mut [[i32; 2]]) -> Self {
        let (mut top, mut hopeless, mut with_near) = (0, 0, 0);
        for (attribute, gains) in gains.iter_mut().enumerate() {
            let list = near.get(attribute).and_then(Option::as_deref);
            let differ = list.map_or(row.differ[attribute], |list| list.loose_weight);
            let otherwise = if right.has_gaps(attribute) { differ.max(0) } else { differ };
            let if_near = list.map_or(otherwise, |list| list.best_weight.max(otherwise));
            let is_hopeless = row.codes[attribute] == UNMATCHABLE;
            *gains = [if is_hopeless { 0 } else { (row.agree[attribute] - if_near).max(0) }, if_near - otherwise];
            top += i64::from(if_near + gains[0]);
            hopeless |= Mask::from(is_hopeless) << attribute;
            with_near |= Mask::from(if_near > otherwise) << attribute;
        }
        Self { top, hopeless, with_near, gains, shares: row.shares, near }
    }

    /// The attributes that a key reads by their value, and those that it reads with their near values.
    #[inline]
    pub fn split(&self, key: Mask) -> (Mask, Mask) {
        if self.with_near == 0 { (key, 0) } else { (key & Mask::from(u32::MAX), key >> NEAR) }
    }

    /// An unseen row must also keep one of the `rules` whole, if there are any.
    pub fn escape(&self, probed: &[Mask], rules: &[Mask], floor: i64) -> Escape {
        let mut search = Descent { prospect: self, rules, affordable: self.top - floor, cheapest: None, steps: 0 };
        if search.affordable >= 0 {
            search.descend(probed, self.hopeless, 0, 0);
        }
        match search.cheapest {
            _ if search.steps > MOST_STEPS => Escape::Unknown,
            Some((given_up, loss)) => Escape::Cheapest { given_up, bound: self.top - loss },
            None => Escape::Impossible,
        }
    }
}

struct Descent<'a> {
    prospect: &'a Prospect<'a>,
    rules: &'a [Mask],
    affordable: i64,
    cheapest: Option<(Mask, i64)>,
    steps: u32,
}

impl Descent<'_> {
    /// `kept` holds the bits that earlier branches have tried to give up already.
    fn descend(&mut self, probed: &[Mask], given_up: Mask, mut kept: Mask, loss: i64) {
        self.steps += 1;
        // Counting has no branch to mispredict.
        let whole_rules = self.rules.iter().filter(|&rule| rule & given_up == 0).count();
        if self.steps > MOST_STEPS || (whole_rules == 0 && !self.rules.is_empty()) {
            return;
        }
        let Some(whole) = probed.iter().position(|key| key & given_up == 0) else {
            self.cheapest = Some((given_up, loss));
            self.affordable = loss - 1;
            return;
        };
        for bit in members(probed[whole] & !kept) {
            let is_near = self.prospect.with_near != 0 && bit >= NEAR;
            let attribute = if is_near { bit - NEAR } else { bit };
            let [of_value, of_near] = self.prospect.gains[attribute];
            let loss = loss
                + i64::from(
                    if given_up >> attribute & 1 == 0 { of_value } else { 0 } + if is_near { of_near } else { 0 },
                );
            if loss <= self.affordable {
                self.descend(&probed[whole + 1..], given_up | 1 << attribute | 1 << bit, kept, loss);
            }
            kept |= 1 << bit;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_equals_trying_every_subset() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let with_near = random.u64(..8);
            let gains: Vec<[i32; 2]> = (0..6).map(|_| [random.i32(0..6), random.i32(1..4)]).collect();
            let mut masks = |most: usize, with_near: Mask| -> Vec<Mask> {
                let key = |random: &mut fastrand::Rng| {
                    let key = (random.u64(..64) & random.u64(..64)).max(1);
                    let widened = key & with_near & random.u64(..);
                    key ^ widened | widened << NEAR
                };
                (0..random.usize(..=most)).map(|_| key(&mut random)).collect()
            };
            let (probed, rules) = (masks(6, with_near), masks(2, 0));
            let prospect = Prospect { top: 20, hopeless: 0, with_near, gains: &gains, shares: &[], near: &[] };
            let floor = random.i64(5..22);

            let escapes = |given_up: &Mask| {
                probed.iter().all(|key| key & given_up != 0)
                    && (rules.is_empty() || rules.iter().any(|rule| rule & given_up == 0))
            };
            let score = |given_up: Mask| {
                20 - members(given_up).map(|bit| i64::from(gains[bit % NEAR][bit / NEAR])).sum::<i64>()
            };
            let all =
                (0..64).flat_map(|values: Mask| (0..8).map(move |near| values | (near & values & with_near) << NEAR));
            let expected = all.filter(escapes).map(score).max().filter(|&best| best >= floor);
            match prospect.escape(&probed, &rules, floor) {
                Escape::Cheapest { given_up, bound } => {
                    assert_eq!(Some(bound), expected);
                    assert!(escapes(&given_up) && score(given_up) == bound);
                }
                Escape::Impossible => assert_eq!(expected, None),
                Escape::Unknown => panic!("six attributes need few steps"),
            }
        }
    }
}
