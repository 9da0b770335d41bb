//! Probabilistic record linkage after Fellegi and Sunter.
//!
//! An *attribute* is what one comparison or one part of a blocking rule reads from a row. Its values
//! become integer codes, and weights become fixed-point integers, so every device sums alike.
//!
//! Each of these modules builds only on those before it: `measure`, `rivals`, `model`, `values`, `index`, `score`,
//! `kernel`, `search`, `sample`, `choose`, `train`, `operator`.

pub(crate) mod attribute_set;
mod choose;
pub(crate) mod index;
pub(crate) mod kernel;
pub(crate) mod measure;
pub mod model;
mod operator;
mod rivals;
mod sample;
pub(crate) mod score;
pub(crate) mod search;
mod train;
pub(crate) mod values;
pub mod weight;

pub(crate) use choose::Cell;
pub use choose::{
    FieldKind, Inference, SAMPLED_SOURCE_ROWS, Source, SourceColumn, UnionColumn, has_month_first, pair_sources,
};
pub(crate) use operator::details_field;
pub use operator::{
    CountBlocks, DeliveryOptions, Handover, Link, LinkOptions, MAX_RULES, QUESTION_NUMBER, Questions, Rule, Train,
    model_of,
};
pub use score::imported;
pub use values::{InputColumn, derive, normalized};
