//! Makes `COPY ... TO` all or nothing. DataFusion completes a file even when the query fails halfway,
//! so it writes to a hidden folder, and the result is moved when all went well.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::logical_expr::dml::CopyTo;
use linkage_engine::runtime::Code;
use linkage_io::error::{Error, invalid};
use linkage_io::files::{Format, Location};
use tempfile::TempDir;
use url::Url;

use super::folder::Mode;
use super::local::{files_below, move_into_place, sync_all};
use super::lock::TargetLock;
use super::reads::{Reads, StoredReads};
use super::upload::Upload;
use crate::statement::error_context::{full_temporary_folder, lacks_room};

/// A `COPY` that writes to a staging folder until it is committed.
pub struct StagedCopy {
    /// Dropping this removes the staging folder, with whatever is still in it.
    _folder: TempDir,
    /// The file or folder that DataFusion writes, within the staging folder.
    staged: PathBuf,
    target: Location,
    /// The target as the user wrote it, for messages.
    name: String,
    format: Option<Format>,
    mode: Mode,
    /// What the statement reads of its own target.
    reads: Reads,
    state: SessionState,
}

impl StagedCopy {
    /// Points a `COPY` plan at a staging folder. Returns `None` for any other plan, and for a `COPY` to a device
    /// or pipe, which cannot be replaced by a rename.
    pub async fn redirect(plan: &mut LogicalPlan, stored: &StoredReads, state: SessionState) -> Result<Option<Self>> {
        let plan = if let LogicalPlan::Analyze(analyze) = plan { Arc::make_mut(&mut analyze.input) } else { plan };
        let LogicalPlan::Copy(copy) = plan else { return Ok(None) };
        let name = copy.output_url.clone();
        let written = Path::new(name.strip_prefix("file://").unwrap_or(&name));
        if name.starts_with("/dev/") || (written.exists() && !written.is_file() && !written.is_dir()) {
            return Ok(None);
        }
        Self::stage(copy, written, stored, state).await.map(Some).map_err(|error| cannot_write(&name, &error))
    }

    async fn stage(
        copy: &mut CopyTo,
        written: &Path,
        stored: &StoredReads,
        state: SessionState,
    ) -> Result<Self, Error> {
        let mut target = if written.to_string_lossy().contains("://") {
            Location::of_url(&copy.output_url, state.runtime_env())?
        } else {
            Location::of_local(&real_path(written)?, state.runtime_env())?
        };
        // DataFusion writes a folder in these cases too.
        target.is_folder |=
            copy.output_url.ends_with('/') || written.extension().is_none() || !copy.partition_by.is_empty();
        let (format, mode) = (Format::of(&format!(".{}", copy.file_type.get_ext())), Mode::take(&mut copy.options)?);
        if target.is_folder && target.path.as_ref().split('/').skip(1).any(str::is_empty) {
            invalid!("a folder with two slashes in a row could not be listed");
        } else if target.is_folder {
            // This fails now, and not only after a long query.
            mode.files_to_remove(&target, format).await?;
        } else if mode == Mode::Append {
            invalid!("only a folder can be appended to. End its name in a slash");
        }
        let reads = Reads::of(&copy.input, stored, &state).await.touching(&target.real_path(&target.path));

        let parent = match local_path(&target) {
            Some(local) if local.is_dir() => local,
            Some(local) => local.parent().unwrap_or(&local).to_owned(),
            None => std::env::temp_dir(),
        };
        std::fs::create_dir_all(&parent)?;
        let folder = tempfile::Builder::new().prefix(".linkage-").tempdir_in(parent)?;
        let staged = folder.path().join("result").with_extension(written.extension().unwrap_or_default());
        // DataFusion gets a URL, because it would take a plain path with brackets in a folder's name for a glob.
        let url = if target.is_folder { Url::from_directory_path(&staged) } else { Url::from_file_path(&staged) };
        let Ok(url) = url else { invalid!("it is no valid path") };
        let name = std::mem::replace(&mut copy.output_url, url.into());
        Ok(Self { _folder: folder, staged, target, name, format, mode, reads, state })
    }

    /// Moves or uploads the result to the target.
    pub async fn commit(self) -> Result<()> {
        self.try_commit().await.map_err(|error| cannot_write(&self.name, &error))
    }

    async fn try_commit(&self) -> Result<(), Error> {
        let Self { staged, target, reads, state, .. } = self;
        let (files, real_target) = (files_below(staged)?, target.real_path(&target.path));
        // All that takes long comes before the lock.
        let upload = match local_path(target) {
            Some(_) => sync_all(&files).map(|()| None)?,
            None => Some(Upload::send(target, staged, &files).await?),
        };
        let depends_on_target = !reads.is_empty() || (target.is_folder && self.mode != Mode::Append);
        let lock = if depends_on_target { TargetLock::take(target).await } else { None };
        if reads.have_changed_at(&real_target, state).await {
            invalid!("it has changed since the query read it, and that change would be lost. Run the query again");
        }
        let old = if target.is_folder { self.mode.files_to_remove(target, self.format).await? } else { Vec::new() };
        match upload {
            Some(upload) => upload.complete(old).await?,
            None => {
                let old: Vec<PathBuf> = old.iter().filter_map(|file| target.local_path(file)).collect();
                move_into_place(staged, &files, &real_target, &old)?;
            }
        }
        reads.accept_changes_at(&real_target, state).await;
        if let Some(lock) = lock {
            lock.release().await;
        }
        Ok(())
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
        let reason = match local_path(&self.target) {
            Some(_) => format!("a write failed. Its disk is full, or {}", full_temporary_folder()),
            None => full_temporary_folder(),
        };
        cannot_write(&self.name, &io::Error::other(reason))
    }
}

fn local_path(target: &Location) -> Option<PathBuf> {
    target.local_path(&target.path)
}

/// Follows the symbolic links in the part of a path that exists, so that the file that a link points to is replaced.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Err(_), Some((parent, name))) => Ok(real_path(parent)?.join(name)),
        (real, _) => real,
    }
}

fn cannot_write(name: &str, error: &dyn std::error::Error) -> DataFusionError {
    Error::Coded(Code::CannotWrite, format!("cannot write '{name}': {error}")).into()
}
