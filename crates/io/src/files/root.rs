//! Resolves local paths, and keeps a server's clients within the served folder.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use datafusion::prelude::SessionConfig;
use object_store::ObjectMeta;

use super::location::Location;
use crate::error::{Result, invalid};

pub const NO_SUCH_FILE: &str = "there is no such file";

/// The folder in which relative paths start.
#[derive(Clone, Debug, Default)]
pub enum Root {
    /// Any path can be read.
    #[default]
    WorkingFolder,
    /// A canonical folder, outside which nothing can be read.
    Confined(Arc<Path>),
}

impl Root {
    pub fn of(config: &SessionConfig) -> Self {
        config.get_extension::<Self>().map_or_else(Self::default, |root| Self::clone(&root))
    }

    /// Returns the local path to open. A path outside a confined folder gives the same error as a missing file,
    /// so that a client cannot tell whether it exists.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf> {
        let Self::Confined(folder) = self else { return Ok(std::path::absolute(path)?) };
        let stays_below = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        match folder.join(path).canonicalize() {
            Ok(real) if stays_below && real.starts_with(folder) => Ok(folder.join(path)),
            _ => invalid!("{NO_SUCH_FILE} in the served folder"),
        }
    }

    /// Fails if a listed file lies outside a confined folder, which may hold symbolic links that lead out of it.
    pub(super) fn check_contains(&self, base: &Location, file: &ObjectMeta) -> Result<()> {
        let Self::Confined(folder) = self else { return Ok(()) };
        match base.local_path(&file.location).map(|path| path.canonicalize()) {
            Some(Ok(real)) if real.starts_with(folder) => Ok(()),
            _ => invalid!("it holds a link that leads out of the served folder"),
        }
    }
}
