//! Splink's blocking rules in the form of the argument `block`.

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr};
use serde_json::Value;

use super::expression::parse_sql;
use crate::error::{Result, invalid, list};
use crate::syntax::each_part;

/// The result is empty if all pairs are candidates.
pub fn translate(entries: &[Value]) -> Result<Vec<String>> {
    let mut rules = Vec::new();
    for entry in entries {
        let Some(sql) = entry.get("blocking_rule").unwrap_or(entry).as_str() else {
            invalid!("{entry} is no blocking rule")
        };
        let explodes =
            entry.get("arrays_to_explode").and_then(Value::as_array).is_some_and(|arrays| !arrays.is_empty());
        for alternative in split_sql(parse_sql(sql)?, &BinaryOperator::Or) {
            if ["1 = 1", "true"].contains(&alternative.to_string().as_str()) {
                return Ok(Vec::new());
            }
            match split_sql(alternative, &BinaryOperator::And).into_iter().map(equality).collect::<Option<Vec<_>>>() {
                Some(parts) if !explodes => rules.push(format!("({})", list(parts))),
                _ => invalid!(
                    "cannot run the blocking rule `{sql}`: it must be equalities between l and r. Remove it from the file"
                ),
            }
        }
    }
    Ok(rules)
}

/// The operands of a chain of one operator.
pub fn split_sql(expr: Expr, operator: &BinaryOperator) -> Vec<Expr> {
    let (mut open, mut parts) = (vec![expr], Vec::new());
    while let Some(expr) = open.pop() {
        match expr {
            Expr::Nested(inner) => open.push(*inner),
            Expr::BinaryOp { left, op, right } if op == *operator => open.extend([*right, *left]),
            other => parts.push(other),
        }
    }
    parts
}

fn equality(expr: Expr) -> Option<String> {
    let Expr::BinaryOp { left, op: BinaryOperator::Eq, right } = expr else { return None };
    match (of_one_side(*left)?, of_one_side(*right)?) {
        (("l", left), ("r", right)) | (("r", right), ("l", left)) => {
            Some(if left == right { left } else { format!("({left}) = ({right})") })
        }
        _ => None,
    }
}

/// The side whose columns the expression reads, and the expression without their prefix.
fn of_one_side(mut expr: Expr) -> Option<(&'static str, String)> {
    let mut sides = Vec::new();
    each_part(&mut expr, &mut |expr| {
        if let Expr::CompoundIdentifier(parts) = expr
            && let [table, column] = &parts[..]
        {
            sides.push(["l", "r"].into_iter().find(|side| table.value.eq_ignore_ascii_case(side)));
            *expr = Expr::Identifier(column.clone());
        }
    });
    sides.dedup();
    if let [Some(side)] = sides[..] { Some((side, expr.to_string())) } else { None }
}
