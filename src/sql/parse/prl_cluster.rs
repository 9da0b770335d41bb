//! `PRL_CLUSTER`, which groups the rows of one table that belong to the same entity.

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast, ident, lit};
use linkage_engine::entities::{Cluster, EXPLAINING_COLUMNS, MergeRule};
use linkage_engine::link::LinkOptions;
use linkage_engine::runtime::Code;
use linkage_engine::side::Side;
use linkage_io::error::{Result, invalid, list};

use super::arguments::{items, require_column_pair};
use super::call::{TableFunction, TableFunctionCall};
use super::decisions::{self, PairArgument};
use super::delivery::{ADDED_COLUMNS, CHANGE, Delivery, IS_DELIVERED, PREVIOUS_ID, without_explanation};
use super::encodings::require_one_encoding;
use super::input_pair::{InputPair, ResultShape};
use super::input_table::InputTable;
use super::linkage::{self, DEDUPE_ARGUMENTS};
use super::removal::Removal;
use crate::sql::logical::{MatchNode, MatchSpec, NodeInput, OperatorSpec};

const OWN_ARGUMENTS: &[&str] = &["id", "pairs", "decisions", "unique_in", "agree_in", "previous", "remove", "recheck"];

pub const PRL_CLUSTER: TableFunction = TableFunction {
    name: "PRL_CLUSTER",
    inputs: 1..=1,
    arguments: &[DEDUPE_ARGUMENTS[0], DEDUPE_ARGUMENTS[1], DEDUPE_ARGUMENTS[2], OWN_ARGUMENTS],
    plan,
};

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let ClusterInput { table, key, mut delivery, removal } = read_input(call)?;
    let inputs = InputPair { tables: [table.clone(), table.clone()], keys: [Some(key.clone()), Some(key.clone())] };
    let (recheck, details) = (call.flag("recheck")?.unwrap_or(false), call.flag("details")?.unwrap_or(false));
    let has_previous = delivery.is_some();
    let replaced = &ADDED_COLUMNS[..if has_previous { ADDED_COLUMNS.len() } else { 2 }];
    let is_kept = |name: &str| !replaced.contains(&name.to_lowercase().as_str()) && name != IS_DELIVERED;
    if let Some(name) = table.names().find(|name| details && EXPLAINING_COLUMNS.contains(&&*name.to_lowercase())) {
        invalid!("details => true adds a column {name}, which the table has too. Rename that in a subquery");
    }
    let named = |argument: &str, name| table.column(&require_column_pair(argument, name)?[Side::Left].value);
    let (source, agreeing) = (call.arguments.get("unique_in"), call.arguments.get("agree_in"));
    let source = source.as_ref().map(|name| named("unique_in", name)).transpose()?;
    let agreeing = agreeing.iter().flat_map(items).map(|name| named("agree_in", name)).collect::<Result<Vec<_>>>()?;
    if let Some(delivery) = &mut delivery {
        delivery.agree_in = agreeing.iter().map(|column| column.name.clone()).collect();
    }
    // The columns of an earlier clustering are no evidence for a new one, and neither is a row's source.
    let earlier = if table.find(PREVIOUS_ID)?.is_some() { &ADDED_COLUMNS } else { replaced };
    let earlier = table.names().filter(|&name| earlier.contains(&name.to_lowercase().as_str()) || name == IS_DELIVERED);
    call.implicitly_ignored = earlier.chain(source.as_ref().map(Column::name)).map(str::to_owned).collect();

    let mut attributes: Vec<Expr> = Vec::new();
    let mut add = |column: Column| {
        attributes.push(column.into());
        table.kind(&attributes[attributes.len() - 1]).map(|_| attributes.len() - 1)
    };
    let agree_in = agreeing.into_iter().map(|own| Ok((add(own.clone())?, own.name))).collect::<Result<_>>()?;
    let (pairs, rule) = pairs(call, &inputs, &key, delivery.as_ref().filter(|_| !recheck))?;
    let mut tables = vec![pairs];
    let decisions = decisions::read(call, PairArgument::Decisions, &inputs, &mut tables, |_| add(key.clone()))?;
    let unknown_removals = removal.map(|removal| {
        tables.push(removal.unknown_keys);
        tables.len() - 1
    });
    let id = Expr::from(if has_previous { table.column(PREVIOUS_ID)? } else { key.clone() });
    let operator = Cluster {
        key_text: match decisions {
            Some(decisions) => Some(decisions.column),
            None => (has_previous || details).then(|| add(key.clone())).transpose()?,
        },
        rule,
        decisions,
        unique_in: source.map(&mut add).transpose()?,
        agree_in,
        previous: delivery.map(|own| own.columns(|name| add(table.column(name)?))).transpose()?,
        unknown_removals,
        recheck,
        ids_are_numbers: table.is_number(&id)?,
        details,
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
    let node = MatchNode::new(spec, [left, right], tables)?;

    let own = |(index, column): (usize, &Column)| ident(format!("a_{index}")).alias(&column.name);
    let those = |wanted: bool| {
        columns.iter().enumerate().filter(move |(_, own)| is_returned(own) && is_kept(&own.name) == wanted)
    };
    let id = if has_previous { cast(ident("cluster_id"), table.data_type(&id)?) } else { ident("b_key") };
    let [partner, levels, probability] = EXPLAINING_COLUMNS;
    let explaining =
        [cast(ident(partner), table.data_type(&key.into())?).alias(partner), ident(levels), ident(probability)];
    let output = (those(true).map(own).chain([id.alias("cluster_id"), ident("cluster_size")]))
        .chain(those(false).map(own))
        .chain(has_previous.then(|| ident(CHANGE)))
        .chain(explaining.into_iter().filter(|_| details));
    Ok(LogicalPlanBuilder::from(node.into_plan()).project(output)?.build()?)
}

