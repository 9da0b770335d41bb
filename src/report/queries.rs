//! Runs the queries behind a report.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::MemTable;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionContext;
use datafusion::sql::sqlparser::ast::Expr;
use futures::TryStreamExt;
use linkage_engine::entities::{EXPLAINING_COLUMNS, SAMPLING_WEIGHT};
use linkage_engine::link::model::sql::{identifier, literal};
use linkage_engine::link::model::{Minimums, Thresholds};
use linkage_io::error::{Error, Result, invalid};
use linkage_io::files::Root;
use linkage_splink::RuleUse;

use super::audit::AuditResult;
use super::call::{Call, Function};
use super::categories::CategoryRates;
use super::clusters::ClusterSummary;
use super::columns::{count_missing, numbers};
use super::data::{
    InputProfile, LinkageResult, PairResult, Quality, ReportData, ReportRequest, ReportSubject, ThresholdQuality,
};
use super::outline::ModelOutline;
use super::session::ReportSession;
use super::summary::LinkSummary;
use crate::model_source::load_model;
use crate::sql::GROUP_PREFIX;
use crate::sql::exec::MatchExec;

/// For two files, pairs up to this many bits below the lower threshold are shown too, because they tell what it cuts off.
const MARGIN_BITS: f64 = 5.0;

struct Reporter<'a> {
    request: &'a ReportRequest,
    session: ReportSession<'a>,
    /// The statements that the page shows.
    statements: Vec<String>,
}

pub async fn collect_data(context: &SessionContext, request: &ReportRequest) -> Result<ReportData> {
    let mut reporter = Reporter { request, session: ReportSession::new(context), statements: Vec::new() };
    for script in request.scripts.iter().filter(|script| !script.trim().is_empty()) {
        reporter.session.run_script(script).await?;
        // The line break ends a comment that the script may end in.
        reporter.statements.push(format!("{}\n", script.trim().trim_end_matches(';')));
    }
    for truth in request.truth.iter().chain(&request.audit) {
        // An unreadable file should fail the report now, and not after the linkage.
        reporter.session.collect(&format!("SELECT * FROM {} LIMIT 0", literal(truth))).await?;
    }
    let (inputs, [call, shown]) = match &request.subject {
        ReportSubject::Files { paths, model } => {
            let inputs = reporter.profiles(&paths.each_ref().map(|path| literal(path))).await?;
            let calls = reporter.calls_for_files(&inputs, model.as_deref()).await?;
            (inputs, calls)
        }
        ReportSubject::Call(sql) => {
            let call = parse_call(sql)?;
            (reporter.profiles(&call.inputs).await?, [call.clone(), call])
        }
    };
    if let Some(Expr::Value(model)) = call.argument("model") {
        model.clone().into_string().iter().for_each(|path| reporter.session.note_file(path));
    }
    let (result, rates) = match call.function {
        Function::Cluster => reporter.clusters(&call).await?,
        _ => reporter.pairs(&call, &shown).await?,
    };
    let Reporter { session, statements, .. } = reporter;
    let sql = statements.iter().map(|statement| format!("{statement};")).collect::<Vec<_>>().join("\n\n");
    Ok(ReportData {
        sql,
        call: shown,
        inputs,
        files: session.file_records().await?,
        result,
        rates,
        warnings: session.warnings(),
    })
}

fn parse_call(sql: &str) -> Result<Call> {
    Call::parse(sql, "a report", &[Function::Link, Function::Dedupe, Function::Cluster])
}

