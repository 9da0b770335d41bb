//! A column in dictionary encoding: each distinct value once, as text, and a number for each row.

use std::sync::Arc;

use rayon::prelude::*;

use super::groups::Groups;
use super::strings::{StringSet, Strings};

/// A clone shares the values and the entries.
#[derive(Clone)]
pub struct Column {
    /// Value 0 stands for NULL.
    pub(super) values: Arc<Strings>,
    /// One entry for each row, or for each list element, batch by batch.
    pub(super) chunks: Arc<Vec<Vec<u32>>>,
    /// A column of lists has the length of each row's list here, or `None` for a NULL list.
    pub(super) list_lengths: Option<Vec<Option<u32>>>,
}

impl Column {
    pub fn of<T: AsRef<str>>(texts: impl Iterator<Item = Option<T>>) -> Self {
        let mut values = StringSet::default();
        let entries = texts.map(|text| text.map_or(0, |text| values.insert(text.as_ref()))).collect();
        Self::new(values, vec![entries], None)
    }

    pub(super) fn new(values: StringSet, chunks: Vec<Vec<u32>>, list_lengths: Option<Vec<Option<u32>>>) -> Self {
        Self { values: Arc::new(values.into_strings()), chunks: Arc::new(chunks), list_lengths }
    }

    pub fn bytes(&self) -> usize {
        self.values.bytes() + self.len() * size_of::<u32>() + self.list_lengths.as_deref().map_or(0, size_of_val)
    }

    /// The number of entries: one for each row, or for each element if the rows hold lists.
    pub(crate) fn len(&self) -> usize {
        self.chunks.iter().map(Vec::len).sum()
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
                .scan(0, |end, chunk| Some(*end + chunk.len()).inspect(|&next| *end = next))
                .collect();
            let entry = |row: usize| {
                let index = ends.partition_point(|&end| end <= row);
                let chunk = &self.chunks[index];
                chunk[row + chunk.len() - ends[index]]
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
            let chunks = vec![rows.iter().map(renumber).collect()];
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
        self.chunks.iter().flatten().copied()
    }

    /// Looks each entry's value up in `by_value`, and writes what it finds to `out`.
    pub fn translate(&self, by_value: &[u32], out: &mut [u32]) {
        self.update(out, |slot, value| *slot = by_value[value as usize]);
    }

    /// Calls `update` with each entry's slot and the index of its value, in parallel.
    pub fn update<T: Send>(&self, mut slots: &mut [T], update: impl Fn(&mut T, u32) + Sync) {
        let pieces: Vec<_> = self.chunks.iter().map(|chunk| (chunk, slots.split_off_mut(..chunk.len()))).collect();
        pieces.into_par_iter().for_each(|(chunk, slots)| {
            let pairs = slots.unwrap_or_default().iter_mut().zip(chunk);
            pairs.for_each(|(slot, &entry)| update(slot, entry));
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

    /// The rows of all parts in turn, or `None` without any. A value that several parts hold gets one number, so that
    /// it is prepared once however many partitions there were.
    pub fn concat(mut parts: Vec<Self>) -> Option<Self> {
        if parts.len() < 2 {
            return parts.pop();
        }
        let (mut values, mut chunks, mut list_lengths) = (StringSet::default(), Vec::new(), None::<Vec<_>>);
        for part in parts {
            let of_texts = part.values.iter().skip(1).map(|text| values.insert(text));
            let numbers: Vec<u32> = [0].into_iter().chain(of_texts).collect();
            let mut own = Arc::unwrap_or_clone(part.chunks);
            own.par_iter_mut().for_each(|chunk| chunk.iter_mut().for_each(|entry| *entry = numbers[*entry as usize]));
            chunks.append(&mut own);
            if let Some(lengths) = part.list_lengths {
                list_lengths.get_or_insert_default().extend(lengths);
            }
        }
        Some(Self::new(values, chunks, list_lengths))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_parts_keep_their_rows_and_hold_each_value_once() {
        let parts = [vec![Some("a"), None, Some("b")], vec![], vec![Some("b"), Some(""), Some("c"), Some("a")]];
        let all = Column::concat(parts.iter().map(|part| Column::of(part.iter().copied())).collect()).unwrap();
        assert_eq!(Vec::from_iter(all.values().iter()), ["", "a", "b", "", "c"]);
        assert_eq!(Vec::from_iter(all.entries()), [1, 0, 2, 2, 3, 4, 1]);
    }
}
