//! Splink's blocking rules in the form of the argument `block`.

use linkage_engine::error::{Error, Result, invalid, list};
use linkage_syntax::{each_part, parse_model_expression, split_sql};
use serde_json::Value;
use sqlparser::ast::{BinaryOperator, Expr};

/// Returns each rule as SQL text. The list is empty if all pairs are candidates.
pub fn translate(entries: &[Value]) -> Result<Vec<String>> {
    let mut rules = Vec::new();
    for entry in entries {
        let Some(sql) = entry.get("blocking_rule").unwrap_or(entry).as_str() else {
            invalid!("{entry} is no blocking rule")
        };
        let explodes =
            entry.get("arrays_to_explode").and_then(Value::as_array).is_some_and(|arrays| !arrays.is_empty());
        for alternative in split_sql(parse_model_expression(sql).map_err(Error::Invalid)?, &BinaryOperator::Or) {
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
