//! Stores a session's listener as an extension of its configuration, where running plans can reach it.

use std::sync::Arc;

use datafusion::prelude::{SessionConfig, SessionContext};
use linkage_engine::runtime::{Listener, LogListener};

struct SessionListener(Arc<dyn Listener>);

/// Returns the session's listener, or one that writes to the log if none was set.
pub fn listener_of(config: &SessionConfig) -> Arc<dyn Listener> {
    config.get_extension::<SessionListener>().map_or(Arc::new(LogListener), |listener| Arc::clone(&listener.0))
}

pub fn set_listener(context: &SessionContext, listener: Arc<dyn Listener>) {
    context.state_ref().write().config_mut().set_extension(Arc::new(SessionListener(listener)));
}
