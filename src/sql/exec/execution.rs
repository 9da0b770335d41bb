//! The resources that all parts of one running plan share: memory, metrics, diagnostics and the listener.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::physical_plan::metrics::{Count, MetricBuilder, MetricType, Time};
use parking_lot::Mutex;

use super::input_plan::without_work_stealing;
use super::once_listener::OnceListener;
use super::params::ExecParams;
use crate::device::Dispatcher;
use crate::findings::Findings;
use crate::listener::Listener;
use crate::run::Run;
use crate::sql::listener_of;

pub struct Execution {
    pub params: ExecParams,
    /// The schema of the output.
    pub schema: SchemaRef,
    pub context: Arc<TaskContext>,
    pub listener: Arc<dyn Listener>,
    pub diagnostics: Findings,
    pub reservation: MemoryReservation,
    pub memory_limit: Option<usize>,
    pub pairs_scored: Count,
    pub build_time: Time,
    pub search_time: Time,
    /// The devices that ran the latest search, as `EXPLAIN ANALYZE` shows them.
    pub devices: Mutex<String>,
    listener_without_progress: Arc<dyn Listener>,
}

impl Execution {
    pub fn new(params: ExecParams, schema: SchemaRef, context: &TaskContext) -> Result<Self> {
        let listener = OnceListener::new(listener_of(context.session_config()));
        let metric = || MetricBuilder::new(&params.metrics).with_type(MetricType::Summary);
        Ok(Self {
            listener_without_progress: Arc::new(listener.without_progress()),
            listener: Arc::new(listener),
            diagnostics: Findings::default(),
            reservation: MemoryConsumer::new(params.spec.operator.exec_name()).register(context.memory_pool()),
            memory_limit: match context.memory_pool().memory_limit() {
                MemoryLimit::Finite(bytes) => Some(bytes),
                _ => None,
            },
            pairs_scored: metric().global_counter("pairs_scored"),
            build_time: metric().subset_time("build_time", 0),
            search_time: metric().subset_time("search_time", 0),
            devices: Mutex::new(Dispatcher::new(params.settings.device, params.settings.device_memory)?.describe()),
            context: without_work_stealing(context),
            params,
            schema,
        })
    }

    /// Each build table gets a run of its own, so that its memory and device buffers are freed with it.
    pub fn new_run(&self, reports_progress: bool) -> Result<Arc<Run>> {
        let (settings, reservation) = (&self.params.settings, self.reservation.new_empty());
        Ok(Arc::new(Run::new(
            settings.search,
            Dispatcher::new(settings.device, settings.device_memory)?,
            Arc::clone(if reports_progress { &self.listener } else { &self.listener_without_progress }),
            Box::new(move |bytes| Ok(reservation.try_grow(bytes)?)),
        )))
    }

    /// Returns how many bytes of the memory limit are not reserved at this moment.
    pub fn free_bytes(&self) -> usize {
        self.memory_limit.unwrap_or(usize::MAX).saturating_sub(self.context.memory_pool().reserved())
    }
}