impl Reporter<'_> {
    /// Returns the call to run, and the one to show, which has a learned model as a file.
    async fn calls_for_files(&mut self, inputs: &[InputProfile], model: Option<&str>) -> Result<[Call; 2]> {
        let both = format!("{}, {}", inputs[0].name, inputs[1].name);
        let (source, shown_source) = match model {
            Some(model) => (model.to_owned(), model),
            None => {
                let training = format!("SELECT * FROM PRL_TRAIN({both})");
                let mut json = arrow::json::LineDelimitedWriter::new(Vec::new());
                json.write(&self.session.collect(&training).await?)?;
                self.statements.push(format!("COPY ({training}) TO 'model.json'"));
                (String::from_utf8_lossy(&json.into_inner()).into_owned(), "model.json")
            }
        };
        let model = load_model(&source, RuleUse::Run, &Root::default(), &self.session.context.runtime_env())?;
        let thresholds = Thresholds::of(&model, inputs[1].rows, Minimums::default())?;
        let min_weight = (thresholds.bits[0] - MARGIN_BITS).min(thresholds.min_searched_bits()).floor();
        let call = |source: &str| {
            parse_call(&format!("PRL_LINK({both},\n    model => {}, min_weight => {min_weight})", literal(source)))
        };
        Ok([call(&source)?, call(shown_source)?])
    }

    async fn profiles(&mut self, inputs: &[String]) -> Result<Vec<InputProfile>> {
        let mut profiles = Vec::new();
        for name in inputs {
            let (_, mut batches) = self.session.stream(&format!("SELECT * FROM {name}")).await?;
            let schema = batches.schema();
            let (mut rows, mut missing) = (0, vec![0; schema.fields().len()]);
            while let Some(batch) = batches.try_next().await? {
                rows += batch.num_rows();
                for (missing, column) in missing.iter_mut().zip(batch.columns()) {
                    *missing += count_missing(column)?;
                }
            }
            let share =
                |(field, missing): (&Arc<Field>, usize)| (field.name().clone(), missing as f64 / rows.max(1) as f64);
            let missing = schema.fields().iter().zip(missing).map(share).collect();
            profiles.push(InputProfile { name: name.clone(), rows, missing });
        }
        Ok(profiles)
    }

    /// `name_of` gives the name of the input column that a result column is, if it is one.
    fn rates(&self, schema: &Schema, name_of: impl Fn(&str) -> Option<&str>) -> CategoryRates {
        let named = |(position, field): (usize, &Arc<Field>)| Some((position, name_of(field.name())?.to_owned()));
        CategoryRates::of(schema.fields().iter().enumerate().filter_map(named).filter(|_| self.request.has_examples))
    }

    async fn clusters(&mut self, call: &Call) -> Result<(LinkageResult, CategoryRates)> {
        if self.request.truth.is_some() || self.request.audit.is_some() {
            invalid!("true pairs and audits judge the pairs of PRL_LINK or PRL_DEDUPE, and not clusters");
        }
        let is_explained = self.request.has_examples && call.argument("pairs").is_none();
        let sql = if is_explained { call.with_details() } else { call.sql.clone() };
        let (plan, mut batches) = self.session.stream(&format!("SELECT * FROM {sql}")).await?;
        let has_previous = call.argument("previous").is_some();
        let is_added = |name: &str| {
            name.ends_with("cluster_id")
                || name == "cluster_size"
                || (has_previous && name == "change")
                || EXPLAINING_COLUMNS.contains(&name)
        };
        let mut rates = self.rates(&batches.schema(), |name| (!is_added(name)).then_some(name));
        let own_columns =
            batches.schema().fields().iter().map(|field| field.name().clone()).filter(|name| !is_added(name)).collect();
        let mut summary = ClusterSummary::new(own_columns, is_explained);
        while let Some(batch) = batches.try_next().await? {
            let is_linked = summary.add(&batch, has_previous)?;
            rates.add(&batch, &is_linked, &[]);
        }
        self.statements.push(format!("CREATE TABLE clusters AS SELECT * FROM {sql}"));
        self.statements.push("SELECT count(*), count(DISTINCT cluster_id) FROM clusters".to_owned());
        let pairs = topmost_match(&plan).and_then(|clustering| topmost_match(clustering.children()[2]));
        Ok((
            LinkageResult::Clusters(summary, pairs.and_then(|pairs| outline(&pairs)).transpose()?.map(Box::new)),
            rates,
        ))
    }

    async fn pairs(&mut self, call: &Call, shown: &Call) -> Result<(LinkageResult, CategoryRates)> {
        let (plan, mut batches) = self.session.stream(&format!("SELECT * FROM {}", call.with_details())).await?;
        let (schema, mut next) = (batches.schema(), batches.try_next().await?);
        let model = topmost_match(&plan).and_then(|linkage| outline(&linkage));
        let model =
            model.ok_or_else(|| Error::Invalid("a report needs the right side to fit in memory".to_owned()))??;
        let mut rates = self.rates(&schema, |name| name.strip_prefix("a_").filter(|_| call.function == Function::Link));
        let (mut summary, mut matches) = (LinkSummary::new(&model, self.request.has_examples), Vec::new());
        let id = call.argument("id").map(ToString::to_string);
        let has_audit = self.request.audit.is_some();
        let is_judged = has_audit || self.request.truth.is_some();
        let kept = judged_columns(&schema, id.is_some() || has_audit);
        while let Some(batch) = next {
            let (is_linked, doubts) = summary.add(&batch, &model)?;
            rates.add(&batch, &is_linked, &doubts);
            if is_judged {
                matches.push(batch.project(&kept)?);
            }
            next = batches.try_next().await?;
        }
        self.statements.push(format!("CREATE OR REPLACE TABLE links AS SELECT * FROM {}", shown.with_details()));
        self.statements.push("SELECT status, count(*) FROM links GROUP BY status".to_owned());
        if is_judged {
            self.session.context.deregister_table("links")?;
            let links = MemTable::try_new(Arc::new(schema.project(&kept)?), vec![matches])?;
            self.session.context.register_table("links", Arc::new(links))?;
        }
        let arguments = |path: &str| {
            format!("{}{}", literal(path), id.as_ref().map_or(String::new(), |id| format!(", id => {id}")))
        };
        let (mut quality, mut audit) = (None, None);
        if let Some(path) = &self.request.truth {
            quality = Some(self.quality(&arguments(path)).await?);
        }
        if let Some(path) = &self.request.audit {
            audit = Some(self.audit(path, &arguments(path), &rates).await?);
        }
        Ok((LinkageResult::Pairs(Box::new(PairResult { model, summary, quality, audit })), rates))
    }

    /// Estimates the error rates of all links, of the audit's own groups, and of each category's. `truth` is as for
    /// [`Self::quality`].
    async fn audit(&mut self, path: &str, truth: &str, rates: &CategoryRates) -> Result<AuditResult> {
        let schema = self.session.collect(&format!("SELECT * FROM {} LIMIT 0", literal(path))).await?.schema();
        if schema.field_with_name(SAMPLING_WEIGHT).is_err() {
            invalid!("'{path}' has no column {SAMPLING_WEIGHT}, so it is no result of PRL_AUDIT");
        }
        let drawn_by =
            schema.fields().iter().find_map(|field| field.name().strip_prefix(GROUP_PREFIX)).map(str::to_owned);
        let of_categories = rates.categories().map(|category| format!("a_{}", category.name));
        let mut columns = Vec::from_iter(drawn_by.clone().filter(|_| self.request.has_examples));
        columns.extend(of_categories.filter(|column| Some(column) != drawn_by.as_ref()));
        let mut tables = Vec::new();
        for by in ["NULL".to_owned()].into_iter().chain(columns.iter().map(|column| identifier(column))) {
            let sql = format!("SELECT * FROM MATCH_QUALITY(links, {truth}, by => {by}) ORDER BY 1");
            tables.push(self.session.collect(&sql).await?);
            self.statements.push(sql);
        }
        AuditResult::of(&tables, drawn_by)
    }

    /// `truth` is the arguments of `MATCH_QUALITY` after its first.
    async fn quality(&mut self, truth: &str) -> Result<Quality> {
        let query = |pairs: &str| format!("SELECT * FROM MATCH_QUALITY({pairs}, {truth}) ORDER BY threshold");
        let of_status = |condition| query(&format!("(SELECT * FROM links WHERE status {condition})")) + " LIMIT 1";
        let mut results = [Vec::new(), Vec::new(), Vec::new()];
        for (result, sql) in results.iter_mut().zip([of_status("= 'link'"), of_status("<> 'non_link'"), query("links")])
        {
            *result = by_threshold(&self.session.collect(&sql).await?);
            self.statements.push(sql);
        }
        let [mut links, mut with_possible, by_weight] = results;
        Ok(Quality { by_status: [links.pop(), with_possible.pop()], by_weight })
    }
}

