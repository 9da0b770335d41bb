//! Measures how deep a plan is, and refuses one that views have made too deep or too large to run.

use datafusion::common::plan_err;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};

const MAX_LEVELS: usize = 10_000;
const MAX_OPERATORS: usize = 300_000;

/// Returns the levels of operators and expressions on the longest way down. They add up, because the optimiser may
/// merge the expressions of several operators into one.
pub fn depth_of(plan: &LogicalPlan) -> Result<usize> {
    let mut walk = Walk::default();
    walk.visit(plan, 0)?;
    Ok(walk.deepest)
}

#[derive(Default)]
struct Walk {
    deepest: usize,
    operators: usize,
}

impl Walk {
    fn visit(&mut self, plan: &LogicalPlan, above: usize) -> Result<TreeNodeRecursion> {
        let mut levels = above + 1;
        plan.apply_expressions(|expr| {
            levels = levels.max(above + expression_depth(expr)?);
            Ok(TreeNodeRecursion::Continue)
        })?;
        (self.deepest, self.operators) = (self.deepest.max(levels), self.operators + 1);
        if levels > MAX_LEVELS || self.operators > MAX_OPERATORS {
            return plan_err!(
                "with its views written out, the statement is over {MAX_LEVELS} levels deep or has over {MAX_OPERATORS} \
                 operators. Store a part of it with CREATE TABLE"
            );
        }
        plan.apply_subqueries(|subquery| self.visit(subquery, levels))?;
        plan.apply_children(|input| self.visit(input, levels))
    }
}

fn expression_depth(expr: &Expr) -> Result<usize> {
    let mut below = 0;
    expr.apply_children(|part| {
        below = below.max(expression_depth(part)?);
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(below + 1)
}
