//! The operators that mean something else in PostgreSQL than in DataFusion, for some types of operands.

use std::sync::Arc;

use arrow::array::{AsArray, IntervalMonthDayNanoArray, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, Float64Type};
use chrono::NaiveDateTime;
use datafusion::error::Result;
use datafusion::functions::math::expr_fn::power;
use datafusion::functions::string::expr_fn::starts_with;
use datafusion::functions_nested::expr_fn::array_has_any;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::planner::{PlannerResult, RawBinaryExpr};
use datafusion::sql::sqlparser::ast::BinaryOperator;
use postgres_types::Type;

use super::casts::literal_text;
use super::comparisons::{compare, comparison, for_comparison};
use super::patterns::regular_expression;
use crate::error::{out_of_range, sql_error};
use crate::scope::Scope;
use crate::udf::{Typed, Udf};
use crate::values::{INTERVAL, Interval, is_interval, moments, pg_type_of, strict_cast};

pub fn has_own_meaning(op: &BinaryOperator) -> bool {
    use BinaryOperator::{Divide, Minus, Multiply, PGExp, PGOverlap, PGStartsWith, Plus, StringConcat};
    let is_listed = matches!(op, Plus | Minus | Multiply | Divide | PGExp | StringConcat | PGOverlap | PGStartsWith);
    is_listed || is_regex_match(op) || comparison(&op.to_string()).is_ok()
}

fn is_regex_match(op: &BinaryOperator) -> bool {
    use BinaryOperator::{PGRegexIMatch, PGRegexMatch, PGRegexNotIMatch, PGRegexNotMatch};
    matches!(op, PGRegexMatch | PGRegexIMatch | PGRegexNotMatch | PGRegexNotIMatch)
}

pub fn plan_operator(
    scope: &Arc<Scope>,
    left: Typed,
    op: BinaryOperator,
    right: Typed,
) -> Result<PlannerResult<RawBinaryExpr>> {
    use BinaryOperator::{Divide, Minus, Multiply, PGExp, Plus, StringConcat};
    let is_text = |operand: &Typed| operand.data_type.is_string();
    let (left, right) = match op {
        PGExp => {
            let [base, exponent] = [left, right].map(|operand| scope.coerce(operand, &Type::FLOAT8));
            return Ok(PlannerResult::Planned(power(base?.expr, exponent?.expr)));
        }
        BinaryOperator::PGOverlap => {
            let right = for_comparison(scope, right, &left.data_type)?;
            return Ok(PlannerResult::Planned(array_has_any(left.expr, right.expr)));
        }
        BinaryOperator::PGStartsWith => return Ok(PlannerResult::Planned(starts_with(left.expr, right.expr))),
        _ if is_regex_match(&op) => (left, regular_expression(right)),
        StringConcat if is_text(&left) || is_text(&right) => {
            match left.data_type.is_binary() || right.data_type.is_binary() {
                true => (scope.coerce(left, &Type::BYTEA)?, scope.coerce(right, &Type::BYTEA)?),
                false => (scope.coerce(left, &Type::TEXT)?, scope.coerce(right, &Type::TEXT)?),
            }
        }
        Multiply | Divide if is_interval(&left.data_type) => return scaled(scope, left, op, right),
        Multiply if is_interval(&right.data_type) => return scaled(scope, right, op, left),
        // DataFusion cuts a quotient of decimals off four places after those of the dividend.
        Divide if left.data_type.is_decimal() || right.data_type.is_decimal() => (as_float(left), as_float(right)),
        Plus | Minus | Multiply | Divide => {
            let (left, right) =
                (for_arithmetic(scope, left.clone(), &op, &right)?, for_arithmetic(scope, right, &op, &left)?);
            let in_zone = matches!(left.data_type, DataType::Timestamp(_, Some(_))) && !scope.zone.is_utc();
            if in_zone && is_interval(&right.data_type) && matches!(op, Plus | Minus) {
                return Ok(PlannerResult::Planned(moved(scope, left, op, right)));
            }
            (left, right)
        }
        StringConcat => (left, right),
        _ => return compare(scope, left, comparison(&op.to_string())?, right).map(PlannerResult::Planned),
    };
    Ok(PlannerResult::Original(RawBinaryExpr { op, left: left.expr, right: right.expr }))
}

