//! What the meaning of one statement depends on.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use datafusion::error::Result;
use datafusion::execution::SessionState;

use crate::backend::Backend;
use crate::catalog::Catalog;
use crate::settings::Settings;
use crate::values::Zone;

#[derive(Debug)]
pub struct Scope {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) backend: Arc<Backend>,
    /// The settings as they were when the statement began.
    pub(crate) settings: Settings,
    pub(crate) zone: Zone,
    pub(crate) started: DateTime<Utc>,
    /// The schemas of the search path that exist.
    pub(crate) search_path: Vec<String>,
    /// DataFusion's own functions and rules, with the connection's settings.
    pub(crate) base: SessionState,
}

impl Scope {
    pub fn new(mut base: SessionState, catalog: &Arc<Catalog>, backend: &Arc<Backend>) -> Result<Arc<Self>> {
        let settings = backend.settings.lock().clone();
        let mut options = settings.options()?;
        options.catalog.information_schema = false;
        // The rules replace expressions by functions that are declared nullable, which this check takes for a fault.
        options.execution.skip_physical_aggregate_schema_check = true;
        *base.config_mut().options_mut() = options;
        base.config_mut().set_extension(Arc::clone(backend));
        let started = base.execution_props().query_execution_start_time.unwrap_or_else(Utc::now);
        let mut search_path = settings.search_path();
        search_path.retain(|schema| catalog.has_schema(schema));
        let (catalog, backend, zone) = (Arc::clone(catalog), Arc::clone(backend), settings.zone());
        Ok(Arc::new(Self { catalog, backend, settings, zone, started, search_path, base }))
    }

    /// The schemas in which a name without a schema is looked up, in their order.
    pub(crate) fn searched_schemas(&self) -> impl Iterator<Item = &str> {
        let listed = self.search_path.iter().map(String::as_str);
        let implicit = listed.clone().all(|schema| schema != "pg_catalog").then_some("pg_catalog");
        implicit.into_iter().chain(listed)
    }
}
