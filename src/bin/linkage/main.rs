//! The `linkage` program: record linkage and fuzzy text matching from a SQL shell.

#[cfg(feature = "cluster")]
mod cluster;
mod console;
mod devices;
mod engine;
mod failure;
mod format;
mod report;
mod runner;
mod sample;
#[cfg(feature = "server")]
mod serve;
mod shell;

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use datafusion::prelude::SessionConfig;
use datafusion_linkage::internal::{STACK_BYTES, parse_bytes};

use crate::engine::{Engine, plain_context};
use crate::failure::Failure;
use crate::format::Format;
use crate::runner::Runner;

/// Arrow allocates and frees large buffers all the time, which the system allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Record linkage and fuzzy text matching as SQL. Without -c or -f, it starts a shell.
#[derive(Parser)]
#[command(name = "linkage", version, args_conflicts_with_subcommands = true)]
struct Arguments {
    /// Run these statements; may be repeated and mixed with -f
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    command: Vec<String>,

    /// Run the statements in this file; may be repeated and mixed with -c
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,

    /// How to print results
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Table)]
    format: Format,

    /// The most memory that queries may hold, such as 4g or 500m
    #[arg(short, long, value_name = "SIZE", value_parser = parse_memory)]
    memory_limit: Option<usize>,

    /// Run the matching on the cluster of this scheduler, such as df://localhost:50050
    #[cfg(feature = "cluster")]
    #[arg(long, value_name = "URL")]
    cluster: Option<String>,

    #[command(subcommand)]
    task: Option<Task>,
}

#[derive(Subcommand)]
enum Task {
    /// Write synthetic Parquet files to try it on
    Sample {
        /// The folder to write to
        dir: PathBuf,
        /// The rows of the registry; the other files grow with it
        #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(10..=1_000_000_000))]
        rows: u32,
    },
    /// List the devices that queries can run on
    Devices,
    /// Tune the kernels for this machine's OpenCL devices
    Tune {
        /// The time to spend on all devices together
        #[arg(long, default_value_t = 120)]
        seconds: u32,
    },
    /// Write one self-contained page about a linkage
    Report(report::Options),
    /// Serve a folder's files over the PostgreSQL protocol. The password is LINKAGE_PASSWORD
    #[cfg(feature = "server")]
    Serve(serve::Options),
    /// Start the scheduler of a cluster
    #[cfg(feature = "cluster")]
    Scheduler(cluster::Scheduler),
    /// Start an executor of a cluster, one for each machine
    #[cfg(feature = "cluster")]
    Executor(cluster::Executor),
}

fn parse_memory(text: &str) -> Result<usize, String> {
    parse_bytes(text).filter(|&bytes| bytes > 0).ok_or_else(|| "expected a size such as 4g or 500m".to_owned())
}

fn main() -> ExitCode {
    let matches = Arguments::command().get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    #[cfg(unix)]
    if matches.subcommand().map_or(&matches, |(_, task)| task).try_contains_id("memory_limit").unwrap_or(false) {
        restart_with_prompt_frees();
    }
    // A panic is reported once, as the error of the work that it ended.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| ()));
    }
    let work = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || run(&arguments, &matches));
    match work.map_err(Failure::from).and_then(|work| work.join().map_err(Failure::of_panic)?) {
        Ok(()) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("{failure}");
            ExitCode::from(if matches!(failure, Failure::Interrupted) { 130 } else { 1 })
        }
    }
}

/// mimalloc keeps freed memory for a second, which under a limit is a large part of it. It reads that
/// setting before `main`. If the restart fails, the program goes on as it is.
#[cfg(unix)]
fn restart_with_prompt_frees() {
    use std::os::unix::process::CommandExt;
    const DELAY: &str = "MIMALLOC_PURGE_DELAY";
    if let (None, Ok(program)) = (std::env::var_os(DELAY), std::env::current_exe()) {
        let _ = std::process::Command::new(program).args(std::env::args_os().skip(1)).env(DELAY, "10").exec();
    }
}

fn run(arguments: &Arguments, matches: &ArgMatches) -> Result<(), Failure> {
    match &arguments.task {
        Some(Task::Sample { dir, rows }) => sample::write(dir, *rows as usize),
        Some(Task::Devices) => devices::list(),
        Some(Task::Tune { seconds }) => devices::tune(*seconds),
        Some(Task::Report(options)) => Engine::new()?.run_last(report::write(options)),
        #[cfg(feature = "server")]
        Some(Task::Serve(options)) => until_stopped(serve::run(options)),
        #[cfg(feature = "cluster")]
        Some(Task::Scheduler(options)) => until_stopped(options.run()),
        #[cfg(feature = "cluster")]
        Some(Task::Executor(options)) => until_stopped(options.run()),
        None => {
            let (scripts, engine) = (scripts(arguments, matches)?, Engine::new()?);
            let runner = Runner::new(plain_context(SessionConfig::new(), arguments.memory_limit)?, arguments.format)?;
            #[cfg(feature = "cluster")]
            if let Some(url) = &arguments.cluster {
                datafusion_linkage::use_cluster(&runner.context, url)?;
            }
            if scripts.is_empty() {
                return shell::run(&engine, &runner);
            }
            scripts.iter().try_for_each(|script| engine.run_last(runner.run(script, false)))
        }
    }
}

/// For a service, being told to stop is no failure.
#[cfg(any(feature = "cluster", feature = "server"))]
fn until_stopped(service: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    match Engine::new()?.run_last(service) {
        Err(Failure::Interrupted) => Ok(()),
        result => result,
    }
}

fn read_script(path: &Path) -> Result<String, Failure> {
    let script = std::fs::read_to_string(path).map_err(|error| Failure::cannot_read(path, &error))?;
    Ok(script.trim_start_matches('\u{feff}').to_owned())
}

/// The texts of -c and -f in the order given, or else what is piped in.
fn scripts(arguments: &Arguments, matches: &ArgMatches) -> Result<Vec<String>, Failure> {
    let positions = |name: &str| matches.indices_of(name).into_iter().flatten();
    let mut scripts: Vec<(usize, String)> = positions("command").zip(arguments.command.iter().cloned()).collect();
    for (position, path) in positions("file").zip(&arguments.file) {
        scripts.push((position, read_script(path)?));
    }
    if scripts.is_empty() && !std::io::stdin().is_terminal() {
        let mut script = String::new();
        std::io::stdin().read_to_string(&mut script)?;
        scripts.push((0, script));
    }
    scripts.sort();
    Ok(scripts.into_iter().map(|(_, script)| script).collect())
}
