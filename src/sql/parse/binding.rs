//! Ties a model and its rules to the columns of two inputs.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr as LogicalExpr, lit};
use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr};
use linkage_engine::column::{Kind, element_type};
use linkage_engine::link::model::{Comparison, Model, Reading};
use linkage_engine::link::{Inference, InputColumn, MAX_ATTRIBUTES, Rule};
use linkage_engine::side::Side;
use linkage_syntax::{each_part, split_sql};

use super::arguments::{equality_operands, without_parentheses};
use super::call::TableFunctionCall;
use super::input_pair::{ExprPair, InputPair};
use crate::error::{Error, Result, invalid, list};

/// Collects the pairs of a left and a right expression that become the operator's attributes.
pub struct Binding<'a> {
    inputs: &'a InputPair,
    pub pairs: Vec<ExprPair>,
    pub columns: Vec<InputColumn>,
}

impl<'a> Binding<'a> {
    pub fn new(inputs: &'a InputPair) -> Self {
        Self { inputs, pairs: Vec::new(), columns: Vec::new() }
    }

    /// Adds the pair unless it is there already, and returns its position.
    fn add(&mut self, pair: ExprPair) -> Result<usize> {
        if let Some(position) = self.pairs.iter().position(|known| *known == pair) {
            return Ok(position);
        }
        let names = pair.each_ref().map(|expr| {
            expr.try_as_col().map_or_else(|| expr.human_display().to_string(), |column| column.name.clone())
        });
        self.columns.push(InputColumn {
            names,
            types: [
                self.inputs.tables[Side::Left].data_type(&pair[Side::Left])?,
                self.inputs.tables[Side::Right].data_type(&pair[Side::Right])?,
            ],
        });
        self.pairs.push(pair);
        Ok(self.pairs.len() - 1)
    }

    /// Fails unless both expressions are single values that can be compared, and so not lists.
    fn require_flat(&self, pair: &ExprPair) -> Result<()> {
        self.inputs.tables.iter().zip(pair).try_for_each(|(table, expr)| table.kind(expr).map(drop))
    }

    /// Adds the model's columns, and changes their names in the model to the spelling that the inputs use.
    pub fn model(&mut self, model: &mut Model) -> Result<()> {
        for (side, table) in Side::BOTH.into_iter().zip(&self.inputs.tables) {
            let names = model.comparisons.iter().flat_map(|comparison| &comparison.columns).map(|names| &names[side]);
            let missing: Vec<&String> = names.filter(|name| matches!(table.find(name), Ok(None))).collect();
            if !missing.is_empty() {
                invalid!("{} has no column {}. Its columns are: {}", table.role, list(missing), list(table.names()));
            }
        }
        model.comparisons.iter_mut().try_for_each(|comparison| self.comparison(comparison))
    }

    fn comparison(&mut self, comparison: &mut Comparison) -> Result<()> {
        let is_named_after_its_column = comparison.field == comparison.columns[0][Side::Left];
        for names in &mut comparison.columns {
            let pair = self.inputs.columns(names.each_ref().map(String::as_str))?;
            for ((table, key), column) in self.inputs.tables.iter().zip(&self.inputs.keys).zip(&pair) {
                if let Some(key) = key
                    && column.try_as_col() == Some(key)
                {
                    invalid!(
                        "{} is the key of {}, and a key is never compared. Name another with id => ..., or none with id => NULL",
                        key.name,
                        table.role
                    );
                }
                match (comparison.reading, element_type(&table.data_type(column)?).and_then(Kind::of)) {
                    (Reading::List | Reading::Cells, Some(_)) => {}
                    (Reading::List, None) => invalid!(
                        "overlap compares lists, and {} of {} is none; string_to_array makes one",
                        column.human_display(),
                        table.role
                    ),
                    _ => table.kind(column).map(drop)?,
                }
            }
            let position = self.add(pair)?;
            *names = self.columns[position].names.clone();
        }
        if is_named_after_its_column {
            comparison.field = comparison.columns[0][Side::Left].clone();
        }
        for name in &mut comparison.moved_from {
            let column = self.inputs.tables[Side::Left].column(name)?;
            *name = column.name.clone();
            let pair = [column.into(), lit(ScalarValue::Null)];
            self.require_flat(&pair)?;
            if !self.columns.iter().any(|known| known.names[Side::Left] == *name) {
                self.add(pair)?;
            }
        }
        Ok(())
    }

