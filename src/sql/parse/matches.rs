//! The result of a matching function, as the input of another function, and its pairs laid out for a person.

use arrow::datatypes::DataType;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast, ident, lit};
use linkage_engine::side::Side;
use linkage_io::error::{Result, invalid, list};

use super::arguments::require_column_pair;
use super::call::TableFunctionCall;
use super::decisions::VERDICT;
use super::input_table::InputTable;
use crate::sql::logical::{MatchNode, MatchSpec, NodeInput, OperatorSpec};

pub const PREFIXES: [&str; 2] = ["a_", "b_"];

pub struct Matches {
    pub table: InputTable,
    /// The columns that hold the left and the right key.
    pub keys: [Column; 2],
}

impl Matches {
    /// Reads the call's first input, whose keys the argument `id` may name.
    pub fn read(call: &mut TableFunctionCall<'_>) -> Result<Self> {
        let plan = call.input(0)?;
        Self::of(call, plan)
    }

    pub fn of(call: &TableFunctionCall<'_>, plan: LogicalPlan) -> Result<Self> {
        let table = InputTable { plan, role: "the table of matches" };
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

    fn scores(&self) -> Result<[Option<Column>; 3]> {
        Ok([self.table.find("weight")?, self.table.find("probability")?, self.table.find("similarity")?])
    }

    /// The probability or the similarity, or else the weight. The flag is true for the weight.
    pub fn score(&self) -> Result<(Expr, bool)> {
        let [weight, probability, similarity] = self.scores()?;
        let is_weight = probability.is_none() && similarity.is_none();
        match probability.or(similarity).or(weight) {
            Some(score) => Ok((cast(score.into(), DataType::Float64), is_weight)),
            None => invalid!(
                "the table of matches has no probability, weight or similarity. Its columns are: {}",
                list(self.table.names())
            ),
        }
    }

    /// In a result without a status, every pair is a link.
    pub fn status(&self) -> Result<Expr> {
        Ok(self.table.find("status")?.map_or(lit("link"), Expr::from))
    }

    pub fn is_link(&self) -> Result<Expr> {
        Ok(self.status()?.eq(lit("link")))
    }

    /// Finds the column that divides the pairs into groups. A left column need not have its prefix.
    pub fn group_column(&self, name: &str) -> Result<Column> {
        let of_left = self.table.find(&format!("{}{name}", PREFIXES[Side::Left]))?;
        let column = self.table.find(name)?.or(of_left).map_or_else(|| self.table.column(name), Ok)?;
        self.table.kind(&column.clone().into()).map(|_| column)
    }

    /// Plans an operator that picks up to `rows` of the pairs that meet the condition. It reads their two keys, and then
    /// the `attributes`.
    pub fn pick(
        &self,
        operator: OperatorSpec,
        rows: usize,
        condition: Expr,
        attributes: Vec<Expr>,
    ) -> Result<LogicalPlanBuilder> {
        let right = NodeInput {
            plan: LogicalPlanBuilder::from(self.table.plan.clone()).filter(condition)?.build()?,
            names: (0..self.table.names().count()).map(|index| Some(index.to_string())).collect(),
            key: None,
            attributes: self.keys.iter().cloned().map(Expr::from).chain(attributes).collect(),
        };
        let left = NodeInput {
            plan: LogicalPlanBuilder::empty(true).build()?,
            names: Vec::new(),
            key: None,
            attributes: vec![lit(true)],
        };
        let spec = MatchSpec { operator, top_k: rows, one_to_one: false, keeps_unmatched: false };
        Ok(MatchNode::new(spec, [left, right], Vec::new())?.into_plan().into())
    }

    /// One of the table's columns, in the result of [`Self::pick`].
    pub fn picked(&self, column: &Column) -> Option<Expr> {
        let position = self.table.plan.schema().maybe_index_of_column(column)?;
        Some(ident(format!("b_{position}")).alias(&column.name))
    }

    /// The columns of a review: an empty verdict, the keys, the scores, and the values side by side. `value_of` gives the
    /// expression for a column of the matches.
    pub fn layout(&self, value_of: impl Fn(&Column) -> Option<Expr>) -> Result<Vec<Expr>> {
        let (scores, (paired, others)) = (self.scores()?, self.value_columns()?);
        let shown = self.keys.iter().chain(scores.iter().flatten()).chain(paired.iter().flatten()).chain(&others);
        Ok([lit(ScalarValue::Utf8(None)).alias(VERDICT)].into_iter().chain(shown.filter_map(value_of)).collect())
    }

    /// Returns the columns that both rows of a pair have, and then those that only one has.
    pub fn value_columns(&self) -> Result<(Vec<[Column; 2]>, Vec<Column>)> {
        let Self { table, keys } = self;
        let is_value =
            |column: &Column| !keys.contains(column) && PREFIXES.iter().any(|prefix| column.name.starts_with(prefix));
        let (mut paired, mut others) =
            (Vec::new(), Vec::from_iter(table.plan.schema().columns().into_iter().filter(is_value)));
        for left in others.clone() {
            if let Some(name) = left.name.strip_prefix(PREFIXES[Side::Left])
                && let Some(right) =
                    table.find(&format!("{}{name}", PREFIXES[Side::Right]))?.filter(|own| others.contains(own))
            {
                others.retain(|own| ![&left, &right].contains(&own));
                paired.push([left, right]);
            }
        }
        Ok((paired, others))
    }
}
