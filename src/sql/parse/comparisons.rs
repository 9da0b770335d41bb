//! The argument `compare`.

use datafusion::sql::sqlparser::ast::Expr;

use super::arguments::{Arguments, function_call, items, require_column_pair};
use super::call::Call;
use super::matching::{Pair, Sides};
use crate::error::{Error, Result, invalid};
use crate::prl::Comparison;

pub fn read(call: &mut Call<'_>, sides: &Sides, compare: &Expr) -> Result<Vec<(Comparison, Pair)>> {
    if items(compare).is_empty() {
        invalid!("compare is empty; it needs a comparison, such as exact(surname, m => 0.95)");
    }
    items(compare).iter().map(|item| read_one(call, sides, item)).collect()
}

fn read_one(call: &mut Call<'_>, sides: &Sides, item: &Expr) -> Result<(Comparison, Pair)> {
    let Some((_, arguments)) = function_call(item).filter(|(name, _)| name == "exact") else {
        invalid!("compare: {item} is no comparison. The comparisons are: exact(column, m => ...)");
    };
    let arguments = Arguments::sort(arguments, 1..=1, &["m", "u", "frequency"])
        .map_err(|error| Error::Invalid(format!("{item}: {error}")))?;
    let names = require_column_pair("exact", &arguments.positional[0])?.map(|name| name.value.as_str());
    let columns = sides.columns(names)?;
    let field = sides.sides[0].column(names[0])?.name;
    let mut number = |name: &str| arguments.get(name).map(|expr| call.number_of(name, &expr)).transpose();
    let (Some(m), u) = (number("m")?, number("u")?) else {
        invalid!("{item} needs m, the chance that two records of one person agree: exact({field}, m => 0.95)");
    };
    let by_frequency = arguments.get("frequency").map_or(Ok(true), |expr| call.flag_of("frequency", &expr))?;
    Ok((Comparison::exact(&field, m, u, by_frequency)?, columns))
}
