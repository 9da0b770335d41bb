//! All tests through SQL and through the program, in one binary, because each one links DataFusion.

#[cfg(feature = "cluster")]
mod cluster;
mod comparisons;
mod examples;
mod faults;
mod files;
mod joins;
mod learning;
mod library;
mod link;
mod link_oracle;
mod ngram;
mod ngram_oracle;
mod pieces;
mod program;
mod slt;
mod support;
