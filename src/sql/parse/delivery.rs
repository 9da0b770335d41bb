//! The argument `previous` of `PRL_CLUSTER`: one table of an earlier result's rows and the delivered ones.

use arrow::datatypes::DataType;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::expr_fn::binary_expr;
use datafusion::logical_expr::type_coercion::binary::type_union_coercion;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, Operator, cast, ident, lit};
use linkage_engine::column::holds_text;
use linkage_engine::constraints::PreviousColumns;
use linkage_io::error::{Result, invalid};

use super::input_table::InputTable;

/// A result with `previous` has these columns. They replace those of its inputs.
pub const ADDED_COLUMNS: [&str; 4] = ["cluster_id", "cluster_size", PREVIOUS_ID, IS_DELIVERED];
pub const PREVIOUS_ID: &str = "previous_cluster_id";
/// Until the result replaces it, this column tells whether a row is new, or differs from the one that it replaces.
const IS_DELIVERED: &str = "change";

/// `add` gives a column of a [`Delivery`]'s table its position among an operator's columns.
pub fn columns(mut add: impl FnMut(&str) -> Result<usize>) -> Result<PreviousColumns> {
    Ok(PreviousColumns { id: add(PREVIOUS_ID)?, is_delivered: add(IS_DELIVERED)? })
}

pub struct Delivery {
    /// It has each key once, the columns of both inputs, and the [`columns`] that an operator needs.
    pub table: InputTable,
    /// The names of the columns that only one of the inputs has.
    pub one_sided: Vec<String>,
}

/// One column of the table, as an expression over the delivered rows and one over the earlier ones.
struct SharedColumn {
    name: String,
    values: [Expr; 2],
    data_type: DataType,
}

impl Delivery {
    pub fn new(new: &InputTable, key: &Column, old: &InputTable) -> Result<Self> {
        old.column(&key.name)?;
        let is_kept = |column: &Column| !ADDED_COLUMNS.contains(&column.name.to_lowercase().as_str());
        let mut pairs = Vec::new();
        for column in new.plan.schema().columns().into_iter().filter(is_kept) {
            pairs.push([Some(column.clone()), old.find(&column.name)?]);
        }
        for column in old.plan.schema().columns().into_iter().filter(is_kept) {
            if !pairs.iter().any(|[_, paired]| paired.as_ref() == Some(&column)) {
                pairs.push([None, Some(column)]);
            }
        }
        let is_one_sided = |pair: &&[Option<Column>; 2]| pair.contains(&None);
        let one_sided =
            pairs.iter().filter(is_one_sided).flatten().flatten().map(|column| column.name.clone()).collect();
        let columns = pairs.into_iter().map(|pair| SharedColumn::of(pair, [new, old])).collect::<Result<Vec<_>>>()?;
        let key = columns.iter().position(|column| column.name == key.name).unwrap_or(0);

        let old_id: Expr = old.column("cluster_id")?.into();
        old.kind(&old_id)?;
        // An id that is made from a key may be negative.
        let id_type = match common_type("cluster_id", [columns[key].data_type.clone(), old.data_type(&old_id)?])? {
            unsigned if unsigned.is_unsigned_integer() => DataType::Int64,
            other => other,
        };
        let plan = merge([new, old], &columns, key, cast(old_id, id_type))?;
        Ok(Self { table: InputTable { plan, role: new.role }, one_sided })
    }
}

/// The delivered rows, each with the id of the row that it replaces, and then the old rows that none replaces.
fn merge([new, old]: [&InputTable; 2], columns: &[SharedColumn], key: usize, old_id: Expr) -> Result<LogicalPlan> {
    let name = |side: usize, index: usize| format!("{}_{index}", ["new", "old"][side]);
    let values = |side: usize| {
        columns.iter().enumerate().map(move |(index, own)| own.values[side].clone().alias(name(side, index)))
    };
    let new = LogicalPlanBuilder::from(new.plan.clone()).project(values(0))?;
    let old = LogicalPlanBuilder::from(old.plan.clone()).project(values(1).chain([old_id.alias(PREVIOUS_ID)]))?;
    let has_same_key = [ident(name(0, key)).eq(ident(name(1, key)))];
    let differs = (0..columns.len())
        .filter(|&index| columns[index].data_type != DataType::Null)
        .map(|index| binary_expr(ident(name(0, index)), Operator::IsDistinctFrom, ident(name(1, index))))
        .fold(ident(PREVIOUS_ID).is_null(), Expr::or);
    let output = |side: usize, is_delivered: Expr| {
        let own = columns.iter().enumerate().map(move |(index, own)| ident(name(side, index)).alias(&own.name));
        own.chain([ident(PREVIOUS_ID), is_delivered.alias(IS_DELIVERED)])
    };
    let delivered = new.clone().join_on(old.clone().build()?, JoinType::Left, has_same_key.clone())?;
    let kept = old.join_on(new.build()?, JoinType::LeftAnti, has_same_key)?;
    Ok(kept.project(output(1, lit(false)))?.union(delivered.project(output(0, differs))?.build()?)?.build()?)
}

impl SharedColumn {
    fn of(pair: [Option<Column>; 2], tables: [&InputTable; 2]) -> Result<Self> {
        let name = pair.iter().flatten().next().map_or(String::new(), |column| column.name.clone());
        let values = pair.map(|column| column.map_or(lit(ScalarValue::Null), Expr::from));
        let data_type = common_type(&name, [tables[0].data_type(&values[0])?, tables[1].data_type(&values[1])?])?;
        Ok(Self { name, values: values.map(|value| cast(value, data_type.clone())), data_type })
    }
}

/// A file's types follow from its values, so they may change between deliveries. Text keeps every value.
pub fn common_type(name: &str, types: [DataType; 2]) -> Result<DataType> {
    let is_flat_text = |own: &DataType| holds_text(own) && !own.is_nested();
    match types {
        [DataType::Null, other] | [other, DataType::Null] => Ok(other),
        [new, old] if new == old => Ok(new),
        [text, other] | [other, text] if is_flat_text(&text) && !other.is_nested() => Ok(DataType::Utf8View),
        [new, old] => match type_union_coercion(&new, &old) {
            Some(common) => Ok(common),
            None => invalid!(
                "{name} has the type {new} in the table, and {old} in previous. Cast one of them in a subquery"
            ),
        },
    }
}
