//! Gets the right side ready, once for all partitions: whole if it fits, and else on disk.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion::common::tree_node::TreeNode;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::execution_plan::reset_plan_states;
use datafusion::physical_plan::streaming::StreamingTableExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, collect};

use super::execution::{Execution, expected_rows};
use super::held::{Held, hold};
use super::input_plan::only_scans;
use super::payload::Payload;
use super::pieces::Pieces;
use super::spool::Spool;
use crate::findings::Subject;
use crate::operator::{Census, Inputs, Matcher};
use crate::run::{Cancel, Run, off_the_runtime};
use crate::sql::logical::InputLayout;

/// Under a limit, one part in so many is kept for the left rows in flight.
pub const LEFT_PART: usize = 4;

/// What a built right row takes at least, beyond the codes of its attributes.
const LEAST_ROW_BYTES: usize = 64;

pub struct Prepared {
    pub right: Right,
    pub fixed: Fixed,
}

pub enum Right {
    Whole(Arc<Built>),
    InPieces(Pieces),
}

/// The inputs that are read before the right side.
#[derive(Clone)]
pub struct Fixed {
    /// Present if the left side cannot stream.
    pub left: Option<Arc<Held>>,
    tables: Arc<[RecordBatch]>,
}

/// Some or all right rows, ready to be searched.
pub struct Built {
    pub matcher: Arc<dyn Matcher>,
    pub run: Arc<Run>,
    pub payload: Payload,
    /// The input position of each of the matcher's rows, unless they are the same.
    order: Option<Vec<u32>>,
}

impl Built {
    /// A census must come with the rows if they are not all.
    pub async fn new(
        execution: &Execution,
        right: Held,
        fixed: &Fixed,
        census: Option<Arc<dyn Census>>,
        run: Arc<Run>,
    ) -> Result<Self> {
        let (operator, Fixed { left, tables }) = (Arc::clone(&execution.recipe.spec.operator), fixed.clone());
        let cancel = Cancel::default();
        let _guard = cancel.on_drop();
        off_the_runtime(move || {
            let Held { rows: right, payload, rows_reservation, .. } = right;
            let order = right.key_order.clone();
            run.reserve(order.as_deref().map_or(0, size_of_val))?;
            let inputs = Inputs { right, left: left.as_ref().map(|left| &left.rows), tables: &tables, cancel: &cancel };
            let matcher = match census {
                Some(census) => census.build(inputs, &run)?,
                None => operator.build(inputs, &run)?,
            };
            drop(rows_reservation);
            Ok(Self { matcher, run, payload, order })
        })
        .await
    }

    pub fn position(&self, row: u32) -> usize {
        self.order.as_ref().map_or(row, |order| order[row as usize]) as usize
    }
}

pub fn is_out_of_memory(error: &DataFusionError) -> bool {
    matches!(error.find_root(), DataFusionError::ResourcesExhausted(_))
}

pub async fn prepare(execution: Arc<Execution>) -> Result<Prepared> {
    let Execution { recipe, context, .. } = &*execution;
    let _timer = execution.build_time.timer();
    let partitions = |input: &Arc<dyn ExecutionPlan>| -> Result<Vec<_>> {
        (0..input.output_partitioning().partition_count())
            .map(|index| input.execute(index, Arc::clone(context)))
            .collect()
    };
    let mut tables = Vec::new();
    for table in &recipe.inputs[2..] {
        let batches = collect(Arc::clone(table), Arc::clone(context)).await?;
        execution.reservation.try_grow(batches.iter().map(|batch| batch.get_array_memory_size()).sum())?;
        tables.push(concat_batches(&table.schema(), &batches)?);
    }
    let left = match recipe.holds_left() {
        true => Some(Arc::new(hold(&execution, 0, partitions(&recipe.inputs[0])?).await?)),
        false => None,
    };
    let fixed = Fixed { left, tables: tables.into() };
    let input = &recipe.inputs[1];
    let Some(limit) = execution.memory_limit.filter(|_| context.runtime_env().disk_manager.tmp_files_enabled()) else {
        return Ok(Prepared { right: whole(&execution, partitions(input)?, &fixed).await?, fixed });
    };
    let census = recipe.spec.operator.census();
    // An attempt that must fail would only cost time.
    let row_bytes = LEAST_ROW_BYTES + 2 * size_of::<u32>() * InputLayout::of(&input.schema()).attributes.len();
    let may_fit = |rows: usize| census.is_err() || rows.saturating_mul(row_bytes) < limit;
    // An input that might not be the same a second time is kept until it is known to fit.
    let mut spool = match is_stored(input)? {
        true => None,
        false => Some(Spool::fill(&execution, partitions(input)?, limit / 3).await?),
    };
    while may_fit(spool.as_ref().map_or_else(|| expected_rows(&**input).unwrap_or(0), Spool::rows)) {
        let batches = spool.as_ref().map_or_else(|| partitions(input), Spool::partitions)?;
        match (whole(&execution, batches, &fixed).await, &census) {
            (Err(error), _) if is_out_of_memory(&error) && spool.as_mut().map_or(Ok(false), Spool::move_to_disk)? => {}
            (Err(error), Ok(_)) if is_out_of_memory(&error) => break,
            (Err(error), Err(advice)) if is_out_of_memory(&error) => {
                return Err(DataFusionError::ResourcesExhausted(format!("{advice}. {}", error.find_root().message())));
            }
            (right, _) => return Ok(Prepared { right: right?, fixed }),
        }
    }
    let mut spool = match spool {
        Some(spool) => spool,
        None => Spool::fill(&execution, partitions(&reset_plan_states(Arc::clone(input))?)?, 0).await?,
    };
    spool.move_to_disk()?;
    Ok(Prepared { right: Right::InPieces(Pieces::new(spool)), fixed })
}

/// Whether it comes straight from columnar files or from memory.
fn is_stored(input: &Arc<dyn ExecutionPlan>) -> Result<bool> {
    Ok(only_scans(input) && !input.exists(|plan| Ok(plan.is::<StreamingTableExec>()))?)
}

async fn whole(execution: &Execution, batches: Vec<SendableRecordBatchStream>, fixed: &Fixed) -> Result<Right> {
    let (recipe, run) = (&execution.recipe, execution.new_run(true)?);
    let held_rows = fixed.left.as_ref().map(|left| left.rows.len);
    run.expect_left_rows(held_rows.or(expected_rows(&*recipe.inputs[0])).unwrap_or(0));
    let right = hold(execution, 1, batches).await?;
    let key_faults = right.key_faults;
    let built = Built::new(execution, right, fixed, None, run).await?;
    // Once rows have gone out it is too late to change course, so what the search will need is taken now.
    if let Some(limit) = execution.memory_limit.filter(|_| recipe.spec.operator.census().is_ok()) {
        built.run.set_aside(built.matcher.bytes_to_come())?;
        if execution.free_bytes() < limit / LEFT_PART {
            return Err(DataFusionError::ResourcesExhausted("No room is left for the left rows".to_owned()));
        }
    }
    key_faults.report(execution, Subject::Right);
    execution.findings.extend(built.run.findings.take());
    execution.findings.tell(Subject::Right, &*execution.listener);
    Ok(Right::Whole(Arc::new(built)))
}
