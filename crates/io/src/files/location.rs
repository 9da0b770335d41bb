//! A file or folder in an object store, which may be the local disk.

use std::path::PathBuf;
use std::sync::Arc;

use datafusion::datasource::listing::ListingTableUrl;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::runtime_env::RuntimeEnv;
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use object_store::path::{Path, PathPart};

use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub struct Location {
    pub store_url: ObjectStoreUrl,
    pub store: Arc<dyn ObjectStore>,
    pub path: Path,
    /// Whether it is known to be a folder. In a bucket, only a slash at the end shows that.
    pub is_folder: bool,
}

impl Location {
    /// The key of an `s3://` path is taken as it is written, as AWS's own tools take it. In a URL, `#` would end it and
    /// `%20` would stand for a space.
    pub fn of_url(url: &str, runtime: &RuntimeEnv) -> Result<Self> {
        let Some(rest) = url.strip_prefix("s3://") else {
            let url = ListingTableUrl::parse(url)?;
            return Self::new(url.object_store(), url.prefix().clone(), url.is_collection(), runtime);
        };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        // Parsing the whole key would refuse two slashes in a row.
        let append = |path: Path, part: &str| PathPart::parse(part).map(|part| path.join(part));
        let path = key.split_terminator('/').try_fold(Path::ROOT, append).map_err(invalid_path)?;
        Self::new(ObjectStoreUrl::parse(format!("s3://{bucket}"))?, path, key.is_empty() || key.ends_with('/'), runtime)
    }

    /// The path must be absolute.
    pub fn of_local(path: &std::path::Path, runtime: &RuntimeEnv) -> Result<Self> {
        let in_store = Path::from_absolute_path(path).map_err(invalid_path)?;
        Self::new(ObjectStoreUrl::local_filesystem(), in_store, path.is_dir(), runtime)
    }

    fn new(store_url: ObjectStoreUrl, path: Path, is_folder: bool, runtime: &RuntimeEnv) -> Result<Self> {
        Ok(Self { store: runtime.object_store(&store_url)?, store_url, path, is_folder })
    }

    /// Returns the path of a file below this folder. It is empty for the location itself.
    pub fn name_of<'a>(&self, file: &'a Path) -> &'a str {
        file.as_ref().strip_prefix(self.path.as_ref()).unwrap_or(file.as_ref()).trim_start_matches('/')
    }

    /// Returns where a file of this store lies on the local disk, if it does.
    pub fn local_path(&self, file: &Path) -> Option<PathBuf> {
        (self.store_url == ObjectStoreUrl::local_filesystem()).then(|| local_path(file)).flatten()
    }

    /// Returns a path that is the same however the file is reached, such as through a symbolic link.
    pub fn real_path(&self, file: &Path) -> PathBuf {
        match self.local_path(file) {
            Some(local) => local.canonicalize().unwrap_or(local),
            None => format!("{}{file}", self.store_url).into(),
        }
    }
}

pub fn local_path(file: &Path) -> Option<PathBuf> {
    LocalFileSystem::new().path_to_filesystem(file).ok()
}

fn invalid_path(error: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("it is no valid path: {error}"))
}
