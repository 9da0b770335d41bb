//! Links left rows under a complete model.

use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;

use super::decided::{Decided, DecisionsByRow, by_row};
use super::options::LinkOptions;
use super::output::{LinkOutput, first_rule};
use super::rivalry::LinkRivalry;
use super::setup::Setup;
use super::warnings;
use crate::column::{INPUT_CHANGED, Rows, originals};
use crate::constraints::{DecidedPair, Previous, PreviousColumns};
use crate::context::QueryContext;
use crate::error::{Result, invalid};
use crate::link::attribute_set::AttributeSet;
use crate::link::model::{Model, Thresholds};
use crate::link::score::LeftRows;
use crate::link::search::{Searcher, SelfJoin};
use crate::link::values::{Pairing, with_pairings};
use crate::operator::{Matcher, Probe, Request, Rivalry};
use crate::runtime::Memory;
use crate::side::Side;
use crate::topk::{Hit, Outcome};

pub struct Linker {
    model: Model,
    added: Vec<Pairing>,
    thresholds: Thresholds,
    rivalry: Option<LinkRivalry>,
    searcher: Searcher,
    /// The blocking rules as they were given. The searcher's own also hold what `only_if` needs to be equal.
    rules: Vec<AttributeSet>,
    /// The positions of each stage's rules.
    stages: Vec<Range<usize>>,
    /// With `stop_at_link`, each stage is a pass of its own.
    passes: usize,
    decided: Option<Arc<Decided>>,
    previous: Option<PreviousColumns>,
    is_self_join: bool,
    details: bool,
    merges_copies: bool,
}

/// The model that a matcher links by, if it is one of a linkage.
pub fn model_of(matcher: &dyn Matcher) -> Option<(&Model, Thresholds)> {
    (matcher as &dyn Any).downcast_ref().map(|linker: &Linker| (&linker.model, linker.thresholds))
}

impl Linker {
    pub fn new(options: &LinkOptions, setup: Setup, left: Option<&Rows>, context: &Arc<QueryContext>) -> Result<Self> {
        let (thresholds, scorer) = (setup.thresholds(options)?, setup.scorer(options, left, context)?);
        let searched_rules = match (&setup.rules[..], setup.equal) {
            ([], equal) if equal != 0 => vec![equal],
            (rules, equal) => rules.iter().map(|rule| rule | equal).collect(),
        };
        Ok(Self {
            model: setup.model,
            added: setup.added,
            thresholds,
            rivalry: LinkRivalry::of(thresholds),
            passes: if options.stop_at_link { options.stages().count().max(1) } else { 1 },
            searcher: Searcher::new(scorer, searched_rules, thresholds.min_searched, context),
            rules: setup.rules,
            stages: options.stages().collect(),
            decided: setup.decided,
            previous: options.previous,
            is_self_join: options.is_self_join,
            details: options.details,
            merges_copies: options.merges_copies,
        })
    }

    /// Encodes left rows, without looking at them for warnings.
    pub fn probe(self: Arc<Self>, rows: &Rows, memory: &Memory) -> Result<LinkProbe> {
        let (scorer, rows) = (&self.searcher.scorer, &*with_pairings(Cow::Borrowed(rows), &self.added, Side::Left));
        warnings::check_lengths(&self.model, &scorer.inputs.attributes, rows, Side::Left)?;
        let left = scorer.encode(rows, memory)?;
        let mut decided = self.decided.as_ref().map_or(Vec::new(), |decided| decided.pairs(rows));
        let self_join = self.is_self_join.then(|| self.self_join(rows, &left, &decided)).transpose()?;
        if let Some(self_join) = &self_join {
            // A yes is returned from the earlier row, as other pairs are. A no is searched from either.
            decided.retain(|pair| !pair.is_match || self_join.ranks[pair.rows[0] as usize] < pair.rows[1]);
        }
        Ok(LinkProbe { left, self_join, decisions: by_row(decided), linker: self })
    }

    /// The table is read twice, as the left and as the right side. This checks that both readings agree.
    fn self_join(&self, rows: &Rows, left: &LeftRows, decided: &[DecidedPair]) -> Result<SelfJoin> {
        let right = &self.searcher.scorer.right().codes;
        let positions: Vec<u32> = (0..rows.len).map(|rank| rows.position(rank) as u32).collect();
        let is_same = |attribute: usize| {
            positions
                .iter()
                .zip(right.column(attribute))
                .all(|(&position, &code)| left.row(position).codes[attribute].max(0) as u32 == code)
        };
        let attributes = &self.searcher.scorer.inputs.attributes;
        let (crossed, plain): (Vec<usize>, _) = (0..attributes.len()).partition(|&own| attributes[own].is_crossed());
        if rows.len != right.len || !plain.into_iter().all(is_same) {
            invalid!("{INPUT_CHANGED}");
        }
        let ranks = rows.ranks();
        let by_rank = |pair: &DecidedPair| DecidedPair { rows: [ranks[pair.rows[0] as usize], pair.rows[1]], ..*pair };
        let decided: Vec<DecidedPair> = decided.iter().map(by_rank).collect();
        // A row that is decided on, or has a cluster already, may not go where its like goes.
        let (mut is_unique, mut is_settled) = (vec![false; rows.len], None);
        decided.iter().for_each(|pair| is_unique[pair.rows[0] as usize] = true);
        if let Some(previous) = self.previous.map(|columns| Previous::read(rows, columns)).transpose()? {
            previous.old_rows().for_each(|(row, _)| is_unique[row as usize] = true);
            let searched = previous.is_delivered.iter().zip(previous.reopened(&decided));
            is_settled = Some(searched.map(|(&is_delivered, is_reopened)| !is_delivered && !is_reopened).collect());
        }
        // Rows that are equal on the left may differ in a column that only the right side reads.
        let merges_copies = self.merges_copies && crossed.is_empty();
        let originals = merges_copies.then(|| self.linked_originals(left, &positions, &is_unique));
        Ok(SelfJoin { ranks, positions: Some(positions), originals, is_settled })
    }

