//! The argument `remove` of `PRL_CLUSTER`: the keys whose rows leave a registry.

use arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, ident, try_cast};
use linkage_engine::column::holds_text;
use linkage_io::error::Result;

use super::delivery::common_type;
use super::input_table::InputTable;

const KEY: &str = "(removed)";
/// It holds every integer, and enough decimals that a text such as `5.5` is not rounded to one.
const EXACT_NUMBER: DataType = DataType::Decimal128(38, 18);

pub struct Removal {
    keys: LogicalPlan,
    key_type: DataType,
    /// The keys that none of the tables so far has had.
    pub unknown_keys: LogicalPlan,
}

impl Removal {
    /// The keys are the only column of `removed`, or that with the key's name.
    pub fn new(removed: &InputTable, key: &str) -> Result<Self> {
        let column =
            Expr::from(if removed.names().count() == 1 { removed.column_at(0) } else { removed.column(key)? });
        removed.kind(&column)?;
        let key_type = removed.data_type(&column)?;
        let given = LogicalPlanBuilder::from(removed.plan.clone()).filter(column.clone().is_not_null())?;
        let keys = given.project([column.alias(KEY)])?.distinct()?.build()?;
        Ok(Self { unknown_keys: keys.clone(), keys, key_type })
    }

    /// Returns the table without the removed rows.
    pub fn apply(&mut self, table: InputTable, key: &str) -> Result<InputTable> {
        let own = Expr::from(table.column(key)?);
        let data_type = match table.data_type(&own)? {
            // As in decisions, an integer may be spelled `007` or `7.0`.
            integer if integer.is_integer() && holds_text(&self.key_type) => EXACT_NUMBER,
            other => common_type(key, [other, self.key_type.clone()])?,
        };
        let is_removed = try_cast(own, data_type.clone()).eq(try_cast(ident(KEY), data_type));
        let unmatched = |rows: &LogicalPlan, others: &LogicalPlan| {
            let rows = LogicalPlanBuilder::from(rows.clone());
            rows.join_on(others.clone(), JoinType::LeftAnti, [is_removed.clone()])?.build()
        };
        self.unknown_keys = unmatched(&self.unknown_keys, &table.plan)?;
        Ok(InputTable { plan: unmatched(&table.plan, &self.keys)?, ..table })
    }
}
