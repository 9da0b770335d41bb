//! Turns a lateral join into lists that are made for each left row, and then unnested.

use std::sync::Arc;

use arrow::array::StructArray;
use arrow::datatypes::{DataType, Field, Fields};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, NullHandling, UnnestOptions};
use datafusion::error::Result;
use datafusion::functions::core::expr_fn::get_field;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, Join, JoinType, LogicalPlan, LogicalPlanBuilder, lit};

use super::row_by_row::{RowByRow, resolved};
use crate::planner::LIST_COLUMN;
use crate::values::list;

/// Gets the right side of a join, and the schema of its left side.
type RunnerFor<'a> = &'a dyn Fn(&LogicalPlan, &DFSchema) -> Result<RowByRow>;

/// The right side of a lateral join.
struct Expansion {
    /// The lists, each with a name, as expressions over the left side.
    lists: Vec<Expr>,
    /// The right side's columns, as expressions over the lists' items.
    results: Vec<Expr>,
}

pub fn without_lateral(node: LogicalPlan, runner_for: RunnerFor) -> Result<LogicalPlan> {
    match node {
        LogicalPlan::Join(join) => match lateral_query(&join.right) {
            Some(right) => expand(&join, right, runner_for),
            None => Ok(LogicalPlan::Join(join)),
        },
        // With no table before it, it reads only the queries around it.
        LogicalPlan::Subquery(subquery) => without_lateral(Arc::unwrap_or_clone(subquery.subquery), runner_for),
        other => Ok(other),
    }
}

fn lateral_query(side: &LogicalPlan) -> Option<&LogicalPlan> {
    match side {
        LogicalPlan::Subquery(subquery) => Some(&subquery.subquery),
        LogicalPlan::SubqueryAlias(alias) => lateral_query(&alias.input),
        _ => None,
    }
}

fn expand(join: &Join, right: &LogicalPlan, runner_for: RunnerFor) -> Result<LogicalPlan> {
    let (left_schema, right_schema) = (join.left.schema(), join.right.schema());
    let with_names = |results: Vec<Expr>| -> Vec<Expr> {
        let named = results.into_iter().zip(right_schema.iter());
        named.map(|(result, (table, field))| result.unalias().alias_qualified(table.cloned(), field.name())).collect()
    };
    let conditions = join.on.iter().map(|(left, right)| left.clone().eq(right.clone())).chain(join.filter.clone());
    let mut condition = conjunction(conditions.filter(|condition| *condition != lit(true)));

    // A left row must stay if the condition rejects all its right rows, so the condition goes into the subquery.
    let (is_left, mut right) = (join.join_type == JoinType::Left, right.clone());
    if let Some(condition) = condition.take_if(|_| is_left) {
        let as_outer = |part: Expr| match &part {
            Expr::Column(column) if left_schema.has_column(column) => {
                let field = Arc::clone(left_schema.qualified_field_from_column(column)?.1);
                Ok(Transformed::yes(Expr::OuterReferenceColumn(field, column.clone())))
            }
            _ => Ok(Transformed::no(part)),
        };
        let columns = with_names(columns_of(right.schema()));
        right =
            LogicalPlanBuilder::from(right).project(columns)?.filter(condition.transform(as_outer)?.data)?.build()?;
    }
    let Expansion { lists, results } = match of_function(&right, left_schema)? {
        Some(expansion) => expansion,
        None => of_subquery(&right, left_schema, runner_for)?,
    };
    let names = lists.iter().map(|list| Column::from_name(list.schema_name().to_string())).collect();
    let options = UnnestOptions::new().with_null_handling(if is_left {
        NullHandling::PreserveAndExpandEmpty
    } else {
        NullHandling::Drop
    });
    let joined = LogicalPlanBuilder::from(Arc::clone(&join.left))
        .project(columns_of(left_schema).into_iter().chain(lists))?
        .unnest_columns_with_options(names, options)?
        .project(columns_of(left_schema).into_iter().chain(with_names(results)))?;
    match condition {
        Some(condition) => joined.filter(condition)?.build(),
        None => joined.build(),
    }
}

fn columns_of(schema: &DFSchema) -> Vec<Expr> {
    schema.iter().map(Expr::from).collect()
}

/// A function such as `unnest` is planned as lists already, so no subquery has to run.
fn of_function(right: &LogicalPlan, left: &DFSchema) -> Result<Option<Expansion>> {
    if let LogicalPlan::Projection(results) = right
        && let LogicalPlan::Unnest(unnest) = &*results.input
        && let LogicalPlan::Projection(lists) = &*unnest.input
        && lists.schema.field(0).name().starts_with(LIST_COLUMN)
    {
        let over_left =
            |list: &Expr| Ok(list.clone().transform(|part| Ok(Transformed::yes(resolved(part, left))))?.data);
        return Ok(Some(Expansion {
            lists: lists.expr.iter().map(over_left).collect::<Result<_>>()?,
            results: results.expr.clone(),
        }));
    }
    Ok(None)
}

fn of_subquery(right: &LogicalPlan, left: &DFSchema, runner_for: RunnerFor) -> Result<Expansion> {
    let types = right.schema().fields().iter().map(|field| field.data_type().clone());
    let fields: Fields =
        types.enumerate().map(|(place, data_type)| Field::new(place.to_string(), data_type, true)).collect();
    let results = fields
        .iter()
        .map(|field| get_field(Expr::Column(Column::from_name(LIST_COLUMN)), field.name().as_str()))
        .collect();
    let returns = DataType::new_list(DataType::Struct(fields.clone()), true);
    let rows = runner_for(right, left)?.value(returns, move |columns| {
        Ok(list(Arc::new(StructArray::try_new(fields.clone(), columns.to_vec(), None)?)))
    });
    Ok(Expansion { lists: vec![rows.alias(LIST_COLUMN)], results })
}
