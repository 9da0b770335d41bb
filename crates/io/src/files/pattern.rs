//! Finds the place that a path names, and the glob pattern in it.

use std::path::{Component, Path};

use datafusion::execution::runtime_env::RuntimeEnv;
use futures::StreamExt;
use object_store::ObjectStoreExt;

use super::location::Location;
use super::root::{NO_SUCH_FILE, Root};
use crate::error::{Error, Result, invalid};

/// Windows marks a path that it should not interpret with this.
const VERBATIM_PREFIX: &str = r"\\?\";

/// Splits a path into its fixed part and the glob pattern that follows, if there is one. A name such as `Study [2024]`
/// is no pattern if a file or folder has it.
pub async fn locate(path: &str, root: &Root, runtime: &RuntimeEnv) -> Result<(Location, Option<String>)> {
    let is_url = path.contains("://");
    if is_url && matches!(root, Root::Confined(_)) {
        invalid!("only paths within the served folder can be read");
    }
    let locate_fixed = |fixed| if is_url { Location::of_url(fixed, runtime) } else { local(fixed, root, runtime) };
    let separator = if is_url { '/' } else { std::path::MAIN_SEPARATOR };
    let mut fixed_len = if path.starts_with(VERBATIM_PREFIX) { VERBATIM_PREFIX.len() } else { 0 };
    while let Some((folder, pattern)) = split_pattern(path, fixed_len, separator) {
        fixed_len = path.len() - pattern.len() + pattern.find('/').unwrap_or(pattern.len());
        let is_literal = if is_url {
            exists(&Location::of_url(&path[..fixed_len], runtime)?).await?
        } else {
            root.resolve(Path::new(&path[..fixed_len])).is_ok_and(|local| local.exists())
        };
        if !is_literal {
            return Ok((locate_fixed(folder)?, Some(pattern)));
        }
    }
    Ok((locate_fixed(path)?, None))
}

async fn exists(location: &Location) -> Result<bool> {
    match location.store.head(&location.path).await {
        Ok(_) => Ok(true),
        Err(object_store::Error::NotFound { .. } | object_store::Error::PermissionDenied { .. }) => {
            Ok(matches!(location.store.list(Some(&location.path)).next().await, Some(Ok(_))))
        }
        Err(error) => Err(error.into()),
    }
}

fn local(path: &str, root: &Root, runtime: &RuntimeEnv) -> Result<Location> {
    let local = root.resolve(Path::new(path))?;
    let real = local.canonicalize().map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => Error::Invalid(NO_SUCH_FILE.to_owned()),
        _ => error.into(),
    })?;
    if !real.is_dir() && !real.is_file() {
        invalid!("it is not a regular file");
    }
    // A store resolves `..` as text, which after a symbolic link leads elsewhere than the file system does.
    let has_parents = local.components().any(|part| part == Component::ParentDir);
    Location::of_local(if has_parents { &real } else { &local }, runtime)
}

/// Splits a path before the first part that has a wildcard beyond the first `fixed_len` bytes. Parts end at a slash and
/// at the system's `separator`, and the pattern has only slashes.
fn split_pattern(path: &str, fixed_len: usize, separator: char) -> Option<(&str, String)> {
    let wildcard = fixed_len + path[fixed_len..].find(['*', '?', '['])?;
    let (folder, pattern) = path.split_at(path[..wildcard].rfind(['/', separator]).map_or(0, |end| end + 1));
    Some((if folder.is_empty() { "." } else { folder }, pattern.replace(separator, "/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backslash_ends_a_part_only_where_it_is_the_separator() {
        let split = |folder, pattern: &str| Some((folder, pattern.to_owned()));
        let verbatim = VERBATIM_PREFIX.len();
        assert_eq!(split_pattern(r"C:\data\20*\*.csv", 0, '\\'), split(r"C:\data\", "20*/*.csv"));
        assert_eq!(split_pattern(r"\\?\C:\data/a?.csv", verbatim, '\\'), split(r"\\?\C:\data/", "a?.csv"));
        assert_eq!(split_pattern(r"\\?\C:\a.csv", verbatim, '\\'), None);
        assert_eq!(split_pattern(r"a\*.csv", 0, '/'), split(".", r"a\*.csv"));
    }
}