    /// Adds the columns that both inputs have. The operator chooses among them once it has seen the data.
    pub fn candidates(&mut self, ignored: &[&str]) -> Result<Inference> {
        let [left, right] = &self.inputs.tables;
        for name in ignored {
            if self.inputs.tables.iter().all(|table| matches!(table.find(name), Ok(None))) {
                // Neither input has the column, so this fails with a message that lists the left columns.
                left.column(name)?;
            }
        }
        let mut left_out = Vec::new();
        for (index, name) in left.names().enumerate() {
            let (own, other) = (left.column_at(index), right.find(name)?);
            let is_key = self.inputs.keys[Side::Left].as_ref() == Some(&own)
                || (other.is_some() && self.inputs.keys[Side::Right] == other);
            let pair = other.map(|other| [own, other].map(LogicalExpr::from));
            let reason = if is_key {
                "the key"
            } else if ignored.iter().any(|ignored| ignored.to_lowercase() == name.to_lowercase()) {
                "ignored"
            } else if let Some(pair) = pair {
                if self.are_comparable(&pair) {
                    self.add(pair)?;
                    continue;
                }
                "its type cannot be compared"
            } else {
                "only on the left"
            };
            left_out.push(format!("{name} ({reason})"));
        }
        left_out.extend(
            right
                .names()
                .filter(|name| matches!(left.find(name), Ok(None)))
                .map(|name| format!("{name} (only on the right)")),
        );
        if self.pairs.len() > MAX_ATTRIBUTES {
            invalid!(
                "the inputs share {} columns, and at most {MAX_ATTRIBUTES} can be compared. Leave some out with ignore => [...]",
                self.pairs.len()
            );
        }
        Ok(Inference { candidates: self.pairs.len(), left_out })
    }

    /// Returns whether both expressions are values that can be compared, or both are lists of such values.
    fn are_comparable(&self, pair: &ExprPair) -> bool {
        let is_list = |side: Side| {
            let data_type = self.inputs.tables[side].data_type(&pair[side]).ok()?;
            let element = element_type(&data_type);
            Kind::of(element.unwrap_or(&data_type))?;
            Some(element.is_some())
        };
        matches!((is_list(Side::Left), is_list(Side::Right)), (Some(left), Some(right)) if left == right)
    }

    /// Adds the expressions of a blocking rule.
    pub fn rule(&mut self, call: &mut TableFunctionCall<'_>, rule: &Expr, reading: Reading) -> Result<Rule> {
        let values = match without_parentheses(rule) {
            Expr::Tuple(values) if !values.is_empty() => values.clone(),
            Expr::Array(_) => invalid!("block: write the rule {rule} in round brackets"),
            value => split_sql(value.clone(), &BinaryOperator::And),
        };
        let mut columns = Vec::new();
        for value in &values {
            if !names_a_column(value) {
                invalid!(
                    "block: {value} names no column. Write columns without single quotes: block => [(surname, born)]"
                );
            }
            let [left, right] = equality_operands(value)
                .filter(|operands| operands.iter().all(|operand| names_a_column(operand)))
                .unwrap_or([value; 2]);
            let mut plan = |side: Side, expr: &Expr| {
                self.inputs.tables[side]
                    .expression(expr, side, call.context)
                    .map_err(|error| Error::Invalid(format!("block: {value}: {error}")))
            };
            let pair = [plan(Side::Left, left)?, plan(Side::Right, right)?];
            self.require_flat(&pair)?;
            columns.push(self.add(pair)?);
        }
        Ok(Rule { sql: rule.to_string(), columns, reading })
    }
}

fn names_a_column(expr: &Expr) -> bool {
    let mut names_one = false;
    each_part(&mut expr.clone(), &mut |expr| {
        names_one |= matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
    });
    names_one
}
