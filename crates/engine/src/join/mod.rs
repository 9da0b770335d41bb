//! Joins on the similarity of two texts. They return every pair that passes, and so rank nothing.

mod condition;
mod distances;
mod operator;

pub use condition::{Distance, Similarity};
pub use operator::SimilarityJoin;
