//! Looks up tables and files that only an argument names. DataFusion does not resolve those ahead
//! of planning.

use std::sync::{Arc, Weak};

use datafusion::common::TableReference;
use datafusion::config::ConfigOptions;
use datafusion::datasource::listing::{ListingTable, ListingTableConfig, ListingTableConfigExt, ListingTableUrl};
use datafusion::datasource::provider_as_source;
use datafusion::error::DataFusionError;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use futures::TryStreamExt;
use parking_lot::RwLock;

use crate::error::{Error, Result, invalid, list};

#[derive(Debug)]
pub struct Catalog {
    /// Weak, because the state owns this planner.
    live: Weak<RwLock<SessionState>>,
    /// From before registration, for a state that has moved to another context. It shares the catalogs.
    snapshot: SessionState,
}

impl Catalog {
    pub fn new(live: Weak<RwLock<SessionState>>, snapshot: SessionState) -> Self {
        Self { live, snapshot }
    }

    fn state(&self, options: &ConfigOptions) -> SessionState {
        let mut state = self.live.upgrade().map_or_else(|| self.snapshot.clone(), |live| live.read().clone());
        *state.config_mut().options_mut() = options.clone();
        state
    }

    pub fn table(&self, name: TableReference, options: &ConfigOptions) -> Result<LogicalPlan> {
        let schema = self.state(options).schema_for_ref(name.clone())?;
        match wait_for(schema.table(name.table()))?? {
            Some(table) => Ok(LogicalPlanBuilder::scan(name, provider_as_source(table), None)?.build()?),
            None => {
                let mut tables = schema.table_names();
                tables.sort();
                invalid!(
                    "there is no table {name}. A file's path goes in single quotes. The tables are: {}",
                    list(tables)
                )
            }
        }
    }

    pub fn file(&self, path: &str, options: &ConfigOptions) -> Result<LogicalPlan> {
        let state = self.state(options);
        let table =
            wait_for(open(path, &state))?.map_err(|error| Error::Invalid(format!("cannot read '{path}': {error}")))?;
        Ok(LogicalPlanBuilder::scan(TableReference::bare(path), provider_as_source(Arc::new(table)), None)?.build()?)
    }
}

async fn open(path: &str, state: &SessionState) -> Result<ListingTable> {
    if path.trim().is_empty() {
        invalid!("the path is empty");
    }
    let url = ListingTableUrl::parse(path)?;
    let store = state.runtime_env().object_store(&url)?;
    let Some(first_file) = url.list_all_files(state, &store, "").await?.try_next().await? else {
        invalid!("there is no such file");
    };
    if first_file.size == 0 {
        invalid!("the file is empty");
    }
    let config = match ListingTableConfig::new(url).infer_options(state).await {
        Err(DataFusionError::Configuration(_) | DataFusionError::NotImplemented(_)) => {
            invalid!("its name does not end in a known format: .parquet, .csv, .json or .arrow")
        }
        config => config?,
    };
    Ok(ListingTable::try_new(config.infer_partitions_from_path(state).await?.infer_schema(state).await?)?)
}

/// Planning is synchronous, and may be running on the caller's only async thread. So the future
/// gets a thread and a runtime of its own.
fn wait_for<T: Send>(future: impl Future<Output = T> + Send) -> Result<T> {
    let run = || Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(future));
    let result: std::io::Result<T> = std::thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|_| Err(std::io::Error::other("looking up an input failed")));
    result.map_err(|error| Error::Other(Box::new(error)))
}
