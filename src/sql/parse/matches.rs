//! The result of a matching function, as the input of another function.

use datafusion::common::Column;
use linkage_engine::side::Side;
use linkage_io::error::Result;

use super::arguments::require_column_pair;
use super::call::TableFunctionCall;
use super::input_table::InputTable;

pub const PREFIXES: [&str; 2] = ["a_", "b_"];

pub struct Matches {
    pub table: InputTable,
    /// The columns that hold the left and the right key.
    pub keys: [Column; 2],
}

impl Matches {
    /// Reads the call's first input, whose keys the argument `id` may name.
    pub fn read(call: &mut TableFunctionCall<'_>) -> Result<Self> {
        let table = InputTable { plan: call.input(0)?, role: "the table of matches" };
        let id = call.arguments.get("id");
        let id = id.as_ref().map(|id| require_column_pair("id", id)).transpose()?;
        let key = |side: Side| {
            let by_id = format!("{}{}", PREFIXES[side], id.map_or("id", |names| &names[side].value));
            let first = table
                .names()
                .find(|name| name.to_lowercase().starts_with(PREFIXES[side]))
                .filter(|name| name.to_lowercase().ends_with("_id"));
            table.column(if id.is_some() || table.find(&by_id)?.is_some() { &by_id } else { first.unwrap_or(&by_id) })
        };
        Ok(Self { keys: [key(Side::Left)?, key(Side::Right)?], table })
    }
}
