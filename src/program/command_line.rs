//! Reads the command line, and runs its command.

use std::ffi::OsString;
use std::io::{IsTerminal, Read};
use std::path::PathBuf;
use std::sync::Arc;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use datafusion::prelude::SessionConfig;

use crate::Code;
use crate::program::console::{Console, MessageArgs, MessageFormat};
use crate::program::context::base_context;
#[cfg(feature = "cluster")]
use crate::program::distributed;
use crate::program::failure::{Failure, INTERRUPTED_STATUS};
use crate::program::memory_limit::parse_memory;
use crate::program::output::OutputFormat;
use crate::program::runner::Runner;
use crate::program::runtime::InterruptibleRuntime;
use crate::program::script::read_script;
#[cfg(feature = "server")]
use crate::program::serve;
use crate::program::{devices, report, review, sample, shell};
use crate::sql::is_name;
use crate::stack::LARGE_STACK_BYTES;

/// Record linkage and fuzzy text matching as SQL. Without -c or -f, it starts a shell.
#[derive(Parser)]
#[command(name = "linkage", version, args_conflicts_with_subcommands = true)]
struct ProgramArgs {
    /// Run these statements; may be repeated and mixed with -f
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    command: Vec<String>,

    /// Run the statements in this file; may be repeated and mixed with -c
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,

    /// Give $NAME this value, as a text, a number or a path; may be repeated
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = parse_parameter)]
    parameter: Vec<(String, String)>,

    #[command(flatten)]
    messages: MessageArgs,

    /// How to print results
    #[arg(long, value_enum, ignore_case = true, default_value_t = OutputFormat::Table)]
    format: OutputFormat,

    /// The most memory that queries may hold, such as 4g or 500m
    #[arg(short, long, value_name = "SIZE", value_parser = parse_memory)]
    memory_limit: Option<usize>,

    /// Run the matching on the cluster of this scheduler, such as df://localhost:50050
    #[cfg(feature = "cluster")]
    #[arg(long, value_name = "URL")]
    cluster: Option<String>,

    #[command(subcommand)]
    subcommand: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Write synthetic Parquet and CSV files to try it on
    Sample {
        /// The folder to write to
        dir: PathBuf,
        /// The rows of the registry; the other files grow with it
        #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(10..=1_000_000_000))]
        rows: u32,
    },
    /// List the devices that queries can run on
    Devices {
        /// Hold every kernel's results on every OpenCL device against the native ones, and print the speeds
        #[arg(long)]
        check: bool,
    },
    /// Tune the kernels for this machine's OpenCL devices
    Tune {
        /// The time to spend on all devices together
        #[arg(long, default_value_t = 120)]
        seconds: u32,
    },
    /// Write one self-contained page about a linkage
    Report(report::ReportArgs),
    /// Answer pairs in a browser, to teach the model what a match is
    Review(review::ReviewArgs),
    /// Serve a folder's files over the PostgreSQL protocol. The password is LINKAGE_PASSWORD, or else made up and printed
    #[cfg(feature = "server")]
    Serve(serve::ServeArgs),
    /// Start the scheduler of a cluster
    #[cfg(feature = "cluster")]
    Scheduler(distributed::SchedulerArgs),
    /// Start an executor of a cluster, one for each machine
    #[cfg(feature = "cluster")]
    Executor(distributed::ExecutorArgs),
}

fn parse_parameter(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((name, value)) if is_name(name) => Ok((name.to_owned(), value.to_owned())),
        _ => Err("write it as name=value. A name has letters, digits and _, and starts with no digit".to_owned()),
    }
}

/// A program that asks for JSON gets it for a wrong command line too.
fn exit_on_wrong_usage(error: clap::Error, command_line: &[OsString]) -> ! {
    let wants_json =
        command_line.array_windows().any(|[x, y]| (x == "--messages" && y == "json") || y == "--messages=json");
    if wants_json && error.use_stderr() {
        let mut args = MessageArgs::default();
        args.messages = MessageFormat::Json;
        Console::new(args).report(&Failure::Error(Code::Usage, error.to_string()));
        std::process::exit(error.exit_code());
    }
    error.exit()
}

/// Returns the exit status. `before_memory_limit` is called first with the flag `-m`, if the command has it.
pub fn run_program(command_line: Vec<OsString>, before_memory_limit: fn(usize)) -> u8 {
    let matches = ProgramArgs::command().try_get_matches_from(&command_line);
    let matches = matches.unwrap_or_else(|error| exit_on_wrong_usage(error, &command_line));
    let arguments = ProgramArgs::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if let Ok(Some(&limit)) = matches.subcommand().map_or(&matches, |(_, inner)| inner).try_get_one("memory_limit") {
        before_memory_limit(limit);
    }
    // The default hook is silenced, so that a panic is reported only once: as the error of the work that it ended.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| ()));
    }
    let console = Arc::new(Console::new(arguments.messages.clone()));
    let shared = Arc::clone(&console);
    let work =
        std::thread::Builder::new().stack_size(LARGE_STACK_BYTES).spawn(move || run(&arguments, &matches, shared));
    match work.map_err(Failure::from).and_then(|work| work.join().map_err(Failure::from_panic)?) {
        Ok(()) | Err(Failure::ClosedPipe) => 0,
        Err(failure) => {
            console.report(&failure);
            if matches!(failure, Failure::Interrupted) { INTERRUPTED_STATUS } else { 1 }
        }
    }
}

fn run(arguments: &ProgramArgs, matches: &ArgMatches, console: Arc<Console>) -> Result<(), Failure> {
    match &arguments.subcommand {
        Some(Command::Sample { dir, rows }) => sample::write(dir, *rows as usize),
        Some(Command::Devices { check: false }) => devices::list(),
        Some(Command::Devices { check: true }) => devices::check(),
        Some(Command::Tune { seconds }) => devices::tune(*seconds),
        Some(Command::Report(args)) => InterruptibleRuntime::new()?.run(report::write(args)),
        Some(Command::Review(args)) => until_stopped(review::run(args)),
        #[cfg(feature = "server")]
        Some(Command::Serve(args)) => until_stopped(serve::run(args)),
        #[cfg(feature = "cluster")]
        Some(Command::Scheduler(args)) => until_stopped(args.run()),
        #[cfg(feature = "cluster")]
        Some(Command::Executor(args)) => until_stopped(args.run()),
        None => {
            let (scripts, runtime) = (scripts(arguments, matches)?, InterruptibleRuntime::new()?);
            let context = base_context(SessionConfig::new(), arguments.memory_limit)?;
            let runner =
                Runner::new(context, arguments.format, console, arguments.parameter.iter().cloned().collect())?;
            #[cfg(feature = "cluster")]
            if let Some(url) = &arguments.cluster {
                crate::use_cluster(&runner.context, url)?;
            }
            if scripts.is_empty() {
                return shell::run(&runtime, &runner);
            }
            scripts.iter().try_for_each(|script| runtime.run(runner.run(script, None)))
        }
    }
}

/// Runs a service until a signal stops it, which for a service is no failure.
fn until_stopped(service: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    match InterruptibleRuntime::new()?.run(service) {
        Err(Failure::Interrupted) => Ok(()),
        result => result,
    }
}

/// Returns the texts of -c and -f in the order given, or else what is piped in.
fn scripts(arguments: &ProgramArgs, matches: &ArgMatches) -> Result<Vec<String>, Failure> {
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
