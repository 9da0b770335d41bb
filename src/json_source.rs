//! An argument that is JSON text, or the path or URL of a file with such text.

use std::fs::File;
use std::io::{Read, read_to_string};

use datafusion::execution::runtime_env::RuntimeEnv;
use linkage_io::block_on::block_on;
use linkage_io::error::{Result, invalid};
use linkage_io::files::{Location, Root};
use object_store::{GetOptions, ObjectStore};

const MAX_BYTES: u64 = 4 << 20;

pub fn is_text(source: &str) -> bool {
    source.trim_start().starts_with('{')
}

/// Reads no more than it takes to see that a file is too large.
pub fn read(source: &str, root: &Root, runtime: &RuntimeEnv) -> Result<String> {
    let text = if is_text(source) {
        source.to_owned()
    } else if !source.contains("://") || matches!(root, Root::Confined(_)) {
        read_to_string(File::open(root.resolve(source.as_ref())?)?.take(MAX_BYTES + 1))?
    } else {
        let (file, start) = (Location::of_url(source, runtime)?, GetOptions::new().with_range(Some(0..MAX_BYTES + 1)));
        read_to_string(&*block_on(async { file.store.get_opts(&file.path, start).await?.bytes().await })??)?
    };
    if text.len() as u64 > MAX_BYTES {
        invalid!("it is larger than {} MiB", MAX_BYTES >> 20);
    }
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
