//! The columns of an operator's input.
//!
//! Each input is projected to its output columns, `a_*` or `b_*`, and to hidden columns for its key and
//! for the attributes that the operator compares. DataFusion then prunes the output columns that a query
//! does not use, so those never take memory, and it evaluates and simplifies all expressions for us.

use arrow::datatypes::Schema;
use datafusion::common::Column;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};

const HIDDEN_PREFIX: &str = "__";

/// The left or right input of a node, before it is projected.
pub struct NodeInput {
    pub plan: LogicalPlan,
    /// The output name of each of the plan's columns, without its prefix. A column without one is dropped.
    pub names: Vec<Option<String>>,
    pub key: Option<Column>,
    pub attributes: Vec<Expr>,
}

impl NodeInput {
    pub fn project(self, prefix: &str) -> Result<LogicalPlan> {
        let columns = self.plan.schema().columns().into_iter().zip(&self.names);
        let output = columns
            .filter_map(|(column, name)| Some(Expr::Column(column).alias(format!("{prefix}_{}", name.as_ref()?))));
        let key = self.key.map(|key| Expr::Column(key).alias(format!("{HIDDEN_PREFIX}{prefix}_key")));
        let attributes = (0..)
            .zip(self.attributes)
            .map(|(index, expr): (usize, _)| expr.alias(format!("{HIDDEN_PREFIX}{prefix}_{index}")));
        LogicalPlanBuilder::from(self.plan.clone()).project(output.chain(key).chain(attributes))?.build()
    }
}

/// The positions of the columns in a projected input, by their role.
#[derive(Clone, Debug, Default)]
pub struct InputLayout {
    pub output: Vec<usize>,
    pub key: Option<usize>,
    pub attributes: Vec<usize>,
}

impl InputLayout {
    pub fn of(schema: &Schema) -> Self {
        let mut layout = Self::default();
        for (index, field) in schema.fields().iter().enumerate() {
            match field.name().strip_prefix(HIDDEN_PREFIX) {
                None => layout.output.push(index),
                Some(name) if name.ends_with("_key") => layout.key = Some(index),
                Some(_) => layout.attributes.push(index),
            }
        }
        layout
    }
}
