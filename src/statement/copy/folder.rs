//! What a `COPY` to a folder does with the data that is there already.

use std::collections::HashMap;

use linkage_io::error::{Result, invalid};
use linkage_io::files::{Format, Location, files_in, may_be_note};
use object_store::path::Path;

/// DataFusion puts this prefix before every option that has none.
const MODE_OPTION: &str = "format.mode";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// A folder must hold no data. Adding to it by default would double its rows whenever a job is run again.
    Create,
    Append,
    Replace,
}

impl Mode {
    /// Takes the option `mode` out of a statement's options, because DataFusion would refuse it.
    pub fn take(options: &mut HashMap<String, String>) -> Result<Self> {
        Ok(match options.remove(MODE_OPTION).map(|mode| mode.to_lowercase()).as_deref() {
            None => Self::Create,
            Some("append") => Self::Append,
            Some("replace") => Self::Replace,
            Some(other) => invalid!("mode cannot be '{other}'. It takes 'append' or 'replace'"),
        })
    }

    /// Returns the files that the result replaces. `written` is its format.
    pub async fn files_to_remove(self, folder: &Location, written: Option<Format>) -> Result<Vec<Path>> {
        if self == Self::Append {
            return Ok(Vec::new());
        }
        let (data, _) = files_in(folder, None).await?;
        let data: Vec<Path> = data.into_iter().filter(|file| !may_be_note(file)).map(|file| file.location).collect();
        if self == Self::Create && !data.is_empty() {
            invalid!("the folder holds data already. Add OPTIONS (mode 'replace') or OPTIONS (mode 'append')");
        }
        // Such files are no earlier result of this statement, so the folder's name is most likely a mistake.
        let real_folder = folder.real_path(&folder.path);
        for file in &data {
            let name = folder.name_of(file);
            if Format::of(name) != written {
                invalid!("the folder holds {name}, which is of another format. Remove that yourself");
            }
            if file.parent().is_some_and(|parent| !folder.real_path(&parent).starts_with(&real_folder)) {
                invalid!("{name} lies in a linked folder elsewhere. Remove that yourself");
            }
        }
        Ok(data)
    }
}
