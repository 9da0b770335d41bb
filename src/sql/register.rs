//! Adds the planners, optimizer rules, functions and settings to a session.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::prelude::SessionContext;
use linkage_io::files::{SavedPipes, Stores, WorkbookFormat};

use super::exec::install_cache;
use super::logical::{PlainTextInFiles, SimilarityJoinRule};
use super::parse::{TableFunctionPlanner, list_table_functions};
use super::physical::{KeepInputOrder, LinkageQueryPlanner};
use super::settings::Settings;
use super::{most_common, scalar};

/// Does nothing if the session has the `linkage.*` settings, because it is then registered already.
pub fn register(context: &SessionContext) -> Result<()> {
    let snapshot = context.state();
    if snapshot.config_options().extensions.get::<Settings>().is_some() {
        return Ok(());
    }
    let mut runtime = RuntimeEnv::clone(snapshot.runtime_env());
    runtime.object_store_registry = Arc::new(Stores(runtime.object_store_registry));
    let mut state = SessionStateBuilder::new_from_existing(snapshot.clone())
        .with_runtime_env(Arc::new(runtime))
        .with_session_id(snapshot.session_id().to_owned())
        .with_query_planner(Arc::new(LinkageQueryPlanner::wrapping(Arc::clone(snapshot.query_planner()))))
        .with_analyzer_rule(Arc::new(PlainTextInFiles))
        .with_optimizer_rules(SimilarityJoinRule::among(snapshot.optimizers()))
        .with_physical_optimizer_rule(Arc::new(KeepInputOrder))
        .build();
    state.config_mut().options_mut().extensions.insert(Settings::default());
    state.config_mut().set_extension(Arc::new(SavedPipes::default()));
    state.register_relation_planner(Arc::new(TableFunctionPlanner::new(context.state_weak_ref(), snapshot)))?;
    state.register_file_format(Arc::new(WorkbookFormat), true)?;
    *context.state_ref().write() = state;
    install_cache(context, None);
    list_table_functions(context);
    context.register_udaf(most_common::function());
    scalar::functions(context).into_iter().for_each(|function| context.register_udf(function));
    Ok(())
}
