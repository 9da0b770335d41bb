//! A join on a similarity, and on any number of equalities.
//!
//! A left row whose equalities leave it few right rows gets those, as in a hash join. The others are looked up by their
//! text. Which is quicker shows only in the data, so it is decided here and not in the plan.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use arrow::datatypes::{DataType, Field};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::condition::Similarity;
use super::distances::{DistanceMatcher, every_row};
use crate::column::Rows;
use crate::context::QueryContext;
use crate::error::Result;
use crate::ngram::NgramMatch;
use crate::operator::{BuildInputs, GlobalStatistics, Matcher, Operator, Probe, Request};
use crate::runtime::{Diagnostics, Memory, Reservation};
use crate::text::stable_hash;
use crate::topk::{Hit, Outcome};

/// Looking a text up takes as long as evaluating the condition for this many pairs, and for one more with every so many
/// right rows.
const FEW_ROWS: usize = 32;
const RIGHT_ROWS_PER_PAIR: usize = 16_384;

/// The first column of each side is its text. Any others are its side of the equalities.
///
/// Without equalities, it returns just the pairs that pass. With them, it returns candidates, and the caller must
/// evaluate the equalities and the similarity.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SimilarityJoin {
    pub similarity: Similarity,
    /// Whether NULL equals NULL in the equalities.
    pub nulls_are_equal: bool,
}

impl SimilarityJoin {
    /// The one added column. It is true for a pair, and false for a left row without any.
    pub const IS_PAIR: &str = "is_pair";

    fn match_texts(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        match self.similarity {
            Similarity::Ngram(threshold) => {
                NgramMatch { threshold, returns_texts: false, ..NgramMatch::default() }.build(inputs, context)
            }
            Similarity::Distance(distance) => Ok(Arc::new(DistanceMatcher::build(distance, &inputs.right, context)?)),
        }
    }

    /// Rows whose values are equal have the same hash. One that equals no row has none.
    fn hash_equalities(&self, rows: &Rows) -> Vec<Option<u64>> {
        let mut hashes = vec![Some(0u64); rows.len];
        for column in &rows.columns[1..] {
            for (hash, entry) in hashes.iter_mut().zip(column.entries()) {
                let own =
                    (entry != 0 || self.nulls_are_equal).then(|| stable_hash(column.values().get(entry as usize)));
                *hash = hash.zip(own).map(|(hash, own)| hash.rotate_left(7) ^ own);
            }
        }
        hashes
    }
}

impl fmt::Display for SimilarityJoin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.similarity.fmt(f)
    }
}

impl Operator for SimilarityJoin {
    fn added_fields(&self) -> Vec<Field> {
        vec![Field::new(Self::IS_PAIR, DataType::Boolean, false)]
    }

    fn needs_whole_left(&self) -> bool {
        false
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let has_equalities = inputs.right.columns.len() > 1;
        let buckets = || Buckets::of(&inputs.right, self.hash_equalities(&inputs.right), &context.memory);
        let buckets = has_equalities.then(buckets).transpose()?;
        let needs_index = buckets.as_ref().is_none_or(Buckets::has_large_one);
        let by_text = needs_index.then(|| self.match_texts(inputs, context)).transpose()?;
        Ok(Arc::new(JoinMatcher { join: self.clone(), buckets, by_text }))
    }

    fn global_statistics(&self) -> Result<Box<dyn GlobalStatistics>> {
        Ok(Box::new(NoStatistics(self.clone())))
    }
}

/// Whether a pair passes depends on no other row.
struct NoStatistics(SimilarityJoin);

impl GlobalStatistics for NoStatistics {
    fn next_pass(&mut self, _: &Rows, _: &[RecordBatch]) -> Result<bool> {
        Ok(false)
    }

    fn count(&mut self, _: &Rows, _: &Diagnostics) -> Result<()> {
        Ok(())
    }

    fn bytes(&self) -> usize {
        0
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        self.0.build(inputs, context)
    }
}

/// The right rows in the order of the hashes of their equalities' values.
struct Buckets {
    hashes: Vec<u64>,
    rows: Vec<u32>,
    /// A bucket of more rows than this is large.
    max_rows: usize,
    _reservation: Reservation,
}

impl Buckets {
    fn of(right: &Rows, hashes: Vec<Option<u64>>, memory: &Memory) -> Result<Self> {
        let _reservation = memory.reserve(right.len * (size_of::<u64>() + size_of::<u32>()))?;
        let mut entries: Vec<(u64, u32)> =
            hashes.into_iter().zip(right.ranks()).filter_map(|(hash, rank)| Some((hash?, rank.row()))).collect();
        entries.par_sort_unstable();
        let (hashes, rows) = entries.into_iter().unzip();
        Ok(Self { hashes, rows, max_rows: FEW_ROWS + right.len / RIGHT_ROWS_PER_PAIR, _reservation })
    }

    fn has_large_one(&self) -> bool {
        self.hashes.windows(self.max_rows + 1).any(|run| run[0] == run[self.max_rows])
    }

    /// Returns the rows that have this hash in ascending order, unless they are many.
    fn small_bucket(&self, hash: Option<u64>) -> Option<&[u32]> {
        let Some(hash) = hash else { return Some(&[]) };
        let start = self.hashes.partition_point(|&own| own < hash);
        let len = self.hashes[start..].iter().take(self.max_rows + 1).take_while(|&&own| own == hash).count();
        (len <= self.max_rows).then(|| &self.rows[start..start + len])
    }
}

struct JoinMatcher {
    join: SimilarityJoin,
    /// These are present if the join has equalities.
    buckets: Option<Buckets>,
    /// This is absent if every bucket is small.
    by_text: Option<Arc<dyn Matcher>>,
}

impl Matcher for JoinMatcher {
    fn prepare(self: Arc<Self>, left: &Rows, memory: &Memory) -> Result<Box<dyn Probe>> {
        let by_text = self.by_text.clone().map(|matcher| matcher.prepare(left, memory)).transpose()?;
        Ok(Box::new(JoinProbe { hashes: self.join.hash_equalities(left), matcher: self, by_text }))
    }
}

struct JoinProbe {
    matcher: Arc<JoinMatcher>,
    hashes: Vec<Option<u64>>,
    by_text: Option<Box<dyn Probe>>,
}

impl Probe for JoinProbe {
    fn search(&self, rows: &[u32], request: &Request<'_>) -> Result<Vec<Vec<Hit>>> {
        let bucket_of = |&row: &u32| self.matcher.buckets.as_ref()?.small_bucket(self.hashes[row as usize]);
        let buckets: Vec<Option<&[u32]>> = rows.iter().map(bucket_of).collect();
        let others: Vec<u32> = rows.iter().zip(&buckets).filter(|own| own.1.is_none()).map(|own| *own.0).collect();
        let by_text = self.by_text.as_ref().map(|probe| probe.search(&others, request)).transpose()?;
        let mut by_text = by_text.into_iter().flatten();
        let hits = |bucket: Option<&[u32]>| match bucket {
            Some(rows) => every_row([rows].into_iter(), request),
            None => Ok(by_text.next().unwrap_or_default()),
        };
        buckets.into_iter().map(hits).collect()
    }

    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>> {
        Ok(vec![Arc::new(BooleanArray::from_iter(outcomes.iter().map(|outcome| outcome.found.is_some())))])
    }
}
