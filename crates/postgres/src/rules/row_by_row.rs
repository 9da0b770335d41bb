//! Runs a subquery once for each combination of the outer values that it reads.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::{Array, ArrayRef, make_array, new_empty_array};
use arrow::compute::concat;
use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::scalar::copy_array_data;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use datafusion::physical_plan::execute_stream;
use futures::TryStreamExt;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::walk::rewrite_expressions;
use crate::error::unsupported;
use crate::scope::Scope;
use crate::udf::{Typed, Udf};
use crate::values::strict_cast;

pub struct RowByRow {
    /// The subquery. Its own subqueries are functions already, so all outer columns in it are from outside it.
    plan: LogicalPlan,
    outer_columns: Vec<Column>,
    /// The outer columns as the query around the subquery reads them.
    arguments: Vec<Typed>,
    scope: Arc<Scope>,
    /// The memory of all results so far, which are kept.
    reservation: Arc<MemoryReservation>,
}

impl RowByRow {
    /// `schema` has the columns of the query around the subquery.
    pub fn new(plan: LogicalPlan, schema: &DFSchema, scope: &Arc<Scope>) -> Result<Self> {
        let (mut outer_columns, mut arguments) = (Vec::new(), Vec::new());
        let mut note = |part: &Expr| {
            if let Expr::OuterReferenceColumn(field, column) = part
                && !outer_columns.contains(column)
            {
                outer_columns.push(column.clone());
                arguments.push(Typed { expr: resolved(part.clone(), schema), data_type: field.data_type().clone() });
            }
            Ok(TreeNodeRecursion::Continue)
        };
        plan.apply(|node| node.apply_expressions(|expr| expr.apply(&mut note)))?;
        let reservation = Arc::new(MemoryConsumer::new("Subquery").register(&scope.base.runtime_env().memory_pool));
        Ok(Self { plan, outer_columns, arguments, scope: Arc::clone(scope), reservation })
    }

    /// Returns the expression whose value `digest` makes from the subquery's columns.
    pub fn value(
        self,
        returns: DataType,
        digest: impl Fn(&[ArrayRef]) -> Result<ScalarValue> + Send + Sync + 'static,
    ) -> Expr {
        let (arguments, result_for) = (self.arguments.clone(), self.remembering(digest));
        udf(returns).by_row_with_nulls(arguments, move |outer| Ok(ScalarValue::clone(&*result_for(outer)?)))
    }

    /// Returns the condition that holds where `holds` accepts the value and the digest of the subquery's columns.
    pub fn test<Digest: Send + Sync + 'static>(
        self,
        value: Typed,
        digest: impl Fn(&[ArrayRef]) -> Result<Digest> + Send + Sync + 'static,
        holds: impl Fn(&ScalarValue, &Digest) -> Result<ScalarValue> + Send + Sync + 'static,
    ) -> Expr {
        let arguments = [value].into_iter().chain(self.arguments.clone()).collect();
        let result_for = self.remembering(digest);
        udf(DataType::Boolean).by_row_with_nulls(arguments, move |row| holds(&row[0], &*result_for(&row[1..])?))
    }

    fn remembering<Digest>(
        self,
        digest: impl Fn(&[ArrayRef]) -> Result<Digest>,
    ) -> impl Fn(&[ScalarValue]) -> Result<Arc<Digest>> {
        let known = Mutex::new(HashMap::<Vec<ScalarValue>, Arc<Digest>>::new());
        move |outer| {
            if let Some(result) = known.lock().get(outer) {
                return Ok(Arc::clone(result));
            }
            let result = Arc::new(digest(&self.run(outer)?)?);
            known.lock().insert(outer.to_vec(), Arc::clone(&result));
            Ok(result)
        }
    }

    fn run(&self, outer: &[ScalarValue]) -> Result<Vec<ArrayRef>> {
        let value_of =
            |column: &Column| self.outer_columns.iter().position(|known| known == column).map(|place| &outer[place]);
        let bound = self.plan.clone().transform_up(|node| {
            rewrite_expressions(node, |expr, _| match &expr {
                Expr::OuterReferenceColumn(_, column) => Ok(value_of(column)
                    .map_or(Transformed::no(expr.clone()), |value| Transformed::yes(lit(value.clone())))),
                _ => Ok(Transformed::no(expr)),
            })
        })?;
        let runtime = Handle::try_current().map_err(|_| unsupported("a subquery in this place"))?;
        // As a task it stops with its statement, whose runtime is then shut down.
        let task = runtime.spawn(columns_of(bound.data, Arc::clone(&self.scope), Arc::clone(&self.reservation)));
        tokio::task::block_in_place(|| runtime.block_on(task))
            .map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?
    }
}

/// Turns an outer column into a plain one, if it is in the schema. Otherwise it is from a query further out.
pub fn resolved(expr: Expr, schema: &DFSchema) -> Expr {
    match expr {
        Expr::OuterReferenceColumn(_, column) if schema.has_column(&column) => Expr::Column(column),
        other => other,
    }
}

fn udf(returns: DataType) -> Udf {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    Udf::new(format!("subquery_row_by_row_{}", COUNT.fetch_add(1, Ordering::Relaxed)), returns).volatile()
}

async fn columns_of(
    plan: LogicalPlan,
    scope: Arc<Scope>,
    reservation: Arc<MemoryReservation>,
) -> Result<Vec<ArrayRef>> {
    let mut stream = execute_stream(scope.base.create_physical_plan(&plan).await?, scope.base.task_ctx())?;
    let mut batches = Vec::new();
    while let Some(batch) = stream.try_next().await? {
        // A short slice would otherwise keep, and be counted with, all the memory that it was cut from.
        let columns: Vec<ArrayRef> =
            batch.columns().iter().map(|column| make_array(copy_array_data(&column.to_data()))).collect();
        reservation
            .try_grow(columns.iter().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0)).sum())?;
        batches.push(columns);
    }
    let column = |(index, field): (usize, &FieldRef)| match &batches
        .iter()
        .map(|batch| &*batch[index])
        .collect::<Vec<_>>()[..]
    {
        [] => Ok(new_empty_array(field.data_type())),
        parts => strict_cast(&concat(parts)?, field.data_type()),
    };
    plan.schema().fields().iter().enumerate().map(column).collect()
}
