//! Prepares the right input once for all partitions: in memory if it fits, and on disk otherwise.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::compute::concat_batches;
use datafusion::common::tree_node::TreeNode;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::execution_plan::reset_plan_states;
use datafusion::physical_plan::streaming::StreamingTableExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, collect};
use linkage_engine::context::QueryContext;
use linkage_engine::runtime::{Listener, Subject};
use linkage_engine::side::Side;

use super::build_table::{BuildTable, PreloadedInputs};
use super::cache::{CacheKey, CachedBuild, cache_of};
use super::execution::Execution;
use super::input::{SpillableInput, materialize};
use super::input_plan::{expected_rows, only_scans};
use super::kept_left::KeptLeft;
use super::memory::{EnginePool, PROBE_MEMORY_DIVISOR, is_out_of_memory};
use super::out_of_core::SpilledBuildSide;
use super::params::ExecParams;
use crate::sql::logical::InputLayout;

/// A row of a build table takes at least this many bytes, beyond the codes of its attributes.
const MIN_ROW_BYTES: usize = 64;
/// A copy of the right input stays in memory until it exceeds the memory limit divided by this.
const COPY_MEMORY_DIVISOR: usize = 3;
/// Fewer rows are prepared again in a few milliseconds, and would only push larger inputs out of the cache.
const MIN_CACHED_ROWS: usize = 10_000;

/// Everything that must be ready before the first left row can be searched.
pub struct PreparedInputs {
    pub build_side: BuildSide,
    pub preloaded: PreloadedInputs,
    pub kept: KeptLeft,
}

impl PreparedInputs {
    fn new(build_side: BuildSide, preloaded: PreloadedInputs) -> Self {
        Self { build_side, preloaded, kept: KeptLeft::default() }
    }
}

pub enum BuildSide {
    InMemory(Arc<BuildTable>),
    OutOfCore(SpilledBuildSide),
}

impl BuildSide {
    /// Whether the right rows are indexed anew for each batch of left rows, which should then be large.
    pub fn works_in_segments(&self) -> bool {
        match self {
            Self::InMemory(table) => table.matcher.batch_size().is_in_segments(),
            Self::OutOfCore(_) => true,
        }
    }
}

pub async fn prepare(execution: Arc<Execution>) -> Result<PreparedInputs> {
    let start = Instant::now();
    let inputs = prepare_or_reuse(&execution).await?;
    execution
        .build_time
        .add_duration(start.elapsed().saturating_sub(Duration::from_nanos(execution.train_time.value() as u64)));
    Ok(inputs)
}

async fn prepare_or_reuse(execution: &Execution) -> Result<PreparedInputs> {
    let preloaded = preload(execution).await?;
    let cache = cache_of(&execution.context);
    let Some((cache, key)) = cache.as_ref().zip(cache_key(execution, &preloaded)) else {
        // Under a limit, what is free decides how this query runs.
        if execution.memory_limit.is_some() || !execution.params.settings.keeps_prepared {
            cache.iter().for_each(|cache| cache.clear());
        }
        return Ok(PreparedInputs::new(build(execution, &preloaded).await?, preloaded));
    };
    let _turn = cache.take_turn(&key).await;
    if let Some(cached) = cache.get(&key)
        && let Some(table) = cached.table.for_query(new_query(execution, &preloaded, execution.new_pool())?)
    {
        cached.warnings.iter().for_each(|warning| execution.listener.message(warning));
        return Ok(PreparedInputs::new(BuildSide::InMemory(Arc::new(table)), preloaded));
    }
    if execution.memory_limit.is_some() {
        cache.clear();
    }
    cache.make_room();
    let build_side = build(execution, &preloaded).await?;
    if let BuildSide::InMemory(table) = &build_side
        && table.rows.payload.len() >= MIN_CACHED_ROWS
        // A temporary file must not outlive its query.
        && !table.rows.payload.is_on_disk()
        && let Some(table) = table.for_query(Arc::new(QueryContext::native(table.query.memory.clone())))
    {
        cache.insert(key, CachedBuild { table, warnings: execution.listener.warnings() });
    }
    Ok(PreparedInputs::new(build_side, preloaded))
}

/// Returns `None` if what this query builds can serve no other.
fn cache_key(execution: &Execution, preloaded: &PreloadedInputs) -> Option<CacheKey> {
    let ExecParams { spec, operator, right_source, settings, .. } = &execution.params;
    let source = right_source.clone().filter(|_| settings.keeps_prepared)?;
    let from_left = operator.reuse_key(preloaded.left.as_ref().map(|left| &left.rows))?;
    let operator = format!("{} {} {from_left}", serde_json::to_string(&spec.operator).ok()?, settings.search.name());
    Some(CacheKey { operator, source, tables: Arc::clone(&preloaded.tables) })
}

async fn build(execution: &Execution, preloaded: &PreloadedInputs) -> Result<BuildSide> {
    let can_spill = execution.context.runtime_env().disk_manager.tmp_files_enabled();
    match execution.memory_limit {
        Some(limit) if can_spill => build_within_limit(execution, preloaded, limit).await,
        _ => {
            build_in_memory(execution, execute_partitions(execution, execution.params.input(Side::Right))?, preloaded)
                .await
        }
    }
}

