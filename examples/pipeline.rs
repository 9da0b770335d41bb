//! A pipeline step: Arrow batches in, links out as a stream of Arrow batches.
//!
//! Run it with `cargo run --release --example pipeline`.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use datafusion::arrow::util::pretty::print_batches;
use datafusion::error::Result;
use datafusion::prelude::{SessionContext, col, lit};
use futures::TryStreamExt;

fn people(rows: &[(i64, &str, &str)]) -> Result<RecordBatch> {
    let columns: [(&str, ArrayRef); 3] = [
        ("id", Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.0)))),
        ("surname", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.1)))),
        ("born", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.2)))),
    ];
    Ok(RecordBatch::try_from_iter(columns)?)
}

#[tokio::main]
async fn main() -> Result<()> {
    let context = SessionContext::new();
    datafusion_linkage::register(&context)?;

    context.register_batch("reports", people(&[(1, "STRAUSS", "1951-04-02"), (2, "Okafor", "1963-07-19")])?)?;
    context.register_batch(
        "registry",
        people(&[(11, "Strauß", "1951-04-02"), (12, "Meier", "1948-11-30"), (13, "Novak", "1940-05-05")])?,
    )?;

    let sql = "SELECT * FROM PRL_LINK(reports, registry,
                   compare => [exact(surname, m => 0.95), exact(born, m => 0.98)], lower => 0, upper => 2)";
    let links =
        context.sql(sql).await?.filter(col("status").eq(lit("link")))?.select_columns(&["a_id", "b_id", "weight"])?;

    let mut batches = links.execute_stream().await?;
    while let Some(batch) = batches.try_next().await? {
        print_batches(&[batch])?;
    }
    Ok(())
}
