//! The logical node of both operators, and its way into an execution plan.

mod input_order;
mod join_rule;
mod layout;
mod node;
mod planner;

pub use input_order::{KeepInputOrder, only_scans, without_work_stealing};
pub use join_rule::NgramJoin;
pub use layout::{Input, Layout};
pub use node::{MatchNode, Matching};
pub use planner::LinkageQueryPlanner;
