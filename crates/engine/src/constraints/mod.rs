//! What is settled before any pair is scored: what people have decided, and the clusters of an earlier result.
//! With them come the structures that keep rows together or apart.

mod components;
mod decisions;
mod disjoint_sets;
mod entities;
mod previous;

pub(crate) use components::Components;
pub use decisions::{DECIDED_AT, DecisionKeys, read_verdict};
pub(crate) use decisions::{DecidedPair, Decisions, KeyRows};
pub(crate) use disjoint_sets::{DisjointSets, Mark};
pub use entities::Entities;
pub use previous::PreviousColumns;
pub(crate) use previous::{CONFLICT, Previous, value_numbers};
