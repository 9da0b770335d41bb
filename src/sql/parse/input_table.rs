//! One input of a table function, and how its columns are found.

use arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::planner::RelationPlannerContext;
use datafusion::logical_expr::{Expr as LogicalExpr, ExprSchemable, LogicalPlan};
use datafusion::sql::sqlparser::ast::{Expr, Ident};
use linkage_engine::column::Kind;
use linkage_engine::link::model::sql::plain_name;
use linkage_io::error::{Result, invalid, list};
use linkage_syntax::{each_part, parse_expression};

use super::arguments::value_name;
use super::leaves::Leaf;

#[derive(Clone)]
pub struct InputTable {
    pub plan: LogicalPlan,
    /// What messages call this table, such as "the left input".
    pub role: &'static str,
}

impl InputTable {
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.plan.schema().fields().iter().map(|field| field.name().as_str())
    }

    pub fn column_at(&self, index: usize) -> Column {
        self.plan.schema().qualified_field(index).into()
    }

    /// Looks up a column by name. Letter case matters only between columns that differ in nothing else, and
    /// `birth_date` also finds `Birth Date`.
    pub fn find(&self, name: &str) -> Result<Option<Column>> {
        let positions = |same: &dyn Fn(&str) -> bool| -> Vec<usize> {
            self.names().enumerate().filter(|(_, other)| same(other)).map(|(index, _)| index).collect()
        };
        let mut similar = positions(&|other| other.to_lowercase() == name.to_lowercase());
        if similar.is_empty() {
            similar = positions(&|other| plain_name(other) == plain_name(name));
        }
        match (&positions(&|other| other == name)[..], &similar[..]) {
            (_, []) => Ok(None),
            ([index], _) | (_, [index]) => Ok(Some(self.column_at(*index))),
            _ => invalid!("{} has several columns called {name}; rename them in a subquery", self.role),
        }
    }

    pub fn column(&self, name: &str) -> Result<Column> {
        match self.find(name)? {
            Some(column) => Ok(column),
            None => invalid!("{} has no column {name}. Its columns are: {}", self.role, list(self.names())),
        }
    }

    /// Looks up a column, or else a field by its path.
    pub fn find_value(&self, name: &str) -> Result<Option<Leaf>> {
        if let Some(column) = self.find(name)? {
            return Ok(Some(Leaf::of_column(column.clone(), self.data_type(&column.into())?)));
        }
        let mut fields = if name.contains('.') { Leaf::all(self.plan.schema()) } else { Vec::new() };
        fields.retain(|leaf| plain_name(&leaf.name) == plain_name(name));
        Ok(fields.into_iter().min_by_key(|leaf| leaf.name != name))
    }

    /// Returns the column `id`, or else the first column if its name ends in `_id`.
    pub fn default_key(&self) -> Result<Option<Column>> {
        if let Some(id) = self.find("id")? {
            return Ok(Some(id));
        }
        let first_is_id = self.names().next().is_some_and(|name| name.to_lowercase().ends_with("_id"));
        Ok(if first_is_id { Some(self.column_at(0)) } else { None })
    }

    pub fn data_type(&self, expr: &LogicalExpr) -> Result<DataType> {
        Ok(expr.get_type(self.plan.schema())?)
    }

    pub fn kind(&self, expr: &LogicalExpr) -> Result<Kind> {
        let data_type = self.data_type(expr)?;
        match Kind::of(&data_type) {
            Some(kind) => Ok(kind),
            None => invalid!(
                "{} of {} has the type {data_type}; here it must be text, a number or a date",
                expr.human_display(),
                self.role
            ),
        }
    }

    pub fn is_number(&self, expr: &LogicalExpr) -> Result<bool> {
        Ok(self.kind(expr)? == Kind::Number)
    }

    /// Plans an expression over this table's columns.
    pub fn expression(&self, expr: &Expr, context: &mut dyn RelationPlannerContext) -> Result<LogicalExpr> {
        let mut expr = expr.clone();
        let mut spelled = Ok(());
        each_part(&mut expr, &mut |expr| {
            let Some(name) = value_name(expr).filter(|_| spelled.is_ok() && !matches!(expr, Expr::Nested(_))) else {
                return;
            };
            match self.find_value(&name) {
                Ok(Some(leaf)) if leaf.expr.try_as_col().is_some() => {
                    *expr = Expr::Identifier(Ident::with_quote('"', leaf.name))
                }
                Ok(Some(leaf)) => parse_expression(&leaf.sql).into_iter().for_each(|field| *expr = field),
                // This may be a column behind its table's name, which DataFusion looks up.
                Ok(None) if matches!(expr, Expr::CompoundIdentifier(_)) => {}
                _ => spelled = self.column(&name).map(drop),
            }
        });
        spelled?;
        let planned = context.sql_to_expr(expr, self.plan.schema())?;
        if planned.exists(|part| Ok(spans_rows(part) || matches!(part, LogicalExpr::ScalarSubquery(_))))? {
            invalid!("it must give one value for each row, from that row alone");
        }
        Ok(planned)
    }
}

/// Whether this part of an expression reads or makes several rows, so that it needs an operator of its own. A scalar
/// subquery does not count, because it can be worked out beforehand.
pub fn spans_rows(part: &LogicalExpr) -> bool {
    use LogicalExpr::{AggregateFunction, Exists, InSubquery, SetComparison, Unnest, WindowFunction};
    matches!(part, AggregateFunction(_) | WindowFunction(_) | Unnest(_) | InSubquery(_) | Exists(_) | SetComparison(_))
}
