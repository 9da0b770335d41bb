//! Makes `COPY ... TO` all or nothing. DataFusion completes a file even when the query fails halfway,
//! so it writes to a hidden folder, and the result is moved when all went well.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::datasource::listing::ListingTableUrl;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::LogicalPlan;
use object_store::ObjectStore;
use tempfile::TempDir;
use url::Url;

use super::error_context::{full_temporary_folder, lacks_room};
use super::upload::upload_all;
use crate::error::Error;

/// A `COPY` that writes to a staging folder until it is committed.
pub struct StagedCopy {
    /// Dropping this removes the staging folder, with whatever is still in it.
    _folder: TempDir,
    /// The file or folder that DataFusion writes, within the staging folder.
    staged: PathBuf,
    target: CopyTarget,
    /// The target as the user wrote it, for messages.
    name: String,
}

enum CopyTarget {
    Local(PathBuf),
    Remote(Arc<dyn ObjectStore>, object_store::path::Path),
}

impl StagedCopy {
    /// Points a `COPY` plan at a staging folder. Returns `None` for any other plan, and for a `COPY` to a device
    /// or pipe, which cannot be replaced by a rename.
    pub fn redirect(plan: &mut LogicalPlan, runtime: &RuntimeEnv) -> Result<Option<Self>> {
        let LogicalPlan::Copy(copy) = plan else { return Ok(None) };
        let name = copy.output_url.clone();
        let written = Path::new(name.strip_prefix("file://").unwrap_or(&name));
        let (target, parent) = if written.to_string_lossy().contains("://") {
            let url = ListingTableUrl::parse(&name)?;
            (CopyTarget::Remote(runtime.object_store(&url)?, url.prefix().clone()), std::env::temp_dir())
        } else if name.starts_with("/dev/") || (written.exists() && !written.is_file() && !written.is_dir()) {
            return Ok(None);
        } else {
            // If the target is a symbolic link, the file that it points to is replaced.
            let target = written
                .canonicalize()
                .or_else(|_| std::path::absolute(written))
                .map_err(|error| cannot_write(&name, &error))?;
            let parent = if target.is_dir() { &target } else { target.parent().unwrap_or(&target) }.to_owned();
            (CopyTarget::Local(target), parent)
        };
        let folder = std::fs::create_dir_all(&parent)
            .and_then(|()| tempfile::Builder::new().prefix(".linkage-").tempdir_in(parent));
        let folder = folder.map_err(|error| cannot_write(&name, &error))?;
        let staged = folder.path().join("result").with_extension(written.extension().unwrap_or_default());
        // DataFusion gets a URL, because it would take a plain path with brackets in a folder's name for a glob.
        let url = if name.ends_with('/') || written.is_dir() {
            Url::from_directory_path(&staged)
        } else {
            Url::from_file_path(&staged)
        };
        copy.output_url =
            url.map_err(|()| Error::Invalid(format!("cannot write '{name}': it is no valid path")))?.into();
        Ok(Some(Self { _folder: folder, staged, target, name }))
    }

    /// Moves or uploads the result to the target. If the target is an existing folder, the files are added to it.
    pub async fn commit(self) -> Result<()> {
        let commit = async {
            let files = files_below(&self.staged)?;
            match &self.target {
                CopyTarget::Local(target) => move_into_place(&self.staged, &files, target).map_err(Error::from),
                CopyTarget::Remote(store, prefix) => {
                    let place = |file: &PathBuf| {
                        let parts = file.strip_prefix(&self.staged).into_iter().flatten();
                        parts.fold(prefix.clone(), |path, part| path.join(&*part.to_string_lossy()))
                    };
                    upload_all(&**store, &files, &Vec::from_iter(files.iter().map(place))).await
                }
            }
        };
        commit.await.map_err(|error| cannot_write(&self.name, &error))
    }

    /// Replaces an error that comes from a lack of disk space by one that names the target.
    pub fn explain_full_disk(&self, error: DataFusionError) -> DataFusionError {
        // For some failed writes DataFusion keeps only the text of the cause, or drops the cause altogether. The writer
        // of workbooks panics.
        let has_lost_cause =
            ["finalizing writes", "writing to object store", "writing to ObjectStore", "Couldn't write to"]
                .iter()
                .any(|words| error.to_string().contains(words));
        if !lacks_room(&error) && !has_lost_cause {
            return error;
        }
        // Sorts, large right sides and workbooks go through temporary files on their way to a local target too.
        let reason = match self.target {
            CopyTarget::Local(_) => format!("a write failed. Its disk is full, or {}", full_temporary_folder()),
            CopyTarget::Remote(..) => full_temporary_folder(),
        };
        cannot_write(&self.name, &io::Error::other(reason))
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

fn move_into_place(staged: &Path, files: &[PathBuf], target: &Path) -> io::Result<()> {
    // The files are synced first: a full disk may show only then, and after a power cut the target must not be
    // an empty file.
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
    // The result holds personal records, so a target that was private must stay private.
    if let Ok(previous) = target.metadata() {
        std::fs::set_permissions(staged, previous.permissions())?;
    }
    std::fs::rename(staged, target)
}