/// The positions of the columns that `MATCH_QUALITY` may need. A key that the call names could be any, and so could
/// an audit's groups.
fn judged_columns(schema: &Schema, needs_any: bool) -> Vec<usize> {
    let first = |prefix: &str| schema.fields().iter().position(|field| field.name().starts_with(prefix));
    let is_needed = |&index: &usize| match &**schema.field(index).name() {
        "a_id" | "b_id" | "weight" | "status" => true,
        "details" => false,
        _ => needs_any || [first("a_"), first("b_")].contains(&Some(index)),
    };
    (0..schema.fields().len()).filter(is_needed).collect()
}

fn by_threshold(table: &RecordBatch) -> Vec<ThresholdQuality> {
    let [threshold, precision, recall, f1] =
        ["threshold", "precision", "recall", "f1"].map(|name| numbers(table, name));
    let row = |row: usize| {
        Some(ThresholdQuality {
            threshold: threshold[row]?,
            precision: precision[row]?,
            recall: recall[row]?,
            f1: f1[row]?,
        })
    };
    (0..table.num_rows()).filter_map(row).collect()
}

fn topmost_match(plan: &Arc<dyn ExecutionPlan>) -> Option<Arc<dyn ExecutionPlan>> {
    let mut found = None;
    let _ = plan.apply(|node| {
        found = node.is::<MatchExec>().then(|| Arc::clone(node));
        Ok(if found.is_some() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    found
}

/// The model that a plan has linked by, as it was learned or given.
fn outline(linkage: &Arc<dyn ExecutionPlan>) -> Option<Result<ModelOutline>> {
    let (model, thresholds) = linkage.downcast_ref::<MatchExec>()?.model()?;
    Some(ModelOutline::of(model, *thresholds))
}
