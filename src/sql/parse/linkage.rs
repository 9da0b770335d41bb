//! The functions that run a linkage model: `PRL_LINK`, `PRL_DEDUPE`, `PRL_TRAIN` and `PRL_BLOCKS`.

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr as LogicalExpr, LogicalPlan, LogicalPlanBuilder, cast, lit};
use datafusion::sql::sqlparser::ast::Expr;
use linkage_engine::link::model::{Minimums, Model, Reading, check_probability};
use linkage_engine::link::{DeliveryOptions, LinkOptions, MAX_RULES};
use linkage_engine::runtime::Code;
use linkage_engine::side::Side;
use linkage_io::error::{Error, Result, invalid, list};
use linkage_splink::RuleUse;
use linkage_syntax::parse_model_expression;

use super::arguments::{items, require_column_pair, value_name};
use super::binding::Binding;
use super::call::{TableFunction, TableFunctionCall};
use super::decisions::PairArgument;
use super::delivery::Delivery;
use super::input_pair::{self, InputPair, ResultShape};
use super::input_table::InputTable;
use super::{comparisons, decisions};
use crate::model_source;
use crate::sql::logical::OperatorSpec;

const LEARNING_ARGUMENTS: &[&str] = &["compare", "ignore", "block"];
const WEIGHT_ARGUMENTS: &[&str] = &["model", "upper", "lower", "min_weight", "min_probability", "prior", "frequencies"];
const PAIR_ARGUMENTS: &[&str] = &["stop_at_link", "details", "decisions", "pairs"];
/// These choose among a row's candidates, which has no meaning for pairs that are given.
const CHOOSING_ARGUMENTS: [&str; 6] =
    ["top_k", "one_to_one", "min_weight", "min_probability", "stop_at_link", "entity"];

pub const PRL_LINK: TableFunction = TableFunction {
    name: "PRL_LINK",
    inputs: 2..=2,
    arguments: &[LEARNING_ARGUMENTS, WEIGHT_ARGUMENTS, PAIR_ARGUMENTS, input_pair::MATCH_ARGUMENTS, &["entity"]],
    plan: |call| plan(call, OperatorSpec::Link, ResultShape::LeftJoin),
};

pub const PRL_DEDUPE: TableFunction = TableFunction {
    name: "PRL_DEDUPE",
    inputs: 1..=1,
    arguments: &[LEARNING_ARGUMENTS, WEIGHT_ARGUMENTS, PAIR_ARGUMENTS, &["id", "only_if", "top_k"]],
    plan: |call| plan(call, OperatorSpec::Link, ResultShape::AllPairs),
};

/// `PRL_CLUSTER` passes these arguments on to the `PRL_DEDUPE` that finds its pairs.
pub const DEDUPE_ARGUMENTS: [&[&str]; 3] =
    [LEARNING_ARGUMENTS, WEIGHT_ARGUMENTS, &["stop_at_link", "only_if", "top_k", "details"]];

pub const TRAIN_ARGUMENTS: [&[&str]; 2] = [LEARNING_ARGUMENTS, &["id", "decisions", "entity", "agree_in"]];

pub const PRL_TRAIN: TableFunction = TableFunction {
    name: "PRL_TRAIN",
    inputs: 1..=2,
    arguments: &TRAIN_ARGUMENTS,
    plan: |call| plan(call, OperatorSpec::Train, ResultShape::Summary),
};

pub const PRL_BLOCKS: TableFunction = TableFunction {
    name: "PRL_BLOCKS",
    inputs: 2..=2,
    arguments: &[LEARNING_ARGUMENTS, WEIGHT_ARGUMENTS, &["id"]],
    plan: |call| plan(call, OperatorSpec::CountBlocks, ResultShape::Summary),
};

fn plan(
    call: &mut TableFunctionCall<'_>,
    operator: fn(LinkOptions) -> OperatorSpec,
    shape: ResultShape,
) -> Result<LogicalPlan> {
    let inputs = InputPair::read(call)?;
    if call.arguments.get("pairs").is_none() {
        return plan_over(call, &inputs, operator, shape, None);
    }
    if let Some(other) = CHOOSING_ARGUMENTS.into_iter().find(|name| call.arguments.get(name).is_some()) {
        invalid!("with pairs, exactly those are returned, so {other} has no use");
    }
    plan_over(call, &inputs, operator, ResultShape::AllPairs, None)
}

