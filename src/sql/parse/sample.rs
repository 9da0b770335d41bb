//! Reads a sample of an input while the query is being planned, for the functions whose columns depend on the data.

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::{concat_batches, filter_record_batch};
use datafusion::common::{Column, ScalarValue};
use datafusion::dataframe::DataFrame;
use datafusion::logical_expr::{Expr as LogicalExpr, LogicalPlanBuilder, lit};
use futures::TryStreamExt;
use linkage_engine::column::{Interner, Kind, Rows, element_type};
use linkage_engine::link::{SAMPLED_SOURCE_ROWS, Source, SourceColumn};
use linkage_engine::text::stable_hash;
use linkage_io::block_on::block_on;
use linkage_io::error::Result;

use super::call::TableFunctionCall;
use super::input_table::InputTable;
use super::leaves::Leaf;

/// Reads the rows whose keys have the smallest hashes, so that their order does not matter.
pub fn sample(call: &TableFunctionCall<'_>, table: &InputTable, key: &Column) -> Result<Source> {
    let key = LogicalExpr::from(key.clone());
    let mut leaves = Leaf::all(table.plan.schema());
    leaves.retain(|leaf| leaf.expr != key);
    let is_readable = |leaf: &Leaf| Kind::of(element_type(&leaf.data_type).unwrap_or(&leaf.data_type)).is_some();
    let value = |leaf: &Leaf| if is_readable(leaf) { leaf.expr.clone() } else { lit(ScalarValue::Null) };
    let exprs =
        [key].into_iter().chain(leaves.iter().map(value)).zip(0..).map(|(expr, place)| expr.alias(format!("c{place}")));
    let plan = LogicalPlanBuilder::from(table.plan.clone()).project(exprs)?.build()?;
    let rows = block_on(smallest_hashes(DataFrame::new(
        call.resolver.state(call.context.context_provider().options()),
        plan,
    )))??;
    let columns = rows.columns()[1..].iter().map(Interner::column_of).collect::<Result<_, _>>()?;
    let described = |Leaf { name, sql, data_type, .. }| SourceColumn { name, sql, data_type };
    Ok(Source { columns: leaves.into_iter().map(described).collect(), rows: Rows::unordered(rows.num_rows(), columns) })
}

/// The limit on the hash of the first column is halved whenever too many rows pass it.
async fn smallest_hashes(rows: DataFrame) -> Result<RecordBatch> {
    let passing = |batch: &RecordBatch, limit: u64| -> Result<RecordBatch> {
        let keys = Interner::column_of(batch.column(0))?;
        Ok(filter_record_batch(
            batch,
            &keys.texts().map(|key| Some(stable_hash(key) < limit)).collect::<BooleanArray>(),
        )?)
    };
    let (mut stream, mut kept, mut limit) = (rows.execute_stream().await?, Vec::new(), u64::MAX);
    while let Some(batch) = stream.try_next().await? {
        kept.push(passing(&batch, limit)?);
        while kept.iter().map(RecordBatch::num_rows).sum::<usize>() > SAMPLED_SOURCE_ROWS {
            limit /= 2;
            kept = kept.iter().map(|batch| passing(batch, limit)).collect::<Result<_>>()?;
        }
    }
    Ok(concat_batches(&stream.schema(), &kept)?)
}
