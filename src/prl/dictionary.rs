//! The codes of one attribute's values, and how often the right side holds each.

use crate::column::{Column, Kind, StringSet};
use crate::text::{canonical_number, fold_into};

/// The code of a missing value.
pub const MISSING: u32 = 0;

/// When two values are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Text,
    /// Text that spells a number is that number.
    Number,
}

impl Domain {
    pub fn of(left: Kind, right: Kind) -> Self {
        if left == Kind::Number || right == Kind::Number { Self::Number } else { Self::Text }
    }

    /// The spelling that equal values share, or `None` for a missing value.
    pub fn canonical<'a>(self, value: &str, buffer: &'a mut String) -> Option<&'a str> {
        let value = value.trim();
        match (self == Self::Number).then(|| canonical_number(value)).flatten() {
            Some(number) => *buffer = number,
            None => fold_into(value, buffer),
        }
        (!buffer.is_empty()).then_some(buffer)
    }
}

pub struct Dictionary {
    pub domain: Domain,
    values: StringSet,
    /// Right rows by code.
    counts: Vec<u32>,
    /// Right rows that have a value.
    pub present: usize,
}

impl Dictionary {
    /// Also writes each row's code to `codes`.
    pub fn encode(domain: Domain, column: &Column, codes: &mut [u32]) -> Self {
        let mut values = StringSet::default();
        let mut buffer = String::new();
        let code_of = |value| domain.canonical(value, &mut buffer).map_or(MISSING, |value| values.insert(value));
        column.translate(&column.values().iter().map(code_of).collect::<Vec<_>>(), codes);
        let mut counts = vec![0; values.len()];
        let mut present = 0;
        for &code in codes.iter().filter(|&&code| code != MISSING) {
            counts[code as usize] += 1;
            present += 1;
        }
        Self { domain, values, counts, present }
    }

    /// The code of a canonical value, and the right rows that hold it.
    pub fn find(&self, value: &str) -> Option<(u32, u32)> {
        self.values.find(value).map(|code| (code, self.counts[code as usize]))
    }

    /// The share of the right side's values, for a value held by `count` rows.
    pub fn frequency(&self, count: u32) -> f64 {
        if count == 0 { 1.0 / (self.present + 1) as f64 } else { f64::from(count) / self.present as f64 }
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
