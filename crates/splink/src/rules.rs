//! Splink's blocking rules in the form of the argument `block`, which DataFusion evaluates.

use std::collections::HashMap;

use linkage_engine::error::{Error, Result, invalid, list};
use linkage_engine::link::model::sql::literal;
use linkage_syntax::{each_part, parse_model_expression, split_sql};
use serde_json::Value;
use sqlparser::ast::{AccessExpr, BinaryOperator, DataType, Expr, Ident, UnaryOperator};

use crate::translate::call_in;

/// For each column whose dates the model parses from text, their format. The names are in lower case.
pub type DateFormats = HashMap<String, String>;

/// Returns each rule as SQL text. The list is empty if all pairs are candidates.
pub fn translate(entries: &[Value], date_formats: &DateFormats) -> Result<Vec<String>> {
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
            let parts = split_sql(alternative, &BinaryOperator::And).into_iter();
            match parts.map(|part| equality(part, date_formats)).collect::<Option<Vec<_>>>() {
                Some(parts) if !explodes => rules.push(format!("({})", list(parts))),
                _ => invalid!(
                    "cannot run the blocking rule `{sql}`: it must be equalities between l and r. With block => [], all pairs are candidates and no rule is needed"
                ),
            }
        }
    }
    Ok(rules)
}

fn equality(expr: Expr, date_formats: &DateFormats) -> Option<String> {
    let Expr::BinaryOp { left, op: BinaryOperator::Eq, right } = expr else { return None };
    match (of_one_side(*left, date_formats)?, of_one_side(*right, date_formats)?) {
        (("l", left), ("r", right)) | (("r", right), ("l", left)) => {
            Some(if left == right { left } else { format!("({left}) = ({right})") })
        }
        _ => None,
    }
}

/// The side whose columns the expression reads, and the expression without their prefix.
fn of_one_side(mut expr: Expr, date_formats: &DateFormats) -> Option<(&'static str, String)> {
    let (mut sides, mut is_readable) = (Vec::new(), true);
    let mut note_side =
        |table: &Ident| sides.push(["l", "r"].into_iter().find(|side| table.value.eq_ignore_ascii_case(side)));
    each_part(&mut expr, &mut |expr| match expr {
        Expr::CompoundIdentifier(parts) if let [table, column] = &parts[..] => {
            note_side(table);
            *expr = Expr::Identifier(column.clone());
        }
        Expr::CompoundFieldAccess { root, access_chain }
            if let (Expr::Identifier(table), [AccessExpr::Dot(column), ..]) = (&**root, &access_chain[..]) =>
        {
            note_side(table);
            **root = column.clone();
            access_chain.remove(0);
        }
        _ => match in_datafusion(expr, date_formats).filter(|_| is_readable).map(|sql| parse_model_expression(&sql)) {
            Some(Ok(rewritten)) => *expr = rewritten,
            Some(Err(_)) => is_readable = false,
            None => {}
        },
    });
    sides.dedup();
    if let ([Some(side)], true) = (&sides[..], is_readable) { Some((side, expr.to_string())) } else { None }
}

/// Rewrites the outermost part of an expression, if DataFusion lacks it or means something else by it.
fn in_datafusion(expr: &Expr, date_formats: &DateFormats) -> Option<String> {
    // The reader of a text file may have made a date or a number of what Splink saw as text.
    let text = |value: &Expr| match value {
        Expr::Identifier(name) if let Some(format) = date_formats.get(&name.value.to_lowercase()) => {
            let as_text = format!("CAST({name} AS TEXT)");
            format!("coalesce(to_char(TRY_CAST({as_text} AS TIMESTAMP(6)), {}), {as_text})", literal(format))
        }
        Expr::Identifier(name) => format!("CAST({name} AS TEXT)"),
        other => other.to_string(),
    };
    Some(match expr {
        Expr::Substring { expr, substring_from: Some(start), substring_for: len, .. } => {
            let (text, len) = (text(expr), len.as_ref().map_or(String::new(), |len| format!(", {len}")));
            match **start {
                Expr::UnaryOp { op: UnaryOperator::Minus, .. } => {
                    format!("substr({text}, length({text}) + 1 + {start}{len})")
                }
                _ => format!("substr({text}, {start}{len})"),
            }
        }
        Expr::BinaryOp { left, op: BinaryOperator::Divide, right } => format!("CAST({left} AS DOUBLE) / {right}"),
        Expr::Cast { expr, data_type: DataType::Int(_) | DataType::Integer(_) | DataType::BigInt(_), .. } => {
            format!("round(TRY_CAST({expr} AS DECIMAL(38, 9)))")
        }
        _ => match call_in(expr).as_ref().map(|(name, arguments)| (&name[..], &arguments[..]))? {
            (part @ ("year" | "month" | "day"), [date]) => format!("date_part('{part}', CAST({date} AS DATE))"),
            (end @ ("left" | "right"), [value, len]) => format!("{end}({}, {len})", text(value)),
            _ => return None,
        },
    })
}
