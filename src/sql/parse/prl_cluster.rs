//! `PRL_CLUSTER`, which groups the rows of one table that belong to the same entity.

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast, ident, lit};
use linkage_engine::entities::{Cluster, MergeRule};
use linkage_engine::link::LinkOptions;

use super::call::{TableFunction, TableFunctionCall};
use super::input_pair::{InputPair, ResultShape};
use super::input_table::InputTable;
use super::linkage::{self, DEDUPE_ARGUMENTS};
use crate::error::{Result, invalid};
use crate::sql::logical::{MatchNode, MatchSpec, NodeInput, OperatorSpec};

pub const PRL_CLUSTER: TableFunction = TableFunction {
    name: "PRL_CLUSTER",
    inputs: 1..=1,
    arguments: &[DEDUPE_ARGUMENTS[0], DEDUPE_ARGUMENTS[1], DEDUPE_ARGUMENTS[2], &["id", "pairs"]],
    plan,
};

const ADDED_COLUMNS: [&str; 2] = ["cluster_id", "cluster_size"];

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let InputPair { tables: [table, _], keys: [Some(key), _] } = InputPair::read(call)? else {
        invalid!("the table needs a unique key; name it with id => ...")
    };
    table.kind(&key.clone().into())?;
    let is_kept = |name: &str| !ADDED_COLUMNS.contains(&name.to_lowercase().as_str());
    // The columns of an earlier clustering are no evidence for a new one, so they are not compared.
    call.implicitly_ignored = table.names().filter(|name| !is_kept(name)).map(str::to_owned).collect();
    let (pairs, rule) = pairs(call, &table, &key)?;
    let has_numbers = table.data_type(&key.clone().into())?.is_numeric();

    let input = |names: Vec<Option<String>>| NodeInput {
        plan: table.plan.clone(),
        names,
        key: Some(key.clone()),
        attributes: vec![key.clone().into()],
    };
    let columns = table.plan.schema().columns();
    let left = input(
        columns.iter().enumerate().map(|(index, column)| is_kept(&column.name).then(|| index.to_string())).collect(),
    );
    let right = input(columns.iter().map(|column| (*column == key).then(|| "key".to_owned())).collect());
    let spec = MatchSpec {
        operator: OperatorSpec::Cluster(Cluster { has_numbers, rule }),
        top_k: 1,
        one_to_one: false,
        keeps_unmatched: true,
    };
    let kept = columns
        .iter()
        .enumerate()
        .filter(|(_, column)| is_kept(&column.name))
        .map(|(index, column)| ident(format!("a_{index}")).alias(&column.name));
    let output = kept.chain([ident("b_key").alias(ADDED_COLUMNS[0]), ident(ADDED_COLUMNS[1])]);
    Ok(LogicalPlanBuilder::from(MatchNode::new(spec, [left, right], vec![pairs])?.into_plan())
        .project(output)?
        .build()?)
}

/// Plans the two keys of each pair that may be merged, and the further columns that [`Cluster`] takes.
fn pairs(call: &mut TableFunctionCall<'_>, table: &InputTable, key: &Column) -> Result<(LogicalPlan, MergeRule)> {
    let (plan, rule, further) = match call.arguments.get("pairs") {
        Some(pairs) => {
            if let Some(other) = DEDUPE_ARGUMENTS.concat().into_iter().find(|name| call.arguments.get(name).is_some()) {
                invalid!("with pairs nothing is compared, so {other} has no use");
            }
            (call.relation(&pairs)?, MergeRule::AnyLink, Vec::new())
        }
        None => {
            // `upper` says which pairs are links, and `top_k` leaves out pairs that would count against a merge.
            let mut goes_by_probability = call.arguments.get("top_k").is_none();
            // With these arguments, two rows that compare the same may still have different pairs.
            let merges_copies =
                ["top_k", "only_if", "stop_at_link"].iter().all(|name| call.arguments.get(name).is_none());
            let further =
                |number: &str| [ident(number)].into_iter().chain(merges_copies.then(|| ident("is_copy"))).collect();
            let link = |options: LinkOptions| {
                goes_by_probability &= options.model.is_learned() && options.model.upper.is_none();
                OperatorSpec::Link(LinkOptions { merges_copies, ..options })
            };
            let all = linkage::plan(call, link, ResultShape::AllPairs)?;
            if goes_by_probability {
                (all, MergeRule::MeanProbability, further("probability"))
            } else {
                let links = LogicalPlanBuilder::from(all).filter(ident("status").eq(lit("link")))?;
                (links.build()?, MergeRule::EnoughLinks, further("weight"))
            }
        }
    };
    let pairs = InputTable { plan, role: "pairs" };
    let key_type = table.data_type(&key.clone().into())?;
    let end = |prefix: &str| -> Result<Expr> {
        let end = pairs.column(&format!("{prefix}_{}", key.name))?.into();
        // A cast between numbers would round a stray key to one that exists.
        Ok(if key_type.is_integer() && pairs.data_type(&end)?.is_numeric() { end } else { cast(end, key_type.clone()) })
    };
    let (a, b) = (end("a")?, end("b")?);
    let matched =
        LogicalPlanBuilder::from(pairs.plan.clone()).filter(a.clone().is_not_null().and(b.clone().is_not_null()))?;
    Ok((matched.project([a.alias("a"), b.alias("b")].into_iter().chain(further))?.build()?, rule))
}
