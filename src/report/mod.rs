//! One self-contained page about a linkage or a clustering.

mod audit;
pub mod call;
mod categories;
mod charts;
mod cluster_sections;
mod clusters;
pub mod columns;
mod data;
pub mod differences;
mod expected;
pub mod labels;
mod methods;
pub mod outline;
mod page;
mod pair_sections;
mod queries;
mod session;
mod summary;

use std::io::Write;
use std::path::Path;

use datafusion::prelude::SessionContext;
use linkage_io::error::Error;

pub use self::data::{ReportRequest, ReportSubject};

/// The context must have the linkage functions. It runs the request's scripts too.
pub async fn write_report(
    context: &SessionContext,
    request: &ReportRequest,
    output: &Path,
) -> datafusion::error::Result<()> {
    let cannot_write = |error: std::io::Error| Error::Invalid(format!("cannot write '{}': {error}", output.display()));
    // The file is created before the work, so that a wrong path costs no time. Only its owner can read a temporary
    // file, which suits a page with personal values.
    let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().prefix(".linkage-").tempfile_in(folder).map_err(cannot_write)?;
    let page = page::render(request, &queries::collect_data(context, request).await?).into_string();
    file.write_all(page.as_bytes()).and_then(|()| file.as_file().sync_all()).map_err(cannot_write)?;
    file.persist(output).map_err(|error| cannot_write(error.error))?;
    Ok(())
}
