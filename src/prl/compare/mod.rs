//! Deciding the level of two values, and finding the values that are near one.

mod finder;
mod judge;
mod meaning;
mod neighbours;

use std::sync::OnceLock;

pub use finder::Finders;
pub use judge::{Judge, Verdict};
pub use neighbours::{Near, Neighbourhoods};

use super::splink::Cell;
use crate::column::Strings;
use crate::text::Gram;

/// A distinct value, with room for what is costly to work out for every pair.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub text: &'a str,
    index: usize,
    memos: &'a Memos,
}

/// What has been worked out about each value of a list.
pub struct Memos {
    len: usize,
    grams: OnceLock<Vec<OnceLock<Box<[Gram]>>>>,
    cells: OnceLock<Vec<OnceLock<Box<[Cell]>>>>,
}

impl Memos {
    pub fn new(len: usize) -> Self {
        Self { len, grams: OnceLock::new(), cells: OnceLock::new() }
    }

    pub fn value<'a>(&'a self, texts: &'a Strings, index: u32) -> Value<'a> {
        Value { text: texts.get(index as usize), index: index as usize, memos: self }
    }
}

impl<'a> Value<'a> {
    fn memo<T>(self, table: &'a OnceLock<Vec<OnceLock<Box<[T]>>>>, work: impl FnOnce(&str) -> Vec<T>) -> &'a [T] {
        let table = table.get_or_init(|| std::iter::repeat_with(OnceLock::new).take(self.memos.len).collect());
        table[self.index].get_or_init(|| work(self.text).into())
    }

    fn grams(self) -> &'a [Gram] {
        self.memo(&self.memos.grams, crate::ngram::default_grams)
    }

    pub fn cells(self, parse: impl FnOnce(&str) -> Vec<Cell>) -> &'a [Cell] {
        self.memo(&self.memos.cells, parse)
    }
}
