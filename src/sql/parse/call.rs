//! A table function, and a call of it whose arguments are being read as constants and as relations.

use std::ops::RangeInclusive;

use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::planner::RelationPlannerContext;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr as LogicalExpr, LogicalPlan};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArguments, Ident, ObjectName, TableFactor, TableFunctionArgs,
};
use linkage_engine::runtime::Code;
use linkage_io::error::{Error, Result, invalid, list};
use linkage_syntax::plain_table;

use super::arguments::{CallArguments, quoted_path, quoted_text};
use super::resolver::TableResolver;
use crate::sql::listener_of;

pub struct TableFunction {
    pub name: &'static str,
    /// How many inputs may come before the named arguments.
    pub inputs: RangeInclusive<usize>,
    /// The names of the named arguments, in groups that functions can share.
    pub arguments: &'static [&'static [&'static str]],
    pub plan: fn(&mut TableFunctionCall<'_>) -> Result<LogicalPlan>,
}

pub struct TableFunctionCall<'a> {
    pub arguments: CallArguments,
    pub context: &'a mut dyn RelationPlannerContext,
    pub resolver: &'a TableResolver,
    /// These columns are never chosen for comparison, as if `ignore` named them.
    pub implicitly_ignored: Vec<String>,
}

impl TableFunctionCall<'_> {
    /// Returns the value of a constant expression, or NULL if the expression is not constant.
    pub fn constant(&mut self, expr: &Expr) -> ScalarValue {
        let (schema, simplifier) = (DFSchema::empty(), ExprSimplifier::new(SimplifyContext::default()));
        let planned = self.context.sql_to_expr(expr.clone(), &schema);
        match planned.and_then(|expr| simplifier.simplify(simplifier.coerce(expr, &schema)?)) {
            Ok(LogicalExpr::Literal(value, _)) => value,
            _ => ScalarValue::Null,
        }
    }

    pub fn number_of(&mut self, name: &str, expr: &Expr) -> Result<f64> {
        let value = self.constant(expr);
        if value.data_type().is_numeric()
            && let Ok(ScalarValue::Float64(Some(number))) = value.cast_to(&DataType::Float64)
            && number.is_finite()
        {
            return Ok(number);
        }
        invalid!("{name} must be a number, but is {expr}")
    }

    pub fn flag_of(&mut self, name: &str, expr: &Expr) -> Result<bool> {
        match self.constant(expr) {
            ScalarValue::Boolean(Some(flag)) => Ok(flag),
            _ => invalid!("{name} must be true or false, but is {expr}"),
        }
    }

    pub fn text_of(&mut self, expr: &Expr) -> Option<String> {
        self.constant(expr).try_as_str().flatten().map(str::to_owned)
    }

    pub fn number(&mut self, name: &str) -> Result<Option<f64>> {
        self.arguments.get(name).map(|expr| self.number_of(name, &expr)).transpose()
    }

    pub fn count(&mut self, name: &str) -> Result<Option<usize>> {
        match self.number(name)? {
            Some(count) if count < 1.0 || count.fract() != 0.0 => {
                invalid!("{name} must be a whole number from 1 on, but is {count}")
            }
            count => Ok(count.map(|count| count as usize)),
        }
    }

    pub fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        self.arguments.get(name).map(|expr| self.flag_of(name, &expr)).transpose()
    }

    /// Reads an argument that must be one of the words of `choices` in quotes, and returns the value of that word.
    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.arguments.get(name).map(|expr| self.choice_of(name, &expr, choices)).transpose()
    }

    pub fn choice_of<T: Copy>(&mut self, name: &str, expr: &Expr, choices: &[(&str, T)]) -> Result<T> {
        let word = self.text_of(expr).unwrap_or_default();
        match choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(&word)) {
            Some(&(_, choice)) => Ok(choice),
            None => invalid!(
                "{name} cannot be {expr}. It takes one of: {}",
                list(choices.iter().map(|(known, _)| format!("'{known}'")))
            ),
        }
    }

    pub fn tell(&self, code: Code, text: &str) {
        listener_of(self.resolver.state(self.context.context_provider().options()).config()).tell(code, text);
    }

    pub fn input(&mut self, position: usize) -> Result<LogicalPlan> {
        self.relation(&self.arguments.positional[position].clone())
    }

    pub fn relation(&mut self, expr: &Expr) -> Result<LogicalPlan> {
        match expr {
            Expr::Nested(inner) => self.relation(inner),
            Expr::Identifier(name) => self.table(vec![name.clone()]),
            Expr::CompoundIdentifier(parts) => self.table(parts.clone()),
            Expr::Subquery(query) => Ok(self.context.plan(TableFactor::Derived {
                lateral: false,
                subquery: query.clone(),
                alias: None,
                sample: None,
            })?),
            Expr::Function(Function { name, args: FunctionArguments::List(list), .. }) => {
                let mut table = plain_table(name.clone(), None);
                if let TableFactor::Table { args, .. } = &mut table {
                    *args = Some(TableFunctionArgs { args: list.args.clone(), settings: None });
                }
                Ok(self.context.plan(table)?)
            }
            other => match quoted_text(other) {
                Some(path) => self.table(vec![Ident::with_quote('\'', path)]),
                None => {
                    invalid!("{other} is no input. Give a table's name, a SELECT in parentheses, or a quoted file path")
                }
            },
        }
    }

    fn table(&mut self, parts: Vec<Ident>) -> Result<LogicalPlan> {
        let name = ObjectName::from(parts);
        // DataFusion knows only the CTEs, and the tables that the statement also names outside of arguments.
        // The resolver looks up all others.
        match self.context.plan(plain_table(name.clone(), None)) {
            Err(_) if quoted_path(&name).is_none() => self
                .resolver
                .table(self.context.object_name_to_table_reference(name)?, self.context.context_provider().options()),
            planned => planned.map_err(Error::from),
        }
    }
}
