//! What the partitions of one running plan share: above all the right side, which is built once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::AcqRel};

use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_plan::metrics::{Count, MetricBuilder, MetricType, Time};
use datafusion::physical_plan::{ExecutionPlan, StatisticsArgs, StatisticsContext, collect};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};

use super::Recipe;
use super::held::{Held, hold};
use super::payload::Payload;
use crate::device::Dispatcher;
use crate::listener::{Listener, LogListener};
use crate::operator::{Inputs, Matcher};
use crate::run::{Cancel, Run};
use crate::sql::SessionListener;
use crate::sql::plan::without_work_stealing;

pub struct Execution {
    pub recipe: Recipe,
    pub schema: SchemaRef,
    pub context: Arc<TaskContext>,
    pub run: Arc<Run>,
    pub reservation: Arc<MemoryReservation>,
    pub pairs_scored: Count,
    pub search_time: Time,
    built: Shared<BoxFuture<'static, Result<Arc<Built>, Arc<DataFusionError>>>>,
    unfinished_partitions: AtomicUsize,
}

pub struct Built {
    pub matcher: Arc<dyn Matcher>,
    pub right: Payload,
    /// The input position of each of the matcher's rows, unless they are the same.
    pub right_order: Option<Vec<u32>>,
    /// Present if the left side cannot stream.
    pub left: Option<Arc<Held>>,
}

impl Execution {
    pub fn new(recipe: Recipe, schema: SchemaRef, context: &TaskContext) -> Result<Self> {
        let listener: Arc<dyn Listener> = match context.session_config().get_extension::<SessionListener>() {
            Some(listener) => Arc::clone(&listener.0),
            None => Arc::new(LogListener),
        };
        let reservation =
            Arc::new(MemoryConsumer::new(recipe.matching.operator.exec_name()).register(context.memory_pool()));
        let for_engine = reservation.new_empty();
        let dispatcher = Dispatcher::new(recipe.settings.device, recipe.settings.device_memory)?;
        let run = Arc::new(Run::new(
            recipe.settings.search,
            dispatcher,
            listener,
            Box::new(move |bytes| Ok(for_engine.try_grow(bytes)?)),
        ));
        run.expect_left_rows(expected_rows(&*recipe.inputs[0]).unwrap_or(0));

        let metric = || MetricBuilder::new(&recipe.metrics).with_type(MetricType::Summary);
        let context = without_work_stealing(context);
        let build = build(
            recipe.clone(),
            Arc::clone(&context),
            Arc::clone(&run),
            Arc::clone(&reservation),
            metric().subset_time("build_time", 0),
        );
        Ok(Self {
            pairs_scored: metric().global_counter("pairs_scored"),
            search_time: metric().subset_time("search_time", 0),
            built: build.map(|built| built.map(Arc::new).map_err(Arc::new)).boxed().shared(),
            unfinished_partitions: AtomicUsize::new(recipe.partitions),
            recipe,
            schema,
            context,
            run,
            reservation,
        })
    }

    pub async fn built(&self) -> Result<Arc<Built>> {
        self.built.clone().await.map_err(DataFusionError::Shared)
    }

    pub fn finish_partition(&self, built: &Built) {
        if self.unfinished_partitions.fetch_sub(1, AcqRel) == 1 {
            built.matcher.finish();
        }
    }
}

pub fn expected_rows(plan: &dyn ExecutionPlan) -> Option<usize> {
    StatisticsContext::new().compute(plan, &StatisticsArgs::new()).ok()?.num_rows.get_value().copied()
}

async fn build(
    recipe: Recipe,
    context: Arc<TaskContext>,
    run: Arc<Run>,
    reservation: Arc<MemoryReservation>,
    time: Time,
) -> Result<Built> {
    let _timer = time.timer();
    let mut tables = Vec::new();
    for table in &recipe.inputs[2..] {
        let batches = collect(Arc::clone(table), Arc::clone(&context)).await?;
        reservation.try_grow(batches.iter().map(|batch| batch.get_array_memory_size()).sum())?;
        tables.push(concat_batches(&table.schema(), &batches)?);
    }
    let Held { rows: right, payload, rows_reservation } = hold(&recipe.inputs[1], &context, &reservation, &run).await?;
    let left = match recipe.holds_left() {
        true => Some(Arc::new(hold(&recipe.inputs[0], &context, &reservation, &run).await?)),
        false => None,
    };
    left.iter().for_each(|left| run.expect_left_rows(left.rows.len));

    let cancel = Cancel::default();
    let _guard = cancel.on_drop();
    off_the_runtime(move || {
        let right_order = right.key_order.clone();
        run.reserve(right_order.as_deref().map_or(0, size_of_val))?;
        let inputs = Inputs { right, left: left.as_ref().map(|left| &left.rows), tables: &tables, cancel: &cancel };
        let matcher = recipe.matching.operator.build(inputs, &run)?;
        drop(rows_reservation);
        Ok(Built { matcher, right: payload, right_order, left })
    })
    .await
}

/// Searches wait for devices and for the thread pool, which must not stall DataFusion's async workers.
pub async fn off_the_runtime<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    SpawnedTask::spawn_blocking(work).await.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?
}
