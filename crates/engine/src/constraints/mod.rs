//! What is settled before any pair is scored: what people have decided, and the clusters of an earlier result.
//! With them come the structures that keep rows together or apart.

mod components;
mod decisions;
mod disjoint_sets;
mod entities;
mod previous;

pub(crate) use components::Components;
pub(crate) use decisions::{DecidedPair, Decisions, KeyRows};
pub use decisions::{DecisionKeys, read_verdict};
pub(crate) use disjoint_sets::{DisjointSets, Mark};
pub use entities::Entities;
pub(crate) use previous::Previous;
pub use previous::PreviousColumns;
