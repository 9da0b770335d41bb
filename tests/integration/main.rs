//! All tests through SQL and through the program, in one binary, because each one links DataFusion.

mod examples;
mod joins;
mod library;
mod link;
mod link_oracle;
mod ngram;
mod ngram_oracle;
mod program;
mod support;