struct ClusterInput {
    /// The rows to cluster, which include those of `previous`.
    table: InputTable,
    key: Column,
    delivery: Option<Delivery>,
    removal: Option<Removal>,
}

fn read_input(call: &mut TableFunctionCall<'_>) -> Result<ClusterInput> {
    let InputPair { tables: [table, _], keys: [Some(key), _] } = InputPair::read(call)? else {
        invalid!("the table needs a unique key; name it with id => ...")
    };
    table.kind(&key.clone().into())?;
    let mut table = without_explanation(table)?;
    let mut relation =
        |role| call.arguments.get(role).map(|given| call.relation(&given).map(|plan| InputTable { plan, role }));
    let (previous, removed) = (relation("previous").transpose()?, relation("remove").transpose()?);
    let Some(mut previous) = previous.map(without_explanation).transpose()? else {
        if removed.is_some() || call.flag("recheck")? == Some(true) {
            invalid!("remove and recheck are for an earlier result. Give that as previous => ...");
        }
        return Ok(ClusterInput { table, key, delivery: None, removal: None });
    };
    let mut removal = removed.map(|removed| Removal::new(&removed, &key.name)).transpose()?;
    if let Some(removal) = &mut removal {
        (table, previous) = (removal.apply(table, &key.name)?, removal.apply(previous, &key.name)?);
    }
    require_one_encoding(call, &[table.clone(), previous.clone()])?;
    let delivery = Delivery::new(&table, &key, &previous)?;
    if !delivery.one_sided.is_empty() {
        let warning = format!(
            "only one of the table and previous has {}, so the other's rows have gaps there",
            list(&delivery.one_sided)
        );
        call.tell(Code::OneSidedColumns, &warning);
    }
    let (table, key) = (delivery.table.clone(), delivery.table.column(&key.name)?);
    Ok(ClusterInput { table, key, delivery: Some(delivery), removal })
}

/// Plans the two keys of each pair that may be merged, and the further columns that [`Cluster`] takes.
fn pairs(
    call: &mut TableFunctionCall<'_>,
    inputs: &InputPair,
    key: &Column,
    delivery: Option<&Delivery>,
) -> Result<(LogicalPlan, MergeRule)> {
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
            let merges_copies = ["top_k", "only_if", "stop_at_link", "unique_in", "agree_in"]
                .iter()
                .all(|name| call.arguments.get(name).is_none());
            let has_details = call.flag("details")? == Some(true);
            let further = |number: &str| {
                let explaining = ["probability", "weight", "details"].into_iter().filter(|_| has_details);
                let others = merges_copies.then_some("is_copy").into_iter().chain(explaining).map(ident);
                [ident(number).alias("number")].into_iter().chain(others).collect()
            };
            let link = |options: LinkOptions| {
                goes_by_probability &= options.model.is_learned() && options.model.upper.is_none();
                OperatorSpec::Link(LinkOptions { merges_copies, ..options })
            };
            let all = linkage::plan_over(call, inputs, link, ResultShape::AllPairs, delivery)?;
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
