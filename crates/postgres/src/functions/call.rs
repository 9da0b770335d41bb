//! A call of one of PostgreSQL's functions, while it is planned.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::{Expr, ExprSchemable};
use postgres_types::Type;

use crate::error::sql_error;
use crate::scope::Scope;
use crate::udf::{Typed, Udf};
use crate::values::{NO_MODIFIER, pg_type_of, type_name};

pub type Function = fn(&Call) -> Result<Expr>;

pub struct Call<'a> {
    pub scope: &'a Arc<Scope>,
    pub name: &'a str,
    pub arguments: Vec<Typed>,
    pub schema: &'a DFSchema,
}

impl<'a> Call<'a> {
    pub fn new(scope: &'a Arc<Scope>, name: &'a str, arguments: Vec<Expr>, schema: &'a DFSchema) -> Result<Self> {
        let typed = |expr: Expr| Typed::new(expr, schema);
        Ok(Self { scope, name, arguments: arguments.into_iter().map(typed).collect::<Result<_>>()?, schema })
    }

    /// The error for arguments that the function does not take.
    pub fn mismatch(&self) -> DataFusionError {
        let types: Vec<_> =
            self.arguments.iter().map(|argument| type_name(&pg_type_of(&argument.data_type), NO_MODIFIER)).collect();
        sql_error("42883", format!("there is no function {}({})", self.name, types.join(", ")))
    }

    pub fn exactly<const COUNT: usize>(&self) -> Result<[Typed; COUNT]> {
        self.arguments.clone().try_into().map_err(|_| self.mismatch())
    }

    /// Returns the arguments in these types. The last `optional` of them may be missing.
    pub fn taking(&self, types: &[Type], optional: usize) -> Result<Vec<Typed>> {
        if !(types.len() - optional..=types.len()).contains(&self.arguments.len()) {
            return Err(self.mismatch());
        }
        self.arguments.iter().zip(types).map(|(argument, to)| self.scope.coerce(argument.clone(), to)).collect()
    }

    pub fn udf(&self, returns: DataType) -> Udf {
        Udf::new(self.name, returns)
    }

    /// Plans the call as DataFusion's function by the same name.
    pub fn in_datafusion(&self) -> Result<Expr> {
        self.datafusion_function(self.name, self.arguments.clone())
    }

    pub fn datafusion_function(&self, name: &str, arguments: Vec<Typed>) -> Result<Expr> {
        Ok(self.scope.base.udf(name)?.call(arguments.into_iter().map(|argument| argument.expr).collect()))
    }

    /// Returns whether PostgreSQL would hold this number as `numeric`. DataFusion takes a literal such as 2.5, and the
    /// mean of integers, as floating point, which PostgreSQL rounds by another rule.
    pub fn is_exact(&self, number: &Typed) -> bool {
        !self.has_source(&number.expr, DataType::is_floating)
    }

    /// Returns whether a column or cast that gives the expression its value has such a type. Unlike the type of a
    /// literal, theirs is the same in PostgreSQL.
    pub fn has_source(&self, expr: &Expr, is_wanted: fn(&DataType) -> bool) -> bool {
        let mut is_found = false;
        let _ = expr.apply(|part| {
            match part {
                Expr::Case(case) => {
                    let mut results = case.when_then_expr.iter().map(|(_, then)| then).chain(&case.else_expr);
                    is_found |= results.any(|result| self.has_source(result, is_wanted));
                }
                Expr::AggregateFunction(count) if count.func.name() == "count" => {
                    is_found |= is_wanted(&DataType::Int64)
                }
                Expr::Column(_) | Expr::OuterReferenceColumn(..) | Expr::Cast(_) | Expr::ScalarSubquery(_) => {
                    is_found |= part.get_type(self.schema).is_ok_and(|source| is_wanted(&source));
                }
                _ => return Ok(TreeNodeRecursion::Continue),
            }
            Ok(TreeNodeRecursion::Jump)
        });
        is_found
    }
}
