//! All tests through SQL and through the program, in one binary, because each one links DataFusion.

mod comparisons;
mod examples;
mod joins;
mod learning;
mod library;
mod link;
mod link_oracle;
mod models;
mod ngram;
mod ngram_oracle;
mod program;
mod support;
