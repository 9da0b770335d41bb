//! Finds the object store of a URL.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::object_store::ObjectStoreRegistry;
use object_store::ObjectStore;
use url::Url;

/// Adds to a session's own registry the S3 buckets that paths name, and exact versions of local files.
#[derive(Debug)]
pub struct Stores(pub Arc<dyn ObjectStoreRegistry>);

impl ObjectStoreRegistry for Stores {
    fn register_store(&self, url: &Url, store: Arc<dyn ObjectStore>) -> Option<Arc<dyn ObjectStore>> {
        self.0.register_store(url, store)
    }

    fn deregister_store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
        self.0.deregister_store(url)
    }

    fn get_store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
        match (self.0.get_store(url), url.scheme(), url.host_str()) {
            #[cfg(unix)]
            (Ok(store), "file", _) => Ok(Arc::new(super::local_store::LocalStore(store))),
            #[cfg(feature = "s3")]
            (Err(_), "s3", Some(bucket)) => {
                let store = super::s3::connect(bucket)?;
                self.0.register_store(url, Arc::clone(&store));
                Ok(store)
            }
            (found, ..) => found,
        }
    }
}
