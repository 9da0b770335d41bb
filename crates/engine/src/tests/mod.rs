//! The oracles: each search, shortcut and estimate against a naive version of itself, on seeded random inputs.
//!
//! They are part of the library's own test build, so that an edit costs one compilation and not two.

mod exact_oracle;
mod fuzzy_oracle;
mod join_oracle;
mod kernels;
mod measures;
mod naive_levels;
mod naive_ranking;
mod naive_scores;
mod ngram_oracle;
mod random_links;
mod rivals_oracle;
mod segments;
mod shared_index;
mod support;
mod training;
