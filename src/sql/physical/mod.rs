//! Physical planning: turns the logical node into an execution plan whose inputs keep their row order.

mod input_order;
mod planner;
#[cfg(feature = "cluster")]
mod remote;

pub use self::input_order::KeepInputOrder;
pub use self::planner::LinkageQueryPlanner;
#[cfg(feature = "cluster")]
pub use self::remote::{RemotePlanner, set_remote_planner};
