//! The engine of `datafusion-linkage`: Arrow arrays go in, and the numbers of matching rows come out.
//!
//! It knows nothing of SQL, files or async runtimes. A caller builds an [`operator::Operator`] over the right
//! rows, and searches it with left rows. `ARCHITECTURE.md` in the repository explains the parts.
//!
//! This crate is a part of `datafusion-linkage`, and has no stable API of its own.

pub mod column;
pub mod constraints;
pub mod context;
pub mod device;
pub mod entities;
pub mod error;
pub mod join;
pub mod link;
pub mod ngram;
pub mod operator;
pub mod runtime;
pub mod select;
pub mod side;
#[cfg(test)]
mod tests;
pub mod text;
pub mod topk;
pub mod tune;
