//! Runs plain Rust loops with the widest vectors that this CPU has.
#![allow(unsafe_code)]

mod byte_lanes;
mod instruction_set;
mod miss_counter;
mod vector;

pub use instruction_set::{Simd, prefetch, prefetch_all};
pub use miss_counter::{ROWS_PER_STEP, miss_at_most};
pub use vector::{ByteLine, ByteTable, Line, Vector, WithVectors};
