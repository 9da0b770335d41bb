//! What the partitions of one running plan share.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::physical_plan::metrics::{Count, MetricBuilder, MetricType, Time};
use datafusion::physical_plan::{ExecutionPlan, StatisticsArgs, StatisticsContext};
use parking_lot::Mutex;

use super::Recipe;
use super::input_plan::without_work_stealing;
use crate::device::Dispatcher;
use crate::findings::Findings;
use crate::listener::{Listener, Progress};
use crate::run::Run;
use crate::sql::listener_of;

pub struct Execution {
    pub recipe: Recipe,
    pub schema: SchemaRef,
    pub context: Arc<TaskContext>,
    pub listener: Arc<dyn Listener>,
    pub findings: Findings,
    pub reservation: MemoryReservation,
    pub memory_limit: Option<usize>,
    pub pairs_scored: Count,
    pub build_time: Time,
    pub search_time: Time,
    /// The workers of the latest search.
    pub devices: Mutex<String>,
    without_progress: Arc<dyn Listener>,
}

impl Execution {
    pub fn new(recipe: Recipe, schema: SchemaRef, context: &TaskContext) -> Result<Self> {
        let (inner, said) = (listener_of(context.session_config()), Arc::default());
        let relay = |has_progress| Arc::new(Relay { inner: Arc::clone(&inner), said: Arc::clone(&said), has_progress });
        let metric = || MetricBuilder::new(&recipe.metrics).with_type(MetricType::Summary);
        Ok(Self {
            listener: relay(true),
            without_progress: relay(false),
            findings: Findings::default(),
            reservation: MemoryConsumer::new(recipe.spec.operator.exec_name()).register(context.memory_pool()),
            memory_limit: match context.memory_pool().memory_limit() {
                MemoryLimit::Finite(bytes) => Some(bytes),
                _ => None,
            },
            pairs_scored: metric().global_counter("pairs_scored"),
            build_time: metric().subset_time("build_time", 0),
            search_time: metric().subset_time("search_time", 0),
            devices: Mutex::new(Dispatcher::new(recipe.settings.device, recipe.settings.device_memory)?.describe()),
            context: without_work_stealing(context),
            recipe,
            schema,
        })
    }

    /// Each right side or piece has a run of its own, whose memory and device buffers end with it.
    pub fn new_run(&self, has_progress: bool) -> Result<Arc<Run>> {
        let (settings, reservation) = (&self.recipe.settings, self.reservation.new_empty());
        Ok(Arc::new(Run::new(
            settings.search,
            Dispatcher::new(settings.device, settings.device_memory)?,
            Arc::clone(if has_progress { &self.listener } else { &self.without_progress }),
            Box::new(move |bytes| Ok(reservation.try_grow(bytes)?)),
        )))
    }

    /// What the limit leaves at this moment.
    pub fn free_bytes(&self) -> usize {
        self.memory_limit.unwrap_or(usize::MAX).saturating_sub(self.context.memory_pool().reserved())
    }
}

pub fn expected_rows(plan: &dyn ExecutionPlan) -> Option<usize> {
    StatisticsContext::new().compute(plan, &StatisticsArgs::new()).ok()?.num_rows.get_value().copied()
}

/// Passes each message on once, however often the right side is built.
struct Relay {
    inner: Arc<dyn Listener>,
    said: Arc<Mutex<HashSet<String>>>,
    has_progress: bool,
}

impl Listener for Relay {
    fn warning(&self, message: &str) {
        if self.said.lock().insert(message.to_owned()) {
            self.inner.warning(message);
        }
    }

    fn notice(&self, message: &str) {
        if self.said.lock().insert(message.to_owned()) {
            self.inner.notice(message);
        }
    }

    fn progress(&self, progress: &Progress) {
        if self.has_progress {
            self.inner.progress(progress);
        }
    }
}
