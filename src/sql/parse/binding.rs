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

use super::arguments::{column_pair, equality_operands, names_a_column};
use super::call::TableFunctionCall;
use super::input_pair::{ExprPair, InputPair};
use super::input_table::InputTable;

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
                names.filter(|&name| matches!(table.find(name), Ok(None)) && listed.insert(name)).collect();
            if !missing.is_empty() {
                invalid!("{} has no column {}. Its columns are: {}", table.role, list(missing), list(table.names()));
            }
        }
        model.comparisons.iter_mut().try_for_each(|comparison| self.comparison(call, comparison))
    }

    fn comparison(&mut self, call: &mut TableFunctionCall<'_>, comparison: &mut Comparison) -> Result<()> {
        let is_named_after_its_column = comparison.field == comparison.columns[0][Side::Left];
        let (given, inputs) = (std::mem::take(&mut comparison.expressions), self.inputs);
        // This plans an entry, and respells it if it is a column.
        let mut plan = |text: &mut String, side: Side| -> Result<LogicalExpr> {
            let planned = operand(&inputs.tables[side], text, given.contains(text), call)?;
            match planned.try_as_col() {
                Some(column) => text.clone_from(&column.name),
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
                    (Reading::List | Reading::Cells, Some(_)) => {}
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
        for name in ignored {
            if self.inputs.tables.iter().all(|table| matches!(table.find(name), Ok(None))) {
                // Neither input has the column, so this fails with a message that lists the left columns.
                left.column(name)?;
            }
        }
        let mut inference = Inference::default();
        for (side, table) in Side::BOTH.into_iter().zip([left, right]) {
            // Samples and ties in learning follow the order of these columns, which must not be that of the input.
            let mut by_name: Vec<(usize, &str)> = table.names().enumerate().collect();
            by_name.sort_by_key(|&(_, name)| (plain_name(name), name));
            for (index, name) in by_name {
                let (own, other) = (table.column_at(index), self.inputs.tables[side.other()].find(name)?);
                if side == Side::Right && other.is_some() {
                    continue;
                }
                let is_key = self.inputs.keys[side].as_ref() == Some(&own)
                    || (other.is_some() && self.inputs.keys[side.other()] == other);
                let has_namesake = other.is_some();
                let pair = side.first([own.into(), other.map_or(lit(ScalarValue::Null), LogicalExpr::from)]);
                let reason = if is_key {
                    "the key"
                } else if ignored.iter().any(|ignored| plain_name(ignored) == plain_name(name)) {
                    "ignored"
                } else if name.starts_with("__index_level_") {
                    "the index of pandas"
                } else if self.are_comparable(&pair) {
                    let position = self.add(pair)?;
                    if has_namesake { &mut inference.same_named } else { &mut inference.one_sided[side] }
                        .push(position);
                    continue;
                } else if has_namesake {
                    "its type cannot be compared"
                } else {
                    ["only on the left", "only on the right"][side]
                };
                inference.left_out.push(format!("{name} ({reason})"));
            }
        }
        Ok(inference)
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

/// Plans an entry of a comparison's columns, which is a name or SQL.
fn operand(table: &InputTable, text: &str, is_sql: bool, call: &mut TableFunctionCall<'_>) -> Result<LogicalExpr> {
    if !is_sql {
        return Ok(table.column(text)?.into());
    }
    let planned =
        parse_model_expression(text).map_err(Error::Invalid).and_then(|expr| table.expression(&expr, call.context));
    planned.map_err(|error| Error::Invalid(format!("the compared expression {text}: {error}")))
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
