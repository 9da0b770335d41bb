//! The inputs and arguments that all matching functions share.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::logical_expr::{Expr as LogicalExpr, ExprSchemable, LogicalPlan};
use datafusion::sql::sqlparser::ast::Expr;

use super::arguments::require_column_pair;
use super::call::Call;
use super::side::Side;
use crate::error::{Error, Result, invalid, list};
use crate::operator::Operator;
use crate::sql::logical::{MatchNode, MatchSpec, NodeInput};
use crate::syntax::each_part;

pub const ARGUMENTS: &[&str] = &["id", "only_if", "top_k", "one_to_one"];

const MOST_TOP_K: f64 = 1e9;

/// A left and a right expression.
pub type Pair = [LogicalExpr; 2];

/// The rows that a function returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// Each left row with its best matches, or alone.
    LeftJoin,
    /// Every matching pair, unless `top_k` says otherwise.
    AllPairs,
    /// The operator's own rows, without columns of the inputs.
    Summary,
}

pub struct Sides {
    pub sides: [Side; 2],
    pub keys: [Option<Column>; 2],
}

impl Sides {
    /// A single input is both sides, and needs a key.
    pub fn read(call: &mut Call<'_>) -> Result<Self> {
        let is_within = call.arguments.positional.len() == 1;
        let sides = if is_within {
            let plan = call.input(0)?;
            [plan.clone(), plan].map(|plan| Side { plan, role: "the table" })
        } else {
            [
                Side { plan: call.input(0)?, role: "the left input" },
                Side { plan: call.input(1)?, role: "the right input" },
            ]
        };
        let keys = match call.arguments.get("id") {
            Some(id) if id.to_string() == "NULL" => [None, None],
            Some(id) => {
                let [left, right] = require_column_pair("id", &id)?;
                [Some(sides[0].column(&left.value)?), Some(sides[1].column(&right.value)?)]
            }
            None => [sides[0].default_key()?, sides[1].default_key()?],
        };
        if is_within && (keys[0].is_none() || keys[0] != keys[1]) {
            invalid!(
                "the table needs a unique key; name it with id => .... Its columns are: {}",
                list(sides[0].names())
            );
        }
        Ok(Self { sides, keys })
    }

    pub fn columns(&self, [left, right]: [&str; 2]) -> Result<Pair> {
        Ok([self.sides[0].column(left)?.into(), self.sides[1].column(right)?.into()])
    }

    /// The node that runs the operator over these attributes.
    pub fn plan(
        &self,
        call: &mut Call<'_>,
        operator: Arc<dyn Operator>,
        output: Output,
        attributes: &[Pair],
        tables: Vec<LogicalPlan>,
    ) -> Result<LogicalPlan> {
        let top_k = top_k(call)?.unwrap_or(if output == Output::AllPairs { usize::MAX } else { 1 });
        let one_to_one = call.flag("one_to_one")?.unwrap_or(false);
        if one_to_one && top_k != 1 {
            invalid!("one_to_one => true gives each row one match at most, so top_k must be 1 or left out");
        }
        let input = |half: usize| -> Result<NodeInput> {
            Ok(NodeInput {
                plan: self.sides[half].plan.clone(),
                names: if output == Output::Summary { Vec::new() } else { output_names(&self.sides[half])? },
                key: self.keys[half].clone(),
                attributes: attributes.iter().map(|pair| pair[half].clone()).collect(),
            })
        };
        let spec = MatchSpec { operator, top_k, one_to_one, keeps_unmatched: output == Output::LeftJoin };
        let node = MatchNode::new(spec, [input(0)?, input(1)?], tables)?;
        let Some(mut only_if) = call.arguments.get("only_if") else { return Ok(node.into_plan()) };

        let schema = node.pair_schema()?;
        let has = |name: &str| schema.has_column_with_unqualified_name(name);
        each_part(&mut only_if, &mut |expr| {
            // Quotes keep a name's case, which the output columns have lost.
            if let Expr::Identifier(name) = expr
                && !has(&name.value)
                && has(&name.value.to_lowercase())
            {
                name.value = name.value.to_lowercase();
            }
        });
        let condition = call.context.sql_to_expr(only_if.clone(), &schema);
        let condition = condition.map_err(|error| Error::Invalid(format!("only_if: {}", error.message())))?;
        if !matches!(condition.get_type(&schema)?, DataType::Boolean | DataType::Null) {
            invalid!("only_if must be a condition, but is {only_if}");
        }
        Ok(node.with_condition(condition).into_plan())
    }
}

fn top_k(call: &mut Call<'_>) -> Result<Option<usize>> {
    let Some(expr) = call.arguments.get("top_k") else { return Ok(None) };
    match call.number_of("top_k", &expr) {
        Ok(number) if (1.0..=MOST_TOP_K).contains(&number) && number.fract() == 0.0 => Ok(Some(number as usize)),
        _ if call.text_of(&expr).is_some_and(|word| word.eq_ignore_ascii_case("all")) => Ok(Some(usize::MAX)),
        _ => invalid!("top_k must be a whole number from 1 to {MOST_TOP_K}, or 'all', but is {expr}"),
    }
}

/// In lower case, unless two would clash.
fn output_names(side: &Side) -> Result<Vec<Option<String>>> {
    let name = |name: &str| {
        if side.names().filter(|&other| other == name).count() > 1 {
            invalid!("{} has several columns called {name}; rename them in a subquery", side.role);
        }
        let lower = name.to_lowercase();
        Ok(if side.names().filter(|other| other.to_lowercase() == lower).count() > 1 { name.to_owned() } else { lower })
    };
    side.names().map(|column| name(column).map(Some)).collect()
}
