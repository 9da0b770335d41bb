//! Reads the argument `compare`, a list of calls such as `name(surname)`, as the comparisons of a model.

use datafusion::logical_expr::{Expr as LogicalExpr, LogicalPlan};
use datafusion::sql::sqlparser::ast::Expr;
use linkage_engine::link::model::sql::identifier;
use linkage_engine::link::model::{Cleaning, Comparison, ComparisonCall, Normalize, library};
use linkage_io::error::{Error, Result, count_in, invalid};

use super::arguments::{
    CallArguments, equality_operands, function_call, items, names_a_column, quoted_text, value_name,
};
use super::call::TableFunctionCall;
use super::input_table::InputTable;

const OPTIONS: &[&str] =
    &["m", "u", "frequency", "moved_from", "normalize", "digits", "gaps", "split", "short_forms", "aliases", "field"];

/// Appends the table of each comparison that has aliases to `alias_tables`.
pub fn read(
    call: &mut TableFunctionCall<'_>,
    compare: &Expr,
    alias_tables: &mut Vec<LogicalPlan>,
) -> Result<Vec<Comparison>> {
    if items(compare).is_empty() {
        invalid!("compare is empty; give comparisons such as name(surname), or leave it out");
    }
    items(compare)
        .iter()
        .map(|item| read_one(call, item, alias_tables).map_err(|error| Error::Invalid(format!("{item}: {error}"))))
        .collect()
}

fn read_one(call: &mut TableFunctionCall<'_>, item: &Expr, alias_tables: &mut Vec<LogicalPlan>) -> Result<Comparison> {
    let Some((name, arguments)) = function_call(item) else {
        match quoted_text(item) {
            Some(call) if call.ends_with(')') => invalid!("write a comparison without quotes: {call}"),
            Some(column) => {
                invalid!("write a comparison as a call without single quotes, such as name({})", identifier(column))
            }
            None if names_a_column(item) => invalid!("write a comparison as a call, such as name({item})"),
            None => invalid!("write a comparison as a call on a column, such as name(surname)"),
        }
    };
    let takes = library::find(&name)?.columns.clone();
    let mut arguments = CallArguments::parse(arguments, *takes.start()..=takes.end() + 1, OPTIONS)?;
    // The last positional argument gives the thresholds if it is a list, or a constant other than text. A list
    // of columns that stands alone is a value.
    let stands_alone = arguments.positional.len() == 1;
    let thresholds = arguments.positional.pop_if(|last| match last {
        Expr::Array(_) => !stands_alone || !names_a_column(last),
        _ => !call.constant(last).is_null() && call.text_of(last).is_none(),
    });
    if !takes.contains(&arguments.positional.len()) {
        invalid!("{name} takes {} columns", count_in(&takes));
    }
    let mut expressions = Vec::new();
    let mut operands = |expr: &Expr| operands(&name, expr, &mut expressions);
    let columns = arguments.positional.iter().map(&mut operands).collect::<Result<_>>()?;
    let moved_from = arguments.get("moved_from");
    let moved_from =
        moved_from.iter().flat_map(items).map(|expr| operands(expr).map(|[left, _]| left)).collect::<Result<_>>()?;
    if let Some(table) = arguments.get("aliases") {
        alias_tables.push(read_aliases(call, &table)?);
    }
    let mut numbers = |name: &str, given: Option<Expr>| {
        given.map(|given| items(&given).iter().map(|item| call.number_of(name, item)).collect()).transpose()
    };
    let comparison = ComparisonCall {
        columns,
        moved_from,
        expressions,
        thresholds: numbers("a threshold", thresholds)?,
        m: numbers("m", arguments.get("m"))?,
        u: numbers("u", arguments.get("u"))?,
        cleaning: read_cleaning(call, &arguments)?,
        has_aliases: arguments.get("aliases").is_some(),
        field: arguments.get("field").map(|expr| quoted(call, "field", &expr)).transpose()?,
        ignores_frequency: arguments.get("frequency").map(|expr| call.flag_of("frequency", &expr)).transpose()?
            == Some(false),
        function: name,
    };
    Ok(comparison.comparison()?)
}

/// Returns what stands for the left and for the right side: a column's name, or else SQL, which is also appended
/// to `expressions`.
fn operands(function: &str, expr: &Expr, expressions: &mut Vec<String>) -> Result<[String; 2]> {
    let both = equality_operands(expr).unwrap_or([expr; 2]);
    if !both.into_iter().all(names_a_column) {
        invalid!(
            "{function} takes a column's name without single quotes, an expression of columns, or left = right, but is {expr}"
        );
    }
    Ok(both.map(|operand| {
        value_name(operand).unwrap_or_else(|| {
            expressions.push(operand.to_string());
            operand.to_string()
        })
    }))
}

fn read_cleaning(call: &mut TableFunctionCall<'_>, arguments: &CallArguments) -> Result<Cleaning> {
    let normalize = arguments.get("normalize").map(|expr| call.choice_of("normalize", &expr, &Normalize::WORDS));
    let digits = arguments.get("digits").map(|expr| call.number_of("digits", &expr)).transpose()?;
    if digits.is_some_and(|digits| digits.fract() != 0.0) {
        invalid!("digits must be a whole number");
    }
    let (gaps, short_forms) = (arguments.get("gaps"), arguments.get("short_forms"));
    Ok(Cleaning {
        normalize: normalize.transpose()?,
        digits: digits.map(|digits| digits as usize),
        gaps: gaps.iter().flat_map(items).map(|gap| quoted(call, "a gap", gap)).collect::<Result<_>>()?,
        split: arguments.get("split").map(|expr| quoted(call, "split", &expr)).transpose()?,
        short_forms: short_forms
            .iter()
            .flat_map(items)
            .map(|pair| read_short_form(call, pair))
            .collect::<Result<_>>()?,
    })
}

fn read_short_form(call: &mut TableFunctionCall<'_>, pair: &Expr) -> Result<[String; 2]> {
    let Some([long, short]) = equality_operands(pair) else {
        invalid!("write each of short_forms as 'street' = 'st', but one is {pair}")
    };
    Ok([quoted(call, "a word", long)?, quoted(call, "a short form", short)?])
}

fn quoted(call: &mut TableFunctionCall<'_>, name: &str, expr: &Expr) -> Result<String> {
    match call.text_of(expr) {
        Some(text) => Ok(text),
        None => invalid!("{name} must be a text in single quotes, but is {expr}"),
    }
}

fn read_aliases(call: &mut TableFunctionCall<'_>, table: &Expr) -> Result<LogicalPlan> {
    let table = InputTable { plan: call.relation(table)?, role: "aliases" };
    let count = table.names().count();
    if count != 2 {
        invalid!("aliases takes a table of two columns, whose words stand for each other, but this has {count}");
    }
    (0..count).try_for_each(|index| table.kind(&LogicalExpr::from(table.column_at(index))).map(drop))?;
    Ok(table.plan)
}
