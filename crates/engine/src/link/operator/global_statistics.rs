//! The counts of a right side that is seen in segments.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::RecordBatch;

use super::decided::rows_in;
use super::linker::Linker;
use super::setup::{GlobalCounts, Linkage};
use super::warnings;
use crate::column::Rows;
use crate::constraints::{Decisions, KeyRows};
use crate::context::QueryContext;
use crate::error::{Error, Result};
use crate::link::index::Dictionary;
use crate::link::model::{Comparison, Frequency};
use crate::link::values::Attribute;
use crate::operator::{BuildInputs, GlobalStatistics, Matcher};
use crate::runtime::Diagnostics;
use crate::side::Side;
use crate::text::any_date::ColumnVotes;

pub struct LinkStatistics {
    linkage: Linkage,
    pass: Pass,
    /// The decisions, with the keys that the segments so far have had.
    decided: Option<(Decisions, KeyRows)>,
}

enum Pass {
    New,
    /// Dates cannot be counted before the order of day and month is known, so each column's votes come first.
    Voting(Vec<ColumnVotes>),
    Counting {
        rows: usize,
        votes: [Vec<ColumnVotes>; 2],
        attributes: Vec<Attribute>,
        dictionaries: Vec<Dictionary>,
    },
    Done(GlobalCounts),
}

impl LinkStatistics {
    pub fn new(linkage: Linkage) -> Self {
        Self { linkage, pass: Pass::New, decided: None }
    }

    fn start_counting(&self, left: &Rows, right_votes: Vec<ColumnVotes>) -> Result<Pass> {
        let mut votes = [vec![ColumnVotes::default(); right_votes.len()], right_votes];
        let options = &self.linkage.options;
        for position in options.text_dates(Side::Left) {
            votes[Side::Left][position] = options.day_votes(&options.model, left, position);
        }
        let (attributes, ..) = options.attributes(&options.model, &|side, position| votes[side][position])?;
        let compared = &attributes[..options.model.comparisons.len()];
        let dictionaries =
            compared.iter().map(|attribute| Dictionary::with_zero_counts(&attribute.left_values(left).texts)).collect();
        Ok(Pass::Counting { rows: 0, votes, attributes, dictionaries })
    }
}

/// Whether the weights depend on how often every right value occurs. Otherwise only the left values need to be
/// counted, which takes little memory.
fn needs_every_value(comparison: &Comparison) -> bool {
    let weighs_right_values =
        comparison.cosine_tokens().is_some() || (comparison.rarity.is_some() && comparison.is_fuzzy());
    let lacks_exact_u = comparison.levels[0].u.is_none() && comparison.frequency != Frequency::Both;
    comparison.imported.is_some() || weighs_right_values || (lacks_exact_u && !comparison.has_weights())
}

impl GlobalStatistics for LinkStatistics {
    fn next_pass(&mut self, left: &Rows, tables: &[RecordBatch]) -> Result<bool> {
        if matches!(self.pass, Pass::New) {
            let with_no_keys = |decisions: Decisions| {
                let none = rows_in(&decisions, Side::Right, &left.take(&[]));
                (decisions, none)
            };
            self.decided = self.linkage.options.read_decisions(tables)?.map(with_no_keys);
        }
        let no_votes = vec![ColumnVotes::default(); self.linkage.options.columns.len()];
        self.pass = match std::mem::replace(&mut self.pass, Pass::New) {
            Pass::New if self.linkage.options.text_dates(Side::Right).next().is_some() => Pass::Voting(no_votes),
            Pass::New => self.start_counting(left, no_votes)?,
            Pass::Voting(votes) => self.start_counting(left, votes)?,
            Pass::Counting { rows, votes, dictionaries, .. } => {
                let decided_keys = self.decided.take().map(|(_, keys)| keys);
                Pass::Done(GlobalCounts { rows, votes, dictionaries: dictionaries.into(), decided_keys })
            }
            done => done,
        };
        Ok(!matches!(self.pass, Pass::Done(_)))
    }

    fn count(&mut self, segment: &Rows, diagnostics: &Diagnostics) -> Result<()> {
        match &mut self.pass {
            Pass::Voting(votes) => {
                let options = &self.linkage.options;
                for position in options.text_dates(Side::Right).collect::<BTreeSet<_>>() {
                    votes[position].absorb(&options.day_votes(&options.model, segment, position));
                }
            }
            Pass::Counting { rows, attributes, dictionaries, .. } => {
                *rows += segment.len;
                if let Some((decisions, keys)) = &mut self.decided {
                    keys.absorb(rows_in(decisions, Side::Right, segment));
                }
                let mut codes = vec![0; segment.len];
                for ((comparison, attribute), all) in
                    self.linkage.options.model.comparisons.iter().zip(&*attributes).zip(dictionaries)
                {
                    let (column, domain) = attribute.column(segment, Side::Right);
                    let own = Dictionary::encode(domain, &column, &mut codes);
                    warnings::about_right(comparison, attribute, &own, diagnostics);
                    all.absorb(&own, needs_every_value(comparison) || attribute.has_lists());
                }
            }
            Pass::New | Pass::Done(_) => {}
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        match &self.pass {
            Pass::Counting { dictionaries, .. } => dictionaries.iter().map(Dictionary::bytes).sum(),
            Pass::Done(counts) => counts.dictionaries.iter().map(Dictionary::bytes).sum(),
            Pass::New | Pass::Voting(_) => 0,
        }
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let Pass::Done(counts) = &self.pass else { return Err(Error::Other("the counts are not complete".into())) };
        let (options, left) = (&self.linkage.options, inputs.left);
        let setup = self.linkage.index(options.model.clone(), inputs, Some(counts), context)?;
        Ok(Arc::new(Linker::new(options, setup, left, &[], context)?))
    }
}
