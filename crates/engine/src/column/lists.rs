//! Makes columns of lists, and takes them apart.

use std::sync::Arc;

use super::encoded::Column;
use super::groups::Groups;
use super::strings::StringSet;

impl Column {
    /// Cuts each text, or each element of a list, at the separator.
    pub fn split(&self, separator: &str) -> Self {
        let (mut values, mut pieces) = (StringSet::default(), Groups::default());
        for text in self.values.iter() {
            let number = |piece: &str| if piece.is_empty() { 0 } else { values.insert(piece) };
            pieces.push(text.split(separator).map(str::trim).map(number));
        }
        let mut lists = Groups::default();
        for whole in self.whole_lists().iter() {
            lists.push(whole.iter().flat_map(|&value| pieces.get(value as usize)).copied());
        }
        Self::of_lists(values, &lists)
    }

    /// Lists for each of the rows all values that it has in these columns.
    pub fn listed(columns: &[Self], rows: usize) -> Self {
        let (mut values, mut lists) = (StringSet::default(), Groups::default());
        let of_columns: Vec<Groups> = columns.iter().map(Self::lists).collect();
        for row in 0..rows {
            let texts = columns
                .iter()
                .zip(&of_columns)
                .flat_map(|(column, lists)| lists.get(row).iter().map(|&value| column.values.get(value as usize)));
            lists.push(texts.filter(|text| !text.is_empty()).map(|text| values.insert(text)));
        }
        Self::of_lists(values, &lists)
    }

    /// Gives each element a row of its own. The elements of several lists go together by their places, and a single
    /// value goes with each. Also returns where each row's elements end.
    pub fn unnested(columns: &[Self], rows: usize) -> (Vec<Self>, Vec<usize>) {
        let lists: Vec<Groups> = columns.iter().map(Self::whole_lists).collect();
        let longest = |row: usize| lists.iter().map(|lists| lists.get(row).len()).max().unwrap_or(0);
        let flat = |(column, lists): (&Self, &Groups)| {
            let elements = |row: usize| {
                let list = lists.get(row);
                (0..longest(row)).map(move |place| *list.get(if list.len() == 1 { 0 } else { place }).unwrap_or(&0))
            };
            let chunks = vec![(0..rows).flat_map(elements).collect()];
            Self { values: Arc::clone(&column.values), chunks: Arc::new(chunks), list_lengths: None }
        };
        let ends = (0..rows).scan(0, |end, row| {
            *end += longest(row);
            Some(*end)
        });
        (columns.iter().zip(&lists).map(flat).collect(), ends.collect())
    }

    fn of_lists(values: StringSet, lists: &Groups) -> Self {
        let chunks = vec![lists.iter().flatten().copied().collect()];
        Self::new(values, chunks, Some(lists.iter().map(|list| Some(list.len() as u32)).collect()))
    }
}
