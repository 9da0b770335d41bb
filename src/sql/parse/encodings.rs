//! Refuses inputs that `PRL_ENCODE` made with different secrets or recipes.

use arrow::array::AsArray;
use arrow::datatypes::DataType;
use datafusion::dataframe::DataFrame;
use datafusion::logical_expr::{cast, lit};
use linkage_encode::{ENCODING_PREFIX, check_encodings};
use linkage_engine::column::Kind;
use linkage_io::block_on::block_on;
use linkage_io::error::Result;

use super::call::TableFunctionCall;
use super::input_table::InputTable;

pub const ENCODING: &str = "encoding";

/// A column of that name may well hold something else, so only values of our form count.
pub fn require_one_encoding(call: &TableFunctionCall<'_>, tables: &[InputTable]) -> Result<()> {
    let mut found = Vec::new();
    for table in tables {
        let Some(place) = table.names().position(|name| name == ENCODING) else { continue };
        let column = table.column_at(place).into();
        if Kind::of(&table.data_type(&column)?) != Some(Kind::Text) {
            continue;
        }
        let rows = DataFrame::new(call.resolver.state(call.context.context_provider().options()), table.plan.clone());
        let encoding = cast(column, DataType::Utf8);
        let ours = rows.filter(encoding.clone().like(lit(format!("{ENCODING_PREFIX}%"))))?;
        for batch in block_on(ours.select([encoding])?.distinct()?.limit(0, Some(2))?.collect())?? {
            found.extend(batch.column(0).as_string::<i32>().iter().flatten().map(str::to_owned));
        }
    }
    Ok(check_encodings(&found)?)
}
