//! Indexes over the right side's distinct values, which find those that may reach a level with a left value.

use std::sync::Arc;

use super::character_index::CharacterIndex;
use super::contract::{IndexMethod, Measure, MinShared, Signatures};
use super::prepared::ValueList;
use super::signature_table::SignatureTable;
use crate::column::{Column, Rows};
use crate::context::QueryContext;
use crate::error::Result;
use crate::ngram::NgramMatch;
use crate::operator::{BuildInputs, Matcher, Operator, Request};
use crate::side::Side;
use crate::text::FilterForm;

/// The way to find the candidates of one level. Only a level whose measure offers an index has one.
pub trait LevelIndex: Send + Sync {
    /// For each of the `wanted` left values, appends to its list the codes of the right values that may reach the
    /// level. The first call builds the index, and keeps it in the right side's cache. The request's budget pays for
    /// the codes.
    fn find(
        &self,
        sides: [ValueList<'_>; 2],
        wanted: &[u32],
        codes: &mut [Vec<u32>],
        request: &Request<'_>,
    ) -> Result<()>;
}

pub(super) fn level_index<M: Measure>(threshold: M::Threshold) -> Option<Box<dyn LevelIndex>> {
    Some(match M::index(threshold)? {
        IndexMethod::Signatures(signatures) => Box::new(BySignatures::<M> { threshold, signatures }),
        IndexMethod::Sets { min_similarity, are_filters } => Box::new(BySets { min_similarity, are_filters }),
        IndexMethod::Characters(min_shared) => Box::new(ByCharacters(min_shared)),
    })
}

struct ByCharacters(Box<MinShared>);

impl LevelIndex for ByCharacters {
    fn find(
        &self,
        [left, right]: [ValueList<'_>; 2],
        wanted: &[u32],
        codes: &mut [Vec<u32>],
        request: &Request<'_>,
    ) -> Result<()> {
        let index = right.cache.get_or_build(|_| true, || CharacterIndex::build(right))?;
        index.find(&*self.0, left, wanted, codes, request)
    }
}

struct BySignatures<M: Measure> {
    threshold: M::Threshold,
    signatures: Box<Signatures<M>>,
}

/// The table of one measure and threshold, as the right side's cache keeps it.
struct MeasureTable<M: Measure> {
    threshold: M::Threshold,
    table: SignatureTable,
}

impl<M: Measure> LevelIndex for BySignatures<M> {
    fn find(
        &self,
        [left, right]: [ValueList<'_>; 2],
        wanted: &[u32],
        codes: &mut [Vec<u32>],
        request: &Request<'_>,
    ) -> Result<()> {
        let (left_prepared, right_prepared) = (left.prepared::<M>()?, right.prepared::<M>()?);
        let build = || {
            let table = SignatureTable::build(right, |value, take| {
                (self.signatures)(right_prepared.operand(value), Side::Right, take)
            })?;
            Ok(MeasureTable::<M> { threshold: self.threshold, table })
        };
        let known = right.cache.get_or_build(|known: &MeasureTable<M>| known.threshold == self.threshold, build)?;
        known.table.find(
            left,
            |value, take| (self.signatures)(left_prepared.operand(value), Side::Left, take),
            wanted,
            codes,
            request,
        )
    }
}

#[derive(Clone, Copy, PartialEq)]
struct BySets {
    min_similarity: f64,
    are_filters: bool,
}

/// The operator of `NGRAM_MATCH`, with the right values as its rows, so that a row's number is a code.
struct GramMatcher {
    by: BySets,
    matcher: Arc<dyn Matcher>,
}

impl LevelIndex for BySets {
    fn find(
        &self,
        [left, right]: [ValueList<'_>; 2],
        wanted: &[u32],
        codes: &mut [Vec<u32>],
        request: &Request<'_>,
    ) -> Result<()> {
        let build = || {
            let filters = self.are_filters.then_some([FilterForm::Text; 2]);
            let operator = NgramMatch { threshold: self.min_similarity, filters, ..NgramMatch::default() };
            let inputs =
                BuildInputs { right: rows_of(right.texts.iter()), left: None, tables: &[], cancel: request.cancel };
            let matcher = operator.build(inputs, &Arc::new(QueryContext::native(right.cache.memory.clone())))?;
            Ok(GramMatcher { by: *self, matcher })
        };
        let grams = right.cache.get_or_build(|grams: &GramMatcher| grams.by == *self, build)?;
        let left_rows = rows_of(wanted.iter().map(|&index| left.get(index).text()));
        let probe = Arc::clone(&grams.matcher).prepare(&left_rows, &left.cache.memory)?;
        let all_rows: Vec<u32> = (0..wanted.len() as u32).collect();
        let lists = probe.search(&all_rows, &Request { k: usize::MAX, margin: None, pass: 0, ..*request })?;
        codes.iter_mut().zip(lists).for_each(|(codes, hits)| codes.extend(hits.iter().map(|hit| hit.row)));
        Ok(())
    }
}

fn rows_of<'a>(texts: impl Iterator<Item = &'a str>) -> Rows {
    let column = Column::of(texts.map(Some));
    Rows::unordered(column.len(), vec![column])
}
