//! All tests through SQL and through the program, in one binary, because each one links DataFusion.

mod cache;
mod copy;
mod decisions;
#[cfg(feature = "cluster")]
mod distributed;
mod duckdb_values;
mod examples;
mod faults;
mod files;
mod folders;
mod forms;
mod hard_data;
mod joins;
mod learning;
mod library;
mod link;
mod made_up;
mod manual;
mod ngram;
mod out_of_core;
mod pipeline;
mod program;
mod pruning;
mod quality;
mod questions;
mod random_inputs;
mod registry;
mod settings;
mod shell;
mod slt;
mod steady;
mod support;
mod two_files;
mod without_names;
