//! Links left rows under a finished model.

use std::sync::Arc;

use arrow::array::ArrayRef;

use super::left::LeftRows;
use super::model::{Model, Thresholds};
use super::output::Output;
use super::scoring::Scoring;
use super::search::{Searcher, Within};
use super::{INPUT_CHANGED, Link, Mask, doubts};
use crate::column::Rows;
use crate::error::{Result, invalid};
use crate::findings::{Finding, Subject, When};
use crate::operator::{Matcher, Probe, Request};
use crate::rank::{Hit, Outcome};

pub struct Linker {
    model: Model,
    thresholds: Thresholds,
    searcher: Searcher,
    passes: usize,
    is_within: bool,
    details: bool,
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
        let scoring = &self.searcher.scoring;
        doubts::check_lengths(&self.model, &scoring.attributes, rows, 0)?;
        let left = LeftRows::encode(rows, scoring);
        if !self.is_within {
            doubts::about_left(&self.model, scoring, &left);
        }
        let within = self.is_within.then(|| self.same_rows(rows, &left)).transpose()?;
        Ok(Box::new(LinkProbe { left, within, linker: self }))
    }

    fn bytes_to_come(&self) -> usize {
        self.searcher.bytes_to_come()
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
        let Linker { model, thresholds, searcher, details, is_within, .. } = &*self.linker;
        let found = outcomes.iter().filter_map(|outcome| outcome.found);
        // Within one table all pairs are returned, so a tie decides nothing.
        let tied_links = found.filter(|found| found.tied && self.ends_search(found.hit) && !is_within).count();
        let text = "tied: another right row has the same weight. To see which, add WHERE tied AND status = 'link'";
        let finding = Finding::rows(Subject::Result, When::Any, tied_links, 0, text.to_owned());
        searcher.scoring.run.findings.add(Finding { unit: ["link is", "links are"].map(String::from), ..finding });
        let output = Output { left: &self.left, scoring: &searcher.scoring, within: self.within.as_ref(), outcomes };
        let mut columns = output.columns(thresholds, &searcher.rules);
        columns.extend(details.then(|| output.details(model)).transpose()?);
        Ok(columns)
    }

    fn bytes(&self) -> usize {
        self.left.bytes()
    }
}
