//! Plans the tables in a FROM clause: functions that return rows, and the types of all others.

use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Column, DFSchema, UnnestOptions};
use datafusion::error::Result;
use datafusion::functions::core::expr_fn::get_field;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;
use datafusion::sql::sqlparser::ast::{FunctionArg, TableAlias, TableFactor};

use super::expressions::Planner;
use crate::error::{sql_error, unsupported};
use crate::functions::{self, Call, is_set_returning, streamed_series};
use crate::identifiers::{name_of, with_suffix};
use crate::syntax::positional;
use crate::values::Zone;

/// The lists that a function's rows are made from are columns whose names start with this.
pub const LIST_COLUMN: &str = "list of rows ";

impl RelationPlanner for Planner {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        let (plan, alias) = match relation {
            TableFactor::NestedJoin { table_with_joins, alias: None } if table_with_joins.joins.is_empty() => {
                (self.with_final_types(context.plan(table_with_joins.relation)?)?, None)
            }
            TableFactor::Function { name, args, with_ordinality, alias: Some(mut alias), .. }
                if is_set_returning(&name.to_string()) =>
            {
                let plan = self.rows_of_function(&name.to_string(), &args, with_ordinality, &alias, context)?;
                alias.columns.clear();
                (plan, Some(alias))
            }
            other => return Ok(RelationPlanning::Original(Box::new(other))),
        };
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, alias))))
    }
}

impl Planner {
    /// What is planned above a table depends on its types, so they must not change later. DataFusion computes with a
    /// timestamp in the zone of its type, so that must be the connection's.
    fn with_final_types(&self, mut plan: LogicalPlan) -> Result<LogicalPlan> {
        if plan.exists(|node| Ok(matches!(node, LogicalPlan::Union(_))))? {
            plan = TypeCoercion::new().analyze(plan.clone(), self.0.base.config_options()).unwrap_or(plan);
        }
        let zone = &self.0.zone;
        let is_other_zone = |name: &str| {
            name != &**zone.name() && !(zone.is_utc() && Zone::of_arrow(name).is_some_and(|other| other.is_utc()))
        };
        let column = |(table, field): (Option<&_>, &FieldRef)| match field.data_type() {
            DataType::Timestamp(unit, Some(name)) if is_other_zone(name) => {
                let in_zone = DataType::Timestamp(*unit, Some(zone.name().clone()));
                cast(Expr::from((table, field)), in_zone).alias_qualified(table.cloned(), field.name())
            }
            _ => Expr::from((table, field)),
        };
        let columns: Vec<Expr> = plan.schema().iter().map(column).collect();
        if columns.iter().all(|column| matches!(column, Expr::Column(_))) {
            return Ok(plan);
        }
        LogicalPlanBuilder::from(plan).project(columns)?.build()
    }

    /// The rows are those of one or more lists, side by side.
    fn rows_of_function(
        &self,
        name: &str,
        arguments: &[FunctionArg],
        with_ordinality: bool,
        alias: &TableAlias,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<LogicalPlan> {
        let no_columns = DFSchema::empty();
        let arguments = positional(arguments).ok_or_else(|| unsupported(format!("a named argument of {name}")))?;
        let arguments = arguments.into_iter().map(|argument| context.sql_to_expr(argument, &no_columns));
        let call = Call::new(&self.0, name, arguments.collect::<Result<_>>()?, &no_columns)?;
        let mut lists: Vec<Expr> = call.arguments.iter().map(|argument| argument.expr.clone()).collect();
        // A streamed series can be of any length. DataFusion refuses one that its timestamps cannot hold.
        if name == "generate_series"
            && !with_ordinality
            && let Some((bounds, data_type)) = streamed_series(&call)?
            && let Ok(series) = context.context_provider().get_table_function_source(name, bounds)
        {
            let rows = LogicalPlanBuilder::scan(name, series, None)?;
            let column = cast(Expr::Column(rows.schema().qualified_field(0).into()), data_type);
            return named(rows, vec![(column, name_of(&alias.name))], alias);
        }
        if !matches!(name, "unnest" | "_pg_expandarray") {
            lists = vec![functions::plan(&call)?];
        }
        let own_lists = lists.len();
        if with_ordinality || name == "_pg_expandarray" {
            lists.push(functions::plan(&Call::new(&self.0, "ordinality", lists.clone(), &no_columns)?)?);
        }
        let columns: Vec<_> =
            (0..lists.len()).map(|place| Column::from_name(format!("{LIST_COLUMN}{place}"))).collect();
        let rows = LogicalPlanBuilder::empty(true)
            .project(lists.into_iter().zip(&columns).map(|(list, column)| list.alias(&column.name)))?
            .unnest_columns_with_options(columns, UnnestOptions::new().with_preserve_nulls(false))?;

        let mut results = Vec::new();
        for (place, field) in rows.schema().fields().iter().enumerate() {
            let column = Expr::Column(Column::from_name(field.name()));
            match field.data_type() {
                _ if name == "_pg_expandarray" => results.push((column, if place == 0 { "x" } else { "n" }.to_owned())),
                _ if place == own_lists => results.push((column, "ordinality".to_owned())),
                // One name for a row of several fields is DataFusion's way to get it whole.
                DataType::Struct(fields) if alias.columns.len() != 1 => {
                    results.extend(
                        fields
                            .iter()
                            .map(|field| (get_field(column.clone(), field.name().as_str()), field.name().clone())),
                    );
                }
                _ if own_lists == 1 => results.push((column, name_of(&alias.name))),
                _ => results.push((column, with_suffix(name, place))),
            }
        }
        named(rows, results, alias)
    }
}

/// Selects the results. The alias renames as many of them as it has names.
fn named(rows: LogicalPlanBuilder, results: Vec<(Expr, String)>, alias: &TableAlias) -> Result<LogicalPlan> {
    if alias.columns.len() > results.len() {
        return Err(sql_error("42P10", format!("{} has more names than columns", alias.name)));
    }
    let mut given = alias.columns.iter().map(|column| name_of(&column.name));
    rows.project(results.into_iter().map(|(result, name)| result.alias(given.next().unwrap_or(name))))?.build()
}
