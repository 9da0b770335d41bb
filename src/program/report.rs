//! `linkage report`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use datafusion::prelude::SessionConfig;

use crate::program::console::Console;
use crate::program::context::base_context;
use crate::program::failure::Failure;
use crate::program::script::read_script;
use crate::report::{ReportRequest, ReportSubject, write_report};

#[derive(Args)]
pub struct ReportArgs {
    /// The left file, whose rows are looked for
    #[arg(required_unless_present = "call", requires = "b")]
    a: Option<String>,
    /// The right file, in which they are looked for
    b: Option<String>,
    /// Instead of two files, a call of PRL_LINK, PRL_DEDUPE or PRL_CLUSTER with all its arguments
    #[arg(long, value_name = "SQL", conflicts_with_all = ["a", "model"])]
    call: Option<String>,
    /// A script to run first, such as one that creates the call's views. It can be repeated
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// The page to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// ekr, or a model file. Without it, a model is learned
    #[arg(long)]
    model: Option<String>,
    /// A file whose first two columns are the left and the right key of the true pairs
    #[arg(long, value_name = "FILE")]
    truth: Option<String>,
    /// An answered PRL_AUDIT of this linkage, which gives its error rates
    #[arg(long, value_name = "FILE")]
    audit: Option<String>,
    /// Leave out the example pairs and the rates by category, and with them all values of rows
    #[arg(long)]
    no_examples: bool,
}

pub async fn write(args: &ReportArgs) -> Result<(), Failure> {
    let paths = [&args.a, &args.b].map(|path| path.clone().unwrap_or_default());
    let request = ReportRequest {
        scripts: args.file.iter().map(|path| read_script(path)).collect::<Result<_, _>>()?,
        subject: args
            .call
            .clone()
            .map_or(ReportSubject::Files { paths, model: args.model.clone() }, ReportSubject::Call),
        truth: args.truth.clone(),
        audit: args.audit.clone(),
        has_examples: !args.no_examples,
    };
    let (context, console) = (base_context(SessionConfig::new(), None)?, Arc::new(Console::default()));
    crate::register(&context)?;
    crate::set_listener(&context, console.clone());
    let running = console.start_statement();
    write_report(&context, &request, &args.output).await?;
    drop(running);
    eprintln!("Wrote {}", args.output.display());
    Ok(())
}
