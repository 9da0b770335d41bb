//! Ties a model and its rules to the columns of two inputs.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr as LogicalExpr, lit};
use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr};

use super::arguments::{halves, without_parentheses};
use super::call::Call;
use super::matching::{Pair, Sides};
use crate::column::{Kind, element_type};
use crate::error::{Error, Result, invalid, list};
use crate::prl::model::{Comparison, Model, Reading};
use crate::prl::{Inference, InputColumn, MAX_ATTRIBUTES, Rule, split_sql};
use crate::syntax::each_part;

/// The columns and expressions that the operator will be given.
pub struct Binding<'a> {
    sides: &'a Sides,
    pub pairs: Vec<Pair>,
    pub columns: Vec<InputColumn>,
}

impl<'a> Binding<'a> {
    pub fn new(sides: &'a Sides) -> Self {
        Self { sides, pairs: Vec::new(), columns: Vec::new() }
    }

    fn add(&mut self, pair: Pair) -> Result<usize> {
        if let Some(position) = self.pairs.iter().position(|known| *known == pair) {
            return Ok(position);
        }
        let names = pair.each_ref().map(|expr| {
            expr.try_as_col().map_or_else(|| expr.human_display().to_string(), |column| column.name.clone())
        });
        self.columns.push(InputColumn {
            names,
            types: [self.sides.sides[0].data_type(&pair[0])?, self.sides.sides[1].data_type(&pair[1])?],
        });
        self.pairs.push(pair);
        Ok(self.pairs.len() - 1)
    }

    fn require_flat(&self, pair: &Pair) -> Result<()> {
        self.sides.sides.iter().zip(pair).try_for_each(|(side, expr)| side.kind(expr).map(drop))
    }

    /// Replaces the names in the model by those that the inputs use.
    pub fn model(&mut self, model: &mut Model) -> Result<()> {
        for (half, side) in self.sides.sides.iter().enumerate() {
            let names = model.comparisons.iter().flat_map(|comparison| &comparison.columns).map(|names| &names[half]);
            let missing: Vec<&String> = names.filter(|name| matches!(side.find(name), Ok(None))).collect();
            if !missing.is_empty() {
                invalid!("{} has no column {}. Its columns are: {}", side.role, list(missing), list(side.names()));
            }
        }
        model.comparisons.iter_mut().try_for_each(|comparison| self.comparison(comparison))
    }

    fn comparison(&mut self, comparison: &mut Comparison) -> Result<()> {
        let is_named_after_its_column = comparison.field == comparison.columns[0][0];
        for names in &mut comparison.columns {
            let pair = self.sides.columns(names.each_ref().map(String::as_str))?;
            for ((side, key), column) in self.sides.sides.iter().zip(&self.sides.keys).zip(&pair) {
                if let Some(key) = key.as_ref().filter(|&key| column.try_as_col() == Some(key)) {
                    invalid!(
                        "{} is the key of {}, and a key is never compared. Name another with id => ..., or none with id => NULL",
                        key.name,
                        side.role
                    );
                }
                match (comparison.reading, element_type(&side.data_type(column)?).and_then(Kind::of)) {
                    (Reading::List | Reading::Cells, Some(_)) => {}
                    (Reading::List, None) => invalid!(
                        "overlap compares lists, and {} of {} is none; string_to_array makes one",
                        column.human_display(),
                        side.role
                    ),
                    _ => side.kind(column).map(drop)?,
                }
            }
            let position = self.add(pair)?;
            *names = self.columns[position].names.clone();
        }
        if is_named_after_its_column {
            comparison.field = comparison.columns[0][0].clone();
        }
        for name in &mut comparison.moved_from {
            let column = self.sides.sides[0].column(name)?;
            *name = column.name.clone();
            let pair = [column.into(), lit(ScalarValue::Null)];
            self.require_flat(&pair)?;
            if !self.columns.iter().any(|known| known.names[0] == *name) {
                self.add(pair)?;
            }
        }
        Ok(())
    }

    /// Adds the columns that both inputs have, for the data to decide on.
    pub fn candidates(&mut self, ignored: &[&str]) -> Result<Inference> {
        let [left, right] = &self.sides.sides;
        for name in
            ignored.iter().filter(|name| self.sides.sides.iter().all(|side| matches!(side.find(name), Ok(None))))
        {
            left.column(name)?;
        }
        let mut left_out = Vec::new();
        for (index, name) in left.names().enumerate() {
            let (own, other) = (left.column_at(index), right.find(name)?);
            let is_key = self.sides.keys[0].as_ref() == Some(&own) || (other.is_some() && self.sides.keys[1] == other);
            let pair = other.map(|other| [own, other].map(LogicalExpr::from));
            let shape = |half: usize, pair: &Pair| {
                let data_type = self.sides.sides[half].data_type(&pair[half]).ok()?;
                Kind::of(element_type(&data_type).unwrap_or(&data_type)).map(|_| element_type(&data_type).is_some())
            };
            let reason = match pair {
                _ if is_key => "the key",
                _ if ignored.iter().any(|ignored| ignored.to_lowercase() == name.to_lowercase()) => "ignored",
                None => "only on the left",
                Some(pair) if shape(0, &pair).is_none() || shape(0, &pair) != shape(1, &pair) => {
                    "its type cannot be compared"
                }
                Some(pair) => {
                    self.add(pair)?;
                    continue;
                }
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

    pub fn rule(&mut self, call: &mut Call<'_>, rule: &Expr, reading: Reading) -> Result<Rule> {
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
            let [left, right] =
                halves(value).filter(|halves| halves.iter().all(|half| names_a_column(half))).unwrap_or([value; 2]);
            let mut plan = |half: usize, expr: &Expr| {
                self.sides.sides[half]
                    .expression(expr, half, call.context)
                    .map_err(|error| Error::Invalid(format!("block: {value}: {error}")))
            };
            let pair = [plan(0, left)?, plan(1, right)?];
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
