//! Rewrites one expression, after those within it.
//!
//! Much depends on types, which a syntax tree does not have. Such an expression becomes a typed call: an operator that
//! DataFusion does not know, and so hands to our planner, with the arguments planned and their schema at hand.

use datafusion::error::Result;
use datafusion::sql::sqlparser::ast::{
    AccessExpr, BinaryOperator, CastKind, CeilFloorKind, DataType, DateTimeField, DictionaryField, Expr, Function,
    FunctionArg, FunctionArgExpr, FunctionArgumentList, FunctionArguments, Ident, Interval, ObjectName, Subscript,
    Value, ValueWithSpan,
};
use linkage_syntax::{parse_expression, without_parentheses};

use crate::error::unsupported;
use crate::functions;
use crate::identifiers::name_of;
use crate::values::{Zone, arrow_type, parse_type};

/// The name of a typed call's operator starts with this.
pub const CALL_PREFIX: &str = "pg_catalog.";

/// The arguments travel as the list of an IN, because DataFusion plans that without looking at their types.
fn typed_call(name: &str, arguments: Vec<Expr>) -> Expr {
    let null = || Box::new(Expr::value(Value::Null));
    let left = Box::new(Expr::InList { expr: null(), list: arguments, negated: false });
    Expr::BinaryOp { left, op: BinaryOperator::Custom(format!("{CALL_PREFIX}{name}")), right: null() }
}

fn text(text: impl ToString) -> Expr {
    Expr::value(Value::SingleQuotedString(text.to_string()))
}

pub fn number(number: i32) -> Expr {
    Expr::value(Value::Number(number.to_string(), false))
}

pub fn as_bigint(value: Expr) -> Expr {
    typed_call("cast", vec![value, text("bigint")])
}

fn take(expr: &mut Expr) -> Expr {
    std::mem::replace(expr, Expr::value(Value::Null))
}

pub fn unnest(list: Expr) -> Expr {
    call_of("unnest", vec![FunctionArg::Unnamed(FunctionArgExpr::Expr(list))])
}

