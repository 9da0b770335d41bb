//! `linkage report`: one self-contained page about a linkage.

mod charts;
mod facts;
mod page;
mod tally;

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;

use crate::failure::Failure;

#[derive(Args)]
pub struct Options {
    /// The left file, whose rows are looked for
    a: String,
    /// The right file, in which they are looked for
    b: String,
    /// The page to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// ekr, or a model file. Without it, a model is learned
    #[arg(long)]
    model: Option<String>,
    /// A file whose first two columns are the left and the right key of the true pairs
    #[arg(long, value_name = "FILE")]
    truth: Option<String>,
    /// Leave out the example pairs, and with them all personal values
    #[arg(long)]
    no_examples: bool,
}

pub async fn write(options: &Options) -> Result<(), Failure> {
    let cannot_write = |error: std::io::Error| Failure::cannot_write(&options.output, &error);
    // Before the work, so that a wrong path costs no time. Only its owner can read it, which suits its content.
    let folder = options.output.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().prefix(".linkage-").tempfile_in(folder).map_err(cannot_write)?;
    let page = page::render(options, &facts::gather(options).await?).into_string();
    file.write_all(page.as_bytes()).and_then(|()| file.as_file().sync_all()).map_err(cannot_write)?;
    file.persist(&options.output).map_err(|error| cannot_write(error.error))?;
    eprintln!("Wrote {}", options.output.display());
    Ok(())
}
