//! The scalar functions.

mod ngram;
mod text;

use datafusion::logical_expr::ScalarUDF;

pub use ngram::NgramFunction;

pub fn functions() -> Vec<ScalarUDF> {
    [NgramFunction::similarity().into(), NgramFunction::condition().into()]
        .into_iter()
        .chain(text::functions())
        .collect()
}