pub fn call_of(name: &str, args: Vec<FunctionArg>) -> Expr {
    Expr::Function(Function {
        name: ObjectName::from(vec![Ident::new(name)]),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList { duplicate_treatment: None, args, clauses: Vec::new() }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}

pub fn rewrite(expr: &mut Expr) -> Result<()> {
    let replacement = match expr {
        Expr::Value(literal) => {
            if let Value::DollarQuotedString(_) | Value::UnicodeStringLiteral(_) | Value::NationalStringLiteral(_) =
                literal.value
            {
                literal.value = Value::SingleQuotedString(literal.value.clone().into_string().unwrap_or_default());
            }
            None
        }
        Expr::Identifier(name) if name.quote_style.is_none() => {
            let name = name_of(name);
            ["current_schema", "current_role"].contains(&&*name).then(|| typed_call(&name, Vec::new()))
        }
        Expr::Cast { kind: CastKind::Cast | CastKind::DoubleColon, expr, data_type, format: None, .. } => {
            cast(expr, data_type)
        }
        Expr::TypedString(typed) => cast(&mut Expr::Value(typed.value.clone()), &typed.data_type),
        Expr::Interval(Interval { value, leading_field: None, .. }) if is_text(value) => {
            Some(typed_call("cast", vec![take(value), text("interval")]))
        }
        // DataFusion would count the rows that an outer join fills with NULL.
        Expr::Function(function) if takes_whole_row(function) => {
            return Err(unsupported(format!("{} of a table's whole row", function.name)));
        }
        Expr::Function(function) => call(function),
        Expr::Ceil { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
            Some(typed_call("ceil", vec![take(expr)]))
        }
        Expr::Floor { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
            Some(typed_call("floor", vec![take(expr)]))
        }
        Expr::AtTimeZone { timestamp, time_zone } => {
            Some(typed_call("timezone", vec![take(time_zone), take(timestamp)]))
        }
        Expr::Extract { field, expr, .. } => {
            Some(typed_call("date_part", vec![text(field.to_string().trim_matches('\'')), take(expr)]))
        }
        Expr::Substring { expr, substring_from: Some(from), substring_for: None, shorthand: false, .. } => {
            Some(typed_call("substring", vec![take(expr), take(from)]))
        }
        Expr::Case { .. } => Some(typed_call("case", vec![take(expr)])),
        Expr::Between { expr, negated, low, high } => {
            Some(typed_call(if *negated { "not between" } else { "between" }, vec![take(expr), take(low), take(high)]))
        }
        Expr::InList { expr, list, negated } if !list.iter().all(is_number) => Some(typed_call(
            if *negated { "not in" } else { "in" },
            [take(expr)].into_iter().chain(list.drain(..)).collect(),
        )),
        Expr::AnyOp { left, compare_op, right, .. } => quantified("any", left, compare_op, right),
        Expr::AllOp { left, compare_op, right } => quantified("all", left, compare_op, right),
        Expr::Like { pattern, escape_char, .. } | Expr::ILike { pattern, escape_char, .. } => {
            if let Some(escape) = escape_char.take() {
                **pattern = typed_call("like_escape", vec![take(pattern), Expr::Value(escape)]);
            }
            None
        }
        Expr::SimilarTo { negated, expr, pattern, escape_char } => {
            let op = if *negated { BinaryOperator::PGRegexNotMatch } else { BinaryOperator::PGRegexMatch };
            let pattern = typed_call(
                "similar_to_escape",
                vec![take(pattern), escape_char.take().map_or(text('\\'), Expr::Value)],
            );
            Some(Expr::BinaryOp { left: Box::new(take(expr)), op, right: Box::new(pattern) })
        }
        Expr::BinaryOp { op, .. } => {
            // OPERATOR(pg_catalog.~) is the plain operator.
            if let BinaryOperator::PGCustomBinaryOperator(names) = op
                && let Some(Expr::BinaryOp { op: plain, .. }) =
                    names.last().and_then(|name| parse_expression(&format!("a {name} b")))
            {
                *op = plain;
            }
            None
        }
        Expr::Collate { expr, collation } => match last_name(collation).as_deref() {
            Some("C" | "POSIX" | "default" | "ucs_basic") => Some(take(expr)),
            _ => return Err(unsupported(format!("the collation {collation}"))),
        },
        Expr::CompoundFieldAccess { root, access_chain } => {
            let starts_with_name = matches!(**root, Expr::Identifier(_));
            access_chain.iter_mut().for_each(|access| rewrite_access(access, starts_with_name));
            None
        }
        _ => None,
    };
    if let Some(replacement) = replacement {
        *expr = replacement;
    }
    Ok(())
}

fn rewrite_access(access: &mut AccessExpr, starts_with_name: bool) {
    match access {
        // After anything but a name, DataFusion takes a field's name only as text.
        AccessExpr::Dot(field) => {
            if let (Expr::Identifier(name), false) = (&*field, starts_with_name) {
                *field = text(name_of(name));
            }
        }
        AccessExpr::Subscript(Subscript::Index { index }) if !is_text(index) => {
            *index = typed_call("subscript", vec![take(index)])
        }
        AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride: None }) => {
            for (bound, if_open) in [(lower_bound, 1), (upper_bound, i32::MAX)] {
                *bound = Some(typed_call("subscript", vec![bound.take().unwrap_or(number(if_open))]));
            }
        }
        AccessExpr::Subscript(_) => {}
    }
}

fn is_text(expr: &Expr) -> bool {
    matches!(expr, Expr::Value(ValueWithSpan { value: Value::SingleQuotedString(_), .. }))
}

fn is_number(expr: &Expr) -> bool {
    matches!(without_parentheses(expr), Expr::Value(ValueWithSpan { value: Value::Number(..), .. }))
}

fn takes_whole_row(function: &Function) -> bool {
    let FunctionArguments::List(list) = &function.args else { return false };
    list.args.iter().any(|argument| matches!(argument, FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(_))))
}

fn last_name(name: &ObjectName) -> Option<String> {
    name.0.last()?.as_ident().map(name_of)
}

