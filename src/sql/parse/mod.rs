//! Turns the call of a table function into its logical plan.

mod arguments;
mod binding;
mod call;
mod comparisons;
mod decisions;
mod delivery;
mod encodings;
mod input_pair;
mod input_table;
mod leaves;
mod linkage;
mod match_quality;
mod matches;
mod ngram_match;
mod parameters;
mod planner;
mod prl_audit;
mod prl_cluster;
mod prl_encode;
mod prl_model;
mod prl_questions;
mod prl_review;
mod prl_union;
mod removal;
mod resolver;
mod sample;
mod script;

pub use self::arguments::items;
pub use self::decisions::VERDICT;
pub use self::matches::PREFIXES;
pub use self::parameters::{Parameters, is_name};
pub use self::planner::{TableFunctionPlanner, list_table_functions, named_arguments};
pub use self::prl_audit::GROUP_PREFIX;
pub use self::prl_questions::MAX_QUESTIONS;
pub use self::script::{parse_script, parse_statements, parse_with_parameters};
