//! The proof that lets a search stop early.
//!
//! A key is a set of attributes. Once its bucket has been scored, every unseen right row disagrees
//! with the left row somewhere in that key. So an unseen row gives up at least one attribute of each
//! probed key, and the cheapest way to do that bounds its score.

use crate::prl::left::{LeftRow, UNMATCHABLE};
use crate::prl::right::RightSide;
use crate::prl::{Mask, members};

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
    /// What disagreeing on each attribute costs at least.
    pub gains: &'a [i32],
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
    pub fn new(row: LeftRow<'_>, right: &RightSide, gains: &'a mut [i32]) -> Self {
        let (mut top, mut hopeless) = (0, 0);
        for (attribute, gain) in gains.iter_mut().enumerate() {
            let differ = row.differ[attribute];
            let otherwise = if right.has_gaps(attribute) { differ.max(0) } else { differ };
            let is_hopeless = row.codes[attribute] == UNMATCHABLE;
            *gain = if is_hopeless { 0 } else { (row.agree[attribute] - otherwise).max(0) };
            top += i64::from(otherwise + *gain);
            hopeless |= Mask::from(is_hopeless) << attribute;
        }
        Self { top, hopeless, gains }
    }

    /// An unseen row must also keep one of the `rules` whole, if there are any.
    pub fn escape(&self, probed: &[Mask], rules: &[Mask], floor: i64) -> Escape {
        let mut search = Descent { gains: self.gains, rules, affordable: self.top - floor, cheapest: None, steps: 0 };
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
    gains: &'a [i32],
    rules: &'a [Mask],
    affordable: i64,
    cheapest: Option<(Mask, i64)>,
    steps: u32,
}

impl Descent<'_> {
    /// `kept` holds the attributes that earlier branches have tried to give up already.
    fn descend(&mut self, probed: &[Mask], given_up: Mask, mut kept: Mask, loss: i64) {
        self.steps += 1;
        if self.steps > MOST_STEPS || (!self.rules.is_empty() && self.rules.iter().all(|rule| rule & given_up != 0)) {
            return;
        }
        let Some(whole) = probed.iter().position(|key| key & given_up == 0) else {
            self.cheapest = Some((given_up, loss));
            self.affordable = loss - 1;
            return;
        };
        for attribute in members(probed[whole] & !kept) {
            let loss = loss + i64::from(self.gains[attribute]);
            if loss <= self.affordable {
                self.descend(&probed[whole + 1..], given_up | 1 << attribute, kept, loss);
            }
            kept |= 1 << attribute;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_equals_trying_every_subset() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let gains: Vec<i32> = (0..7).map(|_| random.i32(0..6)).collect();
            let mut masks = |most: usize| -> Vec<Mask> {
                (0..random.usize(..=most)).map(|_| (random.u64(..128) & random.u64(..128)).max(1)).collect()
            };
            let (probed, rules) = (masks(6), masks(2));
            let prospect = Prospect { top: 20, hopeless: 0, gains: &gains };
            let floor = random.i64(5..22);

            let escapes = |given_up: &Mask| {
                probed.iter().all(|key| key & given_up != 0)
                    && (rules.is_empty() || rules.iter().any(|rule| rule & given_up == 0))
            };
            let score =
                |given_up: Mask| 20 - members(given_up).map(|attribute| i64::from(gains[attribute])).sum::<i64>();
            let expected = (0..128).filter(escapes).map(score).max().filter(|&best| best >= floor);
            match prospect.escape(&probed, &rules, floor) {
                Escape::Cheapest { given_up, bound } => {
                    assert_eq!(Some(bound), expected);
                    assert!(escapes(&given_up) && score(given_up) == bound);
                }
                Escape::Impossible => assert_eq!(expected, None),
                Escape::Unknown => panic!("seven attributes need few steps"),
            }
        }
    }
}
