//! Lists the data files of a path, folder or glob.

use datafusion::execution::runtime_env::RuntimeEnv;
use futures::TryStreamExt;
use object_store::{ObjectMeta, ObjectStoreExt};

use super::format::{Format, KNOWN_ENDINGS};
use super::lakehouse::refuse_lakehouse_tables;
use super::location::Location;
use super::pattern::locate;
use super::root::{NO_SUCH_FILE, Root};
use crate::error::{Error, Result, invalid};
use linkage_engine::runtime::{Code, Message};

#[derive(Clone, Debug)]
pub struct Listing {
    /// The file, or the folder in which the search for files began.
    pub base: Location,
    /// The data files, sorted by path. A folder may have none.
    pub files: Vec<ObjectMeta>,
    /// The worksheet that a path such as `book.xlsx#Sheet` names.
    pub sheet: Option<String>,
    pub warnings: Vec<Message>,
}

impl Listing {
    pub async fn of(path: &str, root: &Root, runtime: &RuntimeEnv) -> Result<Self> {
        if path.trim().is_empty() {
            invalid!("the path is empty");
        }
        let (path, sheet) =
            match path.match_indices('#').find(|&(at, _)| Format::of(&path[..at]) == Some(Format::Sheet)) {
                Some((at, _)) => (&path[..at], Some(path[at + 1..].to_owned())),
                None => (path, None),
            };
        let (base, glob) = locate(path, root, runtime).await?;
        let single = if base.is_folder {
            None
        } else {
            match base.store.head(&base.path).await {
                Err(object_store::Error::NotFound { .. }) => None,
                file => Some(file?),
            }
        };
        let (files, others) = match single {
            Some(file) => (vec![file], Vec::new()),
            None => files_in(&base, glob.as_deref()).await?,
        };
        let warning = match (files.is_empty(), others.first()) {
            (true, None) if !base.is_folder => invalid!("{NO_SUCH_FILE}"),
            (true, Some(_)) => invalid!("it holds no file of a known format: {KNOWN_ENDINGS}"),
            // This warning names no file, because through a symbolic link it could be one outside the served folder.
            (false, Some(_)) if matches!(root, Root::Confined(_)) => {
                Some("files that are not data by their names were left out".to_owned())
            }
            (false, Some(first)) => Some(format!(
                "files that are not data by their names were left out: {}, {} in all",
                base.name_of(&first.location),
                others.len()
            )),
            (_, None) => None,
        };
        files.iter().try_for_each(|file| root.check_contains(&base, file))?;
        Ok(Self {
            base,
            files,
            sheet,
            warnings: warning.into_iter().map(|text| Message::new(Code::FilesLeftOut, text)).collect(),
        })
    }

    /// Returns the format that all the files have.
    pub fn format(&self) -> Result<Format> {
        let mut formats = self.files.iter().map(|file| Format::of(file.location.as_ref()));
        match formats.next() {
            None => invalid!("{NO_SUCH_FILE}"),
            Some(None) => invalid!("its name does not end in a known format: {KNOWN_ENDINGS}"),
            Some(Some(format)) if formats.all(|other| other == Some(format)) => Ok(format),
            Some(_) => invalid!("it holds files of several formats. Choose one with a glob, such as folder/*.csv"),
        }
    }

    /// Leaves out the files without a byte, which exports write for a part that has no rows. A failed download looks
    /// the same, so there is a warning.
    pub fn without_empty_files(&self) -> Self {
        let mut filled = self.clone();
        let empty: Vec<ObjectMeta> = filled.files.extract_if(.., |file| file.size == 0).collect();
        if let Some(name) = empty.first().map(|first| self.name_of(first)).filter(|name| !name.is_empty()) {
            filled.warnings.push(Message::new(
                Code::FilesLeftOut,
                format!("empty files were left out: {name}, {} in all", empty.len()),
            ));
        }
        filled
    }

    /// Returns the file's path below the listed folder. It is empty if the user's path named the file itself.
    pub fn name_of<'a>(&self, file: &'a ObjectMeta) -> &'a str {
        self.base.name_of(&file.location)
    }

    /// Adds the file's name to an error, so that the user knows which file of a folder is at fault.
    pub fn name_file_in(&self, file: &ObjectMeta, error: Error) -> Error {
        match self.name_of(file) {
            name if name.is_empty() || matches!(error, Error::Cancelled) => error,
            name => Error::Invalid(format!("{name}: {error}")),
        }
    }
}

/// Adds the user's path to an error. A cancellation and a lack of memory are not the file's fault, and stay
/// as they are.
pub fn cannot_read(path: &str, error: Error) -> Error {
    match error {
        Error::Cancelled | Error::Memory(_) => error,
        _ => Error::Coded(Code::CannotRead, format!("cannot read '{path}': {error}")),
    }
}

/// Returns whether any part of the path is hidden. Besides dot files, that covers the markers that writers leave,
/// such as `_SUCCESS`, and Excel's lock files, such as `~$book.xlsx`.
pub fn is_hidden(name: &str) -> bool {
    name.split('/').any(|part| part.starts_with(['.', '_']) || part.starts_with("~$"))
}

/// A .txt file beside data files with other endings is taken for a note about them.
pub fn may_be_note(file: &ObjectMeta) -> bool {
    file.location.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("txt"))
}

/// Returns the data files in and below a folder, and then its other files that are not hidden.
pub async fn files_in(folder: &Location, glob: Option<&str>) -> Result<(Vec<ObjectMeta>, Vec<ObjectMeta>)> {
    let pattern = glob.map(glob::Pattern::new).transpose().map_err(|error| Error::Invalid(error.to_string()))?;
    let listed = match glob {
        Some(glob) if !glob.contains('/') => {
            folder.store.list_with_delimiter(Some(&folder.path)).await.map(|listed| listed.objects)
        }
        _ => folder.store.list(Some(&folder.path)).try_collect().await,
    };
    let mut listed: Vec<ObjectMeta> = listed.map_err(explain_odd_key)?;
    listed.sort_by(|a, b| a.location.cmp(&b.location));
    let by_segment = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    let is_wanted = |file: &&ObjectMeta| {
        let name = folder.name_of(&file.location);
        !name.is_empty()
            && !is_hidden(name)
            && pattern.as_ref().is_none_or(|pattern| pattern.matches_with(name, by_segment))
    };
    let files: Vec<&ObjectMeta> = listed.iter().filter(is_wanted).collect();

    let format_of = |file: &ObjectMeta| Format::of(file.location.as_ref());
    let parquet: Vec<_> = files.iter().copied().filter(|file| format_of(file) == Some(Format::Parquet)).collect();
    refuse_lakehouse_tables(folder, &listed, &parquet).await?;
    let has_other_data = files.iter().any(|file| format_of(file).is_some() && !may_be_note(file));
    let is_data = |file: &ObjectMeta| format_of(file).is_some() && !(has_other_data && may_be_note(file));
    Ok(files.into_iter().cloned().partition(is_data))
}

/// `object_store` can fetch a key with two slashes in a row, but cannot list one.
fn explain_odd_key(error: object_store::Error) -> Error {
    match error {
        object_store::Error::InvalidPath { source: object_store::path::Error::EmptySegment { path } } => {
            Error::Invalid(format!(
                "it cannot be listed, because the key {path} has two slashes in a row. Rename that, or name single files"
            ))
        }
        other => other.into(),
    }
}
