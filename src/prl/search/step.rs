//! Which key a left row probes next.

use super::bound::{Escape, Prospect};
use crate::prl::{MAX_ATTRIBUTES, MAX_RULES, Mask, members};

/// Beside one for each attribute and each rule.
pub const MOST_CHOSEN_KEYS: usize = 32;
const MOST_KEYS: usize = MAX_ATTRIBUTES + MAX_RULES + MOST_CHOSEN_KEYS;

/// A scan scores about so many pairs in the time of one pair from an index.
const SCAN_SPEEDUP: usize = 16;
/// Below this many rows, setting up a scan costs more than it saves.
const LEAST_SCAN_COST: usize = 1024;

#[derive(Clone)]
pub struct KeyList {
    pub masks: Vec<Mask>,
    pub right_rows: usize,
    /// A scan is cheaper than a bucket of more rows.
    pub most_rows_to_probe: usize,
}

/// A set of positions in a [`KeyList`].
#[derive(Clone, Copy, Default)]
pub struct Probed(u128);

impl Probed {
    pub fn insert(&mut self, key: usize) {
        self.0 |= 1 << key;
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        members(self.0 as u64).chain(members((self.0 >> 64) as u64).map(|key| key + 64))
    }
}

/// `bound` is the most that a right row not yet seen can score.
pub enum Step {
    Done,
    Probe { key: usize, bound: i64 },
    Scan { bound: i64 },
}

impl KeyList {
    pub fn new(masks: Vec<Mask>, right_rows: usize) -> Self {
        Self { masks, right_rows, most_rows_to_probe: (right_rows / SCAN_SPEEDUP).max(LEAST_SCAN_COST) }
    }

    /// Assumes that attributes are independent. If they are not, the search is only slower.
    #[inline]
    pub fn expected_rows(&self, key: Mask, shares: &[f32]) -> f32 {
        members(key).fold(self.right_rows as f32, |rows, attribute| rows * shares[attribute])
    }

    pub fn escape(&self, prospect: &Prospect<'_>, probed: &Probed, rules: &[Mask], floor: i64) -> Escape {
        // Most rows probe few keys, and clearing the large array would show in their time.
        fn gather<'a>(list: &KeyList, probed: &Probed, masks: &'a mut [Mask]) -> &'a [Mask] {
            let len = masks.iter_mut().zip(probed.iter()).map(|(slot, key)| *slot = list.masks[key]).count();
            &masks[..len]
        }
        if probed.0.count_ones() <= 8 {
            prospect.escape(gather(self, probed, &mut [0; 8]), rules, floor)
        } else {
            prospect.escape(gather(self, probed, &mut [0; MOST_KEYS]), rules, floor)
        }
    }

    /// Closes the best way of escape that an unseen row still has, with the smallest bucket.
    pub fn next_step(
        &self,
        prospect: &Prospect<'_>,
        shares: &[f32],
        probed: &Probed,
        rules: &[Mask],
        floor: i64,
    ) -> Step {
        self.step_against(self.escape(prospect, probed, rules, floor), prospect, shares, probed, rules)
    }

    pub fn step_against(
        &self,
        escape: Escape,
        prospect: &Prospect<'_>,
        shares: &[f32],
        probed: &Probed,
        rules: &[Mask],
    ) -> Step {
        let (given_up, bound) = match escape {
            Escape::Impossible => return Step::Done,
            Escape::Unknown if rules.is_empty() => return Step::Scan { bound: prospect.top },
            Escape::Unknown => return self.next_rule(prospect, probed, rules, prospect.top),
            Escape::Cheapest { given_up, bound } => (given_up, bound),
        };
        let (mut smallest, mut least_rows) = (None, f32::INFINITY);
        for (key, &mask) in self.masks.iter().enumerate().filter(|&(_, mask)| mask & given_up == 0) {
            let rows = self.expected_rows(mask, shares);
            if rows < least_rows {
                (smallest, least_rows) = (Some(key), rows);
            }
        }
        // If a key holds all that the escape keeps, its first rows may reach the bound and end the search.
        let ends_early = |key: usize| {
            (0..prospect.gains.len())
                .all(|attribute| (given_up | self.masks[key]) >> attribute & 1 == 1 || prospect.gains[attribute] == 0)
        };
        match smallest {
            Some(key) if least_rows <= self.most_rows_to_probe as f32 || ends_early(key) => Step::Probe { key, bound },
            _ => Step::Scan { bound },
        }
    }

    /// Goes through the rules' blocks without pruning.
    pub fn next_rule(&self, prospect: &Prospect<'_>, probed: &Probed, rules: &[Mask], bound: i64) -> Step {
        let is_open = |(key, mask): &(usize, &Mask)| {
            probed.0 >> key & 1 == 0 && *mask & prospect.hopeless == 0 && rules.contains(mask)
        };
        self.masks.iter().enumerate().find(is_open).map_or(Step::Done, |(key, _)| Step::Probe { key, bound })
    }
}
