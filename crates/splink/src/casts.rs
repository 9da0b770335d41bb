//! DuckDB's casts. A value that it would refuse gives NULL, as with `TRY_CAST`.

use crate::cell::Cell;
use crate::functions::Function;

/// `name` is that of a type, in lower case.
pub fn cast_to(name: &str) -> Option<Function> {
    Some(match name {
        "float" | "real" => |cells| Some(Cell::Double(f64::from(number(&cells[0])? as f32))),
        "double" | "float8" => |cells| number(&cells[0]).map(Cell::Double),
        "int" | "integer" => |cells| Some(Cell::integer(i32::try_from(integer(&cells[0])?).ok()?.into())),
        "bigint" => |cells| Some(Cell::integer(i64::try_from(integer(&cells[0])?).ok()?.into())),
        "date" => |cells| Some(Cell::Date(cells[0].timestamp()?.date())),
        "timestamp" => |cells| cells[0].timestamp().map(Cell::Timestamp),
        "text" | "varchar" | "string" => |cells| Some(Cell::Text(cells[0].text()?.into_owned())),
        _ => return None,
    })
}

fn number(cell: &Cell) -> Option<f64> {
    match cell {
        Cell::Text(text) => text.trim().parse().ok(),
        Cell::Date(_) | Cell::Timestamp(_) => None,
        other => other.number(),
    }
}

/// A half goes to the even neighbour if it is a double, and else away from zero.
fn integer(cell: &Cell) -> Option<i128> {
    match cell {
        Cell::Exact(number) => number.rounded(),
        Cell::Text(text) => integer(&Cell::parse_number(text)?),
        other => number(other).filter(|number| number.is_finite()).map(|number| number.round_ties_even() as i128),
    }
}
