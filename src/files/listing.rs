//! Lists the data files of a path, folder or glob.

use std::path::{Component, Path};
use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::execution::object_store::ObjectStoreUrl;
use futures::TryStreamExt;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use url::Url;

use super::format::{Format, KNOWN_ENDINGS};
use super::pattern::split_pattern;
use super::root::{NO_SUCH_FILE, Root};
use crate::error::{Error, Result, invalid};

#[derive(Clone, Debug)]
pub struct Listing {
    pub store: Arc<dyn ObjectStore>,
    /// The file, or the folder in which the search for files began.
    pub base: ListingTableUrl,
    /// The data files, sorted by path. There is at least one.
    pub files: Vec<ObjectMeta>,
    pub format: Format,
    /// The worksheet that a path such as `book.xlsx#Sheet` names.
    pub sheet: Option<String>,
    pub warnings: Vec<String>,
}

impl Listing {
    pub async fn of(path: &str, root: &Root, session: &dyn Session) -> Result<Self> {
        if path.trim().is_empty() {
            invalid!("the path is empty");
        }
        let (path, sheet) =
            match path.match_indices('#').find(|&(at, _)| Format::of(&path[..at]) == Some(Format::Sheet)) {
                Some((at, _)) => (&path[..at], Some(path[at + 1..].to_owned())),
                None => (path, None),
            };
        let (base, glob) = split_glob(path, root)?;
        let store = session.runtime_env().object_store(&base)?;
        let single = if base.is_collection() {
            None
        } else {
            match store.head(base.prefix()).await {
                Err(object_store::Error::NotFound { .. }) => None,
                file => Some(file?),
            }
        };
        let mut warnings = Vec::new();
        let files = match single {
            Some(file) => vec![file],
            None => data_files(&*store, &base, glob.as_deref(), root, &mut warnings).await?,
        };
        let mut formats = files.iter().map(|file| Format::of(file.location.as_ref()));
        let Some(Some(format)) = formats.next() else {
            invalid!("its name does not end in a known format: {KNOWN_ENDINGS}")
        };
        if formats.any(|other| other != Some(format)) {
            invalid!("it holds files of several formats. Choose one with a glob, such as folder/*.csv");
        }
        let listing = Self { store, base, files, format, sheet, warnings };
        for file in &listing.files {
            root.check_contains(&listing.url_of(file)?)?;
            if file.size == 0 {
                return Err(listing.name_file_in(file, Error::Invalid("the file is empty".to_owned())));
            }
        }
        Ok(listing)
    }

    pub fn url_of(&self, file: &ObjectMeta) -> Result<ListingTableUrl> {
        let mut url = self.base.get_url().clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.clear().extend(file.location.as_ref().split('/'));
        }
        Ok(ListingTableUrl::try_new(url, None)?)
    }

    /// Returns the file's path below the listed folder. It is empty if the user's path named the file itself.
    pub fn name_of(&self, file: &ObjectMeta) -> String {
        name_below(&self.base, file)
    }

    /// Adds the file's name to an error, so that the user knows which file of a folder is at fault.
    pub fn name_file_in(&self, file: &ObjectMeta, error: Error) -> Error {
        match self.name_of(file) {
            name if name.is_empty() || matches!(error, Error::Cancelled) => error,
            name => Error::Invalid(format!("{name}: {error}")),
        }
    }
}

/// A text that changes when the file does.
pub fn version_of(store: &ObjectStoreUrl, file: &ObjectMeta) -> String {
    // A program can set the time of modification back, as `cp -p` does, but not this one.
    #[cfg(unix)]
    let changed = (*store == ObjectStoreUrl::local_filesystem()).then(|| {
        use std::os::unix::fs::MetadataExt;
        let path = object_store::local::LocalFileSystem::new().path_to_filesystem(&file.location).ok()?;
        path.metadata().ok().map(|own| (own.ctime(), own.ctime_nsec()))
    });
    #[cfg(not(unix))]
    let changed = ();
    format!("{store} {file:?} {changed:?}")
}

/// Adds the user's path to an error. A cancellation and a lack of memory are not the file's fault, and stay
/// as they are.
pub fn cannot_read(path: &str, error: Error) -> Error {
    match error {
        Error::Cancelled | Error::Memory(_) => error,
        _ => Error::Invalid(format!("cannot read '{path}': {error}")),
    }
}

