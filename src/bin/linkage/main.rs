//! The `linkage` program: record linkage and fuzzy text matching from a SQL shell.

mod console;
mod devices;
mod format;
mod runner;
mod sample;
mod shell;
mod staging;

use std::io::{IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::format::Format;
use crate::runner::{Failure, Runner};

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
}

fn parse_memory(text: &str) -> Result<usize, String> {
    let word = text.trim().to_lowercase();
    let (number, unit) = word.split_at(word.find(char::is_alphabetic).unwrap_or(word.len()));
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == unit.trim_end_matches('b'));
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => Ok((number * 1024f64.powi(power as i32)) as usize),
        _ => Err("expected a size such as 4g or 500m".to_owned()),
    }
}

fn main() -> ExitCode {
    let matches = Arguments::command().get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match run(&arguments, &matches) {
        Ok(()) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("{failure}");
            ExitCode::from(if matches!(failure, Failure::Interrupted) { 130 } else { 1 })
        }
    }
}

fn run(arguments: &Arguments, matches: &ArgMatches) -> Result<(), Failure> {
    match &arguments.task {
        Some(Task::Sample { dir, rows }) => sample::write(dir, *rows as usize),
        Some(Task::Devices) => devices::list(),
        Some(Task::Tune { seconds }) => devices::tune(*seconds),
        None => {
            let scripts = scripts(arguments, matches)?;
            let runner = Runner::new(arguments.format, arguments.memory_limit)?;
            if scripts.is_empty() {
                return shell::run(&runner);
            }
            scripts.iter().try_for_each(|script| runner.run(script, false))
        }
    }
}

/// The texts of -c and -f in the order given, or else what is piped in.
fn scripts(arguments: &Arguments, matches: &ArgMatches) -> Result<Vec<String>, Failure> {
    let positions = |name: &str| matches.indices_of(name).into_iter().flatten();
    let mut scripts: Vec<(usize, String)> = positions("command").zip(arguments.command.iter().cloned()).collect();
    for (position, path) in positions("file").zip(&arguments.file) {
        let script = std::fs::read_to_string(path)
            .map_err(|error| Failure::Error(format!("cannot read '{}': {error}", path.display())))?;
        scripts.push((position, script.trim_start_matches('\u{feff}').to_owned()));
    }
    if scripts.is_empty() && !std::io::stdin().is_terminal() {
        let mut script = String::new();
        std::io::stdin().read_to_string(&mut script)?;
        scripts.push((0, script));
    }
    scripts.sort();
    Ok(scripts.into_iter().map(|(_, script)| script).collect())
}
