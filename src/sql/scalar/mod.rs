//! The scalar functions.

mod clean;
mod derived;
mod levenshtein;
mod nested;
mod ngram;
mod pseudonyms;
mod text;

use datafusion::logical_expr::ScalarUDF;
use datafusion::prelude::SessionContext;
pub use levenshtein::Levenshtein;
pub use nested::{FIELD_VALUES, field_type};
pub use ngram::NgramFunction;
pub use pseudonyms::WithoutSecrets;
pub use text::{DAMERAU, JARO_WINKLER};

pub fn functions(context: &SessionContext) -> Vec<ScalarUDF> {
    [NgramFunction::similarity().into(), NgramFunction::condition().into(), Levenshtein::default().into()]
        .into_iter()
        .chain(text::functions())
        .chain(derived::functions())
        .chain(nested::functions())
        .chain(pseudonyms::functions(context))
        .chain([clean::function()])
        .collect()
}
