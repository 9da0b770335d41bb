//! The scalar functions.

mod derived;
mod levenshtein;
mod nested;
mod ngram;
mod text;

use datafusion::logical_expr::ScalarUDF;
pub use levenshtein::Levenshtein;
pub use nested::{FIELD_VALUES, field_type};
pub use ngram::NgramFunction;
pub use text::{DAMERAU, JARO_WINKLER};

pub fn functions() -> Vec<ScalarUDF> {
    [NgramFunction::similarity().into(), NgramFunction::condition().into(), Levenshtein::default().into()]
        .into_iter()
        .chain(text::functions())
        .chain(derived::functions())
        .chain(nested::functions())
        .collect()
}