fn name_below(base: &ListingTableUrl, file: &ObjectMeta) -> String {
    base.strip_prefix(&file.location).into_iter().flatten().collect::<Vec<_>>().join("/")
}

/// Splits a path into the URL of its fixed part and the glob pattern that follows, if there is one.
fn split_glob(path: &str, root: &Root) -> Result<(ListingTableUrl, Option<String>)> {
    let is_url = path.contains("://");
    if is_url && matches!(root, Root::Confined(_)) {
        invalid!("only paths within the served folder can be read");
    }
    // An existing file may have glob characters in its name.
    let is_literal = !is_url && root.resolve(Path::new(path)).is_ok_and(|local| local.exists());
    let separator = if is_url { '/' } else { std::path::MAIN_SEPARATOR };
    let (fixed, glob) = split_pattern(path, separator).filter(|_| !is_literal).unzip();
    let fixed = fixed.unwrap_or(path);
    let url = if is_url {
        Url::parse(fixed).map_err(|error| Error::Invalid(error.to_string()))?
    } else {
        let local = root.resolve(Path::new(fixed))?;
        // A URL resolves `..` as text, which after a symbolic link leads elsewhere than the file system does.
        let has_parents = local.components().any(|part| part == Component::ParentDir);
        let real = local.canonicalize().map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => Error::Invalid(NO_SUCH_FILE.to_owned()),
            _ => error.into(),
        })?;
        let local = if has_parents { real } else { local };
        if !local.is_dir() && !local.is_file() {
            invalid!("it is not a regular file. A pipe cannot be read twice, so save its content first");
        }
        let url = if local.is_dir() { Url::from_directory_path(&local) } else { Url::from_file_path(&local) };
        url.map_err(|()| Error::Invalid("it is no valid path".to_owned()))?
    };
    Ok((ListingTableUrl::try_new(url, None)?, glob))
}

/// Returns whether any part of the path is hidden. Besides dot files, that covers the markers that writers leave,
/// such as `_SUCCESS`, and Excel's lock files, such as `~$book.xlsx`.
pub fn is_hidden(name: &str) -> bool {
    name.split('/').any(|part| part.starts_with(['.', '_']) || part.starts_with("~$"))
}

async fn data_files(
    store: &dyn ObjectStore,
    base: &ListingTableUrl,
    glob: Option<&str>,
    root: &Root,
    warnings: &mut Vec<String>,
) -> Result<Vec<ObjectMeta>> {
    let pattern = glob.map(glob::Pattern::new).transpose().map_err(|error| Error::Invalid(error.to_string()))?;
    let mut files = match glob {
        Some(glob) if !glob.contains('/') => store.list_with_delimiter(Some(base.prefix())).await?.objects,
        _ => store.list(Some(base.prefix())).try_collect().await?,
    };
    let by_segment = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    files.retain(|file| {
        let name = name_below(base, file);
        !is_hidden(&name) && pattern.as_ref().is_none_or(|pattern| pattern.matches_with(&name, by_segment))
    });
    files.sort_by(|a, b| a.location.cmp(&b.location));

    // A .txt file beside data files with other endings is taken for a note about them.
    let is_known = |file: &ObjectMeta| Format::of(file.location.as_ref()).is_some();
    let is_note =
        |file: &ObjectMeta| file.location.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("txt"));
    let has_other_data = files.iter().any(|file| is_known(file) && !is_note(file));
    let (data, others): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| is_known(file) && !(has_other_data && is_note(file)));
    match (data.is_empty(), others.first()) {
        (true, None) => invalid!("{NO_SUCH_FILE}"),
        (true, Some(_)) => invalid!("it holds no file of a known format: {KNOWN_ENDINGS}"),
        // This warning names no file, because through a symbolic link it could be one outside the served folder.
        (false, Some(_)) if matches!(root, Root::Confined(_)) => {
            warnings.push("files that are not data by their names were left out".to_owned())
        }
        (false, Some(first)) => warnings.push(format!(
            "files that are not data by their names were left out: {}, {} in all",
            name_below(base, first),
            others.len()
        )),
        (false, None) => {}
    }
    Ok(data)
}
