//! Connects to S3 buckets with the settings in the `AWS_*` environment variables.

use std::sync::Arc;
use std::time::Duration;

use datafusion::error::Result;
use datafusion::execution::object_store::ObjectStoreRegistry;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::client::SpawnedReqwestConnector;
use object_store::{ObjectStore, RetryConfig};
use url::Url;

use crate::block_on::io_runtime;

/// `object_store` by default keeps trying for three minutes, during which a wrong endpoint looks like a hang.
const RETRY_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_RETRIES: usize = 5;

/// A registry that connects to a bucket when a path names one that the inner registry lacks.
#[derive(Debug)]
pub struct WithBuckets(pub Arc<dyn ObjectStoreRegistry>);

impl ObjectStoreRegistry for WithBuckets {
    fn register_store(&self, url: &Url, store: Arc<dyn ObjectStore>) -> Option<Arc<dyn ObjectStore>> {
        self.0.register_store(url, store)
    }

    fn deregister_store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
        self.0.deregister_store(url)
    }

    fn get_store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
        let (Err(_), "s3", Some(bucket)) = (self.0.get_store(url), url.scheme(), url.host_str()) else {
            return self.0.get_store(url);
        };
        let retry = RetryConfig { max_retries: MAX_RETRIES, retry_timeout: RETRY_TIMEOUT, ..RetryConfig::default() };
        let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry);
        // Connections are kept for later statements, so they must not belong to the threads of this one.
        builder = builder.with_http_connector(SpawnedReqwestConnector::new(io_runtime()?.handle().clone()));
        // An endpoint that starts with http:// allows plain HTTP, as it does in AWS's own tools.
        if builder
            .get_config_value(&AmazonS3ConfigKey::Endpoint)
            .is_some_and(|endpoint| endpoint.starts_with("http://"))
        {
            builder = builder.with_allow_http(true);
        }
        let store: Arc<dyn ObjectStore> = Arc::new(builder.build()?);
        self.0.register_store(url, Arc::clone(&store));
        Ok(store)
    }
}
