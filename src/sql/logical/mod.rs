//! The logical plan node that runs an operator, and our rules for rewriting logical plans.

mod join_condition;
mod join_rule;
mod layout;
mod node;
mod operator_spec;
mod plain_text;

pub use self::join_rule::SimilarityJoinRule;
pub use self::layout::{InputLayout, NodeInput};
pub use self::node::{MatchNode, MatchSpec};
pub use self::operator_spec::OperatorSpec;
pub use self::plain_text::{PlainTextInFiles, nested_as_text, without_views};
