//! The linkage functions as operators: `PRL_LINK` and `PRL_DEDUPE`, `PRL_TRAIN`, and `PRL_BLOCKS`.

mod count_blocks;
mod decided;
mod global_statistics;
mod link;
mod linker;
mod options;
mod output;
mod rivalry;
mod self_join;
mod setup;
mod train;
mod warnings;

pub use count_blocks::CountBlocks;
pub use link::Link;
pub use linker::{learned_by, model_of};
pub use options::{Learned, LinkOptions, MAX_RULES, Rule};
pub use train::Train;
