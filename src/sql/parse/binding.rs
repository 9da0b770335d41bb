//! Ties a model and its rules to the columns of two inputs.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr as LogicalExpr, cast, lit};
use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr};
use linkage_engine::column::{Kind, element_type};
use linkage_engine::link::model::sql::plain_name;
use linkage_engine::link::model::{Comparison, Model, Reading};
use linkage_engine::link::{Inference, InputColumn, Rule};
use linkage_engine::side::Side;
use linkage_io::error::{Error, Result, invalid, list};
use linkage_syntax::{each_part, parse_model_expression, split_sql, without_parentheses};

use super::arguments::{column_pair, equality_operands, names_a_column, value_name};
use super::call::TableFunctionCall;
use super::input_pair::{ExprPair, InputPair};
use super::input_table::InputTable;
use super::leaves::Leaf;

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
    pub fn add(&mut self, pair: ExprPair) -> Result<usize> {
        let names = pair.each_ref().map(|expr| {
            expr.try_as_col().map_or_else(|| expr.human_display().to_string(), |column| column.name.clone())
        });
        match self.pairs.iter().position(|known| *known == pair) {
            Some(position) => Ok(position),
            None => self.add_as(pair, names),
        }
    }

    /// Adds the pair under these names, by which a model finds it, unless they are there already.
    fn add_as(&mut self, mut pair: ExprPair, names: [String; 2]) -> Result<usize> {
        if let Some(position) = self.columns.iter().position(|known| known.names == names) {
            return Ok(position);
        }
        let [left, right] = Side::BOTH.map(|side| self.inputs.tables[side].data_type(&pair[side]));
        let mut types = [left?, right?];
        // Midnight is read as a date, so both sides must have it at the same instant. A local zone knows the day best.
        if let [DataType::Timestamp(_, Some(left)), DataType::Timestamp(_, Some(right))] = &types
            && left != right
        {
            let (moved, zone) =
                if ["UTC", "+00:00"].contains(&&**right) { (Side::Right, left) } else { (Side::Left, right) };
            if let DataType::Timestamp(unit, _) = types[moved] {
                types[moved] = DataType::Timestamp(unit, Some(Arc::clone(zone)));
                pair[moved] = cast(pair[moved].clone(), types[moved].clone());
            }
        }
        self.columns.push(InputColumn { names, types });
        self.pairs.push(pair);
        Ok(self.pairs.len() - 1)
    }

    /// Fails unless both expressions are single values that can be compared, and so not lists.
    fn require_flat(&self, pair: &ExprPair) -> Result<()> {
        self.inputs.tables.iter().zip(pair).try_for_each(|(table, expr)| table.kind(expr).map(drop))
    }

    /// Adds a column or a field that only the right side reads, and returns its position and its name.
    pub fn right_value(&mut self, argument: &str, given: &Expr) -> Result<(usize, String)> {
        let (table, name) = (&self.inputs.tables[Side::Right], value_name(given));
        let Some(leaf) = name.map(|name| table.find_value(&name)).transpose()?.flatten() else {
            invalid!(
                "{argument} takes the name of a right column without single quotes, but is {given}. The columns are: {}",
                list(table.names())
            )
        };
        table.kind(&leaf.expr)?;
        Ok((self.add_as([lit(ScalarValue::Null), leaf.expr], [String::new(), leaf.name.clone()])?, leaf.name))
    }

    /// Adds the model's columns, and changes their names in the model to the spelling that the inputs use.
    pub fn model(&mut self, call: &mut TableFunctionCall<'_>, model: &mut Model) -> Result<()> {
        for (side, table) in Side::BOTH.into_iter().zip(&self.inputs.tables) {
            let names = model.comparisons.iter().flat_map(|comparison| {
                comparison
                    .columns
                    .iter()
                    .map(|names| &names[side])
                    .filter(|name| !comparison.expressions.contains(name))
            });
            let mut listed = HashSet::new();
            let missing: Vec<&String> =
                names.filter(|&name| matches!(table.find_value(name), Ok(None)) && listed.insert(name)).collect();
            if !missing.is_empty() {
                invalid!("{} has no column {}. Its columns are: {}", table.role, list(missing), list(table.names()));
            }
        }
        model.comparisons.iter_mut().try_for_each(|comparison| self.comparison(call, comparison))
    }

    fn comparison(&mut self, call: &mut TableFunctionCall<'_>, comparison: &mut Comparison) -> Result<()> {
        let is_named_after_its_column = comparison.field == comparison.columns[0][Side::Left];
        let (given, inputs) = (std::mem::take(&mut comparison.expressions), self.inputs);
        // This plans an entry, and respells it if it is a column or a field.
        let mut plan = |text: &mut String, side: Side| -> Result<LogicalExpr> {
            let (planned, name) = operand(&inputs.tables[side], text, given.contains(text), call)?;
            match name {
                Some(name) => *text = name,
                None => comparison.expressions.push(text.clone()),
            }
            Ok(planned)
        };
        for names in &mut comparison.columns {
            let pair = [plan(&mut names[Side::Left], Side::Left)?, plan(&mut names[Side::Right], Side::Right)?];
            for ((table, key), column) in inputs.tables.iter().zip(&inputs.keys).zip(&pair) {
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
                    (_, Some(_)) => {}
                    (Reading::List, None) => invalid!(
                        "overlap compares lists, and {} of {} is none; string_to_array makes one",
                        column.human_display(),
                        table.role
                    ),
                    _ => table.kind(column).map(drop)?,
                }
            }
            self.add_as(pair, names.clone())?;
        }
        if is_named_after_its_column {
            comparison.field = comparison.columns[0][Side::Left].clone();
        }
        for name in &mut comparison.moved_from {
            let pair = [plan(name, Side::Left)?, lit(ScalarValue::Null)];
            self.require_flat(&pair)?;
            if !self.columns.iter().any(|known| known.names[Side::Left] == *name) {
                self.add_as(pair, [name.clone(), String::new()])?;
            }
        }
        Ok(())
    }

    /// Adds all columns that could be compared. The operator pairs them, and chooses, once it has seen the data.
    pub fn candidates(&mut self, ignored: &[&str]) -> Result<Inference> {
        let [left, right] = &self.inputs.tables;
        let leaves = [left, right].map(|table| Leaf::all(table.plan.schema()));
        // A struct's name stands for all its fields.
        let covers = |given: &str, leaf: &Leaf| {
            let (given, name) = (plain_name(given), plain_name(&leaf.name));
            name == given || (leaf.expr.try_as_col().is_none() && name.starts_with(&format!("{given}.")))
        };
        for name in ignored.iter().filter(|name| !leaves.iter().flatten().any(|leaf| covers(name, leaf))) {
            // Neither input has the column, so this fails with a message that lists the left columns.
            left.column(name)?;
        }
        let mut inference = Inference::default();
        for side in Side::BOTH {
            // Samples and ties in learning follow the order of these columns, which must not be that of the input.
            let mut by_name: Vec<&Leaf> = leaves[side].iter().collect();
            by_name.sort_by_key(|leaf| (plain_name(&leaf.name), &leaf.name));
            for own in by_name {
                let other = self.inputs.tables[side.other()].find_value(&own.name)?;
                let is_key = |side: Side, leaf: &Leaf| {
                    leaf.expr.try_as_col().is_some_and(|own| self.inputs.keys[side].as_ref() == Some(own))
                };
                // The fields of a struct are paired by their values with a plain column of its name.
                let other = other.filter(|other| leaves[side.other()].iter().any(|leaf| leaf.name == other.name));
                if side == Side::Right && other.is_some() {
                    continue;
                }
                let is_comparable =
                    |leaf: &Leaf| Kind::of(element_type(&leaf.data_type).unwrap_or(&leaf.data_type)).is_some();
                let reason = if is_key(side, own) || other.as_ref().is_some_and(|other| is_key(side.other(), other)) {
                    "the key"
                } else if ignored.iter().any(|ignored| covers(ignored, own)) {
                    "ignored"
                } else if own.name.starts_with("__index_level_") {
                    "the index of pandas"
                } else if is_comparable(own) && other.iter().all(is_comparable) {
                    let positions =
                        if other.is_some() { &mut inference.same_named } else { &mut inference.one_sided[side] };
                    let (name, expr) =
                        other.map_or(("NULL".to_owned(), lit(ScalarValue::Null)), |other| (other.name, other.expr));
                    positions
                        .push(self.add_as(side.first([own.expr.clone(), expr]), side.first([own.name.clone(), name]))?);
                    continue;
                } else if other.is_some() {
                    "its type cannot be compared"
                } else {
                    ["only on the left", "only on the right"][side]
                };
                inference.left_out.push(format!("{} ({reason})", own.name));
            }
        }
        Ok(inference)
    }

    /// Adds the expressions of the blocking rules. With `both_ways`, a rule whose sides differ is followed by its mirror.
    pub fn rules(
        &mut self,
        call: &mut TableFunctionCall<'_>,
        rules: &[Expr],
        reading: Reading,
        both_ways: bool,
    ) -> Result<Vec<Rule>> {
        let mut bound = Vec::new();
        for rule in rules {
            let pairs = self.plan_rule(call, rule)?;
            let mirrored: Vec<ExprPair> = pairs.iter().map(|[left, right]| [right.clone(), left.clone()]).collect();
            let mirrored = (both_ways && mirrored.iter().any(|pair| !pairs.contains(pair))).then_some(mirrored);
            for (pairs, is_mirror) in [pairs].into_iter().chain(mirrored).zip([false, true]) {
                let columns = pairs.into_iter().map(|pair| self.add(pair)).collect::<Result<_>>()?;
                bound.push(Rule { sql: rule.to_string(), columns, reading, is_mirror });
            }
        }
        Ok(bound)
    }

    fn plan_rule(&self, call: &mut TableFunctionCall<'_>, rule: &Expr) -> Result<Vec<ExprPair>> {
        let values = match without_parentheses(rule) {
            Expr::Tuple(values) if !values.is_empty() => values.clone(),
            Expr::Array(_) => invalid!("block: write the rule {rule} in round brackets"),
            value => split_sql(value.clone(), &BinaryOperator::And),
        };
        let mut pairs = Vec::new();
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
                    .expression(&for_side(expr, side), call.context)
                    .map_err(|error| Error::Invalid(format!("block: {value}: {error}")))
            };
            let pair = [plan(Side::Left, left)?, plan(Side::Right, right)?];
            self.require_flat(&pair)?;
            pairs.push(pair);
        }
        Ok(pairs)
    }

    /// Adds the pairs of a left and a right column that a condition on the output columns needs to be equal, and
    /// returns their positions. Within one table, both must be the same column.
    pub fn equalities(&mut self, condition: Expr, is_self_join: bool) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for part in split_sql(without_parentheses(&condition).clone(), &BinaryOperator::And) {
            let Some([x, y]) = equality_operands(&part) else { continue };
            let columns =
                |[left, right]: [&Expr; 2]| Some([self.output(left, Side::Left)?, self.output(right, Side::Right)?]);
            let Some(pair) = columns([x, y]).or_else(|| columns([y, x])) else { continue };
            let [left, right] = Side::BOTH.map(|side| self.inputs.tables[side].data_type(&pair[side]));
            if are_equal_as_written([left?, right?]) && (!is_self_join || pair[Side::Left] == pair[Side::Right]) {
                positions.push(self.add(pair)?);
            }
        }
        Ok(positions)
    }

    /// The column of this side that an output column such as `a_born` comes from, if there is no doubt about it.
    fn output(&self, expr: &Expr, side: Side) -> Option<LogicalExpr> {
        let Expr::Identifier(name) = without_parentheses(expr) else { return None };
        let (table, name) = (&self.inputs.tables[side], plain_name(&name.value));
        let name = name.strip_prefix(["a_", "b_"][side])?;
        let mut found = table.names().enumerate().filter(|(_, own)| plain_name(own) == name);
        let (index, _) = found.next()?;
        found.next().is_none().then(|| table.column_at(index).into())
    }
}

