//! Right rows that the operator has indexed, so that they can be searched.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::error::Result;

use super::execution::Execution;
use super::input::{MaterializedRows, Payload};
use crate::operator::{Census, Inputs, Matcher};
use crate::run::{Cancel, Run, off_the_runtime};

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
    pub run: Arc<Run>,
    pub payload: Payload,
    /// The input position of each of the matcher's rows. It is `None` if both have the same order.
    order: Option<Vec<u32>>,
}

impl BuildTable {
    /// If `right` is only a part of the right side, `statistics` must describe the whole of it.
    pub async fn new(
        execution: &Execution,
        right: MaterializedRows,
        preloaded: &PreloadedInputs,
        statistics: Option<Arc<dyn Census>>,
        run: Arc<Run>,
    ) -> Result<Self> {
        let operator = Arc::clone(&execution.params.spec.operator);
        let PreloadedInputs { left, tables } = preloaded.clone();
        let cancel = Cancel::default();
        let _guard = cancel.on_drop();
        off_the_runtime(move || {
            let MaterializedRows { rows: right, payload, rows_reservation, .. } = right;
            let order = right.key_order.clone();
            run.reserve(order.as_deref().map_or(0, size_of_val))?;
            let inputs = Inputs { right, left: left.as_ref().map(|left| &left.rows), tables: &tables, cancel: &cancel };
            let matcher = match statistics {
                Some(statistics) => statistics.build(inputs, &run)?,
                None => operator.build(inputs, &run)?,
            };
            drop(rows_reservation);
            Ok(Self { matcher, run, payload, order })
        })
        .await
    }

    /// Returns the input position of one of the matcher's rows, which are numbered by ascending key.
    pub fn position(&self, row: u32) -> usize {
        self.order.as_ref().map_or(row, |order| order[row as usize]) as usize
    }
}
