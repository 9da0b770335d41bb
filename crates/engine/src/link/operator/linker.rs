//! Links left rows under a complete model.

use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};

use super::decided::{Decided, DecisionsByRow, by_row};
use super::delivery::{Delivery, OldClusters};
use super::options::LinkOptions;
use super::output::LinkOutput;
use super::questions::Asked;
use super::rivalry::LinkRivalry;
use super::self_join::{Copies, self_join};
use super::setup::Setup;
use super::warnings;
use crate::column::Rows;
use crate::constraints::{DecidedPair, Entities, Previous};
use crate::context::QueryContext;
use crate::error::Result;
use crate::link::attribute_set::AttributeSet;
use crate::link::model::{Model, Thresholds};
use crate::link::score::imported::LevelWeight;
use crate::link::search::{LeftSide, ModelSearch, SelfJoin};
use crate::link::values::{Pairing, with_pairings};
use crate::operator::{BatchSize, ListedPairs, Matcher, Probe, Request, Rivalry};
use crate::runtime::{Cancel, Memory, Reservation};
use crate::side::Side;
use crate::topk::{Hit, Outcome, TopK};

/// The levels of this many pairs are held at once.
const PAIRS_PER_STEP: usize = 1 << 16;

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
    listed: Option<Arc<Decided>>,
    delivery: Option<Arc<Delivery>>,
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
    pub fn new(
        options: &LinkOptions,
        setup: Setup,
        left: Option<&Rows>,
        tables: &[RecordBatch],
        context: &Arc<QueryContext>,
    ) -> Result<Self> {
        let thresholds = setup.thresholds(options)?;
        // In a self-join the left rows are the right rows, and must not be counted again.
        let further_rows = left.filter(|_| !options.is_self_join);
        let searched_rules = match (&setup.rules[..], setup.equal) {
            ([], equal) if equal != 0 => vec![equal],
            (rules, equal) => rules.iter().map(|rule| rule | equal).collect(),
        };
        let delivery = options.delivery.as_ref().map(|own| Delivery::read(own, tables, &setup.added, &context.memory));
        Ok(Self {
            delivery: delivery.transpose()?.map(Arc::new),
            listed: setup.listed,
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
        let mut listed = self.listed.as_ref().map_or(Vec::new(), |listed| listed.pairs(&rows));
        let previous =
            self.delivery.as_ref().map(|delivery| Previous::read(&rows, &delivery.options.columns)).transpose()?;
        let left = search.prepare(rows, None, memory)?;
        let min_score = self.thresholds.min_link.max(self.thresholds.min_searched);
        let copies = self.merges_copies.then_some(Copies { min_score, rules: &search.searcher.rules });
        let (self_join, hidden_copies) = self
            .is_self_join
            .then(|| self_join(search, &left, &decided, previous.as_ref(), copies))
            .transpose()?
            .unzip();
        decided.extend(hidden_copies.into_iter().flatten());
        if let Some(self_join) = &self_join {
            // A yes is returned from the earlier row, as other pairs are. A no is searched from either.
            decided.retain(|pair| !pair.is_match || self_join.as_right(pair.rows[0]) < pair.rows[1]);
            listed.retain(|pair| self_join.as_right(pair.rows[0]) < pair.rows[1]);
        }
        let mut old_clusters = None;
        if let Some(((delivery, previous), self_join)) = self.delivery.as_ref().zip(previous).zip(self_join.as_ref()) {
            // Like a yes, such a pair is returned whatever the other arguments say.
            let estranged = delivery.estranged_rows(search, &left, self_join, min_score, memory)?;
            decided.extend(
                estranged.into_iter().map(|row| DecidedPair { rows: [row, self_join.as_right(row)], is_match: true }),
            );
            old_clusters = delivery.options.explains.then(|| OldClusters::of(previous));
        }
        let _reservation = memory.reserve(self_join.as_ref().map_or(0, |_| left.rows.len * size_of::<[u32; 3]>()))?;
        Ok(LinkProbe {
            left,
            self_join,
            decisions: by_row(decided, self.entities.as_deref()),
            listed: by_row(listed, None),
            old_clusters,
            linker: self,
            _reservation,
        })
    }
}

impl Matcher for Linker {
    fn prepare(self: Arc<Self>, rows: &Rows, memory: &Memory) -> Result<Box<dyn Probe>> {
        let probe = Arc::clone(&self).probe(rows, memory)?;
        let ModelSearch { model, inputs, searcher, .. } = &self.search;
        warnings::check_filters(model, inputs, Some(&probe.left.rows), &searcher.context.diagnostics)?;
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
            listed: self.listed.clone(),
            delivery: self.delivery.clone(),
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
    listed: DecisionsByRow,
    /// This is present if the pairs within the old clusters are wanted too.
    old_clusters: Option<OldClusters>,
    _reservation: Reservation,
}

impl LinkProbe {
    /// Scores each left row with its given right rows, without a search.
    fn score<I: Iterator<Item = u32>>(&self, rows: &[u32], right_rows: impl Fn(u32) -> I) -> Result<Vec<Vec<Hit>>> {
        let pairs = Vec::from_iter(rows.iter().flat_map(|&left| right_rows(left).map(move |right| [left, right])));
        let mut scores = Vec::with_capacity(pairs.len());
        for pairs in pairs.chunks(PAIRS_PER_STEP) {
            Cancel::current().check()?;
            let levels = self.linker.search.levels(&self.left, self.self_join.as_ref(), pairs)?;
            scores.extend(levels.iter().map(|levels| LevelWeight::total(levels)));
        }
        let mut scores = scores.into_iter();
        Ok(rows
            .iter()
            .map(|&left| right_rows(left).zip(&mut scores).map(|(row, score)| Hit { score, row }).collect())
            .collect())
    }
}

impl ListedPairs for LinkProbe {
    fn hits(&self, rows: &[u32]) -> Result<Vec<Vec<(Hit, bool)>>> {
        let right_rows = |left: u32| self.listed.get(&left).into_iter().flatten().map(|&(right, _)| right);
        let pairs = Vec::from_iter(rows.iter().flat_map(|&left| right_rows(left).map(move |right| [left, right])));
        let Linker { search, rules, .. } = &*self.linker;
        let mut first_rules = search.map_pairs(&self.left, &pairs, |pairs| Ok(pairs.first_rules(rules)))?.into_iter();
        let mut with_flag = |hit: Hit| (hit, first_rules.next().flatten().is_some() || rules.is_empty());
        Ok(self
            .score(rows, right_rows)?
            .into_iter()
            .map(|hits| hits.into_iter().map(&mut with_flag).collect())
            .collect())
    }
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

    fn listed_pairs(&self) -> Option<&dyn ListedPairs> {
        self.linker.listed.as_ref().map(|_| self as _)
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
        let mut lists = search.hits(&self.left, self.self_join.as_ref(), rows, rules, request)?;
        if let Some((clusters, self_join)) = self.old_clusters.as_ref().zip(self.self_join.as_ref()) {
            let mates = |left: u32| clusters.settled_mates(self_join.as_right(left), self_join);
            request.budget.spend(rows.iter().map(|&left| mates(left).count()).sum())?;
            for (hits, further) in lists.iter_mut().zip(self.score(rows, mates)?).filter(|own| !own.1.is_empty()) {
                let mut best = TopK::new(request.k, i64::MIN);
                further.into_iter().for_each(|hit| best.push(hit));
                *hits = best.finish();
            }
        }
        Ok(lists)
    }

    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>> {
        let Linker { thresholds, search, rules, stages, details, is_self_join, merges_copies, .. } = &*self.linker;
        // A self-join returns all pairs, so a tie decides nothing there.
        if !is_self_join {
            warnings::about_ties(outcomes, thresholds, &search.searcher.context.diagnostics);
        }
        let output = LinkOutput { search, left: &self.left, self_join: self.self_join.as_ref(), outcomes };
        let mut columns = output.columns(thresholds, rules, stages)?;
        columns.extend(self.linker.decided.is_some().then(|| output.decided(&self.decisions)));
        columns.extend(merges_copies.then(|| output.copies()));
        columns.extend(details.then(|| output.details()).transpose()?);
        Ok(columns)
    }
}
