//! An index over any texts, for one test. It serves those whose texts are no attribute's values.

use std::sync::Arc;

use rayon::prelude::*;

use super::level_tests::LevelTests;
use super::prepared::OwnedValues;
use super::test_kind::{Test, level_tests};
use crate::column::Strings;
use crate::error::Result;
use crate::operator::Request;
use crate::runtime::{Cancel, Memory};

pub struct CloseTexts {
    tests: LevelTests,
    right: OwnedValues,
}

impl CloseTexts {
    /// The first of the right texts is never found. Returns `None` if the test has no index.
    pub fn new(test: Test, right: Strings, memory: &Memory) -> Result<Option<Self>> {
        let tests = level_tests([test], &Arc::default());
        tests.index(0).map(|_| Ok(Self { tests, right: OwnedValues::new(right, memory)? })).transpose()
    }

    /// For each left text, the positions of the right texts that pass the test with it, in ascending order.
    pub fn find(&self, left: Strings, cancel: &Cancel) -> Result<Vec<Vec<u32>>> {
        let (all, left) =
            (Vec::from_iter(0..left.len() as u32), OwnedValues::new(left, &self.right.list().cache.memory)?);
        let (sides, mut found) = ([left.list(), self.right.list()], vec![Vec::new(); all.len()]);
        if let Some(index) = self.tests.index(0) {
            index.find(sides, &all, &mut found, &Request::unlimited(usize::MAX, cancel))?;
        }
        let tests = self.tests.bind(sides)?;
        found.par_iter_mut().zip(all).try_for_each(|(codes, index)| {
            codes.sort_unstable();
            codes.dedup();
            codes.retain(|&code| tests.first_level(sides[0].get(index), sides[1].get(code), 0..1).is_some());
            cancel.check()
        })?;
        Ok(found)
    }
}
