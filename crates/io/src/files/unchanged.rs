//! Notices a file that was written, replaced or removed while a query read it.

use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};

use crate::error::{Error, Result, invalid};

pub const FILE_CHANGED: &str = "the file changed during the query";

/// Fails unless the store still has the file as it was listed.
pub async fn check_unchanged(store: &dyn ObjectStore, listed: &ObjectMeta) -> Result<()> {
    check_same(listed, &store.head(&listed.location).await.map_err(explain_loss)?)
}

pub(super) fn check_same(listed: &ObjectMeta, found: &ObjectMeta) -> Result<()> {
    if listed.size != found.size || (listed.e_tag.is_some() && listed.e_tag != found.e_tag) {
        invalid!("{FILE_CHANGED}");
    }
    Ok(())
}

/// For an error in reading a file that was listed before.
pub(super) fn explain_loss(error: object_store::Error) -> Error {
    match error {
        object_store::Error::NotFound { .. } => Error::Invalid("the file was removed during the query".to_owned()),
        other => other.into(),
    }
}
