//! `PRL_LINK` as an operator.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::ArrayRef;
use arrow::datatypes::Field;

use super::frequencies::GivenFrequencies;
use super::left::{LeftRows, Weigher};
use super::model::{Model, Thresholds};
use super::output::{self, Output};
use super::right::RightSide;
use super::search::Searcher;
use super::{Domain, Mask, mask_of};
use crate::column::Rows;
use crate::error::{Result, list};
use crate::operator::{Inputs, Matcher, Operator, Probe, Request};
use crate::rank::{Hit, Outcome};
use crate::run::Run;

#[derive(Clone, Debug)]
pub struct Link {
    pub model: Model,
    /// One for each attribute: first the compared ones, then those that are only blocked on.
    pub domains: Vec<Domain>,
    /// Each rule's attributes. Without rules all pairs are candidates.
    pub rules: Vec<Vec<usize>>,
    pub stop_at_link: bool,
    pub min_weight: Option<f64>,
    pub details: bool,
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = list(self.model.comparisons.iter().map(|comparison| &comparison.field));
        write!(f, "compare=[{fields}], rules={}", self.rules.len())
    }
}

impl Operator for Link {
    fn name(&self) -> &'static str {
        "PrlLink"
    }

    fn exec_name(&self) -> &'static str {
        "PrlLinkExec"
    }

    fn added_fields(&self) -> Vec<Field> {
        output::fields(self.details)
    }

    fn needs_whole_left(&self) -> bool {
        false
    }

    fn build(&self, inputs: Inputs<'_>, run: &Arc<Run>) -> Result<Arc<dyn Matcher>> {
        let comparisons = &self.model.comparisons;
        let thresholds = self.model.thresholds(inputs.right.len, self.min_weight)?;
        let given = GivenFrequencies::read(inputs.tables.first(), comparisons, &self.domains)?;
        let right = RightSide::encode(inputs.right, &self.domains, run)?;
        inputs.cancel.check()?;
        let weighers = (comparisons.iter().zip(&right.dictionaries).zip(given))
            .map(|((comparison, dictionary), given)| Weigher::new(comparison, dictionary.chance_of_agreement(), given))
            .collect();
        let rules: Vec<Mask> = self.rules.iter().map(|rule| mask_of(rule.iter().copied())).collect();
        Ok(Arc::new(Linker {
            link: self.clone(),
            thresholds,
            weighers,
            searcher: Searcher::new(right, rules, thresholds.least_returned, Arc::clone(run)),
            tied_links: AtomicUsize::new(0),
        }))
    }
}

struct Linker {
    link: Link,
    thresholds: Thresholds,
    weighers: Vec<Weigher>,
    searcher: Searcher,
    tied_links: AtomicUsize,
}

impl Matcher for Linker {
    fn prepare(self: Arc<Self>, left: &Rows) -> Result<Box<dyn Probe>> {
        Ok(Box::new(LinkProbe { left: LeftRows::encode(left, &self.searcher.right, &self.weighers), linker: self }))
    }

    fn finish(&self) {
        let count = match self.tied_links.load(Relaxed) {
            0 => return,
            1 => "1 link is".to_owned(),
            many => format!("{many} links are"),
        };
        self.searcher.run.listener.warning(&format!(
            "{count} tied: another right row has the same weight. To see which, add WHERE tied AND status = 'link'"
        ));
    }
}

struct LinkProbe {
    linker: Arc<Linker>,
    left: LeftRows,
}

impl Probe for LinkProbe {
    fn passes(&self) -> usize {
        if self.linker.link.stop_at_link { self.linker.link.rules.len().max(1) } else { 1 }
    }

    fn ends_search(&self, best: Hit) -> bool {
        best.score >= self.linker.thresholds.least_link
    }

    fn search(&self, rows: &[u32], request: &Request<'_>) -> Result<Vec<Vec<Hit>>> {
        let searcher = &self.linker.searcher;
        let rules = if self.passes() > 1 { &searcher.rules[request.pass..=request.pass] } else { &searcher.rules[..] };
        searcher.search(&self.left, rows, rules, request)
    }

    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>> {
        let Linker { link, thresholds, searcher, tied_links, .. } = &*self.linker;
        let found = outcomes.iter().filter_map(|outcome| outcome.found);
        tied_links.fetch_add(found.filter(|found| found.tied && self.ends_search(found.hit)).count(), Relaxed);
        let output = Output { left: &self.left, right: &searcher.right, outcomes };
        let mut columns = output.columns(thresholds, &searcher.rules);
        columns.extend(link.details.then(|| output.details(&link.model)).transpose()?);
        Ok(columns)
    }

    fn bytes(&self) -> usize {
        self.left.bytes()
    }
}