/// Returns the name of a function, unless it is in a schema that has none.
pub fn function_name(name: &ObjectName) -> Option<String> {
    match &name.0[..] {
        [_] => last_name(name),
        [schema, _] if ["pg_catalog", "information_schema"].contains(&&*name_of(schema.as_ident()?)) => last_name(name),
        _ => None,
    }
}

/// A type that only DataFusion has is left to it.
fn cast(value: &mut Expr, data_type: &DataType) -> Option<Expr> {
    let (pg_type, modifier) = parse_type(&data_type.to_string())?;
    arrow_type(&pg_type, modifier, &Zone::utc())?;
    Some(typed_call("cast", vec![take(value), text(data_type)]))
}

fn quantified(quantifier: &str, left: &mut Expr, op: &BinaryOperator, right: &mut Expr) -> Option<Expr> {
    let Expr::Subquery(subquery) = right else {
        return Some(typed_call(quantifier, vec![take(left), take(right), text(op)]));
    };
    let negated = match (quantifier, op) {
        ("any", BinaryOperator::Eq) => false,
        ("all", BinaryOperator::NotEq) => true,
        _ => return None,
    };
    Some(Expr::InSubquery { expr: Box::new(take(left)), subquery: subquery.clone(), negated })
}

fn call(function: &mut Function) -> Option<Expr> {
    let name = match function_name(&function.name)?.as_str() {
        "variance" => "var_samp",
        "every" => "bool_and",
        "ceiling" => "ceil",
        name => name,
    }
    .to_owned();
    function.name = ObjectName::from(vec![Ident::new(&name)]);
    if ["sum", "avg"].contains(&&*name) {
        return Some(typed_call(&name, vec![Expr::Function(function.clone())]));
    }
    if function.over.is_some() {
        // DataFusion numbers rows without a sign, and such a number is sent as numeric.
        let is_number = ["row_number", "rank", "dense_rank", "ntile"].contains(&&*name);
        return is_number.then(|| as_bigint(Expr::Function(function.clone())));
    }
    if name.starts_with("percentile_") {
        return percentile(&name, function);
    }
    if name != "_pg_expandarray" {
        functions::find(&name)?;
    }
    let arguments = match &function.args {
        FunctionArguments::None => Vec::new(),
        FunctionArguments::Subquery(query) => vec![Expr::Subquery(query.clone())],
        FunctionArguments::List(list) => positional(&list.args)?,
    };
    Some(match name.as_str() {
        "generate_subscripts" | "regexp_split_to_table" | "string_to_table" => unnest(typed_call(&name, arguments)),
        "_pg_expandarray" => {
            let list = arguments.into_iter().next()?;
            let places = typed_call("generate_subscripts", vec![list.clone(), number(1)]);
            let field = |(name, list)| DictionaryField { key: Ident::new(name), value: Box::new(unnest(list)) };
            Expr::Dictionary([("x", list), ("n", places)].map(field).into())
        }
        _ => typed_call(&name, arguments),
    })
}

/// The group's values are collected in a list, from which the typed call picks.
fn percentile(name: &str, function: &Function) -> Option<Expr> {
    let ([order], FunctionArguments::List(list)) = (&function.within_group[..], &function.args) else { return None };
    let [fraction] = <[Expr; 1]>::try_from(positional(&list.args)?).ok()?;
    let mut values = call_of("array_agg", vec![FunctionArg::Unnamed(FunctionArgExpr::Expr(order.expr.clone()))]);
    if let Expr::Function(aggregate) = &mut values {
        aggregate.filter.clone_from(&function.filter);
    }
    let is_descending = Expr::value(Value::Boolean(order.options.asc == Some(false)));
    Some(typed_call(name, vec![values, fraction, is_descending]))
}

/// Returns `None` if an argument has a name, or is no expression.
pub fn positional(arguments: &[FunctionArg]) -> Option<Vec<Expr>> {
    let value = |argument: &FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Some(value.clone()),
        _ => None,
    };
    arguments.iter().map(value).collect()
}