/// Whether equal values of these two types always have the same text. Floats have two zeros, and a cast may read two
/// texts as one value.
fn are_equal_as_written(types: [DataType; 2]) -> bool {
    let kinds: [fn(&DataType) -> bool; 4] =
        [DataType::is_string, DataType::is_integer, |own| *own == DataType::Date32, |own| *own == DataType::Boolean];
    kinds.into_iter().any(|is_of_kind| types.iter().all(is_of_kind))
}

/// Plans an entry of a comparison's columns, which is a name or SQL. Also returns the name, if it is just a column or a
/// field.
fn operand(
    table: &InputTable,
    text: &str,
    is_sql: bool,
    call: &mut TableFunctionCall<'_>,
) -> Result<(LogicalExpr, Option<String>)> {
    let in_context = |error: Error| Error::Invalid(format!("the compared expression {text}: {error}"));
    let parsed =
        is_sql.then(|| parse_model_expression(text).map_err(Error::Invalid)).transpose().map_err(in_context)?;
    let name = parsed.as_ref().map_or(Some(text.to_owned()), value_name);
    if let Some(leaf) = name.map(|name| table.find_value(&name)).transpose()?.flatten() {
        return Ok((leaf.expr, Some(leaf.name)));
    }
    let planned = match parsed {
        Some(expr) => table.expression(&expr, call.context).map_err(in_context)?,
        None => table.column(text)?.into(),
    };
    let name = planned.try_as_col().map(|column| column.name.clone());
    Ok((planned, name))
}

/// Where a blocking rule names a column as `left = right`, this keeps the name for one side.
fn for_side(expr: &Expr, side: Side) -> Expr {
    let mut expr = expr.clone();
    each_part(&mut expr, &mut |expr| {
        if let Some(pair) = column_pair(expr) {
            *expr = Expr::Identifier(pair[side].clone());
        }
    });
    expr
}
