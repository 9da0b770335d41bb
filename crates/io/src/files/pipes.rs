//! Pipes as inputs. A pipe can be read only once, and a query reads an input several times, so it is saved first.

use std::collections::HashMap;
use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};

use datafusion::prelude::SessionConfig;
use parking_lot::Mutex;
use tempfile::TempPath;

use super::format::table_name;
use super::root::Root;
use crate::error::Result;

const STANDARD_INPUT: &str = "/dev/stdin";

/// A session's copy of each pipe that it has read. They are deleted with the session.
#[derive(Default)]
pub struct SavedPipes(Mutex<HashMap<PathBuf, TempPath>>);

pub fn is_pipe(path: &str) -> bool {
    path == STANDARD_INPUT || Path::new(path).metadata().is_ok_and(|file| is_fifo(&file))
}

#[cfg(unix)]
fn is_fifo(file: &std::fs::Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_fifo(&file.file_type())
}

#[cfg(not(unix))]
fn is_fifo(_: &std::fs::Metadata) -> bool {
    false
}

/// Returns the path of the copy if this is a pipe. A server reads none, since it could wait for ever.
pub fn saved(path: &str, root: &Root, config: &SessionConfig) -> Result<Option<String>> {
    let (Root::WorkingFolder, true, Some(pipes)) = (root, is_pipe(path), config.get_extension::<SavedPipes>()) else {
        return Ok(None);
    };
    let (mut pipes, key) = (pipes.0.lock(), std::path::absolute(path)?);
    if !pipes.contains_key(&key) {
        // A signal can end the wait for a pipe, and a file without a name then leaves nothing behind.
        let mut received = tempfile::tempfile()?;
        // Standard input may be a socket or another user's pipe, which cannot be opened by its path.
        if path == STANDARD_INPUT {
            std::io::copy(&mut std::io::stdin().lock(), &mut received)?;
        } else {
            std::io::copy(&mut File::open(path)?, &mut received)?;
        }
        let ending = table_name(path).map_or(".csv", |stem| &path[stem.len()..]);
        let mut copy = tempfile::Builder::new().prefix("linkage-").suffix(ending).tempfile()?;
        received.rewind().and_then(|()| std::io::copy(&mut received, &mut copy))?;
        pipes.insert(key.clone(), copy.into_temp_path());
    }
    Ok(Some(pipes[&key].to_string_lossy().into_owned()))
}
