//! `linkage report`: one self-contained page about a linkage.

mod args;
mod charts;
mod columns;
mod data;
mod labels;
mod page;
mod queries;
mod summary;

use std::io::Write;
use std::path::Path;

pub use self::args::ReportArgs;
use crate::failure::Failure;

pub async fn write(args: &ReportArgs) -> Result<(), Failure> {
    let cannot_write = |error: std::io::Error| Failure::cannot_write(&args.output, &error);
    // The file is created before the work, so that a wrong path costs no time. Only its owner can read a temporary
    // file, which suits a page with personal values.
    let folder = args.output.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().prefix(".linkage-").tempfile_in(folder).map_err(cannot_write)?;
    let page = page::render(args, &queries::collect_data(args).await?).into_string();
    file.write_all(page.as_bytes()).and_then(|()| file.as_file().sync_all()).map_err(cannot_write)?;
    file.persist(&args.output).map_err(|error| cannot_write(error.error))?;
    eprintln!("Wrote {}", args.output.display());
    Ok(())
}
