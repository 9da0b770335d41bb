//! Uploads files to an object store. After an error or a cancel, it takes back what it has sent.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use futures::{StreamExt, TryStreamExt, future, stream};
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt};

use crate::block_on::clean_up;
use crate::error::Result;

/// These are the limits of S3. Small parts also stay within a request's timeout on a slow line.
const MIN_PART_BYTES: u64 = 5 << 20;
const MAX_PARTS: u64 = 10_000;
const MAX_CONCURRENT_PARTS: usize = 4;

/// If there are several files, their places must be new.
pub async fn upload_all(store: &dyn ObjectStore, files: &[PathBuf], places: &[Path]) -> Result<()> {
    let mut sent = Sent { store, objects: Vec::new(), unfinished: None };
    for (file, place) in files.iter().zip(places) {
        let upload = sent.unfinished.insert(store.put_multipart(place).await?);
        put_parts(&File::open(file)?, &mut **upload).await?;
        upload.complete().await?;
        sent.unfinished = None;
        sent.objects.push(place);
    }
    sent.objects.clear();
    Ok(())
}

async fn put_parts(file: &File, upload: &mut dyn MultipartUpload) -> Result<()> {
    let size = file.metadata()?.len();
    let part_bytes = size.div_ceil(MAX_PARTS).max(MIN_PART_BYTES);
    let put_next = |_| {
        let mut part = Vec::new();
        let request = file.take(part_bytes).read_to_end(&mut part).map(|_| upload.put_part(part.into()));
        async { Ok(request?.await?) }
    };
    stream::iter(0..size.div_ceil(part_bytes)).map(put_next).buffer_unordered(MAX_CONCURRENT_PARTS).try_collect().await
}

/// What to take back when this is dropped. A store keeps the parts of an unfinished upload, unseen, and charges for them.
struct Sent<'a> {
    store: &'a dyn ObjectStore,
    objects: Vec<&'a Path>,
    unfinished: Option<Box<dyn MultipartUpload>>,
}

impl Drop for Sent<'_> {
    fn drop(&mut self) {
        if let Some(upload) = &mut self.unfinished {
            clean_up(upload.abort());
        }
        if !self.objects.is_empty() {
            clean_up(future::join_all(self.objects.iter().map(|place| self.store.delete(place))));
        }
    }
}
