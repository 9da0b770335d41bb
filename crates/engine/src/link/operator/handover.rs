//! Lets several machines share the training of one of them.

use std::fmt::Debug;

use crate::error::Result;
use crate::link::model::Model;
use crate::runtime::Cancel;

/// Every machine chooses the comparisons and indexes the right side, because that needs no weights. Then it asks here.
pub trait Handover: Debug + Send + Sync {
    /// Waits for the model that another machine learns from the same inputs. Returns `None` if this one must learn it.
    fn wait(&self, cancel: &Cancel) -> Result<Option<Model>>;
}
