//! The texts of one side's rows: as written, and as distinct normalised texts.

use crate::column::{Column, Groups, StringSet, Strings};
use crate::error::{Result, invalid};

/// Keeps a text's gram count far within the kernels' counters.
const MAX_CHARACTERS: usize = 1_000_000;

pub struct Texts {
    written: Strings,
    /// Each row's indexes into `written`, without the texts that have no grams.
    rows: Groups,
    /// The gram set of each written text that a row holds.
    set_of: Vec<u32>,
    normalised: StringSet,
}

const NO_SET: u32 = u32::MAX;

impl Texts {
    /// Sets are numbered as [`Self::distinct`] lists them. `normalise` leaves a text without grams empty.
    pub fn read(column: &Column, normalise: impl Fn(&str, &mut String) + Sync) -> Result<Self> {
        let written = column.values().clone();
        let prepared = written.map(normalise);
        let (mut rows, mut normalised) = (Groups::default(), StringSet::default());
        let mut set_of = vec![NO_SET; written.len()];
        let mut is_seen = vec![false; written.len()];
        for values in column.lists().iter() {
            for &value in values.iter().filter(|&&value| !std::mem::replace(&mut is_seen[value as usize], true)) {
                let text = written.get(value as usize);
                if text.len() > MAX_CHARACTERS && text.chars().count() > MAX_CHARACTERS {
                    invalid!(
                        "a text has {} characters; the most that can be matched is {MAX_CHARACTERS}",
                        text.chars().count()
                    );
                }
                if !prepared.get(value as usize).is_empty() {
                    set_of[value as usize] = normalised.insert(prepared.get(value as usize)) - 1;
                }
            }
            rows.push(values.iter().copied().filter(|&value| set_of[value as usize] != NO_SET));
        }
        Ok(Self { written, rows, set_of, normalised })
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn distinct(&self) -> impl Iterator<Item = &str> {
        self.normalised.strings().iter().skip(1)
    }

    pub fn holds(&self, normalised: &str) -> bool {
        self.normalised.find(normalised).is_some()
    }

    /// Each text of the row as written, with its gram set.
    pub fn of_row(&self, row: usize) -> impl Iterator<Item = (&str, u32)> + Clone {
        self.rows.get(row).iter().map(|&value| (self.written.get(value as usize), self.set_of[value as usize]))
    }

    /// The numbers of the row's texts as they are written.
    pub fn written_of(&self, row: usize) -> &[u32] {
        self.rows.get(row)
    }

    pub fn sets_of(&self, row: usize) -> impl Iterator<Item = u32> + Clone {
        self.rows.get(row).iter().map(|&value| self.set_of[value as usize])
    }

    /// Puts the rows in the given order and renumbers the sets. The normalised texts are given up.
    pub fn rearrange(&mut self, row_order: Option<&[u32]>, new_set: &[u32]) {
        self.normalised = StringSet::default();
        self.set_of.iter_mut().filter(|set| **set != NO_SET).for_each(|set| *set = new_set[*set as usize]);
        if let Some(order) = row_order {
            let unordered = std::mem::take(&mut self.rows);
            order.iter().for_each(|&position| self.rows.push(unordered.get(position as usize).iter().copied()));
        }
    }

    pub fn bytes(&self) -> usize {
        self.written.bytes() + self.rows.bytes() + size_of_val(&self.set_of[..]) + self.normalised.bytes()
    }
}
