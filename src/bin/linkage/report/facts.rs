//! Runs the queries behind a report.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, Float64Type};
use arrow::util::display::array_value_to_string;
use datafusion::datasource::MemTable;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_linkage::internal::{ModelOutline, parse_statements, stream_statement};
use futures::TryStreamExt;

use super::Options;
use super::tally::Tally;
use crate::console::Console;
use crate::engine::plain_context;
use crate::failure::Failure;
use crate::format::json_lines;

/// Pairs so far below the lower threshold are shown too, because they tell what it cuts off.
const MARGIN_BITS: f64 = 5.0;

pub struct Facts {
    pub sql: String,
    pub model: ModelOutline,
    pub least_weight: f64,
    pub sides: [Side; 2],
    pub levels: Vec<Level>,
    pub tally: Tally,
    /// By ascending threshold.
    pub quality: Option<Vec<Quality>>,
    pub warnings: Vec<String>,
}

pub struct Side {
    pub rows: usize,
    /// Each column with its share of gaps.
    pub gaps: Vec<(String, f64)>,
}

pub struct Level {
    pub field: String,
    pub name: String,
    pub m: Option<f64>,
    pub u: Option<f64>,
    pub weight: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct Quality {
    pub threshold: f64,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub async fn gather(options: &Options) -> Result<Facts, Failure> {
    let (context, console) = (plain_context(SessionConfig::new(), None)?, Arc::new(Console::default()));
    datafusion_linkage::register(&context)?;
    datafusion_linkage::set_listener(&context, console.clone());
    let _running = console.start_statement();
    let queries = Queries(context);
    let (a, b) = (quoted(&options.a), quoted(&options.b));
    let sides = [queries.side(&a).await?, queries.side(&b).await?];
    if let Some(truth) = &options.truth {
        queries.all(&format!("SELECT * FROM {} LIMIT 0", quoted(truth))).await?;
    }

    let training = format!("SELECT * FROM PRL_TRAIN({a}, {b})");
    let (source, shown_source, mut sql) = match &options.model {
        Some(model) => (model.clone(), model.as_str(), String::new()),
        None => {
            let learned = String::from_utf8_lossy(&json_lines(&queries.all(&training).await?)?).into_owned();
            (learned, "model.json", format!("COPY ({training}) TO 'model.json';\n\n"))
        }
    };
    let model = ModelOutline::load(&source, sides[1].rows)?;
    let least_weight = (model.lower - MARGIN_BITS).floor();
    let call = |source: &str| {
        format!("PRL_LINK({a}, {b},\n    model => {}, min_weight => {least_weight}, details => true)", quoted(source))
    };
    sql += &format!(
        "CREATE TABLE links AS SELECT * FROM {};\n\nSELECT status, count(*) FROM links GROUP BY status;",
        call(shown_source)
    );

    let mut batches = queries.stream(&format!("SELECT * FROM {}", call(&source))).await?;
    let (schema, mut tally, mut matches) = (batches.schema(), Tally::new(&model, !options.no_examples), Vec::new());
    let first = |prefix: &str| schema.fields().iter().position(|field| field.name().starts_with(prefix));
    let is_key = |index: usize| {
        [first("a_"), first("b_")].contains(&Some(index))
            || ["a_id", "b_id", "weight"].contains(&&**schema.field(index).name())
    };
    let keys: Vec<usize> = (0..schema.fields().len()).filter(|&index| is_key(index)).collect();
    while let Some(batch) = batches.try_next().await? {
        tally.add(&batch, &model)?;
        matches.extend(options.truth.as_ref().map(|_| batch.project(&keys)).transpose()?);
    }

    let mut quality = None;
    if let Some(truth) = &options.truth {
        queries
            .0
            .register_table("links", Arc::new(MemTable::try_new(Arc::new(schema.project(&keys)?), vec![matches])?))?;
        let query = format!("SELECT * FROM MATCH_QUALITY(links, {}) ORDER BY threshold", quoted(truth));
        let table = queries.all(&query).await?;
        let [threshold, precision, recall, f1] =
            ["threshold", "precision", "recall", "f1"].map(|name| numbers(&table, name));
        let row = |row: usize| {
            Some(Quality { threshold: threshold[row]?, precision: precision[row]?, recall: recall[row]?, f1: f1[row]? })
        };
        quality = Some((0..table.num_rows()).filter_map(row).collect());
        sql += &format!("\n\n{query};");
    }

    let table = queries.all(&format!("SELECT * FROM PRL_MODEL({})", quoted(&source))).await?;
    let [m, u, weight] = ["m", "u", "weight"].map(|name| numbers(&table, name));
    let level = |row: usize| Level {
        field: text(table.column(0), row).unwrap_or_default(),
        name: text(table.column(1), row).unwrap_or_default(),
        m: m[row],
        u: u[row],
        weight: weight[row],
    };
    let levels = (0..table.num_rows()).map(level).collect();
    Ok(Facts { sql, model, least_weight, sides, levels, tally, quality, warnings: console.warnings() })
}

struct Queries(SessionContext);

impl Queries {
    async fn stream(&self, sql: &str) -> Result<SendableRecordBatchStream, Failure> {
        let statement = parse_statements(sql, self.0.copied_config().options())?.remove(0);
        Ok(stream_statement(&self.0, statement).await?)
    }

    async fn all(&self, sql: &str) -> Result<RecordBatch, Failure> {
        let batches = self.stream(sql).await?;
        Ok(concat_batches(&batches.schema(), &batches.try_collect::<Vec<_>>().await?)?)
    }

    async fn side(&self, file: &str) -> Result<Side, Failure> {
        let mut batches = self.stream(&format!("SELECT * FROM {file}")).await?;
        let schema = batches.schema();
        let (mut rows, mut gaps) = (0, vec![0; schema.fields().len()]);
        while let Some(batch) = batches.try_next().await? {
            rows += batch.num_rows();
            for (gaps, column) in gaps.iter_mut().zip(batch.columns()) {
                *gaps += count_gaps(column)?;
            }
        }
        let share = |(field, gaps): (&Arc<arrow::datatypes::Field>, usize)| {
            (field.name().clone(), gaps as f64 / rows.max(1) as f64)
        };
        Ok(Side { rows, gaps: schema.fields().iter().zip(gaps).map(share).collect() })
    }
}

/// NULL, NaN and blank text, as in a comparison.
fn count_gaps(column: &ArrayRef) -> Result<usize, Failure> {
    Ok(match column.data_type() {
        DataType::Dictionary(_, values) => count_gaps(&cast(column, values)?)?,
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => cast(column, &DataType::Utf8View)?
            .as_string_view()
            .iter()
            .filter(|text| text.is_none_or(|text| text.trim().is_empty()))
            .count(),
        float if float.is_floating() => cast(column, &DataType::Float64)?
            .as_primitive::<Float64Type>()
            .iter()
            .filter(|number| number.is_none_or(f64::is_nan))
            .count(),
        _ => column.logical_null_count(),
    })
}

pub fn numbers(batch: &RecordBatch, name: &str) -> Vec<Option<f64>> {
    let column = batch.column_by_name(name).and_then(|column| column.as_primitive_opt::<Float64Type>());
    column.map_or(vec![None; batch.num_rows()], |column| column.iter().collect())
}

pub fn text(column: &ArrayRef, row: usize) -> Option<String> {
    array_value_to_string(column, row).ok().filter(|text| !text.is_empty())
}
