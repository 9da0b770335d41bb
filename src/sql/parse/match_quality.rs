//! `MATCH_QUALITY`, which holds matches against the true pairs or an audit, and clusters against the true entities.

use arrow::datatypes::DataType;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast, ident, lit};
use linkage_engine::column::Kind;
use linkage_engine::entities::{AuditQuality, ClusterQuality, MatchQuality, SAMPLING_WEIGHT};
use linkage_engine::side::Side;
use linkage_io::error::{Result, invalid, list};

use super::arguments::require_column_pair;
use super::call::{TableFunction, TableFunctionCall};
use super::decisions::{self, VERDICT};
use super::input_pair::{ExprPair, InputPair, ResultShape};
use super::input_table::InputTable;
use super::matches::Matches;
use super::prl_audit::GROUP_PREFIX;
use crate::sql::logical::OperatorSpec;

pub const MATCH_QUALITY: TableFunction =
    TableFunction { name: "MATCH_QUALITY", inputs: 2..=2, arguments: &[&["id", "complete", "by"]], plan };

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let result = InputTable { plan: call.input(0)?, role: "the table of clusters" };
    let matches = match Matches::of(call, result.plan.clone()) {
        Err(_) if result.find("cluster_id")?.is_some() => return of_clusters(call, result),
        matches => matches?,
    };
    // A folder of reviews is no one table if their other columns differ.
    let (argument, names) = (call.arguments.positional[1].clone(), matches.keys.each_ref().map(|key| key.name.clone()));
    let plan = call.input(1).or_else(|error| decisions::relation(call, &argument, &names).map_err(|_| error))?;
    let truth = InputTable { plan, role: "the truth" };
    let verdicts = truth.find(VERDICT)?;
    let others: Vec<_> =
        truth.plan.schema().columns().into_iter().filter(|own| Some(own) != verdicts.as_ref()).collect();
    if others.len() < 2 {
        invalid!("the truth needs the left and the right key as its first two columns");
    }
    // Decisions name their keys, wherever those stand.
    let true_keys = match [truth.find(&names[Side::Left])?, truth.find(&names[Side::Right])?] {
        [Some(left), Some(right)] if verdicts.is_some() => [left, right],
        _ => [others[0].clone(), others[1].clone()],
    };
    let keys = Side::BOTH.map(|side| [matches.keys[side].clone().into(), true_keys[side].clone().into()]);
    let kinds = |key: &ExprPair| -> Result<_> { Ok([matches.table.kind(&key[0])?, truth.kind(&key[1])?]) };
    let judged = Judged { kinds: [kinds(&keys[Side::Left])?, kinds(&keys[Side::Right])?], keys, matches, truth };
    verdicts.iter().try_for_each(|own| judged.truth.kind(&own.clone().into()).map(drop))?;
    match verdicts.clone().zip(judged.truth.find(SAMPLING_WEIGHT)?) {
        Some((verdicts, weights)) => judged.by_audit(call, verdicts, weights),
        None => judged.by_threshold(call, verdicts),
    }
}

/// Matches with their truth.
struct Judged {
    matches: Matches,
    truth: InputTable,
    /// The left key in both, and the right key in both.
    keys: [ExprPair; 2],
    kinds: [[Kind; 2]; 2],
}

impl Judged {
    fn by_threshold(self, call: &mut TableFunctionCall<'_>, verdicts: Option<Column>) -> Result<LogicalPlan> {
        refuse(call, "by", "an answered PRL_AUDIT")?;
        let table = self.matches.table;
        let Some(score) = table.find("weight")?.or(table.find("similarity")?) else {
            invalid!(
                "the table of matches has neither weight nor similarity. Its columns are: {}",
                list(table.names())
            );
        };
        let is_complete = call.flag("complete")?.unwrap_or(true);
        let operator = MatchQuality { kinds: self.kinds, has_verdicts: verdicts.is_some(), is_complete };
        let scores = [cast(score.into(), DataType::Float64), verdicts.map_or(lit(ScalarValue::Null), Expr::from)];
        summary(call, [table, self.truth], OperatorSpec::MatchQuality(operator), &[&self.keys[..], &[scores]].concat())
    }

