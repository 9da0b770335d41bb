//! Links left rows under a complete model.

use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;

use super::decided::{Decided, DecisionsByRow, by_row};
use super::options::LinkOptions;
use super::output::LinkOutput;
use super::questions::Asked;
use super::rivalry::LinkRivalry;
use super::self_join::{Copies, self_join};
use super::setup::Setup;
use super::warnings;
use crate::column::Rows;
use crate::constraints::{Entities, PreviousColumns};
use crate::context::QueryContext;
use crate::error::Result;
use crate::link::attribute_set::AttributeSet;
use crate::link::model::{Model, Thresholds};
use crate::link::search::{LeftSide, ModelSearch, SelfJoin};
use crate::link::values::{Pairing, with_pairings};
use crate::operator::{BatchSize, Matcher, Probe, Request, Rivalry};
use crate::runtime::{Memory, Reservation};
use crate::side::Side;
use crate::topk::{Hit, Outcome};

pub struct Linker {
    added: Vec<Pairing>,
    thresholds: Thresholds,
    rivalry: Option<LinkRivalry>,
    pub(super) search: ModelSearch,
    /// The blocking rules as they were given. The searcher's own also hold what `only_if` needs to be equal.
    rules: Vec<AttributeSet>,
    /// The positions of each stage's rules.
    stages: Vec<Range<usize>>,
    /// With `stop_at_link`, each stage is a pass of its own.
    passes: usize,
    decided: Option<Arc<Decided>>,
    entities: Option<Arc<Entities>>,
    previous: Option<PreviousColumns>,
    is_self_join: bool,
    details: bool,
    merges_copies: bool,
}

/// The model that a matcher links by, if it is one of a linkage.
pub fn model_of(matcher: &dyn Matcher) -> Option<(&Model, Thresholds)> {
    let matcher = matcher as &dyn Any;
    let of_linker = matcher.downcast_ref().map(|linker: &Linker| (&*linker.search.model, linker.thresholds));
    of_linker.or_else(|| matcher.downcast_ref().map(|asked: &Asked| (&asked.model, asked.thresholds)))
}

impl Linker {
    pub fn new(options: &LinkOptions, setup: Setup, left: Option<&Rows>, context: &Arc<QueryContext>) -> Result<Self> {
        let thresholds = setup.thresholds(options)?;
        // In a self-join the left rows are the right rows, and must not be counted again.
        let further_rows = left.filter(|_| !options.is_self_join);
        let searched_rules = match (&setup.rules[..], setup.equal) {
            ([], equal) if equal != 0 => vec![equal],
            (rules, equal) => rules.iter().map(|rule| rule | equal).collect(),
        };
        Ok(Self {
            added: setup.added,
            thresholds,
            rivalry: LinkRivalry::of(thresholds, setup.entities.clone()),
            passes: if options.stop_at_link { options.stages().count().max(1) } else { 1 },
            search: ModelSearch::new(
                &setup.inputs,
                &setup.model,
                further_rows,
                searched_rules,
                thresholds.min_searched,
                context,
            )?,
            rules: setup.rules,
            stages: options.stages().collect(),
            decided: setup.decided,
            entities: setup.entities,
            previous: options.previous,
            is_self_join: options.is_self_join,
            details: options.details,
            merges_copies: options.merges_copies,
        })
    }

