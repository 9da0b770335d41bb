//! The resources that all parts of one running plan share: memory, metrics, diagnostics and the listener.

use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::physical_plan::metrics::{Count, MetricBuilder, MetricType, Time};
use linkage_engine::context::QueryContext;
use linkage_engine::device::Dispatcher;
use linkage_engine::runtime::{Diagnostics, Listener, Memory};
use linkage_io::error::from_engine;
use parking_lot::Mutex;

use super::cores::Cores;
use super::input_plan::without_work_stealing;
use super::memory::{EnginePool, free_bytes};
use super::once_listener::OnceListener;
use super::params::ExecParams;
use super::summary::Summary;
use crate::sql::listener_of;

pub struct Execution {
    pub params: ExecParams,
    /// The schema of the output.
    pub schema: SchemaRef,
    pub context: Arc<TaskContext>,
    pub listener: Arc<OnceListener>,
    pub cores: Cores,
    pub diagnostics: Diagnostics,
    pub summary: Mutex<Option<Summary>>,
    pub reservation: MemoryReservation,
    pub memory_limit: Option<usize>,
    pairs_scored: Count,
    pub build_time: Time,
    pub train_time: Time,
    pub search_time: Time,
    pub resolve_time: Time,
    /// The devices that ran the latest search, as `EXPLAIN ANALYZE` shows them.
    pub devices: Mutex<String>,
    /// The launches, their time and the bytes sent. They show only once a device has worked.
    device_metrics: OnceLock<(Count, Time, Count)>,
    listener_without_progress: Arc<OnceListener>,
}

impl Execution {
    pub fn new(params: ExecParams, schema: SchemaRef, context: &TaskContext) -> Result<Self> {
        let listener = OnceListener::new(listener_of(context.session_config()));
        let metric = || MetricBuilder::new(&params.metrics).with_type(MetricType::Summary);
        Ok(Self {
            listener_without_progress: Arc::new(listener.without_progress()),
            listener: Arc::new(listener),
            cores: Cores::default(),
            diagnostics: Diagnostics::default(),
            summary: Mutex::new(Summary::of(&schema)),
            reservation: MemoryConsumer::new(params.spec.operator.exec_name()).register(context.memory_pool()),
            memory_limit: match context.memory_pool().memory_limit() {
                MemoryLimit::Finite(bytes) => Some(bytes),
                _ => None,
            },
            pairs_scored: metric().global_counter("pairs_scored"),
            build_time: metric().subset_time("build_time", 0),
            train_time: if params.operator.trains() { metric().subset_time("train_time", 0) } else { Time::new() },
            search_time: metric().subset_time("search_time", 0),
            resolve_time: if params.left_rows_compete() {
                metric().subset_time("resolve_time", 0)
            } else {
                Time::new()
            },
            devices: Mutex::new(new_dispatcher(&params)?.describe()),
            device_metrics: OnceLock::new(),
            context: without_work_stealing(context),
            params,
            schema,
        })
    }

    /// Returns a new account for the engine's structures within this plan's reservation.
    pub fn new_pool(&self) -> Arc<EnginePool> {
        Arc::new(EnginePool::new(self.reservation.new_empty(), self.context.memory_pool()))
    }

    /// Each build table gets a context of its own, so that its device buffers are freed with it.
    pub fn new_query_context(&self, pool: Arc<EnginePool>, reports_progress: bool) -> Result<Arc<QueryContext>> {
        let listener = Arc::clone(if reports_progress { &self.listener } else { &self.listener_without_progress });
        let (strategy, dispatcher) = (self.params.settings.search, new_dispatcher(&self.params)?);
        Ok(Arc::new(QueryContext::new(strategy, dispatcher, Memory::new(pool), listener)))
    }

    /// Adds what the searches have done since the last call to the metrics.
    pub fn record_work(&self, query: &QueryContext) {
        self.pairs_scored.add(query.progress.take_pairs_scored() as usize);
        *self.devices.lock() = query.dispatcher.describe();
        let usage = query.dispatcher.take_usage();
        if usage.launches > 0 {
            let metric = || MetricBuilder::new(&self.params.metrics).with_type(MetricType::Summary);
            let (launches, kernel_time, bytes_sent) = self.device_metrics.get_or_init(|| {
                (
                    metric().global_counter("launches"),
                    metric().subset_time("kernel_time", 0),
                    metric().global_counter("bytes_sent"),
                )
            });
            launches.add(usage.launches);
            kernel_time.add_duration(usage.kernel_time);
            bytes_sent.add(usage.bytes_sent);
        }
    }

    pub fn report_summary(&self) {
        let steps = [("train_seconds", &self.train_time), ("search_seconds", &self.search_time)];
        let steps = steps.map(|(name, time)| (name, time.value() as f64 / 1e9));
        self.summary.lock().iter().for_each(|summary| self.listener.message(&summary.message(&steps)));
    }

    /// Without a limit, all memory counts as free.
    pub fn free_bytes(&self) -> usize {
        free_bytes(&**self.context.memory_pool()).unwrap_or(usize::MAX)
    }
}

fn new_dispatcher(params: &ExecParams) -> Result<Dispatcher> {
    Dispatcher::new(params.settings.device, params.settings.device_memory).map_err(from_engine)
}