    fn by_audit(self, call: &mut TableFunctionCall<'_>, verdicts: Column, weights: Column) -> Result<LogicalPlan> {
        refuse(call, "complete", "a list of true pairs")?;
        let name = match call.arguments.get("by") {
            Some(by) if by.to_string() == "NULL" => None,
            Some(by) => Some(require_column_pair("by", &by)?[Side::Left].value.clone()),
            None => self.truth.names().find_map(|name| name.strip_prefix(GROUP_PREFIX)).map(str::to_owned),
        };
        let group = name.map(|name| self.matches.group_column(&name)).transpose()?;
        let first = match &group {
            Some(own) => cast(ident("group"), self.matches.table.data_type(&own.clone().into())?).alias(&own.name),
            None => lit("link").alias("status"),
        };
        self.truth.kind(&weights.clone().into())?;
        let operator = OperatorSpec::AuditQuality(AuditQuality { kinds: self.kinds, has_groups: group.is_some() });
        let further = [
            [self.matches.is_link()?, verdicts.into()],
            [group.map_or(lit(ScalarValue::Null), Expr::from), weights.into()],
        ];
        let rates = summary(call, [self.matches.table, self.truth], operator, &[self.keys, further].concat())?;
        let others = rates.schema().columns().into_iter().skip(1).map(Expr::from);
        Ok(LogicalPlanBuilder::from(rates).project([first].into_iter().chain(others))?.build()?)
    }
}

fn of_clusters(call: &mut TableFunctionCall<'_>, clusters: InputTable) -> Result<LogicalPlan> {
    refuse(call, "by", "an answered PRL_AUDIT")?;
    refuse(call, "complete", "a list of true pairs")?;
    let (truth, id) = (InputTable { plan: call.input(1)?, role: "the truth" }, call.arguments.get("id"));
    let names = id.as_ref().map(|id| require_column_pair("id", id)).transpose()?;
    let key = names.map_or_else(|| clusters.default_key(), |[name, _]| clusters.column(&name.value).map(Some))?;
    let Some(key) = key.filter(|key| !key.name.eq_ignore_ascii_case("cluster_id")) else {
        invalid!("the table of clusters needs its key; name it with id => ...")
    };
    let (true_key, columns) =
        (truth.find(names.map_or(&key.name, |[_, name]| &name.value))?, truth.plan.schema().columns());
    let true_key = true_key.or(columns.first().cloned());
    let others = Vec::from_iter(columns.into_iter().filter(|own| Some(own) != true_key.as_ref()));
    let entity = if others.len() == 1 { others.first().cloned() } else { truth.find("entity")? };
    let Some((true_key, entity)) = true_key.zip(entity) else {
        invalid!(
            "the truth needs the key and the true entity, as its only columns or with the second called entity. Its columns are: {}",
            list(truth.names())
        )
    };
    let attributes = [[key, true_key], [clusters.column("cluster_id")?, entity]].map(|pair| pair.map(Expr::from));
    let kinds = |[own, other]: &ExprPair| -> Result<_> { Ok([clusters.kind(own)?, truth.kind(other)?]) };
    kinds(&attributes[1])?;
    let operator = OperatorSpec::ClusterQuality(ClusterQuality { kinds: kinds(&attributes[0])? });
    summary(call, [clusters, truth], operator, &attributes)
}

fn refuse(call: &TableFunctionCall<'_>, argument: &str, truth: &str) -> Result<()> {
    if call.arguments.get(argument).is_some() {
        invalid!("{argument} has a use only if the truth is {truth}");
    }
    Ok(())
}

fn summary(
    call: &mut TableFunctionCall<'_>,
    tables: [InputTable; 2],
    operator: OperatorSpec,
    attributes: &[ExprPair],
) -> Result<LogicalPlan> {
    InputPair { tables, keys: [None, None] }.plan(call, operator, ResultShape::Summary, attributes, Vec::new())
}
