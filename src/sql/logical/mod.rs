//! The logical plan node that runs an operator, and the optimizer rule that turns a join into one.

mod join_condition;
mod join_rule;
mod layout;
mod node;
mod operator_spec;

pub use self::join_rule::SimilarityJoinRule;
pub use self::layout::{InputLayout, NodeInput};
pub use self::node::{MatchNode, MatchSpec};
pub use self::operator_spec::OperatorSpec;
