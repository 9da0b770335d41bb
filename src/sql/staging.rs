//! Makes `COPY ... TO` all or nothing. DataFusion completes a file even when the query fails halfway,
//! so it writes to a hidden folder, and the result is moved when all went well.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::datasource::listing::ListingTableUrl;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::LogicalPlan;
use object_store::{ObjectStore, ObjectStoreExt, WriteMultipart};
use tempfile::TempDir;
use url::Url;

use crate::error::Error;

const UPLOAD_PART_BYTES: u64 = 16 << 20;
const UPLOADS_AT_ONCE: usize = 4;

/// A `COPY` that writes beside its target.
pub struct StagedCopy {
    /// Removed on drop, with whatever is in it.
    _folder: TempDir,
    /// A file or a folder.
    staged: PathBuf,
    target: Target,
    /// As the user wrote it.
    name: String,
}

enum Target {
    Local(PathBuf),
    Remote(Arc<dyn ObjectStore>, object_store::path::Path),
}

impl StagedCopy {
    /// Points the plan at a staging place, if it is a `COPY` to anything but a device or pipe.
    pub fn redirect(plan: &mut LogicalPlan, runtime: &RuntimeEnv) -> Result<Option<Self>> {
        let LogicalPlan::Copy(copy) = plan else { return Ok(None) };
        let name = copy.output_url.clone();
        let written = Path::new(name.strip_prefix("file://").unwrap_or(&name));
        let (target, parent) = if written.to_string_lossy().contains("://") {
            let url = ListingTableUrl::parse(&name)?;
            (Target::Remote(runtime.object_store(&url)?, url.prefix().clone()), std::env::temp_dir())
        } else if name.starts_with("/dev/") || (written.exists() && !written.is_file() && !written.is_dir()) {
            return Ok(None);
        } else {
            // Through a link, the file that it points to is replaced.
            let target = written
                .canonicalize()
                .or_else(|_| std::path::absolute(written))
                .map_err(|error| cannot_write(&name, &error))?;
            let parent = if target.is_dir() { &target } else { target.parent().unwrap_or(&target) }.to_owned();
            (Target::Local(target), parent)
        };
        let folder = std::fs::create_dir_all(&parent)
            .and_then(|()| tempfile::Builder::new().prefix(".linkage-").tempdir_in(parent));
        let folder = folder.map_err(|error| cannot_write(&name, &error))?;
        let staged = folder.path().join("result").with_extension(written.extension().unwrap_or_default());
        // As a plain path, one with brackets in a folder's name would be a glob.
        let url = if name.ends_with('/') || written.is_dir() {
            Url::from_directory_path(&staged)
        } else {
            Url::from_file_path(&staged)
        };
        copy.output_url =
            url.map_err(|()| Error::Invalid(format!("cannot write '{name}': it is no valid path")))?.into();
        Ok(Some(Self { _folder: folder, staged, target, name }))
    }

    /// Puts the result in place. Files are added to a folder that exists.
    pub async fn commit(self) -> Result<()> {
        let commit = async {
            let files = files_below(&self.staged)?;
            match &self.target {
                Target::Local(target) => move_in(&self.staged, &files, target).map_err(Error::from),
                Target::Remote(store, prefix) => {
                    for file in &files {
                        let parts = file.strip_prefix(&self.staged).into_iter().flatten();
                        upload(
                            file,
                            &**store,
                            &parts.fold(prefix.clone(), |path, part| path.join(&*part.to_string_lossy())),
                        )
                        .await?;
                    }
                    Ok(())
                }
            }
        };
        commit.await.map_err(|error| cannot_write(&self.name, &error))
    }

    /// Names the target, if the statement has one and the error comes from a lack of room.
    pub fn explain(copy: Option<&Self>, error: DataFusionError) -> DataFusionError {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let lacks_room = causes
            .filter_map(|cause| cause.downcast_ref::<io::Error>())
            .any(|cause| matches!(cause.kind(), FileTooLarge | QuotaExceeded | StorageFull));
        // Of some such causes DataFusion keeps only the text, or nothing.
        let has_lost_cause = ["finalizing writes", "writing to object store", "writing to ObjectStore"]
            .iter()
            .any(|words| error.to_string().contains(words));
        match copy {
            Some(copy) if lacks_room || has_lost_cause => {
                cannot_write(&copy.name, &io::Error::other("a write failed. Is the disk full?"))
            }
            _ => error,
        }
    }
}

fn cannot_write(name: &str, error: &dyn std::error::Error) -> DataFusionError {
    Error::Invalid(format!("cannot write '{name}': {error}")).into()
}

fn files_below(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(path.exists().then(|| path.to_owned()).into_iter().collect());
    }
    Ok(path.read_dir()?.map(|entry| files_below(&entry?.path())).collect::<io::Result<Vec<_>>>()?.concat())
}

fn move_in(staged: &Path, files: &[PathBuf], target: &Path) -> io::Result<()> {
    // A full disk may show only now, and after a power cut the new name must not stand for an empty file.
    files.iter().try_for_each(|file| File::options().write(true).open(file)?.sync_all())?;
    if files.is_empty() {
        return Ok(());
    }
    if staged.is_dir() && target.is_dir() {
        return files.iter().try_for_each(|file| {
            let place = target.join(file.strip_prefix(staged).unwrap_or(file));
            std::fs::create_dir_all(place.parent().unwrap_or(target)).and_then(|()| std::fs::rename(file, place))
        });
    }
    // These are personal records, so a file that was private stays so.
    if let Ok(previous) = target.metadata() {
        std::fs::set_permissions(staged, previous.permissions())?;
    }
    std::fs::rename(staged, target)
}

async fn upload(file: &Path, store: &dyn ObjectStore, path: &object_store::path::Path) -> crate::error::Result<()> {
    let (mut file, mut upload) = (File::open(file)?, WriteMultipart::new(store.put_multipart(path).await?));
    loop {
        let mut part = Vec::new();
        if file.by_ref().take(UPLOAD_PART_BYTES).read_to_end(&mut part)? == 0 {
            return Ok(upload.finish().await.map(drop)?);
        }
        upload.wait_for_capacity(UPLOADS_AT_ONCE).await?;
        upload.put(part.into());
    }
}