/// With a `delivery`, the inputs must be its table, and the pairs of its settled rows are left out.
pub fn plan_over(
    call: &mut TableFunctionCall<'_>,
    inputs: &InputPair,
    operator: impl FnOnce(LinkOptions) -> OperatorSpec,
    shape: ResultShape,
    delivery: Option<&Delivery>,
) -> Result<LogicalPlan> {
    let mut binding = Binding::new(inputs);
    let mut tables = Vec::new();
    let (model, ignore) = (read_model(call, &mut tables)?, call.arguments.get("ignore"));
    if model.is_some() && ignore.is_some() {
        invalid!("ignore is for columns that would be chosen for you, so it cannot go with model or compare");
    }
    let is_self_join = call.arguments.positional.len() == 1;
    let entity = call.arguments.get("entity").map(|given| binding.right_value("entity", &given)).transpose()?;
    if entity.is_some() && is_self_join {
        invalid!("entity is for the right one of two tables");
    }
    let (entity, mut ignored): (Option<usize>, Vec<String>) =
        (entity.as_ref().map(|own| own.0), entity.into_iter().map(|own| own.1).collect());
    for given in ignore.iter().flat_map(items) {
        match value_name(given) {
            Some(name) => ignored.push(name),
            None => ignored.extend(require_column_pair("ignore", given)?.map(|name| name.value.clone())),
        }
    }
    let ignored: Vec<&str> = ignored.iter().chain(&call.implicitly_ignored).map(String::as_str).collect();
    let inference = if model.is_none() { Some(binding.candidates(&ignored)?) } else { None };
    let mut model = model.unwrap_or_default();
    binding.model(call, &mut model)?;
    model.upper = call.number("upper")?.or(model.upper);
    model.lower = call.number("lower")?.or(model.lower);
    // A given prior asks for probabilities that follow from the weight alone.
    if let Some(prior) = call.number("prior")? {
        (model.prior, model.inputs) = (Some(prior), None);
    }
    model.check()?;
    let minimums = Minimums { weight: call.number("min_weight")?, probability: call.number("min_probability")? };
    check_probability("min_probability", minimums.probability)?;
    warn_of_probabilities(call, &["upper", "lower"])?;
    warn_of_probabilities(call, &["min_weight"])?;

    let parse = |sql: &String| {
        parse_model_expression(sql).map_err(|error| Error::Invalid(format!("the model's rule `{sql}`: {error}")))
    };
    let (rules, reading) = match call.arguments.get("block") {
        Some(block) => (items(&block).to_vec(), Reading::Plain),
        None => (
            model.rules.iter().map(parse).collect::<Result<_>>()?,
            if model.is_imported() { Reading::Raw } else { Reading::Plain },
        ),
    };
    if rules.len() > MAX_RULES {
        invalid!("there are {} blocking rules; the most is {MAX_RULES}", rules.len());
    }
    // A pair within one table has no left and right row, except under Splink's rules.
    let goes_both_ways = is_self_join && reading != Reading::Raw;
    let (alias_tables, frequencies) = (tables.len(), call.arguments.get("frequencies"));
    if let Some(table) = &frequencies {
        tables.push(read_frequencies(call, table)?);
    }
    let decisions = decisions::read(call, PairArgument::Decisions, inputs, &mut tables, |keys| binding.add(keys))?;
    let listed_pairs = decisions::read(call, PairArgument::Pairs, inputs, &mut tables, |keys| binding.add(keys))?;
    if let (ResultShape::Questions, [Some(left), Some(right)]) = (shape, inputs.keys.clone()) {
        binding.add([left.into(), right.into()])?;
    }
    let details = call.flag("details")?.unwrap_or(false);
    let options_for = |delivery: &Delivery| -> Result<_> {
        let mut add = |name: &str| binding.add(inputs.columns([name; 2])?);
        let (key, replaced_table) = (add(&delivery.key)?, tables.len());
        Ok(DeliveryOptions { columns: delivery.columns(add)?, key, replaced_table, explains: details })
    };
    let delivery_options = delivery.map(options_for).transpose()?;
    let agree_in = call.arguments.get("agree_in");
    let identifier =
        |given| Ok(inputs.tables[Side::Left].column(&require_column_pair("agree_in", given)?[Side::Left].value)?.name);
    let identifiers = agree_in.iter().flat_map(items).map(identifier).collect::<Result<_>>()?;
    let options = LinkOptions {
        identifiers,
        decisions,
        entity,
        listed_pairs,
        delivery: delivery_options,
        one_to_one: call.flag("one_to_one")?.unwrap_or(false),
        is_self_join,
        rules: binding.rules(call, &rules, reading, goes_both_ways)?,
        equal_columns: call
            .arguments
            .get("only_if")
            .map_or(Ok(Vec::new()), |only_if| binding.equalities(only_if, is_self_join))?,
        columns: binding.columns,
        model,
        inference,
        handover: None,
        alias_tables,
        frequencies_table: frequencies.map(|_| alias_tables),
        stop_at_link: call.flag("stop_at_link")?.unwrap_or(false),
        minimums,
        details,
        merges_copies: false,
        questions: 0,
    };
    let operator = operator(options);
    if rules.is_empty() && matches!(operator, OperatorSpec::CountBlocks(_)) {
        invalid!("there are no rules to count. Give them as block => [(surname, born), postcode]");
    }
    tables.extend(delivery.map(|own| own.replaced_rows(&binding.pairs)).transpose()?);
    inputs.plan(call, operator, shape, &binding.pairs, tables)
}

