//! PostgreSQL's functions, operators and casts that DataFusion lacks, or has with another meaning. Each makes the
//! expression for a call, once the types of the arguments are known.

mod arrays;
mod call;
mod casts;
mod catalog;
mod comparisons;
mod connection;
mod date_parts;
mod date_texts;
mod dates;
mod forms;
mod numbers;
mod operators;
mod patterns;
mod percentiles;
mod series;
mod texts;

use datafusion::error::Result;
use datafusion::logical_expr::Expr;

pub use self::arrays::ARRAY_OF_ROWS;
pub use self::call::Call;
use self::call::Function;
pub use self::comparisons::quantified_comparison;
pub use self::operators::{has_own_meaning, plan_operator};
pub use self::series::streamed_series;

pub fn find(name: &str) -> Option<Function> {
    let groups = [
        forms::find,
        arrays::find,
        catalog::find,
        connection::find,
        dates::find,
        date_parts::find,
        date_texts::find,
        numbers::find,
        patterns::find,
        percentiles::find,
        texts::find,
    ];
    groups.iter().find_map(|find| find(name))
}

pub fn plan(call: &Call) -> Result<Expr> {
    find(call.name).ok_or_else(|| call.mismatch())?(call)
}

pub fn is_set_returning(name: &str) -> bool {
    ["unnest", "generate_series", "generate_subscripts", "regexp_split_to_table", "string_to_table", "_pg_expandarray"]
        .contains(&name)
}
