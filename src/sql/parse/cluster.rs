//! The arguments of `PRL_CLUSTER`.

use std::sync::Arc;

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast, ident, lit};

use super::TableFunction;
use super::call::Call;
use super::linkage::{self, FOR_CLUSTERS};
use super::matching::{Output, Sides};
use super::side::Side;
use crate::error::{Result, invalid};
use crate::prl::{Cluster, Task};
use crate::sql::logical::{MatchNode, MatchSpec, NodeInput};

pub const PRL_CLUSTER: TableFunction = TableFunction {
    name: "PRL_CLUSTER",
    inputs: 1..=1,
    arguments: &[FOR_CLUSTERS[0], FOR_CLUSTERS[1], FOR_CLUSTERS[2], &["id", "pairs"]],
    plan,
};

const ADDED: [&str; 2] = ["cluster_id", "cluster_size"];

fn plan(call: &mut Call<'_>) -> Result<LogicalPlan> {
    let Sides { sides: [table, _], keys: [Some(key), _] } = Sides::read(call)? else {
        invalid!("the table needs a unique key; name it with id => ...")
    };
    table.kind(&key.clone().into())?;
    let is_kept = |name: &str| !ADDED.contains(&name.to_lowercase().as_str());
    // An earlier clustering is no evidence for a new one.
    call.unchosen = table.names().filter(|name| !is_kept(name)).map(str::to_owned).collect();
    let pairs = pairs(call, &table, &key)?;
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
    let spec =
        MatchSpec { operator: Arc::new(Cluster { has_numbers }), top_k: 1, one_to_one: false, keeps_unmatched: true };
    let kept = columns
        .iter()
        .enumerate()
        .filter(|(_, column)| is_kept(&column.name))
        .map(|(index, column)| ident(format!("a_{index}")).alias(&column.name));
    let output = kept.chain([ident("b_key").alias(ADDED[0]), ident(ADDED[1])]);
    Ok(LogicalPlanBuilder::from(MatchNode::new(spec, [left, right], vec![pairs])?.into_plan())
        .project(output)?
        .build()?)
}

/// The two keys of each pair that may merge, and the weights if they are ours.
fn pairs(call: &mut Call<'_>, table: &Side, key: &Column) -> Result<LogicalPlan> {
    let (plan, weight) = match call.arguments.get("pairs") {
        Some(pairs) => {
            if let Some(other) = FOR_CLUSTERS.concat().into_iter().find(|name| call.arguments.get(name).is_some()) {
                invalid!("with pairs nothing is compared, so {other} has no use");
            }
            (call.relation(&pairs)?, None)
        }
        None => {
            let all = LogicalPlanBuilder::from(linkage::plan(call, Task::Link, Output::AllPairs)?);
            (all.filter(ident("status").eq(lit("link")))?.build()?, Some(ident("weight")))
        }
    };
    let pairs = Side { plan, role: "pairs" };
    let key_type = table.data_type(&key.clone().into())?;
    let end = |prefix: &str| -> Result<Expr> {
        let end = pairs.column(&format!("{prefix}_{}", key.name))?.into();
        // A cast between numbers would round a stray key to one that exists.
        Ok(if key_type.is_integer() && pairs.data_type(&end)?.is_numeric() { end } else { cast(end, key_type.clone()) })
    };
    let (a, b) = (end("a")?, end("b")?);
    let matched =
        LogicalPlanBuilder::from(pairs.plan.clone()).filter(a.clone().is_not_null().and(b.clone().is_not_null()))?;
    Ok(matched.project([a.alias("a"), b.alias("b")].into_iter().chain(weight))?.build()?)
}