/// Weights between 0 and 1 let nearly any pair pass, so they were most likely meant as probabilities.
fn warn_of_probabilities(call: &mut TableFunctionCall<'_>, names: &[&str]) -> Result<()> {
    let mut given = Vec::new();
    for name in names {
        given.extend(call.number(name)?.map(|bits| (name, bits)));
    }
    if given.iter().all(|(_, bits)| (0.0..=1.0).contains(bits)) && given.iter().any(|(_, bits)| bits.fract() != 0.0) {
        let arguments = list(given.iter().map(|(name, bits)| format!("{name} => {bits}")));
        let warning = format!(
            "{arguments} is read in bits, and so low a weight lets nearly any candidate pass. For a probability, use min_probability"
        );
        call.tell(Code::OddArgument, &warning);
    }
    Ok(())
}

fn read_model(call: &mut TableFunctionCall<'_>, alias_tables: &mut Vec<LogicalPlan>) -> Result<Option<Model>> {
    match (call.arguments.get("model"), call.arguments.get("compare")) {
        (Some(model), None) => {
            let rule_use = if call.arguments.get("block").is_some() { RuleUse::Ignore } else { RuleUse::Run };
            load_model(call, &model, rule_use).map(Some)
        }
        (None, Some(compare)) => {
            Ok(Some(Model { comparisons: comparisons::read(call, &compare, alias_tables)?, ..Model::default() }))
        }
        (Some(_), Some(_)) => invalid!("give model or compare, not both"),
        (None, None) => Ok(None),
    }
}

pub fn load_model(call: &mut TableFunctionCall<'_>, model: &Expr, rule_use: RuleUse) -> Result<Model> {
    let runtime = call.resolver.runtime(call.context.context_provider().options());
    match call.text_of(model) {
        Some(source) => model_source::load_model(&source, rule_use, &call.resolver.root(), &runtime),
        None => invalid!("a model is 'ekr', a quoted path or quoted JSON, but this is {model}"),
    }
}

/// Plans the argument `frequencies` as a table with the columns `field`, `value`, `u` and `m`, in that order.
fn read_frequencies(call: &mut TableFunctionCall<'_>, table: &Expr) -> Result<LogicalPlan> {
    let table = InputTable { plan: call.relation(table)?, role: "frequencies" };
    let column = |name: &str| -> Result<LogicalExpr> {
        let column = table.column(name)?.into();
        table.kind(&column).map(|_| column)
    };
    let m = table.find("m")?.map_or(lit(ScalarValue::Null), Into::into);
    let columns =
        [column("field")?, column("value")?, cast(column("u")?, DataType::Float64), cast(m, DataType::Float64)];
    let named = columns.into_iter().zip(["field", "value", "u", "m"]).map(|(column, name)| column.alias(name));
    Ok(LogicalPlanBuilder::from(table.plan.clone()).project(named)?.build()?)
}
