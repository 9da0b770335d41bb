//! Right rows in a chosen order, as the matches of a single left row.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;

use crate::column::Rows;
use crate::error::Result;
use crate::operator::{Matcher, Probe, Request};
use crate::runtime::Memory;
use crate::topk::{Hit, Outcome};

#[derive(Clone)]
pub struct Ranking {
    rows: Arc<[usize]>,
    /// The operator's added columns, with a value for each of the `rows`.
    columns: Vec<ArrayRef>,
}

impl Ranking {
    pub fn new(rows: Vec<usize>, columns: Vec<ArrayRef>) -> Self {
        Self { rows: rows.into(), columns }
    }
}

impl Matcher for Ranking {
    fn prepare(self: Arc<Self>, _left: &Rows, _memory: &Memory) -> Result<Box<dyn Probe>> {
        Ok(Box::new(Self::clone(&self)))
    }
}

impl Probe for Ranking {
    fn search(&self, rows: &[u32], request: &Request<'_>) -> Result<Vec<Vec<Hit>>> {
        let hits =
            self.rows.iter().take(request.k).zip(0i64..).map(|(&row, place)| Hit { score: -place, row: row as u32 });
        Ok(vec![hits.collect(); rows.len()])
    }

    fn added_columns(&self, outcomes: &[Outcome]) -> Result<Vec<ArrayRef>> {
        let places: UInt32Array = outcomes.iter().map(|outcome| Some(-outcome.found?.hit.score as u32)).collect();
        self.columns.iter().map(|column| Ok(take(column, &places, None)?)).collect()
    }
}
