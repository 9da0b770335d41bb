//! Columns as operators read them: each distinct value once, as text, and a number for each row.

mod groups;
mod interner;
mod strings;

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

pub use groups::Groups;
pub use interner::Interner;
pub use strings::{StringSet, Strings};

/// What an Arrow type means for matching.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Text,
    Number,
    /// Also timestamps.
    Date,
    /// Times, booleans and bytes, in their usual spelling.
    Other,
}

impl Kind {
    /// `None` for nested types.
    pub fn of(data_type: &DataType) -> Option<Self> {
        match data_type {
            DataType::Null | DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Some(Self::Text),
            DataType::Dictionary(_, values) => Self::of(values),
            DataType::RunEndEncoded(_, values) => Self::of(values.data_type()),
            DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => Some(Self::Date),
            other if other.is_numeric() => Some(Self::Number),
            other if other.is_nested() => None,
            _ => Some(Self::Other),
        }
    }
}

/// The type of a list's elements.
pub fn element_type(data_type: &DataType) -> Option<&DataType> {
    match data_type {
        DataType::List(element)
        | DataType::LargeList(element)
        | DataType::ListView(element)
        | DataType::LargeListView(element)
        | DataType::FixedSizeList(element, _) => Some(element.data_type()),
        _ => None,
    }
}

/// Whether the type is text or a list of texts.
pub fn holds_text(data_type: &DataType) -> bool {
    Kind::of(element_type(data_type).unwrap_or(data_type)) == Some(Kind::Text)
}

#[derive(Clone)]
pub struct Column {
    /// Value 0 stands for NULL. A value is repeated if several partitions held it.
    values: Strings,
    /// One entry for each row, or for each list element, batch by batch.
    chunks: Vec<Chunk>,
    /// Only for lists: the number of entries of each row, unless it is NULL.
    list_lengths: Option<Vec<Option<u32>>>,
}

#[derive(Clone)]
struct Chunk {
    /// Added to every entry but NULL, so that partitions join without a copy.
    shift: u32,
    entries: Vec<u32>,
}

impl Column {
    pub fn of<T: AsRef<str>>(texts: impl Iterator<Item = Option<T>>) -> Self {
        let mut values = StringSet::default();
        let entries = texts.map(|text| text.map_or(0, |text| values.insert(text.as_ref()))).collect();
        Self { values: values.into_strings(), chunks: vec![Chunk { shift: 0, entries }], list_lengths: None }
    }

    /// The number of entries, which for all but lists is that of the rows.
    pub fn len(&self) -> usize {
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

    /// The column of these rows alone.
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
            return Self::of(rows.iter().map(|&row| text(entry(row as usize))));
        };
        let lists = self.lists();
        let lengths = rows.iter().map(|&row| lengths[row as usize].map(|_| lists.get(row as usize).len() as u32));
        Self {
            list_lengths: Some(lengths.collect()),
            ..Self::of(rows.iter().flat_map(|&row| lists.get(row as usize)).map(|&entry| text(entry)))
        }
    }

    pub fn values(&self) -> &Strings {
        &self.values
    }

    /// Indexes into [`Self::values`], in input order.
    pub fn entries(&self) -> impl Iterator<Item = u32> {
        self.chunks.iter().flat_map(|chunk| chunk.entries.iter().map(|&entry| chunk.value_index(entry)))
    }

    /// Writes each entry's item of `by_value` to `out`.
    pub fn translate(&self, by_value: &[u32], mut out: &mut [u32]) {
        for chunk in &self.chunks {
            let (head, rest) = out.split_at_mut(chunk.entries.len());
            for (slot, &entry) in head.iter_mut().zip(&chunk.entries) {
                *slot = by_value[chunk.value_index(entry) as usize];
            }
            out = rest;
        }
    }

    /// The values of each row, in input order. NULL is left out.
    pub fn lists(&self) -> Groups {
        let mut lists = Groups::default();
        let mut entries = self.entries();
        match &self.list_lengths {
            Some(lengths) => {
                for &length in lengths {
                    lists.push(entries.by_ref().take(length.unwrap_or(0) as usize).filter(|&entry| entry != 0));
                }
            }
            None => entries.for_each(|entry| lists.push((entry != 0).then_some(entry))),
        }
        lists
    }

    pub fn followed_by(mut self, other: Self) -> Self {
        let shift = self.values.len() as u32 - 1;
        for value in other.values.iter().skip(1) {
            self.values.push(value);
        }
        self.chunks.extend(other.chunks.into_iter().map(|chunk| Chunk { shift: chunk.shift + shift, ..chunk }));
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

/// The columns of one input that an operator reads.
pub struct Rows {
    pub len: usize,
    pub columns: Vec<Column>,
    /// The input positions sorted by key, unless the input has that order already.
    pub key_order: Option<Vec<u32>>,
    /// Whether a key is NULL or in several rows.
    pub repeats_key: bool,
}

impl Rows {
    pub fn unordered(len: usize, columns: Vec<Column>) -> Self {
        Self { len, columns, key_order: None, repeats_key: false }
    }

    pub fn take(&self, positions: &[u32]) -> Self {
        Self::unordered(positions.len(), self.columns.iter().map(|column| column.take(positions)).collect())
    }

    /// Each position's place among the keys.
    pub fn ranks(&self) -> Vec<u32> {
        let mut ranks = vec![0; self.len];
        (0..self.len).for_each(|rank| ranks[self.position(rank)] = rank as u32);
        ranks
    }

    /// The input position of the row that is `rank`-th by key.
    pub fn position(&self, rank: usize) -> usize {
        self.key_order.as_ref().map_or(rank, |order| order[rank] as usize)
    }
}
