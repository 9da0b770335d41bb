//! Lets a warning end its statement, before a `COPY` has left anything.

use datafusion::error::Result;
use datafusion::prelude::SessionConfig;
use linkage_engine::runtime::Message;
use linkage_io::error::Error;
use tokio::sync::watch;

/// The first warning of the running statement that is not allowed. A session has it among its extensions.
#[derive(Default)]
pub struct FatalWarning(watch::Sender<Option<Message>>);

impl FatalWarning {
    pub fn clear(&self) {
        self.0.send_replace(None);
    }

    pub fn raise(&self, warning: &Message) {
        self.0.send_modify(|first| _ = first.get_or_insert_with(|| warning.clone()));
    }

    pub fn check(&self) -> Result<()> {
        let Some(Message { code, text, .. }) = &*self.0.borrow() else { return Ok(()) };
        Err(Error::Coded(*code, format!("{text}. That is an error under --strict, unless you add --allow {code}"))
            .into())
    }

    pub fn check_in(config: &SessionConfig) -> Result<()> {
        config.get_extension::<Self>().map_or(Ok(()), |own| own.check())
    }

    /// Ends only when there is such a warning, and then with its error.
    pub async fn wait(&self) -> Result<()> {
        let _ = self.0.subscribe().wait_for(Option::is_some).await;
        self.check()
    }
}
