//! Connects to S3 buckets with the settings in the `AWS_*` environment variables.

use std::sync::Arc;
use std::time::Duration;

use datafusion::error::Result;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::client::SpawnedReqwestConnector;
use object_store::{ObjectStore, RetryConfig};

use crate::block_on::io_runtime;

/// `object_store` by default keeps trying for three minutes, during which a wrong endpoint looks like a hang.
const RETRY_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_RETRIES: usize = 5;

pub fn connect(bucket: &str) -> Result<Arc<dyn ObjectStore>> {
    let retry = RetryConfig { max_retries: MAX_RETRIES, retry_timeout: RETRY_TIMEOUT, ..RetryConfig::default() };
    let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry);
    // Connections are kept for later statements, so they must not belong to the threads of this one.
    builder = builder.with_http_connector(SpawnedReqwestConnector::new(io_runtime()?.handle().clone()));
    // An endpoint that starts with http:// allows plain HTTP, as it does in AWS's own tools. That for S3 alone wins.
    let endpoints = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint];
    if endpoints.iter().find_map(|key| builder.get_config_value(key)).is_some_and(|url| url.starts_with("http://")) {
        builder = builder.with_allow_http(true);
    }
    Ok(Arc::new(builder.build()?))
}
