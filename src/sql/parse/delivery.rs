//! The argument `previous` of `PRL_CLUSTER`: one table of an earlier result's rows and the delivered ones.

use arrow::datatypes::DataType;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::expr_fn::binary_expr;
use datafusion::logical_expr::type_coercion::binary::type_union_coercion;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, Operator, cast, ident, lit};
use linkage_engine::column::holds_text;
use linkage_engine::constraints::PreviousColumns;
use linkage_engine::entities::EXPLAINING_COLUMNS;
use linkage_io::error::{Result, invalid};

use super::input_pair::ExprPair;
use super::input_table::InputTable;

/// A result with `previous` has these columns. They replace those of its inputs.
pub const ADDED_COLUMNS: [&str; 4] = ["cluster_id", "cluster_size", PREVIOUS_ID, CHANGE];
pub const PREVIOUS_ID: &str = "previous_cluster_id";
pub const CHANGE: &str = "change";
/// This column tells whether a row is new, or differs from the one that it replaces.
pub const IS_DELIVERED: &str = "(is delivered)";

pub struct Delivery {
    /// It has each key once, the columns of both inputs, and the [`columns`](Self::columns) that an operator needs.
    pub table: InputTable,
    /// The old rows that a delivered one replaces with other values, in the same columns.
    replaced: LogicalPlan,
    pub key: String,
    /// The columns of the argument `agree_in`.
    pub agree_in: Vec<String>,
    /// The names of the columns that only one of the inputs has.
    pub one_sided: Vec<String>,
}

/// The table without the columns that `details` has added to an earlier result. They would be out of date, and name
/// rows that have been removed since.
pub fn without_explanation(table: InputTable) -> Result<InputTable> {
    let found = EXPLAINING_COLUMNS.into_iter().map(|name| table.find(name)).collect::<Result<Vec<_>>>()?;
    // A column called `details` may be the user's own.
    if found[0].is_none() || found[2].is_none() {
        return Ok(table);
    }
    let kept = table.plan.schema().columns().into_iter().filter(|own| !found.contains(&Some(own.clone())));
    Ok(InputTable {
        plan: LogicalPlanBuilder::from(table.plan.clone()).project(kept.map(Expr::from))?.build()?,
        ..table
    })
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
        let old_change = old.find(PREVIOUS_ID)?.and(old.find(CHANGE)?).map_or(lit(ScalarValue::Null), Expr::from);
        let state = [cast(old_id, id_type).alias(PREVIOUS_ID), cast(old_change, DataType::Utf8View).alias(CHANGE)];
        let [plan, replaced] = merge([new, old], &columns, key, state)?;
        let (table, key) = (InputTable { plan, role: new.role }, columns[key].name.clone());
        Ok(Self { table, replaced, key, agree_in: Vec::new(), one_sided })
    }

    /// `add` gives a column of the table its position among an operator's columns.
    pub fn columns(&self, mut add: impl FnMut(&str) -> Result<usize>) -> Result<PreviousColumns> {
        Ok(PreviousColumns {
            id: add(PREVIOUS_ID)?,
            is_delivered: add(IS_DELIVERED)?,
            change: add(CHANGE)?,
            agree_in: self.agree_in.iter().map(|name| add(name)).collect::<Result<_>>()?,
        })
    }

    /// The earlier versions of the replaced rows, as an operator with these columns reads them.
    pub fn replaced_rows(&self, columns: &[ExprPair]) -> Result<LogicalPlan> {
        let values = columns.iter().enumerate().map(|(index, [left, _])| left.clone().alias(index.to_string()));
        Ok(LogicalPlanBuilder::from(self.replaced.clone()).project(values)?.build()?)
    }
}

/// Returns the old rows that none replaces, and then the delivered ones, each with the `state` of the row that it
/// replaces. With those come the replaced rows.
fn merge(
    [new, old]: [&InputTable; 2],
    columns: &[SharedColumn],
    key: usize,
    state: [Expr; 2],
) -> Result<[LogicalPlan; 2]> {
    let name = |side: usize, index: usize| format!("{}_{index}", ["new", "old"][side]);
    let values = |side: usize| {
        columns.iter().enumerate().map(move |(index, own)| own.values[side].clone().alias(name(side, index)))
    };
    let new = LogicalPlanBuilder::from(new.plan.clone()).project(values(0))?;
    let old = LogicalPlanBuilder::from(old.plan.clone()).project(values(1).chain(state))?;
    let has_same_key = [ident(name(0, key)).eq(ident(name(1, key)))];
    let differs = (0..columns.len())
        .filter(|&index| columns[index].data_type != DataType::Null)
        .map(|index| binary_expr(ident(name(0, index)), Operator::IsDistinctFrom, ident(name(1, index))))
        .fold(ident(PREVIOUS_ID).is_null(), Expr::or);
    let output = |side: usize, is_delivered: Expr| {
        let own = columns.iter().enumerate().map(move |(index, own)| ident(name(side, index)).alias(&own.name));
        own.chain([ident(PREVIOUS_ID), ident(CHANGE), is_delivered.alias(IS_DELIVERED)])
    };
    let delivered = new.clone().join_on(old.clone().build()?, JoinType::Left, has_same_key.clone())?;
    let kept = old.join_on(new.build()?, JoinType::LeftAnti, has_same_key)?;
    let is_replaced = differs.clone().and(ident(name(1, key)).is_not_null());
    let replaced = delivered.clone().filter(is_replaced)?.project(output(1, lit(false)))?;
    let all = kept.project(output(1, lit(false)))?.union(delivered.project(output(0, differs))?.build()?)?;
    Ok([all.build()?, replaced.build()?])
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
