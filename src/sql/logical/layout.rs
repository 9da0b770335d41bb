//! The columns of an operator's input.
//!
//! Each input is projected to its output columns, `a_*` or `b_*`, and to hidden ones for its key and
//! attributes. DataFusion then prunes the output columns that a query does not use, so those are
//! never held, and it evaluates and simplifies all expressions for us.

use arrow::datatypes::Schema;
use datafusion::common::Column;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};

const HIDDEN: &str = "__";

pub struct Input {
    pub plan: LogicalPlan,
    /// The output name of each of the plan's columns, without its prefix, if it is to have one.
    pub names: Vec<Option<String>>,
    pub key: Option<Column>,
    pub attributes: Vec<Expr>,
}

impl Input {
    pub fn project(self, prefix: &str) -> Result<LogicalPlan> {
        let columns = self.plan.schema().columns().into_iter().zip(&self.names);
        let visible = columns
            .filter_map(|(column, name)| Some(Expr::Column(column).alias(format!("{prefix}_{}", name.as_ref()?))));
        let key = self.key.map(|key| Expr::Column(key).alias(format!("{HIDDEN}{prefix}_key")));
        let attributes =
            (0..).zip(self.attributes).map(|(index, expr): (usize, _)| expr.alias(format!("{HIDDEN}{prefix}_{index}")));
        LogicalPlanBuilder::from(self.plan.clone()).project(visible.chain(key).chain(attributes))?.build()
    }
}

/// Positions in a projected input.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub visible: Vec<usize>,
    pub key: Option<usize>,
    pub attributes: Vec<usize>,
}

impl Layout {
    pub fn of(schema: &Schema) -> Self {
        let mut layout = Self::default();
        for (index, field) in schema.fields().iter().enumerate() {
            match field.name().strip_prefix(HIDDEN) {
                None => layout.visible.push(index),
                Some(name) if name.ends_with("_key") => layout.key = Some(index),
                Some(_) => layout.attributes.push(index),
            }
        }
        layout
    }
}
