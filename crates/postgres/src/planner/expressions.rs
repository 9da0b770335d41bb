//! Plans operators, and the typed calls that travel as operators.

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Expr, ExprSchemable};
use datafusion::sql::sqlparser::ast::BinaryOperator;

use crate::functions::{self, Call, has_own_meaning, plan_operator};
use crate::scope::Scope;
use crate::syntax::CALL_PREFIX;
use crate::udf::Typed;

#[derive(Debug)]
pub struct Planner(pub Arc<Scope>);

impl ExprPlanner for Planner {
    fn plan_binary_op(&self, raw: RawBinaryExpr, schema: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        if let BinaryOperator::Custom(operator) = &raw.op
            && let Some(name) = operator.strip_prefix(CALL_PREFIX)
            && let Expr::InList(arguments) = raw.left
        {
            return functions::plan(&Call::new(&self.0, name, arguments.list, schema)?).map(PlannerResult::Planned);
        }
        // An operand whose type cannot be found has a fault, which DataFusion reports in its own time.
        let types =
            has_own_meaning(&raw.op).then(|| raw.left.get_type(schema).ok().zip(raw.right.get_type(schema).ok()));
        let Some((left, right)) = types.flatten() else { return Ok(PlannerResult::Original(raw)) };
        let (left, right) = (Typed { expr: raw.left, data_type: left }, Typed { expr: raw.right, data_type: right });
        plan_operator(&self.0, left, raw.op, right)
    }
}