/// It is no cast, so that the result still counts as `numeric` when it is rounded.
fn as_float(number: Typed) -> Typed {
    if !number.data_type.is_decimal() {
        return number;
    }
    let udf = Udf::new("numeric as float", DataType::Float64);
    Typed {
        expr: udf.by_column(vec![number], |columns| strict_cast(&columns[0], &DataType::Float64)),
        data_type: DataType::Float64,
    }
}

/// Returns an operand of arithmetic in the type that it has in PostgreSQL beside the other one.
fn for_arithmetic(scope: &Arc<Scope>, operand: Typed, op: &BinaryOperator, other: &Typed) -> Result<Typed> {
    let (own, others) = (pg_type_of(&operand.data_type), pg_type_of(&other.data_type));
    let is_open = literal_text(&operand.expr).is_some() || matches!(operand.expr, Expr::Placeholder(_));
    let to = match (own, others) {
        (_, Type::TIMESTAMP | Type::TIMESTAMPTZ | Type::TIME) if is_open && *op == BinaryOperator::Plus => {
            Type::INTERVAL
        }
        (_, Type::TEXT) => return Ok(operand),
        (_, others) if literal_text(&operand.expr).is_some() => others,
        (Type::INTERVAL, Type::INTERVAL) if operand.data_type != other.data_type => Type::INTERVAL,
        (Type::DATE, Type::INTERVAL | Type::TIMESTAMP) => Type::TIMESTAMP,
        (Type::DATE | Type::TIMESTAMP, Type::TIMESTAMPTZ) => Type::TIMESTAMPTZ,
        _ => return Ok(operand),
    };
    scope.coerce(operand, &to)
}

/// Arrow fails if the result is a time that the zone's clocks skip or repeat.
fn moved(scope: &Scope, instant: Typed, op: BinaryOperator, interval: Typed) -> Expr {
    let (zone, sign) = (scope.zone.clone(), if op == BinaryOperator::Minus { -1.0 } else { 1.0 });
    Udf::new(format!("{op} interval in {}", zone.name()), zone.timestamp_type()).by_column(
        vec![instant, interval],
        move |columns| {
            let apply = |(moment, interval): (NaiveDateTime, Interval)| {
                let moved = interval.scaled(|part| part * sign).and_then(|interval| interval.added_to(moment, &zone));
                Ok(moved.ok_or_else(|| out_of_range("timestamp"))?.and_utc().timestamp_micros())
            };
            let pairs = moments(&columns[0])?.zip(Interval::all_of(&columns[1])?);
            let results = pairs.map(|(moment, interval)| moment?.zip(interval).map(apply).transpose());
            Ok(Arc::new(results.collect::<Result<TimestampMicrosecondArray>>()?.with_data_type(zone.timestamp_type())))
        },
    )
}

fn scaled(
    scope: &Arc<Scope>,
    interval: Typed,
    op: BinaryOperator,
    factor: Typed,
) -> Result<PlannerResult<RawBinaryExpr>> {
    let (udf, divides) = (Udf::new(format!("interval {op}"), INTERVAL), op == BinaryOperator::Divide);
    let scale = move |interval: Interval, factor: f64| {
        if divides && factor == 0.0 {
            return Err(sql_error("22012", "division by zero"));
        }
        let scaled = interval.scaled(|part| if divides { part / factor } else { part * factor });
        scaled.and_then(Interval::to_arrow).ok_or_else(|| out_of_range("interval"))
    };
    Ok(PlannerResult::Planned(udf.by_column(vec![interval, scope.coerce(factor, &Type::FLOAT8)?], move |columns| {
        let pairs = Interval::all_of(&columns[0])?.into_iter().zip(columns[1].as_primitive::<Float64Type>());
        let results = pairs.map(|(interval, factor)| {
            interval.zip(factor).map(|(interval, factor)| scale(interval, factor)).transpose()
        });
        Ok(Arc::new(results.collect::<Result<IntervalMonthDayNanoArray>>()?))
    })))
}
