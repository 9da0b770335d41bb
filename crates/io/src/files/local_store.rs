//! Makes every change of a local file show in its metadata.
//!
//! Caches of footers, schemas and indexes go by a file's size and time of modification. A program can set that time
//! back, as `cp -p` does. It cannot set back the time of the last change of the inode, so that is reported instead.

use std::fmt;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use chrono::DateTime;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};

use super::location::local_path;

#[derive(Debug)]
pub struct LocalStore(pub Arc<dyn ObjectStore>);

fn stamp(file: &mut ObjectMeta, status: &std::fs::Metadata) {
    let changed = DateTime::from_timestamp(status.ctime(), status.ctime_nsec() as u32);
    file.last_modified = changed.unwrap_or(file.last_modified);
    file.e_tag = Some(format!("{:x}-{:x}-{:?}", status.ino(), status.size(), file.last_modified));
}

fn stamped(mut file: ObjectMeta) -> ObjectMeta {
    if let Some(status) = local_path(&file.location).and_then(|path| path.metadata().ok()) {
        stamp(&mut file, &status);
    }
    file
}

impl fmt::Display for LocalStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

#[async_trait]
impl ObjectStore for LocalStore {
    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        let mut found = self.0.get_opts(location, options).await?;
        // By now the path may name another file than the one that was opened.
        if let GetResultPayload::File(opened, _) = &found.payload
            && let Ok(status) = opened.metadata()
        {
            stamp(&mut found.meta, &status);
        }
        Ok(found)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.0.list(prefix).map_ok(stamped).boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        let listed = self.0.list_with_delimiter(prefix).await?;
        Ok(ListResult { objects: listed.objects.into_iter().map(stamped).collect(), ..listed })
    }

    async fn get_ranges(&self, location: &Path, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        self.0.get_ranges(location, ranges).await
    }

    async fn put_opts(&self, location: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        self.0.put_opts(location, payload, options).await
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.0.put_multipart_opts(location, options).await
    }

    fn delete_stream(&self, locations: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        self.0.delete_stream(locations)
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.0.copy_opts(from, to, options).await
    }
}
