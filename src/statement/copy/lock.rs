//! Lets the writers of one target take turns, from their last look at it until their result is in place.
//!
//! The lock is a hidden file that is created only if it does not exist. That works on a local disk, over NFS and in S3.

use std::sync::Arc;
use std::time::Duration;

use linkage_io::block_on::clean_up;
use linkage_io::files::Location;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, PutPayload};
use tokio::time::{Instant, sleep};

/// A turn takes a few renames or requests, so a lock that stands this long was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

pub struct TargetLock {
    store: Arc<dyn ObjectStore>,
    /// It is `None` once the lock is released.
    path: Option<Path>,
}

impl TargetLock {
    /// Returns `None` where no lock can be made, as in a store without conditional writes.
    pub async fn take(target: &Location) -> Option<Self> {
        let name = format!(".linkage-{}.lock", target.path.filename().unwrap_or_default());
        let (path, start) = (target.path.parent().unwrap_or_default().join(name), Instant::now());
        loop {
            match target.store.put_opts(&path, PutPayload::new(), PutMode::Create.into()).await {
                Err(object_store::Error::AlreadyExists { .. }) if start.elapsed() < ABANDONED_AFTER => {
                    sleep(RETRY_INTERVAL).await;
                }
                Ok(_) | Err(object_store::Error::AlreadyExists { .. }) => {
                    return Some(Self { store: Arc::clone(&target.store), path: Some(path) });
                }
                Err(_) => return None,
            }
        }
    }

    /// Unlike dropping the lock, this waits for as long as the store takes.
    pub async fn release(mut self) {
        if let Some(path) = &self.path {
            let _ = self.store.delete(path).await;
        }
        self.path = None;
    }
}

impl Drop for TargetLock {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            clean_up(self.store.delete(path));
        }
    }
}
