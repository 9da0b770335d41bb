//! The scalar functions.

mod ngram;

use datafusion::logical_expr::ScalarUDF;

pub use ngram::NgramFunction;

pub fn all() -> Vec<ScalarUDF> {
    vec![NgramFunction::similarity().into(), NgramFunction::condition().into()]
}
