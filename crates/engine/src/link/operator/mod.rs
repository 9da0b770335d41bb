//! The linkage functions as operators: `PRL_LINK` and `PRL_DEDUPE`, `PRL_TRAIN`, `PRL_QUESTIONS` and `PRL_BLOCKS`.

mod count_blocks;
mod decided;
mod delivery;
mod global_statistics;
mod handover;
mod link;
mod linker;
mod options;
mod output;
mod questions;
mod rivalry;
mod self_join;
mod setup;
mod train;
mod warnings;

pub use count_blocks::CountBlocks;
pub use delivery::DeliveryOptions;
pub use handover::Handover;
pub use link::Link;
pub use linker::model_of;
pub use options::{LinkOptions, MAX_RULES, Rule};
pub(crate) use output::details_field;
pub use questions::{QUESTION_NUMBER, Questions};
pub use train::Train;
