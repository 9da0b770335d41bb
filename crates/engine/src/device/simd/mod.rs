//! Runs plain Rust loops with the widest vectors that this CPU has.
#![allow(unsafe_code)]

mod instruction_set;
mod vector;

pub use instruction_set::{Simd, prefetch};
pub use vector::{Line, Vector, WithVectors};
