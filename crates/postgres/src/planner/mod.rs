//! Takes part in DataFusion's planning of expressions and tables, where the types are known.

mod expressions;
mod relations;

pub use self::expressions::Planner;
pub use self::relations::LIST_COLUMN;
