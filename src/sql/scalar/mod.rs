//! The scalar functions.

mod levenshtein;
mod ngram;
mod parts;
mod text;

use datafusion::logical_expr::ScalarUDF;
pub use levenshtein::Levenshtein;
pub use ngram::NgramFunction;
pub use text::{DAMERAU, JARO_WINKLER};

pub fn functions() -> Vec<ScalarUDF> {
    [NgramFunction::similarity().into(), NgramFunction::condition().into(), Levenshtein::default().into()]
        .into_iter()
        .chain(text::functions())
        .chain(parts::functions())
        .collect()
}
