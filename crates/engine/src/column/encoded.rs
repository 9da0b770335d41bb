//! A column in dictionary encoding: each distinct value once, as text, and a number for each row.

use std::sync::Arc;

use rayon::prelude::*;

use super::groups::Groups;
use super::strings::{StringSet, Strings};

/// A clone shares the values and the entries.
#[derive(Clone)]
pub struct Column {
    /// Value 0 stands for NULL. A value is repeated if several partitions held it.
    pub(super) values: Arc<Strings>,
    /// One entry for each row, or for each list element, batch by batch.
    pub(super) chunks: Arc<Vec<Chunk>>,
    /// A column of lists has the length of each row's list here, or `None` for a NULL list.
    pub(super) list_lengths: Option<Vec<Option<u32>>>,
}

#[derive(Clone)]
pub(super) struct Chunk {
    /// This is added to every entry but NULL, so that partitions can be joined without a copy.
    pub shift: u32,
    pub entries: Vec<u32>,
}

impl Column {
    pub fn of<T: AsRef<str>>(texts: impl Iterator<Item = Option<T>>) -> Self {
        let mut values = StringSet::default();
        let entries = texts.map(|text| text.map_or(0, |text| values.insert(text.as_ref()))).collect();
        Self::new(values, vec![Chunk { shift: 0, entries }], None)
    }

    pub(super) fn new(values: StringSet, chunks: Vec<Chunk>, list_lengths: Option<Vec<Option<u32>>>) -> Self {
        Self { values: Arc::new(values.into_strings()), chunks: Arc::new(chunks), list_lengths }
    }

    pub fn bytes(&self) -> usize {
        self.values.bytes() + self.len() * size_of::<u32>() + self.list_lengths.as_deref().map_or(0, size_of_val)
    }

    /// The number of entries: one for each row, or for each element if the rows hold lists.
    pub(crate) fn len(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.entries.len()).sum()
    }

    pub fn is_list(&self) -> bool {
        self.list_lengths.is_some()
    }

    pub fn is_null_list(&self, row: usize) -> bool {
        self.list_lengths.as_ref().is_some_and(|lengths| lengths[row].is_none())
    }

    /// Each value but NULL, with the number of its entries.
    pub fn counted(&self) -> impl Iterator<Item = (&str, usize)> {
        let mut counts = vec![0; self.values.len()];
        self.entries().for_each(|entry| counts[entry as usize] += 1);
        self.values.iter().zip(counts).skip(1)
    }

    /// Returns a column of only these rows.
    pub fn take(&self, rows: &[u32]) -> Self {
        let text = |entry: u32| (entry != 0).then(|| self.values.get(entry as usize));
        let Some(lengths) = &self.list_lengths else {
            let ends: Vec<usize> = self
                .chunks
                .iter()
                .scan(0, |end, chunk| Some(*end + chunk.entries.len()).inspect(|&next| *end = next))
                .collect();
            let entry = |row: usize| {
                let index = ends.partition_point(|&end| end <= row);
                let chunk = &self.chunks[index];
                chunk.value_index(chunk.entries[row + chunk.entries.len() - ends[index]])
            };
            let (mut values, mut numbers) = (StringSet::default(), vec![0; self.values.len()]);
            let renumber = |&row: &u32| {
                let entry = entry(row as usize);
                let number = &mut numbers[entry as usize];
                if *number == 0 {
                    *number = text(entry).map_or(0, |text| values.insert(text));
                }
                *number
            };
            let chunks = vec![Chunk { shift: 0, entries: rows.iter().map(renumber).collect() }];
            return Self::new(values, chunks, None);
        };
        let lists = self.lists();
        let lengths = rows.iter().map(|&row| lengths[row as usize].map(|_| lists.get(row as usize).len() as u32));
        Self {
            list_lengths: Some(lengths.collect()),
            ..Self::of(rows.iter().flat_map(|&row| lists.get(row as usize)).map(|&entry| text(entry)))
        }
    }

    /// Rewrites every value. `write` replaces its second argument, and must keep the empty text of NULL empty.
    pub fn map_values(&self, write: impl Fn(&str, &mut String) + Sync) -> Self {
        Self { values: Arc::new(self.values.map(write)), ..self.clone() }
    }

    /// The text of each entry, in input order. That of NULL is empty.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.entries().map(|entry| self.values.get(entry as usize))
    }

    pub fn values(&self) -> &Strings {
        &self.values
    }

    /// Indexes into [`Self::values`], in input order.
    pub fn entries(&self) -> impl Iterator<Item = u32> {
        self.chunks.iter().flat_map(|chunk| chunk.entries.iter().map(|&entry| chunk.value_index(entry)))
    }

    /// Looks each entry's value up in `by_value`, and writes what it finds to `out`.
    pub fn translate(&self, by_value: &[u32], out: &mut [u32]) {
        self.update(out, |slot, value| *slot = by_value[value as usize]);
    }

    /// Calls `update` with each entry's slot and the index of its value, in parallel.
    pub fn update<T: Send>(&self, mut slots: &mut [T], update: impl Fn(&mut T, u32) + Sync) {
        let pieces: Vec<_> =
            self.chunks.iter().map(|chunk| (chunk, slots.split_off_mut(..chunk.entries.len()))).collect();
        pieces.into_par_iter().for_each(|(chunk, slots)| {
            let pairs = slots.unwrap_or_default().iter_mut().zip(&chunk.entries);
            pairs.for_each(|(slot, &entry)| update(slot, chunk.value_index(entry)));
        });
    }

    /// The values of each row, in input order. NULL is left out.
    pub fn lists(&self) -> Groups {
        self.lists_of(|entry| entry != 0)
    }

    /// Like [`Self::lists`], with a 0 for each NULL within a list.
    pub fn whole_lists(&self) -> Groups {
        self.lists_of(|entry| entry != 0 || self.is_list())
    }

    fn lists_of(&self, is_kept: impl Fn(u32) -> bool) -> Groups {
        let mut lists = Groups::default();
        let mut entries = self.entries();
        match &self.list_lengths {
            Some(lengths) => {
                for &length in lengths {
                    lists.push(entries.by_ref().take(length.unwrap_or(0) as usize).filter(|&entry| is_kept(entry)));
                }
            }
            None => entries.for_each(|entry| lists.push(is_kept(entry).then_some(entry))),
        }
        lists
    }

    /// Appends the rows of the next partition.
    pub fn followed_by(mut self, other: Self) -> Self {
        let shift = self.values.len() as u32 - 1;
        Arc::make_mut(&mut self.values).extend(other.values.iter().skip(1));
        let chunks = Arc::unwrap_or_clone(other.chunks).into_iter();
        Arc::make_mut(&mut self.chunks).extend(chunks.map(|chunk| Chunk { shift: chunk.shift + shift, ..chunk }));
        if let (Some(lengths), Some(more)) = (&mut self.list_lengths, other.list_lengths) {
            lengths.extend(more);
        }
        self
    }
}

impl Chunk {
    #[inline]
    fn value_index(&self, entry: u32) -> u32 {
        if entry == 0 { 0 } else { entry + self.shift }
    }
}
