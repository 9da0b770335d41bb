//! Reads the argument `compare`, a list of calls such as `name(surname)`, as the comparisons of a model.

use datafusion::sql::sqlparser::ast::Expr;
use linkage_engine::link::model::{Comparison, library};

use super::arguments::{CallArguments, function_call, items, require_column_pair};
use super::call::TableFunctionCall;
use crate::error::{Error, Result, count_in, invalid};

pub fn read(call: &mut TableFunctionCall<'_>, compare: &Expr) -> Result<Vec<Comparison>> {
    if items(compare).is_empty() {
        invalid!("compare is empty; give comparisons such as name(surname), or leave it out");
    }
    items(compare)
        .iter()
        .map(|item| read_one(call, item).map_err(|error| Error::Invalid(format!("{item}: {error}"))))
        .collect()
}

fn read_one(call: &mut TableFunctionCall<'_>, item: &Expr) -> Result<Comparison> {
    let Some((name, arguments)) = function_call(item) else {
        invalid!("write a comparison as a call, such as name({item})")
    };
    let takes = library::find(&name)?.columns.clone();
    let mut arguments =
        CallArguments::parse(arguments, *takes.start()..=takes.end() + 1, &["m", "u", "frequency", "moved_from"])?;
    // The last positional argument gives the thresholds if it is a list, or a constant other than text.
    let thresholds = arguments.positional.pop_if(|last| {
        matches!(last, Expr::Array(_)) || !call.constant(last).is_null() && call.text_of(last).is_none()
    });
    if !takes.contains(&arguments.positional.len()) {
        invalid!("{name} takes {} columns", count_in(&takes));
    }
    let names = |expr: &Expr| require_column_pair(&name, expr).map(|pair| pair.map(|name| name.value.clone()));
    let mut numbers = |name: &str, given: Option<Expr>| {
        given.map(|given| items(&given).iter().map(|item| call.number_of(name, item)).collect()).transpose()
    };
    let moved_from = arguments.get("moved_from");
    let comparison = library::ComparisonCall {
        columns: arguments.positional.iter().map(names).collect::<Result<_>>()?,
        moved_from: moved_from
            .iter()
            .flat_map(items)
            .map(|expr| names(expr).map(|[left, _]| left))
            .collect::<Result<_>>()?,
        thresholds: numbers("a threshold", thresholds)?,
        m: numbers("m", arguments.get("m"))?,
        u: numbers("u", arguments.get("u"))?,
        ignores_frequency: arguments.get("frequency").map(|expr| call.flag_of("frequency", &expr)).transpose()?
            == Some(false),
        function: name,
    };
    Ok(comparison.comparison()?)
}
