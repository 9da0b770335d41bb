//! Reads segments, which are runs of consecutive rows of a spilled input that fit in memory.

use std::sync::Arc;

use datafusion::error::Result;
use linkage_engine::runtime::{Listener, Progress};

use crate::sql::exec::execution::Execution;
use crate::sql::exec::input::{BatchCursor, MaterializedRows, Materializer, SpillableInput};

/// This is a guess at the bytes that indexes add to a row. A segment that proves too large is halved.
const INDEX_BYTES_PER_ROW: usize = 200;
/// If not even this many rows fit, the memory limit is too low to get anywhere.
pub const MIN_SEGMENT_ROWS: usize = 64;

/// Estimates how many rows fit in the memory that is free at this moment.
pub fn segment_rows(execution: &Execution, input: &SpillableInput) -> usize {
    let row_bytes = input.bytes_on_disk() / input.rows().max(1) + INDEX_BYTES_PER_ROW;
    (execution.free_bytes() / row_bytes).max(MIN_SEGMENT_ROWS)
}

/// Reads the cursor's next `rows` rows, or fewer at the end of the input.
pub async fn read_segment(
    execution: &Execution,
    input: &SpillableInput,
    cursor: &mut BatchCursor,
    rows: usize,
    is_long_lived: bool,
) -> Result<MaterializedRows> {
    let mut materializer = Materializer::new(Arc::clone(&input.schema), execution, is_long_lived);
    while materializer.len() < rows {
        let Some(batch) = cursor.next(rows - materializer.len()).await? else { break };
        materializer.push(batch)?;
    }
    execution.cores.run(|| materializer.finish(Vec::new())).await
}

pub fn report_progress(execution: &Execution, input: &SpillableInput, step: &'static str, done: usize) {
    execution.listener.progress(&Progress::new(step, done as u64, Some(input.rows() as u64)));
}