    /// For each right row, the first one with the same values. Rows that hold too little to link to their like each
    /// stand for themselves.
    fn linked_originals(&self, left: &LeftRows, positions: &[u32], is_unique: &[bool]) -> Vec<u32> {
        let (Searcher { scorer, rules, .. }, Thresholds { min_link, min_searched, .. }) =
            (&self.searcher, self.thresholds);
        let links_to_its_like = |row: u32| {
            let position = positions[row as usize];
            let score: i64 = scorer.details(left, position, row).iter().map(|own| i64::from(own.weight)).sum();
            score >= min_link.max(min_searched)
                && (rules.is_empty() || first_rule(left, position, &scorer.right().codes, row, rules).is_some())
        };
        let originals = originals(positions.len(), |row, values| {
            if is_unique[row as usize] {
                values.extend([u32::MAX, row])
            } else {
                left.values_of(positions[row as usize], values)
            }
        });
        (0..)
            .zip(originals)
            .map(|(row, first)| if first != row && links_to_its_like(row) { first } else { row })
            .collect()
    }
}

impl Matcher for Linker {
    fn prepare(self: Arc<Self>, rows: &Rows, memory: &Memory) -> Result<Box<dyn Probe>> {
        let probe = Arc::clone(&self).probe(rows, memory)?;
        // In a self-join, the warnings about the right side cover these rows too.
        if !self.is_self_join {
            let Searcher { scorer, context, .. } = &self.searcher;
            warnings::about_left(&self.model, &scorer.inputs, &probe.left, &context.diagnostics);
        }
        Ok(Box::new(probe))
    }

    fn for_query(&self, context: &Arc<QueryContext>) -> Option<Arc<dyn Matcher>> {
        Some(Arc::new(Self {
            model: self.model.clone(),
            added: self.added.clone(),
            rivalry: self.rivalry.clone(),
            searcher: self.searcher.for_query(context),
            rules: self.rules.clone(),
            stages: self.stages.clone(),
            decided: self.decided.clone(),
            ..*self
        }))
    }

    fn bytes_to_come(&self) -> usize {
        self.searcher.bytes_to_come()
    }
}

pub struct LinkProbe {
    linker: Arc<Linker>,
    pub left: LeftRows,
    self_join: Option<SelfJoin>,
    decisions: DecisionsByRow,
}

impl Probe for LinkProbe {
    fn passes(&self) -> usize {
        self.linker.passes
    }

    fn ends_search(&self, best: Hit) -> bool {
        best.score >= self.linker.thresholds.min_link
    }

    fn rivalry(&self) -> Option<&dyn Rivalry> {
        Some(self.linker.rivalry.as_ref()?)
    }

    fn values_of(&self, row: u32, values: &mut Vec<u32>) {
        if self.self_join.is_some() || self.decisions.contains_key(&row) {
            values.extend([u32::MAX, row]);
        } else {
            self.left.values_of(row, values);
        }
    }

    fn decisions_of(&self, row: u32) -> &[(u32, bool)] {
        self.decisions.get(&row).map_or(&[], Vec::as_slice)
    }

    fn search(&self, rows: &[u32], request: &Request<'_>) -> Result<Vec<Vec<Hit>>> {
        let Linker { searcher, stages, .. } = &*self.linker;
        let rules = if self.passes() > 1 { &searcher.rules[stages[request.pass].clone()] } else { &searcher.rules[..] };
        searcher.search(&self.left, self.self_join.as_ref(), rows, rules, request)
    }

    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>> {
        let Linker { model, thresholds, searcher, rules, stages, details, is_self_join, merges_copies, .. } =
            &*self.linker;
        // A self-join returns all pairs, so a tie decides nothing there.
        if !is_self_join {
            warnings::about_ties(outcomes, thresholds, &searcher.context.diagnostics);
        }
        let output =
            LinkOutput { left: &self.left, scorer: &searcher.scorer, self_join: self.self_join.as_ref(), outcomes };
        let mut columns = output.columns(thresholds, rules, stages);
        columns.extend(self.linker.decided.is_some().then(|| output.decided()));
        columns.extend(merges_copies.then(|| output.copies()));
        if *details {
            columns.push(output.details(model)?);
        }
        Ok(columns)
    }
}
