//! Right rows that the operator has indexed, so that they can be searched.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::error::Result;
use linkage_engine::column::Rows;
use linkage_engine::context::QueryContext;
use linkage_engine::operator::{BuildInputs, GlobalStatistics, Matcher};
use linkage_engine::runtime::{Cancel, Reservation};
use linkage_engine::side::Side;
use linkage_io::error::from_engine;

use super::execution::Execution;
use super::input::{MaterializedRows, Payload};
use super::input_plan::has_fixed_ranks;

/// The inputs that are read into memory before the right side, because building needs them.
#[derive(Clone)]
pub struct PreloadedInputs {
    /// The whole left side, if it cannot be streamed.
    pub left: Option<Arc<MaterializedRows>>,
    /// The tables that were given as named arguments.
    pub tables: Arc<[RecordBatch]>,
}

/// Some or all right rows, with the operator's index over them and their output columns.
pub struct BuildTable {
    pub matcher: Arc<dyn Matcher>,
    pub query: Arc<QueryContext>,
    pub rows: Arc<StoredRows>,
}

pub struct StoredRows {
    pub payload: Payload,
    /// See [`has_fixed_ranks`].
    has_fixed_ranks: bool,
    /// The input position of each of the matcher's rows. It is `None` if both have the same order.
    order: Option<Vec<u32>>,
    _order_reservation: Reservation,
}

impl BuildTable {
    /// If `right` is only a part of the right side, `statistics` must describe the whole of it.
    pub async fn new(
        execution: &Execution,
        right: MaterializedRows,
        preloaded: &PreloadedInputs,
        statistics: Option<Arc<dyn GlobalStatistics>>,
        query: Arc<QueryContext>,
    ) -> Result<Self> {
        let operator = Arc::clone(&execution.params.operator);
        let has_fixed_ranks = has_fixed_ranks(execution.params.input(Side::Right), &right.rows);
        let PreloadedInputs { left, tables } = preloaded.clone();
        execution
            .cores
            .run(move || {
                let MaterializedRows { rows: right, payload, .. } = right;
                let order = right.key_order.clone();
                let _order_reservation =
                    query.memory.reserve(order.as_deref().map_or(0, size_of_val)).map_err(from_engine)?;
                let inputs = BuildInputs {
                    right,
                    left: left.as_ref().map(|left| &left.rows),
                    tables: &tables,
                    cancel: &Cancel::current(),
                };
                let matcher = match statistics {
                    Some(statistics) => statistics.build(inputs, &query),
                    None => operator.build(inputs, &query),
                };
                let rows = Arc::new(StoredRows { payload, has_fixed_ranks, order, _order_reservation });
                Ok(Self { matcher: matcher.map_err(from_engine)?, query, rows })
            })
            .await
    }

    /// The same table for another query, if the matcher allows that.
    pub fn for_query(&self, query: Arc<QueryContext>) -> Option<Self> {
        Some(Self { matcher: self.matcher.for_query(&query)?, query, rows: Arc::clone(&self.rows) })
    }

    /// Whether candidates of these left rows mean the same rows on every machine.
    pub fn can_exchange_candidates(&self, execution: &Execution, left: &Rows) -> bool {
        self.rows.has_fixed_ranks && has_fixed_ranks(execution.params.input(Side::Left), left)
    }

    /// Returns the input position of one of the matcher's rows, which are numbered by ascending key.
    pub fn position(&self, row: u32) -> usize {
        self.rows.order.as_ref().map_or(row, |order| order[row as usize]) as usize
    }
}
