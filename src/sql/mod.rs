//! The DataFusion side: SQL is parsed into a logical node, which is planned into an execution plan,
//! which drives an operator.

pub mod exec;
mod parse;
pub mod plan;
mod scalar;
mod settings;
mod staging;

use std::sync::Arc;

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::prelude::{SessionConfig, SessionContext};

#[cfg(feature = "cluster")]
pub use self::parse::wait_for;
pub use self::parse::{cancellable, parse_statements, plain_name};
use self::settings::Settings;
pub use self::settings::parse_bytes;
pub use self::staging::StagedCopy;
use crate::error::Error;
use crate::listener::{Listener, LogListener};

pub fn register(context: &SessionContext) -> Result<()> {
    let snapshot = context.state();
    if snapshot.config_options().extensions.get::<Settings>().is_some() {
        return Ok(());
    }
    #[cfg_attr(not(feature = "s3"), expect(unused_mut))]
    let mut runtime = RuntimeEnv::clone(snapshot.runtime_env());
    #[cfg(feature = "s3")]
    {
        runtime.object_store_registry = Arc::new(crate::files::s3::WithBuckets(runtime.object_store_registry));
    }
    let mut state = SessionStateBuilder::new_from_existing(snapshot.clone())
        .with_runtime_env(Arc::new(runtime))
        .with_session_id(snapshot.session_id().to_owned())
        .with_query_planner(Arc::new(plan::LinkageQueryPlanner::around(Arc::clone(snapshot.query_planner()))))
        .with_optimizer_rule(Arc::new(plan::NgramJoin))
        .with_physical_optimizer_rule(Arc::new(plan::KeepInputOrder))
        .build();
    state.config_mut().options_mut().extensions.insert(Settings::default());
    state.register_relation_planner(Arc::new(parse::FunctionPlanner::new(context.state_weak_ref(), snapshot)))?;
    *context.state_ref().write() = state;
    scalar::all().into_iter().for_each(|function| context.register_udf(function));
    Ok(())
}

/// A session's listener, as an extension of its configuration.
struct SessionListener(Arc<dyn Listener>);

pub fn listener_of(config: &SessionConfig) -> Arc<dyn Listener> {
    config.get_extension::<SessionListener>().map_or(Arc::new(LogListener), |listener| Arc::clone(&listener.0))
}

pub fn set_listener(context: &SessionContext, listener: Arc<dyn Listener>) {
    context.state_ref().write().config_mut().set_extension(Arc::new(SessionListener(listener)));
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        match error {
            Error::Memory(reason) => Self::ResourcesExhausted(reason),
            Error::Other(other) => other.downcast().map_or_else(Self::External, |own: Box<Self>| *own),
            other => Self::External(Box::new(other)),
        }
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        match error {
            DataFusionError::ResourcesExhausted(reason) => Self::Memory(reason),
            other => Self::Other(Box::new(other)),
        }
    }
}
