//! Which key a left row probes next.

use std::hint::select_unpredictable;

use super::bound::{Escape, NEAR, Prospect};
use crate::prl::{Mask, members};

/// A scan scores about so many pairs in the time of one pair from an index. It gains less if many of
/// its pairs must be refined.
const SCAN_SPEEDUP: usize = 16;
const FUZZY_SCAN_SPEEDUP: usize = 4;
/// Below this many rows, setting up a scan costs more than it saves.
const LEAST_SCAN_COST: usize = 1024;
/// Looking up one combination of near values costs as much as scoring so many pairs.
const LOOKUP_COST: f32 = 4.0;

#[derive(Clone)]
pub struct KeyList {
    pub masks: Vec<Mask>,
    pub right_rows: usize,
    /// A scan is cheaper than a bucket of more rows.
    pub most_rows_to_probe: usize,
}

/// `bound` is the most that a right row not yet seen can score.
pub enum Step {
    Done,
    /// `probed` is the key at this position, with the second bits of the attributes that it widens.
    Probe {
        key: usize,
        probed: Mask,
        bound: i64,
    },
    Scan {
        bound: i64,
    },
}

/// What an escape leaves for a key to find it by.
#[derive(Clone, Copy)]
pub struct Opening {
    pub blocked: Mask,
    /// Attributes whose value is given up, but not their near values.
    widened: Mask,
}

impl Opening {
    pub fn of(given_up: Mask, prospect: &Prospect<'_>) -> Self {
        let (values, near) = prospect.split(given_up);
        let widened = values & prospect.with_near & !near;
        Self { blocked: values & !widened, widened }
    }

    /// The share of the right rows that a key finds on this attribute.
    #[inline]
    pub fn share(self, attribute: usize, prospect: &Prospect<'_>) -> f32 {
        let near = (self.widened >> attribute & 1 == 1).then(|| prospect.near[attribute].as_deref()).flatten();
        prospect.shares[attribute] + near.map_or(0.0, |near| near.share)
    }
}

impl KeyList {
    pub fn new(masks: Vec<Mask>, right_rows: usize, is_fuzzy: bool) -> Self {
        let speedup = if is_fuzzy { FUZZY_SCAN_SPEEDUP } else { SCAN_SPEEDUP };
        Self { masks, right_rows, most_rows_to_probe: (right_rows / speedup).max(LEAST_SCAN_COST) }
    }

    /// In pairs. It assumes that attributes are independent. If they are not, the search is only slower.
    #[inline]
    pub fn expected_cost(&self, key: Mask, opening: Opening, prospect: &Prospect<'_>) -> f32 {
        if key & opening.widened == 0 {
            return members(key).fold(self.right_rows as f32, |rows, attribute| rows * prospect.shares[attribute]);
        }
        let rows =
            members(key).fold(self.right_rows as f32, |rows, attribute| rows * opening.share(attribute, prospect));
        let lists = members(key & opening.widened).filter_map(|attribute| prospect.near[attribute].as_deref());
        rows + (lists.fold(1.0, |lookups, near| lookups * (near.values.len() + 1) as f32) - 1.0) * LOOKUP_COST
    }

    /// Closes the best way of escape that an unseen row still has, with the cheapest probe.
    pub fn next_step(&self, escape: &Escape, prospect: &Prospect<'_>, probed: &[Mask], rules: &[Mask]) -> Step {
        let (opening, bound) = match *escape {
            Escape::Impossible => return Step::Done,
            Escape::Unknown if rules.is_empty() => return Step::Scan { bound: prospect.top },
            Escape::Unknown => return self.next_rule(prospect, probed, rules, prospect.top),
            Escape::Cheapest { given_up, bound } => (Opening::of(given_up, prospect), bound),
        };
        let (mut cheapest, mut least_cost) = (None, f32::INFINITY);
        for (first, masks) in (0..).step_by(Mask::BITS as usize).zip(self.masks.chunks(Mask::BITS as usize)) {
            // Gathering the usable keys first spares a branch for each, which could not be predicted.
            let usable = masks
                .iter()
                .enumerate()
                .fold(0, |usable, (key, mask)| usable | Mask::from(mask & opening.blocked == 0) << key);
            for key in members(usable) {
                let cost = self.expected_cost(masks[key], opening, prospect);
                (cheapest, least_cost) = select_unpredictable(
                    cost < least_cost,
                    (Some((first + key, masks[key])), cost),
                    (cheapest, least_cost),
                );
            }
        }
        // If a key holds all that the escape keeps, its first rows may reach the bound and end the search.
        let ends_early = |mask: Mask| {
            let is_spent = |attribute: usize| {
                (opening.blocked | mask) >> attribute & 1 == 1 || prospect.gains[attribute] == [0; 2]
            };
            opening.widened == 0 && (0..prospect.gains.len()).all(is_spent)
        };
        match cheapest {
            Some((key, mask)) if least_cost <= self.most_rows_to_probe as f32 || ends_early(mask) => {
                Step::Probe { key, probed: mask & !opening.widened | (mask & opening.widened) << NEAR, bound }
            }
            _ => Step::Scan { bound },
        }
    }

    /// Goes through the rules' blocks without pruning.
    pub fn next_rule(&self, prospect: &Prospect<'_>, probed: &[Mask], rules: &[Mask], bound: i64) -> Step {
        let is_open = |(_, mask): &(usize, &Mask)| {
            *mask & prospect.hopeless == 0 && rules.contains(mask) && !probed.contains(mask)
        };
        self.masks.iter().enumerate().find(is_open).map_or(Step::Done, |(key, &probed)| Step::Probe {
            key,
            probed,
            bound,
        })
    }
}
