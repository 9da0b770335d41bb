//! The left and right input of a matching function, and the node that runs an operator over them.

use arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Expr as LogicalExpr, ExprSchemable, LogicalPlan};
use datafusion::sql::sqlparser::ast::{Expr, Ident};
use linkage_engine::link::model::sql::plain_name;
use linkage_engine::side::Side;
use linkage_io::error::{Error, Result, invalid, list};
use linkage_syntax::each_part;

use super::arguments::require_column_pair;
use super::call::TableFunctionCall;
use super::encodings::require_one_encoding;
use super::input_table::{InputTable, spans_rows};
use crate::sql::logical::{MatchNode, MatchSpec, NodeInput, OperatorSpec};

/// [`InputPair`] reads these named arguments itself.
pub const MATCH_ARGUMENTS: &[&str] = &["id", "only_if", "top_k", "one_to_one"];

const MAX_TOP_K: f64 = 1e9;

/// An expression over the left input, and one over the right input.
pub type ExprPair = [LogicalExpr; 2];

/// The rows that a function returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ResultShape {
    /// Each left row is returned with its best matches, or alone if it has none.
    LeftJoin,
    /// Every matching pair is returned, unless `top_k` limits them.
    AllPairs,
    /// A few left rows are returned with one right row each. The operator finds them again by their keys.
    Questions,
    /// The operator returns rows of its own, without columns of the inputs.
    Summary,
}

pub struct InputPair {
    pub tables: [InputTable; 2],
    pub keys: [Option<Column>; 2],
}

impl InputPair {
    /// Plans the inputs and finds their keys. A single input is joined with itself, and must have a key.
    pub fn read(call: &mut TableFunctionCall<'_>) -> Result<Self> {
        let is_self_join = call.arguments.positional.len() == 1;
        let tables = if is_self_join {
            let plan = call.input(0)?;
            [plan.clone(), plan].map(|plan| InputTable { plan, role: "the table" })
        } else {
            [
                InputTable { plan: call.input(0)?, role: "the left input" },
                InputTable { plan: call.input(1)?, role: "the right input" },
            ]
        };
        let keys = match call.arguments.get("id") {
            Some(id) if id.to_string() == "NULL" => [None, None],
            Some(id) => {
                let [left, right] = require_column_pair("id", &id)?;
                [Some(tables[Side::Left].column(&left.value)?), Some(tables[Side::Right].column(&right.value)?)]
            }
            None => [tables[Side::Left].default_key()?, tables[Side::Right].default_key()?],
        };
        if is_self_join && (keys[Side::Left].is_none() || keys[Side::Left] != keys[Side::Right]) {
            invalid!(
                "the table needs a unique key; name it with id => .... Its columns are: {}",
                list(tables[Side::Left].names())
            );
        }
        require_one_encoding(call, &tables[usize::from(is_self_join)..])?;
        Ok(Self { tables, keys })
    }

    pub fn columns(&self, [left, right]: [&str; 2]) -> Result<ExprPair> {
        Ok([self.tables[Side::Left].column(left)?.into(), self.tables[Side::Right].column(right)?.into()])
    }

    /// Plans the node that runs the operator over these attributes.
    pub fn plan(
        &self,
        call: &mut TableFunctionCall<'_>,
        operator: OperatorSpec,
        shape: ResultShape,
        attributes: &[ExprPair],
        argument_tables: Vec<LogicalPlan>,
    ) -> Result<LogicalPlan> {
        let top_k = top_k(call)?.unwrap_or(if shape == ResultShape::AllPairs { usize::MAX } else { 1 });
        let one_to_one = call.flag("one_to_one")?.unwrap_or(false);
        if one_to_one && top_k != 1 {
            invalid!("one_to_one => true gives each row one match at most, so top_k must be 1 or left out");
        }
        let input = |side: Side| -> Result<NodeInput> {
            Ok(NodeInput {
                plan: self.tables[side].plan.clone(),
                names: if shape == ResultShape::Summary { Vec::new() } else { output_names(&self.tables[side])? },
                key: self.keys[side].clone(),
                attributes: attributes.iter().map(|pair| pair[side].clone()).collect(),
            })
        };
        let spec = MatchSpec { operator, top_k, one_to_one, keeps_unmatched: shape == ResultShape::LeftJoin };
        let node = MatchNode::new(spec, [input(Side::Left)?, input(Side::Right)?], argument_tables)?;
        let Some(mut only_if) = call.arguments.get("only_if") else { return Ok(node.into_plan()) };

        let schema = node.pair_schema()?;
        let names = || schema.fields().iter().map(|field| field.name());
        each_part(&mut only_if, &mut |expr| {
            // A column may be spelled here in any way that the other arguments take.
            let Expr::Identifier(name) = expr else { return };
            let alike: Vec<&String> = names().filter(|own| plain_name(own) == plain_name(&name.value)).collect();
            let in_lower_case = names().find(|own| **own == name.value.to_lowercase());
            if !alike.contains(&&name.value)
                && let Some(found) = in_lower_case.or(alike.first().copied().filter(|_| alike.len() == 1))
            {
                *name = Ident::with_quote('"', found);
            }
        });
        let condition = call.context.sql_to_expr(only_if.clone(), &schema);
        let condition = condition.map_err(|error| Error::Invalid(format!("only_if: {}", error.message())))?;
        if condition.exists(|part| Ok(spans_rows(part)))? {
            invalid!(
                "only_if must decide from the two rows of a pair, but {only_if} needs other rows. Work out that part in \
                 an input's SELECT, and use its column here"
            );
        }
        if !matches!(condition.get_type(&schema)?, DataType::Boolean | DataType::Null) {
            invalid!("only_if must be a condition, but is {only_if}");
        }
        Ok(node.with_condition(condition).into_plan())
    }
}

fn top_k(call: &mut TableFunctionCall<'_>) -> Result<Option<usize>> {
    let Some(expr) = call.arguments.get("top_k") else { return Ok(None) };
    match call.number_of("top_k", &expr) {
        Ok(number) if (1.0..=MAX_TOP_K).contains(&number) && number.fract() == 0.0 => Ok(Some(number as usize)),
        _ if call.text_of(&expr).is_some_and(|word| word.eq_ignore_ascii_case("all")) => Ok(Some(usize::MAX)),
        _ => invalid!("top_k must be a whole number from 1 to {MAX_TOP_K}, or 'all', but is {expr}"),
    }
}

/// Returns the names of the table's output columns. They are in lower case, unless two would then clash.
fn output_names(table: &InputTable) -> Result<Vec<Option<String>>> {
    let name = |name: &str| {
        if table.names().filter(|&other| other == name).count() > 1 {
            invalid!("{} has several columns called {name}; rename them in a subquery", table.role);
        }
        let lower = name.to_lowercase();
        Ok(if table.names().filter(|other| other.to_lowercase() == lower).count() > 1 {
            name.to_owned()
        } else {
            lower
        })
    };
    table.names().map(|column| name(column).map(Some)).collect()
}
