//! The codes of one attribute's values, and how often the right side holds each.

use crate::column::{Column, StringSet, Strings};
use crate::link::measure::elements;
use crate::link::values::{Domain, Values};

/// The code of a missing value.
pub const MISSING: u32 = 0;

pub struct Dictionary {
    values: StringSet,
    /// For each code, the number of right rows that hold it.
    counts: Vec<u32>,
    /// The number of right rows that have a value.
    pub present: usize,
    /// The number of all right rows.
    pub rows: usize,
}

/// Gives each row the code of its value. `codes` has one for each distinct value.
pub fn codes_of_rows(values: &Values, codes: &[u32]) -> Vec<u32> {
    values.entries.iter().map(|&entry| if entry == 0 { MISSING } else { codes[entry as usize] }).collect()
}

impl Dictionary {
    /// Numbers the column's values, and writes each row's code to `codes`.
    pub fn encode(domain: Domain, column: &Column, codes: &mut [u32]) -> Self {
        let (mut values, spellings) =
            (StringSet::default(), column.values().map(|value, out| domain.spell(value, out)));
        let code_of =
            |(index, spelling)| if domain.is_missing(index, spelling) { MISSING } else { values.insert(spelling) };
        column.translate(&spellings.iter().enumerate().map(code_of).collect::<Vec<_>>(), codes);
        Self::counting(values, codes)
    }

    /// Numbers anew the values that have these codes here, and replaces the codes.
    pub fn take(&self, codes: &mut [u32]) -> Self {
        let (mut values, mut new_codes) = (StringSet::default(), vec![MISSING; self.len()]);
        for code in codes.iter_mut().filter(|code| **code != MISSING) {
            let new_code = &mut new_codes[*code as usize];
            if *new_code == MISSING {
                *new_code = values.insert(self.texts().get(*code as usize));
            }
            *code = *new_code;
        }
        Self::counting(values, codes)
    }

    fn counting(mut values: StringSet, codes: &[u32]) -> Self {
        values.shrink_to_fit();
        let mut counts = vec![0; values.len()];
        let mut present = 0;
        for &code in codes.iter().filter(|&&code| code != MISSING) {
            counts[code as usize] += 1;
            present += 1;
        }
        Self { values, counts, present, rows: codes.len() }
    }

    /// Counts the rows that hold each element, if the values here are lists.
    pub fn of_elements(&self) -> Self {
        let (mut values, mut counts) = (StringSet::default(), vec![0]);
        for (list, rows) in self.counted() {
            for element in elements(list) {
                let code = values.insert(element);
                counts.resize(values.len(), 0);
                counts[code as usize] += rows as u32;
            }
        }
        Self { values, counts, present: self.present, rows: self.rows }
    }

    /// A dictionary of these values with no rows yet, to count them in the segments of a right side.
    pub fn with_zero_counts(texts: &Strings) -> Self {
        let mut values = StringSet::default();
        texts.iter().skip(1).for_each(|text| _ = values.insert(text));
        Self { counts: vec![0; values.len()], values, present: 0, rows: 0 }
    }

    /// Adds a segment's counts. Values that are new here are skipped, unless `adds_values` is set.
    pub fn absorb(&mut self, segment: &Self, adds_values: bool) {
        for (text, &count) in segment.texts().iter().zip(&segment.counts).skip(1) {
            if let Some(code) = if adds_values { Some(self.values.insert(text)) } else { self.values.find(text) } {
                self.counts.resize(self.values.len(), 0);
                self.counts[code as usize] += count;
            }
        }
        self.present += segment.present;
        self.rows += segment.rows;
    }

    /// One more than the greatest code.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The code of a value that some right row holds.
    pub fn find(&self, value: &str) -> Option<u32> {
        self.values.find(value).filter(|&code| self.count(code) > 0)
    }

    /// Each row's code. A value that no right row holds counts as missing.
    pub fn codes_of(&self, values: &Values) -> Vec<u32> {
        let codes: Vec<u32> = values.texts.iter().map(|text| self.find(text).unwrap_or(MISSING)).collect();
        codes_of_rows(values, &codes)
    }

    pub fn count(&self, code: u32) -> u32 {
        self.counts[code as usize]
    }

    /// The values, in the order of their codes.
    pub fn texts(&self) -> &Strings {
        self.values.strings()
    }

    /// Lists each value that has a code, with the number of right rows that hold it.
    pub fn counted(&self) -> impl Iterator<Item = (&str, usize)> {
        self.texts().iter().zip(self.counts.iter().map(|&count| count as usize)).skip(1)
    }

    /// The share of the right side's values that have this code. A value without a code counts as if one more
    /// row held it.
    pub fn frequency(&self, code: Option<u32>) -> f64 {
        code.map_or(1.0 / (self.present + 1) as f64, |code| f64::from(self.count(code)) / self.present as f64)
    }

    /// The chance that two values drawn from the right side agree.
    pub fn chance_of_agreement(&self) -> f64 {
        let squares: u64 = self.counts.iter().map(|&count| u64::from(count).pow(2)).sum();
        if squares == 0 { 1.0 } else { (squares as f64 / (self.present as f64).powi(2)).min(1.0) }
    }

    pub fn bytes(&self) -> usize {
        self.values.bytes() + size_of_val(&self.counts[..])
    }
}
