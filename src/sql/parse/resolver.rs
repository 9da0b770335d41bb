//! Looks up tables and files that only an argument names. DataFusion does not resolve those ahead
//! of planning.

use std::sync::{Arc, Weak};

use datafusion::common::TableReference;
use datafusion::config::ConfigOptions;
use datafusion::datasource::provider_as_source;
use datafusion::execution::SessionState;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use linkage_io::block_on::block_on;
use linkage_io::error::{Result, invalid, list};
use linkage_io::files::{FileTable, Root};
use parking_lot::RwLock;

use crate::sql::listener_of;

#[derive(Debug)]
pub struct TableResolver {
    /// The reference is weak because the state owns the planner that owns this resolver.
    live: Weak<RwLock<SessionState>>,
    /// The state from before registration, which has the same catalogs. It is used when the live state has
    /// moved to another context, so that `live` is gone.
    snapshot: SessionState,
}

impl TableResolver {
    pub fn new(live: Weak<RwLock<SessionState>>, snapshot: SessionState) -> Self {
        Self { live, snapshot }
    }

    pub fn state(&self, options: &ConfigOptions) -> SessionState {
        let mut state = self.live.upgrade().map_or_else(|| self.snapshot.clone(), |live| live.read().clone());
        *state.config_mut().options_mut() = options.clone();
        state
    }

    pub fn table(&self, name: TableReference, options: &ConfigOptions) -> Result<LogicalPlan> {
        let schema = self.state(options).schema_for_ref(name.clone())?;
        match block_on(schema.table(name.table()))?? {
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

    pub fn root(&self) -> Root {
        Root::of(self.snapshot.config())
    }

    pub fn runtime(&self, options: &ConfigOptions) -> Arc<RuntimeEnv> {
        Arc::clone(self.state(options).runtime_env())
    }

    pub fn file(&self, path: &str, only_columns: Option<Vec<String>>, options: &ConfigOptions) -> Result<LogicalPlan> {
        let state = self.state(options);
        let table = block_on(FileTable::open_columns(path, only_columns, self.root(), &state))??;
        table.warnings().for_each(|warning| listener_of(state.config()).message(&warning));
        Ok(LogicalPlanBuilder::scan(TableReference::bare(path), provider_as_source(Arc::new(table)), None)?.build()?)
    }
}
