//! The command line of `linkage report`.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub struct ReportArgs {
    /// The left file, whose rows are looked for
    pub a: String,
    /// The right file, in which they are looked for
    pub b: String,
    /// The page to write
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// ekr, or a model file. Without it, a model is learned
    #[arg(long)]
    pub model: Option<String>,
    /// A file whose first two columns are the left and the right key of the true pairs
    #[arg(long, value_name = "FILE")]
    pub truth: Option<String>,
    /// Leave out the example pairs, and with them all personal values
    #[arg(long)]
    pub no_examples: bool,
}
