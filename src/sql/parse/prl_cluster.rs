//! `PRL_CLUSTER`, which groups the rows of one table that belong to the same entity.

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast, ident, lit};
use linkage_engine::entities::{Cluster, MergeRule};
use linkage_engine::link::LinkOptions;
use linkage_engine::side::Side;
use linkage_io::error::{Result, invalid, list};

use super::arguments::require_column_pair;
use super::call::{TableFunction, TableFunctionCall};
use super::decisions;
use super::delivery::{self, ADDED_COLUMNS, Delivery, PREVIOUS_ID};
use super::input_pair::{InputPair, ResultShape};
use super::input_table::InputTable;
use super::linkage::{self, DEDUPE_ARGUMENTS};
use crate::sql::logical::{MatchNode, MatchSpec, NodeInput, OperatorSpec};

const OWN_ARGUMENTS: &[&str] = &["id", "pairs", "decisions", "unique_in", "previous"];

pub const PRL_CLUSTER: TableFunction = TableFunction {
    name: "PRL_CLUSTER",
    inputs: 1..=1,
    arguments: &[DEDUPE_ARGUMENTS[0], DEDUPE_ARGUMENTS[1], DEDUPE_ARGUMENTS[2], OWN_ARGUMENTS],
    plan,
};

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let (table, key) = read_table(call)?;
    let inputs = InputPair { tables: [table.clone(), table.clone()], keys: [Some(key.clone()), Some(key.clone())] };
    let has_previous = call.arguments.get("previous").is_some();
    let replaced = &ADDED_COLUMNS[..if has_previous { ADDED_COLUMNS.len() } else { 2 }];
    let is_kept = |name: &str| !replaced.contains(&name.to_lowercase().as_str());
    let source = |name| table.column(&require_column_pair("unique_in", &name)?[Side::Left].value);
    let source = call.arguments.get("unique_in").map(source).transpose()?;
    // The columns of an earlier clustering are no evidence for a new one, and neither is a row's source.
    let earlier = if table.find(PREVIOUS_ID)?.is_some() { &ADDED_COLUMNS } else { replaced };
    let earlier = table.names().filter(|name| earlier.contains(&name.to_lowercase().as_str()));
    call.implicitly_ignored = earlier.chain(source.as_ref().map(Column::name)).map(str::to_owned).collect();
    let (pairs, rule) = pairs(call, &inputs, &key)?;

    let mut attributes: Vec<Expr> = Vec::new();
    let mut add = |column: Column| {
        attributes.push(column.into());
        table.kind(&attributes[attributes.len() - 1]).map(|_| attributes.len() - 1)
    };
    let (decisions, decisions_table) = decisions::read(call, &inputs, |_| add(key.clone()))?.unzip();
    let id = Expr::from(if has_previous { table.column(PREVIOUS_ID)? } else { key.clone() });
    let operator = Cluster {
        key_text: match decisions {
            Some(decisions) => Some(decisions.column),
            None => has_previous.then(|| add(key.clone())).transpose()?,
        },
        rule,
        decisions,
        unique_in: source.map(&mut add).transpose()?,
        previous: has_previous.then(|| delivery::columns(|name| add(table.column(name)?))).transpose()?,
        ids_are_numbers: table.is_number(&id)?,
    };

    let columns = table.plan.schema().columns();
    let is_returned = |column: &Column| is_kept(&column.name) || column.name == PREVIOUS_ID;
    let left = NodeInput {
        plan: table.plan.clone(),
        names: columns.iter().enumerate().map(|(index, own)| is_returned(own).then(|| index.to_string())).collect(),
        key: Some(key.clone()),
        attributes: Vec::new(),
    };
    let names = columns.iter().map(|column| (*column == key).then(|| "key".to_owned())).collect();
    let right = NodeInput { plan: table.plan.clone(), names, key: Some(key.clone()), attributes };
    let spec =
        MatchSpec { operator: OperatorSpec::Cluster(operator), top_k: 1, one_to_one: false, keeps_unmatched: true };
    let node = MatchNode::new(spec, [left, right], [pairs].into_iter().chain(decisions_table).collect())?;

    let own = |(index, column): (usize, &Column)| ident(format!("a_{index}")).alias(&column.name);
    let those = |wanted: bool| {
        columns.iter().enumerate().filter(move |(_, own)| is_returned(own) && is_kept(&own.name) == wanted)
    };
    let id = if has_previous { cast(ident("cluster_id"), table.data_type(&id)?) } else { ident("b_key") };
    let output = (those(true).map(own).chain([id.alias("cluster_id"), ident("cluster_size")]))
        .chain(those(false).map(own))
        .chain(has_previous.then(|| ident("change")));
    Ok(LogicalPlanBuilder::from(node.into_plan()).project(output)?.build()?)
}

/// Returns the rows to cluster, which include those of `previous`, and their key.
fn read_table(call: &mut TableFunctionCall<'_>) -> Result<(InputTable, Column)> {
    let InputPair { tables: [table, _], keys: [Some(key), _] } = InputPair::read(call)? else {
        invalid!("the table needs a unique key; name it with id => ...")
    };
    table.kind(&key.clone().into())?;
    let Some(previous) = call.arguments.get("previous") else { return Ok((table, key)) };
    let previous = InputTable { plan: call.relation(&previous)?, role: "previous" };
    let Delivery { table, one_sided } = Delivery::new(&table, &key, &previous)?;
    if !one_sided.is_empty() {
        let warning =
            format!("only one of the table and previous has {}, so the other's rows have gaps there", list(one_sided));
        call.resolver.warn(&warning, call.context.context_provider().options());
    }
    table.column(&key.name).map(|key| (table, key))
}

/// Plans the two keys of each pair that may be merged, and the further columns that [`Cluster`] takes.
fn pairs(call: &mut TableFunctionCall<'_>, inputs: &InputPair, key: &Column) -> Result<(LogicalPlan, MergeRule)> {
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
            // With these arguments, two rows that compare the same may still have different pairs, or must stay apart.
            let merges_copies =
                ["top_k", "only_if", "stop_at_link", "unique_in"].iter().all(|name| call.arguments.get(name).is_none());
            let further =
                |number: &str| [ident(number)].into_iter().chain(merges_copies.then(|| ident("is_copy"))).collect();
            let link = |options: LinkOptions| {
                goes_by_probability &= options.model.is_learned() && options.model.upper.is_none();
                OperatorSpec::Link(LinkOptions { merges_copies, ..options })
            };
            let all = linkage::plan_over(call, inputs, link, ResultShape::AllPairs)?;
            if goes_by_probability {
                (all, MergeRule::MeanProbability, further("probability"))
            } else {
                let links = LogicalPlanBuilder::from(all).filter(ident("status").eq(lit("link")))?;
                (links.build()?, MergeRule::EnoughLinks, further("weight"))
            }
        }
    };
    let pairs = InputTable { plan, role: "pairs" };
    let key_type = inputs.tables[Side::Left].data_type(&key.clone().into())?;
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