    /// Encodes left rows, without looking at them for warnings.
    pub fn probe(self: Arc<Self>, rows: &Rows, memory: &Memory) -> Result<LinkProbe> {
        let (search, rows) = (&self.search, with_pairings(Cow::Borrowed(rows), &self.added, Side::Left).into_owned());
        warnings::check_lengths(&search.model, &search.inputs.attributes, &rows, Side::Left)?;
        let mut decided = self.decided.as_ref().map_or(Vec::new(), |decided| decided.pairs(&rows));
        let left = search.prepare(rows, None, memory)?;
        let min_score = self.thresholds.min_link.max(self.thresholds.min_searched);
        let copies = self.merges_copies.then_some(Copies { min_score, rules: &search.searcher.rules });
        let (self_join, hidden_copies) =
            self.is_self_join.then(|| self_join(search, &left, &decided, self.previous, copies)).transpose()?.unzip();
        decided.extend(hidden_copies.into_iter().flatten());
        if let Some(self_join) = &self_join {
            // A yes is returned from the earlier row, as other pairs are. A no is searched from either.
            decided.retain(|pair| !pair.is_match || self_join.as_right(pair.rows[0]) < pair.rows[1]);
        }
        let _reservation = memory.reserve(self_join.as_ref().map_or(0, |_| left.rows.len * size_of::<[u32; 3]>()))?;
        Ok(LinkProbe {
            left,
            self_join,
            decisions: by_row(decided, self.entities.as_deref()),
            linker: self,
            _reservation,
        })
    }
}

impl Matcher for Linker {
    fn prepare(self: Arc<Self>, rows: &Rows, memory: &Memory) -> Result<Box<dyn Probe>> {
        let probe = Arc::clone(&self).probe(rows, memory)?;
        // In a self-join, the warnings about the right side cover these rows too.
        if !self.is_self_join {
            warnings::about_left(&self.search, &probe.left, &self.search.searcher.context.diagnostics);
        }
        Ok(Box::new(probe))
    }

    fn for_query(&self, context: &Arc<QueryContext>) -> Option<Arc<dyn Matcher>> {
        if self.batch_size().is_in_segments() {
            return None;
        }
        Some(Arc::new(Self {
            added: self.added.clone(),
            rivalry: self.rivalry.clone(),
            search: self.search.for_query(context),
            rules: self.rules.clone(),
            stages: self.stages.clone(),
            decided: self.decided.clone(),
            entities: self.entities.clone(),
            ..*self
        }))
    }

    fn bytes_to_come(&self) -> usize {
        self.search.searcher.bytes_to_come()
    }

    fn batch_size(&self) -> BatchSize {
        self.search.batch_size
    }
}

pub struct LinkProbe {
    pub linker: Arc<Linker>,
    pub left: LeftSide,
    self_join: Option<SelfJoin>,
    decisions: DecisionsByRow,
    _reservation: Reservation,
}

impl Probe for LinkProbe {
    fn passes(&self) -> usize {
        self.linker.passes
    }

    fn batch_size(&self) -> BatchSize {
        self.linker.batch_size()
    }

    fn ends_search(&self, best: Hit) -> bool {
        best.score >= self.linker.thresholds.min_link
    }

    fn rivalry(&self) -> Option<&dyn Rivalry> {
        Some(self.linker.rivalry.as_ref()?)
    }

    fn entities(&self) -> Option<&Entities> {
        self.linker.entities.as_deref()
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
        let (Linker { search, stages, .. }, rules) = (&*self.linker, &self.linker.search.searcher.rules);
        let rules = if self.passes() > 1 { &rules[stages[request.pass].clone()] } else { &rules[..] };
        search.hits(&self.left, self.self_join.as_ref(), rows, rules, request)
    }

    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>> {
        let Linker { thresholds, search, rules, stages, details, is_self_join, merges_copies, .. } = &*self.linker;
        // A self-join returns all pairs, so a tie decides nothing there.
        if !is_self_join {
            warnings::about_ties(outcomes, thresholds, &search.searcher.context.diagnostics);
        }
        let output = LinkOutput { search, left: &self.left, self_join: self.self_join.as_ref(), outcomes };
        let mut columns = output.columns(thresholds, rules, stages)?;
        columns.extend(self.linker.decided.is_some().then(|| output.decided()));
        columns.extend(merges_copies.then(|| output.copies()));
        columns.extend(details.then(|| output.details()).transpose()?);
        Ok(columns)
    }
}
