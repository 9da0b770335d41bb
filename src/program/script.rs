//! Reads the SQL scripts that the flag `-f` names.

use std::path::Path;

use crate::program::failure::Failure;

/// Returns the file's text without the byte order mark that some editors write.
pub fn read_script(path: &Path) -> Result<String, Failure> {
    let script = std::fs::read_to_string(path).map_err(|error| Failure::cannot_read(path, &error))?;
    Ok(script.trim_start_matches('\u{feff}').to_owned())
}
