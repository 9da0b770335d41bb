//! Uploads files to an object store. After an error or a cancel, it takes back what it has sent.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use futures::{StreamExt, TryStreamExt, future, stream};
use linkage_io::block_on::clean_up;
use linkage_io::error::{Error, Result};
use linkage_io::files::Location;
use object_store::path::{Path, PathPart};
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt};

/// These are the limits of S3. Small parts also stay within a request's timeout on a slow line.
const MIN_PART_BYTES: u64 = 5 << 20;
const MAX_PARTS: u64 = 10_000;
const MAX_CONCURRENT_PARTS: usize = 4;

/// Files whose parts are in the store, where nobody sees them yet. Dropping this takes them back, because a store keeps
/// the parts of an unfinished upload, and charges for them.
pub struct Upload<'a> {
    store: &'a dyn ObjectStore,
    unfinished: Vec<(Path, Box<dyn MultipartUpload>)>,
    /// The objects that are visible while others are not.
    finished: Vec<Path>,
}

impl<'a> Upload<'a> {
    /// `files` are those of the file or folder `staged`. If they are several, their places must be new.
    pub async fn send(target: &'a Location, staged: &std::path::Path, files: &[PathBuf]) -> Result<Self> {
        let mut all = Self { store: &*target.store, unfinished: Vec::new(), finished: Vec::new() };
        for file in files {
            // DataFusion has escaped the names of partitions already, so they are parsed and not escaped again.
            let parts = file.strip_prefix(staged).into_iter().flatten().map(|part| part.to_str().unwrap_or_default());
            let parts = parts.map(|part| PathPart::parse(part).unwrap_or_else(|_| part.into()));
            let place = parts.fold(target.path.clone(), Path::join);
            let upload = all.store.put_multipart(&place).await?;
            put_parts(&File::open(file)?, &mut *all.unfinished.push_mut((place, upload)).1).await?;
        }
        Ok(all)
    }

    /// Makes the files visible, and then removes the `old` objects.
    pub async fn complete(mut self, old: Vec<Path>) -> Result<()> {
        while let Some((_, upload)) = self.unfinished.last_mut() {
            upload.complete().await?;
            self.finished.extend(self.unfinished.pop().map(|(place, _)| place));
        }
        self.finished.clear();
        let removed = self.store.delete_stream(stream::iter(old).map(Ok).boxed()).try_for_each(|_| async { Ok(()) });
        removed
            .await
            .map_err(|error| Error::Invalid(format!("the new files are in place, but old ones remain: {error}")))
    }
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

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        if !self.unfinished.is_empty() {
            let aborts = future::join_all(self.unfinished.iter_mut().map(|(_, upload)| upload.abort()));
            clean_up(future::join(
                aborts,
                future::join_all(self.finished.iter().map(|place| self.store.delete(place))),
            ));
        }
    }
}
