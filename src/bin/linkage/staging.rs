//! Makes `COPY ... TO` a local file all or nothing. DataFusion completes the file even when the
//! query fails halfway, so it writes to a hidden folder, and the file is moved when all went well.

use std::path::{Path, PathBuf};

use datafusion::logical_expr::LogicalPlan;
use tempfile::TempDir;

use crate::runner::Failure;

pub struct StagedCopy {
    /// Removed on drop, with whatever is in it.
    _folder: TempDir,
    staged: PathBuf,
    target: PathBuf,
}

impl StagedCopy {
    /// Points the plan at a staging file, if it copies to one local file.
    pub fn redirect(plan: &mut LogicalPlan) -> Result<Option<Self>, Failure> {
        let LogicalPlan::Copy(copy) = plan else { return Ok(None) };
        let written = Path::new(&copy.output_url);
        let is_one_local_file = !copy.output_url.contains("://")
            && !copy.output_url.ends_with('/')
            && copy.partition_by.is_empty()
            && written.extension().is_some()
            && (written.is_file() || !written.exists());
        // Through a link, the file that it points to is replaced.
        let target = written.canonicalize().or_else(|_| std::path::absolute(written))?;
        let (true, Some(parent), Some(extension)) = (is_one_local_file, target.parent(), written.extension()) else {
            return Ok(None);
        };
        let folder = std::fs::create_dir_all(parent)
            .and_then(|()| tempfile::Builder::new().prefix(".linkage-").tempdir_in(parent));
        let folder = folder.map_err(|error| cannot_write(written, &error))?;
        let staged = folder.path().join("result").with_extension(extension);
        copy.output_url = staged.to_string_lossy().into_owned();
        Ok(Some(Self { _folder: folder, staged, target }))
    }

    pub fn commit(self) -> Result<(), Failure> {
        let replace = || {
            // These are personal records, so a file that was private stays so.
            if let Ok(previous) = self.target.metadata() {
                std::fs::set_permissions(&self.staged, previous.permissions())?;
            }
            std::fs::rename(&self.staged, &self.target)
        };
        replace().map_err(|error| cannot_write(&self.target, &error))
    }
}

pub fn cannot_write(path: &Path, error: &dyn std::error::Error) -> Failure {
    Failure::Error(format!("cannot write '{}': {error}", path.display()))
}
