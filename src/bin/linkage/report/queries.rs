//! Runs the queries behind a report.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion::datasource::MemTable;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_linkage::internal::{ModelOutline, literal, parse_statements, stream_statement};
use futures::TryStreamExt;

use super::args::ReportArgs;
use super::columns::{count_missing, numbers, text};
use super::data::{InputProfile, ModelLevel, Quality, ReportData, ThresholdQuality};
use super::summary::LinkSummary;
use crate::console::Console;
use crate::context::base_context;
use crate::failure::Failure;
use crate::output::json_lines;

/// Pairs up to this many bits below the lower threshold are shown too, because they tell what it cuts off.
const MARGIN_BITS: f64 = 5.0;

pub async fn collect_data(args: &ReportArgs) -> Result<ReportData, Failure> {
    let (context, console) = (base_context(SessionConfig::new(), None)?, Arc::new(Console::default()));
    datafusion_linkage::register(&context)?;
    datafusion_linkage::set_listener(&context, console.clone());
    let _running = console.start_statement();
    let session = ReportSession(context);
    let (a, b) = (literal(&args.a), literal(&args.b));
    let inputs = [session.profile(&a).await?, session.profile(&b).await?];
    if let Some(truth) = &args.truth {
        // An unreadable file of true pairs should fail the report now, and not after the linkage.
        session.collect(&format!("SELECT * FROM {} LIMIT 0", literal(truth))).await?;
    }

    let training = format!("SELECT * FROM PRL_TRAIN({a}, {b})");
    let (source, shown_source, mut sql) = match &args.model {
        Some(model) => (model.clone(), model.as_str(), String::new()),
        None => {
            let learned = String::from_utf8_lossy(&json_lines(&session.collect(&training).await?)?).into_owned();
            (learned, "model.json", format!("COPY ({training}) TO 'model.json';\n\n"))
        }
    };
    let model = ModelOutline::load(&source, inputs[1].rows)?;
    let min_weight = (model.lower.bits - MARGIN_BITS).min(model.min_weight).floor();
    let call = |source: &str| {
        format!("PRL_LINK({a}, {b},\n    model => {}, min_weight => {min_weight}, details => true)", literal(source))
    };
    sql += &format!(
        "CREATE TABLE links AS SELECT * FROM {};\n\nSELECT status, count(*) FROM links GROUP BY status;",
        call(shown_source)
    );

    let mut batches = session.stream(&format!("SELECT * FROM {}", call(&source))).await?;
    let (schema, mut summary, mut matches) =
        (batches.schema(), LinkSummary::new(&model, !args.no_examples), Vec::new());
    let first = |prefix: &str| schema.fields().iter().position(|field| field.name().starts_with(prefix));
    let is_key = |index: usize| {
        [first("a_"), first("b_")].contains(&Some(index))
            || ["a_id", "b_id", "weight", "status"].contains(&&**schema.field(index).name())
    };
    let keys: Vec<usize> = (0..schema.fields().len()).filter(|&index| is_key(index)).collect();
    while let Some(batch) = batches.try_next().await? {
        summary.add(&batch, &model)?;
        if args.truth.is_some() {
            matches.push(batch.project(&keys)?);
        }
    }

    let mut quality = None;
    if let Some(truth) = &args.truth {
        session
            .0
            .register_table("links", Arc::new(MemTable::try_new(Arc::new(schema.project(&keys)?), vec![matches])?))?;
        let query =
            |pairs: &str| format!("SELECT * FROM MATCH_QUALITY({pairs}, {}) ORDER BY threshold", literal(truth));
        let of_status = |condition| query(&format!("(SELECT * FROM links WHERE status {condition})")) + " LIMIT 1";
        let queries = [of_status("= 'link'"), of_status("<> 'non_link'"), query("links")];
        let by_status = [session.quality(&queries[0]).await?.pop(), session.quality(&queries[1]).await?.pop()];
        quality = Some(Quality { by_status, by_weight: session.quality(&queries[2]).await? });
        sql += &format!("\n\n{};", queries.join(";\n\n"));
    }

    let table = session.collect(&format!("SELECT * FROM PRL_MODEL({})", literal(&source))).await?;
    let [m, u, weight] = ["m", "u", "weight"].map(|name| numbers(&table, name));
    let level = |row: usize| ModelLevel {
        field: text(table.column(0), row).unwrap_or_default(),
        name: text(table.column(1), row).unwrap_or_default(),
        m: m[row],
        u: u[row],
        weight: weight[row],
    };
    let levels = (0..table.num_rows()).map(level).collect();
    Ok(ReportData { sql, model, min_weight, inputs, levels, summary, quality, warnings: console.warnings() })
}

struct ReportSession(SessionContext);

impl ReportSession {
    async fn stream(&self, sql: &str) -> Result<SendableRecordBatchStream, Failure> {
        let statement = parse_statements(sql, self.0.copied_config().options())?.remove(0);
        Ok(stream_statement(&self.0, statement).await?)
    }

    async fn collect(&self, sql: &str) -> Result<RecordBatch, Failure> {
        let batches = self.stream(sql).await?;
        Ok(concat_batches(&batches.schema(), &batches.try_collect::<Vec<_>>().await?)?)
    }

    async fn quality(&self, sql: &str) -> Result<Vec<ThresholdQuality>, Failure> {
        let table = self.collect(sql).await?;
        let [threshold, precision, recall, f1] =
            ["threshold", "precision", "recall", "f1"].map(|name| numbers(&table, name));
        let row = |row: usize| {
            Some(ThresholdQuality {
                threshold: threshold[row]?,
                precision: precision[row]?,
                recall: recall[row]?,
                f1: f1[row]?,
            })
        };
        Ok((0..table.num_rows()).filter_map(row).collect())
    }

    async fn profile(&self, file: &str) -> Result<InputProfile, Failure> {
        let mut batches = self.stream(&format!("SELECT * FROM {file}")).await?;
        let schema = batches.schema();
        let (mut rows, mut missing) = (0, vec![0; schema.fields().len()]);
        while let Some(batch) = batches.try_next().await? {
            rows += batch.num_rows();
            for (missing, column) in missing.iter_mut().zip(batch.columns()) {
                *missing += count_missing(column)?;
            }
        }
        let share = |(field, missing): (&Arc<arrow::datatypes::Field>, usize)| {
            (field.name().clone(), missing as f64 / rows.max(1) as f64)
        };
        Ok(InputProfile { rows, missing: schema.fields().iter().zip(missing).map(share).collect() })
    }
}
