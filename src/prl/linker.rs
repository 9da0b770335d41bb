//! Links left rows under a finished model.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::ArrayRef;

use super::left::LeftRows;
use super::model::{Model, Thresholds};
use super::output::Output;
use super::scoring::Scoring;
use super::search::{Searcher, Within};
use super::{INPUT_CHANGED, Link, Mask};
use crate::column::Rows;
use crate::error::{Result, invalid};
use crate::operator::{Matcher, Probe, Request};
use crate::rank::{Hit, Outcome};

pub struct Linker {
    model: Model,
    thresholds: Thresholds,
    searcher: Searcher,
    passes: usize,
    is_within: bool,
    details: bool,
    tied_links: AtomicUsize,
}

impl Linker {
    pub fn new(link: &Link, model: Model, scoring: Scoring, rules: Vec<Mask>, thresholds: Thresholds) -> Self {
        Self {
            model,
            thresholds,
            passes: if link.stop_at_link { rules.len().max(1) } else { 1 },
            searcher: Searcher::new(scoring, rules, thresholds.least_returned),
            is_within: link.is_within,
            details: link.details,
            tied_links: AtomicUsize::new(0),
        }
    }

    /// The table is read twice, as the left and as the right side.
    fn same_rows(&self, rows: &Rows, left: &LeftRows) -> Result<Within> {
        let right = &self.searcher.scoring.right;
        let positions: Vec<u32> = (0..rows.len).map(|rank| rows.position(rank) as u32).collect();
        let is_same = |attribute: usize| {
            positions
                .iter()
                .zip(right.column(attribute))
                .all(|(&position, &code)| left.row(position).codes[attribute].max(0) as u32 == code)
        };
        if rows.len != right.len || !(0..right.attributes()).all(is_same) {
            invalid!("{INPUT_CHANGED}");
        }
        Ok(Within { ranks: rows.ranks(), positions: Some(positions) })
    }
}

impl Matcher for Linker {
    fn prepare(self: Arc<Self>, rows: &Rows) -> Result<Box<dyn Probe>> {
        let left = LeftRows::encode(rows, &self.searcher.scoring);
        let within = self.is_within.then(|| self.same_rows(rows, &left)).transpose()?;
        Ok(Box::new(LinkProbe { left, within, linker: self }))
    }

    fn finish(&self) {
        let count = match self.tied_links.load(Relaxed) {
            // Within one table all pairs are returned, so a tie decides nothing.
            _ if self.is_within => return,
            0 => return,
            1 => "1 link is".to_owned(),
            many => format!("{many} links are"),
        };
        self.searcher.scoring.run.listener.warning(&format!(
            "{count} tied: another right row has the same weight. To see which, add WHERE tied AND status = 'link'"
        ));
    }
}

struct LinkProbe {
    linker: Arc<Linker>,
    left: LeftRows,
    within: Option<Within>,
}

impl Probe for LinkProbe {
    fn passes(&self) -> usize {
        self.linker.passes
    }

    fn ends_search(&self, best: Hit) -> bool {
        best.score >= self.linker.thresholds.least_link
    }

    fn search(&self, rows: &[u32], request: &Request<'_>) -> Result<Vec<Vec<Hit>>> {
        let searcher = &self.linker.searcher;
        let rules = if self.passes() > 1 { &searcher.rules[request.pass..=request.pass] } else { &searcher.rules[..] };
        searcher.search(&self.left, self.within.as_ref(), rows, rules, request)
    }

    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>> {
        let Linker { model, thresholds, searcher, details, tied_links, .. } = &*self.linker;
        let found = outcomes.iter().filter_map(|outcome| outcome.found);
        tied_links.fetch_add(found.filter(|found| found.tied && self.ends_search(found.hit)).count(), Relaxed);
        let output = Output { left: &self.left, scoring: &searcher.scoring, within: self.within.as_ref(), outcomes };
        let mut columns = output.columns(thresholds, &searcher.rules);
        columns.extend(details.then(|| output.details(model)).transpose()?);
        Ok(columns)
    }

    fn bytes(&self) -> usize {
        self.left.bytes()
    }
}