fn new_query(execution: &Execution, preloaded: &PreloadedInputs, pool: Arc<EnginePool>) -> Result<Arc<QueryContext>> {
    let query = execution.new_query_context(pool, true)?;
    let preloaded_rows = preloaded.left.as_ref().map(|left| left.rows.len);
    query
        .progress
        .expect_left_rows(preloaded_rows.or(expected_rows(&**execution.params.input(Side::Left))).unwrap_or(0));
    Ok(query)
}

async fn preload(execution: &Execution) -> Result<PreloadedInputs> {
    let params = &execution.params;
    let mut tables = Vec::new();
    for table in &params.inputs[2..] {
        let batches = collect(Arc::clone(table), Arc::clone(&execution.context)).await?;
        execution.reservation.try_grow(batches.iter().map(|batch| batch.get_array_memory_size()).sum())?;
        tables.push(concat_batches(&table.schema(), &batches)?);
    }
    let left = if params.materializes_left() {
        Some(Arc::new(
            materialize(execution, Side::Left, execute_partitions(execution, params.input(Side::Left))?).await?,
        ))
    } else {
        None
    };
    Ok(PreloadedInputs { left, tables: tables.into() })
}

/// Tries to build in memory, and spills the right input if that runs out of memory.
async fn build_within_limit(execution: &Execution, preloaded: &PreloadedInputs, limit: usize) -> Result<BuildSide> {
    let input = execution.params.input(Side::Right);
    // An operator without global statistics cannot work out of core. Its error advises the user.
    let statistics = execution.params.operator.global_statistics();
    // An attempt that must fail would only cost time, so it is made only if there is no other way.
    let row_bytes = MIN_ROW_BYTES + 2 * size_of::<u32>() * InputLayout::of(&input.schema()).attributes.len();
    let is_worth_trying = |rows: usize| statistics.is_err() || rows.saturating_mul(row_bytes) < limit;
    // An input that might give other rows a second time is copied, and kept until it is known to fit.
    let mut copy = if is_stored(input)? {
        None
    } else {
        let streams = execute_partitions(execution, input)?;
        Some(SpillableInput::read(execution, streams, limit / COPY_MEMORY_DIVISOR).await?)
    };
    while is_worth_trying(copy.as_ref().map_or_else(|| expected_rows(&**input).unwrap_or(0), SpillableInput::rows)) {
        let streams = match &copy {
            Some(copy) => copy.streams()?,
            None => execute_partitions(execution, input)?,
        };
        let error = match build_in_memory(execution, streams, preloaded).await {
            Err(error) if is_out_of_memory(&error) => error,
            result => return result,
        };
        // The build may fit once the copy no longer takes memory.
        if let Some(copy) = &mut copy
            && copy.spill()?
        {
            continue;
        }
        if let Err(advice) = &statistics {
            return Err(DataFusionError::ResourcesExhausted(format!("{advice}. {}", error.find_root().message())));
        }
        break;
    }
    let mut copy = match copy {
        Some(copy) => copy,
        None => {
            let streams = execute_partitions(execution, &reset_plan_states(Arc::clone(input))?)?;
            SpillableInput::read(execution, streams, 0).await?
        }
    };
    copy.spill()?;
    Ok(BuildSide::OutOfCore(SpilledBuildSide::new(copy)))
}

async fn build_in_memory(
    execution: &Execution,
    streams: Vec<SendableRecordBatchStream>,
    preloaded: &PreloadedInputs,
) -> Result<BuildSide> {
    let (params, pool) = (&execution.params, execution.new_pool());
    let query = new_query(execution, preloaded, Arc::clone(&pool))?;
    let right = materialize(execution, Side::Right, streams).await?;
    let key_violations = right.key_violations;
    let build_table = BuildTable::new(execution, right, preloaded, None, query).await?;
    // Once rows have been returned it is too late to go out of core, so the memory that the search will
    // need is reserved now.
    if let Some(limit) = execution.memory_limit
        && params.operator.global_statistics().is_ok()
    {
        pool.set_aside(build_table.matcher.bytes_to_come())?;
        if execution.free_bytes() < limit / PROBE_MEMORY_DIVISOR {
            return Err(DataFusionError::ResourcesExhausted("No room is left for the left rows".to_owned()));
        }
    }
    execution.train_time.add_duration(build_table.query.progress.training_time());
    key_violations.report(execution, Subject::Right);
    execution.diagnostics.extend(build_table.query.diagnostics.take());
    execution.diagnostics.report(Subject::Right, &*execution.listener);
    Ok(BuildSide::InMemory(Arc::new(build_table)))
}

fn execute_partitions(execution: &Execution, input: &Arc<dyn ExecutionPlan>) -> Result<Vec<SendableRecordBatchStream>> {
    (0..input.output_partitioning().partition_count())
        .map(|partition| input.execute(partition, Arc::clone(&execution.context)))
        .collect()
}

/// Returns whether the input comes straight from columnar files or from memory, and so can be read again.
fn is_stored(input: &Arc<dyn ExecutionPlan>) -> Result<bool> {
    Ok(only_scans(input) && !input.exists(|plan| Ok(plan.is::<StreamingTableExec>()))?)
}
