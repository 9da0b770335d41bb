//! The codes of one attribute's values, and how often the right side holds each.

use super::attribute::Domain;
use super::compare::{Finders, Memos, Value};
use crate::column::{Column, StringSet, Strings};

/// The code of a missing value.
pub const MISSING: u32 = 0;

pub struct Dictionary {
    values: StringSet,
    /// Right rows by code.
    counts: Vec<u32>,
    /// Right rows that have a value.
    pub present: usize,
    /// With those that have none.
    pub rows: usize,
    memos: Memos,
    pub finders: Finders,
}

impl Dictionary {
    /// Also writes each row's code to `codes`.
    pub fn encode(domain: Domain, column: &Column, codes: &mut [u32]) -> Self {
        let (mut values, mut spelling) = (StringSet::default(), String::new());
        let code_of = |(index, value)| {
            domain.spell(value, &mut spelling);
            if domain.is_missing(index, &spelling) { MISSING } else { values.insert(&spelling) }
        };
        column.translate(&column.values().iter().enumerate().map(code_of).collect::<Vec<_>>(), codes);
        let mut counts = vec![0; values.len()];
        let mut present = 0;
        for &code in codes.iter().filter(|&&code| code != MISSING) {
            counts[code as usize] += 1;
            present += 1;
        }
        Self {
            memos: Memos::new(values.len()),
            values,
            counts,
            present,
            rows: codes.len(),
            finders: Finders::default(),
        }
    }

    /// For counting these values in the pieces of a right side.
    pub fn awaiting(texts: &Strings) -> Self {
        let mut values = StringSet::default();
        texts.iter().skip(1).for_each(|text| _ = values.insert(text));
        Self {
            memos: Memos::new(values.len()),
            counts: vec![0; values.len()],
            values,
            present: 0,
            rows: 0,
            finders: Finders::default(),
        }
    }

    /// Adds a piece's counts. Without `learns_values`, only those of known values.
    pub fn absorb(&mut self, piece: &Self, learns_values: bool) {
        for (text, &count) in piece.texts().iter().zip(&piece.counts).skip(1) {
            if let Some(code) = if learns_values { Some(self.values.insert(text)) } else { self.values.find(text) } {
                self.counts.resize(self.values.len(), 0);
                self.counts[code as usize] += count;
            }
        }
        self.present += piece.present;
        self.rows += piece.rows;
        self.memos = Memos::new(self.values.len());
    }

    /// One more than the greatest code.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The code of a value that some right row holds.
    pub fn find(&self, value: &str) -> Option<u32> {
        self.values.find(value).filter(|&code| self.count(code) > 0)
    }

    pub fn count(&self, code: u32) -> u32 {
        self.counts[code as usize]
    }

    /// By code.
    pub fn texts(&self) -> &Strings {
        self.values.strings()
    }

    pub fn value(&self, code: u32) -> Value<'_> {
        self.memos.value(self.texts(), code)
    }

    /// The share of the right side's values, for a value with this code or none.
    pub fn frequency(&self, code: Option<u32>) -> f64 {
        code.map_or(1.0 / (self.present + 1) as f64, |code| f64::from(self.count(code)) / self.present as f64)
    }

    /// The chance that two values drawn from the right side agree.
    pub fn chance_of_agreement(&self) -> f64 {
        let squares: u64 = self.counts.iter().map(|&count| u64::from(count).pow(2)).sum();
        if squares == 0 { 1.0 } else { squares as f64 / (self.present as f64).powi(2) }
    }

    pub fn bytes(&self) -> usize {
        self.values.bytes() + size_of_val(&self.counts[..])
    }
}
