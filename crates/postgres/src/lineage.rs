//! Finds the PostgreSQL types that Arrow's types cannot tell apart, such as `oid` from `integer`.
//!
//! Only catalog columns and casts have such a type, so a column is traced back through the plan to one of them.

use datafusion::common::Column;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Distinct, Expr, LogicalPlan};
use postgres_types::Type;

use crate::catalog::CatalogTable;
use crate::udf::Udf;
use crate::values::{array_of, element_of};

pub fn column_type(plan: &LogicalPlan, index: usize) -> Option<Type> {
    let inputs = plan.inputs();
    match plan {
        LogicalPlan::TableScan(scan) => {
            let table = source_as_provider(&scan.source).ok()?;
            table.downcast_ref::<CatalogTable>()?.column_type(plan.schema().field(index).name())
        }
        LogicalPlan::Projection(projection) => expression_type(&projection.expr[index], &inputs),
        LogicalPlan::Distinct(Distinct::On(distinct)) => expression_type(&distinct.select_expr[index], &inputs),
        LogicalPlan::Aggregate(aggregate) if !matches!(aggregate.group_expr[..], [Expr::GroupingSet(_)]) => {
            expression_type(aggregate.group_expr.iter().chain(&aggregate.aggr_expr).nth(index)?, &inputs)
        }
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::RecursiveQuery(_) => column_type(inputs[0], index),
        LogicalPlan::Subquery(subquery) => column_type(&subquery.subquery, index),
        LogicalPlan::Union(_) => shared(inputs.iter().map(|input| column_type(input, index))),
        LogicalPlan::Unnest(unnest) => {
            let source = *unnest.dependency_indices.get(index)?;
            let pg_type = column_type(&unnest.input, source)?;
            let is_unnested = unnest.list_type_columns.iter().any(|(list, _)| *list == source);
            if is_unnested { element_of(&pg_type) } else { Some(pg_type) }
        }
        LogicalPlan::Extension(_) => None,
        _ => input_type(&plan.schema().qualified_field(index).into(), &inputs),
    }
}

pub fn expression_type(expr: &Expr, inputs: &[&LogicalPlan]) -> Option<Type> {
    let of = |expr: &Expr| expression_type(expr, inputs);
    // A literal takes the type of the other branches.
    let of_branches = |branches: Vec<&Expr>| {
        let is_literal = |branch: &Expr| match branch {
            Expr::Cast(cast) => cast.expr.as_literal().is_some(),
            _ => branch.as_literal().is_some(),
        };
        shared(branches.into_iter().filter(|branch| !is_literal(branch)).map(of))
    };
    match expr {
        Expr::Alias(alias) => of(&alias.expr),
        // Type coercion casts lists only to rename their items.
        Expr::Cast(cast) if cast.field.data_type().is_list() => of(&cast.expr),
        Expr::Column(column) => input_type(column, inputs),
        Expr::ScalarSubquery(subquery) => column_type(&subquery.subquery, 0),
        Expr::Case(case) => {
            let results = case.when_then_expr.iter().map(|(_, then)| then).chain(&case.else_expr);
            of_branches(results.map(|result| &**result).collect())
        }
        Expr::ScalarFunction(call) => match call.name() {
            "coalesce" | "nullif" => of_branches(call.args.iter().collect()),
            "array_element" => element_of(&of(&call.args[0])?),
            _ => Udf::type_of(&call.func),
        },
        Expr::AggregateFunction(call) => match call.func.name() {
            "min" | "max" => of(call.params.args.first()?),
            "array_agg" => array_of(&of(call.params.args.first()?)?),
            _ => None,
        },
        _ => None,
    }
}

fn input_type(column: &Column, inputs: &[&LogicalPlan]) -> Option<Type> {
    inputs.iter().find_map(|input| column_type(input, input.schema().maybe_index_of_column(column)?))
}

fn shared(mut types: impl Iterator<Item = Option<Type>>) -> Option<Type> {
    let first = types.next()??;
    types.all(|other| other.as_ref() == Some(&first)).then_some(first)
}
