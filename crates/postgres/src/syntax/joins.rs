//! Refuses to read the merged key of a right or full join with USING. DataFusion takes it from the left table, so it
//! would be NULL in the rows that only the right table has.

use datafusion::error::Result;
use datafusion::sql::sqlparser::ast::{
    Expr, JoinConstraint, JoinOperator, OrderBy, Select, SelectItem, TableFactor, TableWithJoins,
};

use super::names::Names;
use crate::error::sql_error;
use crate::identifiers::name_of;

pub fn check_merged_keys(select: &Select, order: Option<&OrderBy>) -> Result<()> {
    let constraints: Vec<_> = select.from.iter().flat_map(merging_constraints).collect();
    if constraints.is_empty() {
        return Ok(());
    }
    let mut clauses = Select { from: Vec::new(), ..select.clone() };
    let mut read = Names::within(&mut order.cloned()).unqualified_columns;
    // In ORDER BY, a name means a result column if there is one.
    for item in &select.projection {
        if let SelectItem::ExprWithAlias { alias, .. } = item {
            read.remove(&name_of(alias));
        } else if let SelectItem::UnnamedExpr(Expr::CompoundIdentifier(names)) = item {
            read.retain(|column| names.last().is_none_or(|name| name_of(name) != *column));
        }
    }
    read.extend(Names::within(&mut clauses).unqualified_columns);
    let reads_key = |constraint: &&JoinConstraint| match constraint {
        JoinConstraint::Using(keys) => {
            keys.iter().filter_map(|key| key.0.last()?.as_ident()).any(|key| read.contains(&name_of(key)))
        }
        _ => !read.is_empty(),
    };
    if select.projection.iter().any(|item| matches!(item, SelectItem::Wildcard(_))) || constraints.iter().any(reads_key)
    {
        return Err(sql_error(
            "0A000",
            "a right or full join with USING or NATURAL cannot merge its keys here. Name each column with its table, \
             and write coalesce(a.key, b.key) for a key",
        ));
    }
    Ok(())
}

fn merging_constraints(tables: &TableWithJoins) -> Vec<&JoinConstraint> {
    use JoinOperator::{FullOuter, Right, RightOuter};
    let own = tables.joins.iter().filter_map(|join| match &join.join_operator {
        Right(constraint) | RightOuter(constraint) | FullOuter(constraint) => Some(constraint),
        _ => None,
    });
    let relations = [&tables.relation].into_iter().chain(tables.joins.iter().map(|join| &join.relation));
    let nested = relations.flat_map(|relation| match relation {
        TableFactor::NestedJoin { table_with_joins, .. } => merging_constraints(table_with_joins),
        _ => Vec::new(),
    });
    own.filter(|constraint| matches!(constraint, JoinConstraint::Using(_) | JoinConstraint::Natural))
        .chain(nested)
        .collect()
}
