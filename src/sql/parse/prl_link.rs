//! The arguments of `PRL_LINK`.

use std::ops::ControlFlow;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr as LogicalExpr, LogicalPlan, LogicalPlanBuilder, cast, lit};
use datafusion::sql::sqlparser::ast::{Expr, visit_expressions};

use super::arguments::{halves, items, without_parentheses};
use super::call::Call;
use super::matching::{self, Pair, Sides};
use super::side::Side;
use super::{TableFunction, comparisons};
use crate::error::{Result, invalid, list};
use crate::prl::{Comparison, Domain, Link, MAX_ATTRIBUTES, MAX_RULES, Model, preset};

pub const PRL_LINK: TableFunction = TableFunction {
    name: "PRL_LINK",
    inputs: 2..=2,
    arguments: &[
        &[
            "model",
            "compare",
            "block",
            "stop_at_link",
            "upper",
            "lower",
            "min_weight",
            "prior",
            "frequencies",
            "details",
        ],
        matching::ARGUMENTS,
    ],
    plan,
};

/// A model with the columns that it reads.
#[derive(Default)]
struct BoundModel {
    model: Model,
    attributes: Vec<Pair>,
    rules: Vec<Vec<Pair>>,
}

fn plan(call: &mut Call<'_>) -> Result<LogicalPlan> {
    let sides = Sides::read(call)?;
    let BoundModel { mut model, mut attributes, rules } = read_model(call, &sides)?;
    model.upper = call.number("upper")?.or(model.upper);
    model.lower = call.number("lower")?.or(model.lower);
    model.prior = call.number("prior")?.or(model.prior);
    model.check()?;
    refuse_compared_keys(&sides, &attributes)?;

    let rules = call.arguments.get("block").map_or(Ok(rules), |block| read_rules(call, &sides, &block))?;
    let mut attribute_of = |pair: Pair| {
        attributes.iter().position(|known| *known == pair).unwrap_or_else(|| {
            attributes.push(pair);
            attributes.len() - 1
        })
    };
    let rules: Vec<Vec<usize>> =
        rules.into_iter().map(|rule| rule.into_iter().map(&mut attribute_of).collect()).collect();
    if attributes.len() > MAX_ATTRIBUTES {
        invalid!("compare and block use {} columns and expressions; the most is {MAX_ATTRIBUTES}", attributes.len());
    }
    if rules.len() > MAX_RULES {
        invalid!("block has {} rules; the most is {MAX_RULES}", rules.len());
    }

    let domain = |[left, right]: &Pair| Ok(Domain::of(sides.sides[0].kind(left)?, sides.sides[1].kind(right)?));
    let link = Link {
        model,
        domains: attributes.iter().map(domain).collect::<Result<_>>()?,
        rules,
        stop_at_link: call.flag("stop_at_link")?.unwrap_or(false),
        min_weight: call.number("min_weight")?,
        details: call.flag("details")?.unwrap_or(false),
    };
    let tables = call
        .arguments
        .get("frequencies")
        .map(|table| read_frequencies(call, &table))
        .into_iter()
        .collect::<Result<_>>()?;
    sides.plan(call, Arc::new(link), &attributes, tables)
}

fn read_model(call: &mut Call<'_>, sides: &Sides) -> Result<BoundModel> {
    match (call.choice("model", &[("ekr", ())])?, call.arguments.get("compare")) {
        (Some(()), None) => ekr(sides),
        (None, Some(compare)) => {
            let (comparisons, attributes) = comparisons::read(call, sides, &compare)?.into_iter().unzip();
            Ok(BoundModel { model: Model { comparisons, ..Model::default() }, attributes, rules: Vec::new() })
        }
        (Some(()), Some(_)) => invalid!("give model or compare, not both"),
        (None, None) => invalid!("give model => 'ekr', or comparisons such as compare => [exact(surname, m => 0.95)]"),
    }
}

fn ekr(sides: &Sides) -> Result<BoundModel> {
    for side in &sides.sides {
        let is_missing = |name: &&str| matches!(side.find(name), Ok(None));
        let missing: Vec<&str> = preset::EKR_COLUMNS.iter().map(|(name, _)| *name).filter(is_missing).collect();
        if !missing.is_empty() {
            invalid!(
                "model 'ekr' needs columns that {} lacks: {}. Its columns are: {}",
                side.role,
                list(missing),
                list(side.names())
            );
        }
    }
    let mut bound = BoundModel::default();
    (bound.model.upper, bound.model.lower) = (Some(preset::EKR_UPPER), Some(preset::EKR_LOWER));
    for (name, m) in preset::EKR_COLUMNS {
        bound.model.comparisons.push(Comparison::exact(name, m, None, true)?);
        bound.attributes.push(sides.columns([name; 2])?);
    }
    for rule in preset::EKR_RULES {
        bound.rules.push(rule.iter().map(|name| sides.columns([name; 2])).collect::<Result<_>>()?);
    }
    Ok(bound)
}

fn refuse_compared_keys(sides: &Sides, compared: &[Pair]) -> Result<()> {
    for (half, key) in sides.keys.iter().enumerate() {
        if let Some(key) = key.as_ref().filter(|&key| compared.iter().any(|pair| pair[half].try_as_col() == Some(key)))
        {
            let role = sides.sides[half].role;
            invalid!(
                "{} is the key of {role}, and a key is never compared. Name another with id => ..., or none with id => NULL",
                key.name
            );
        }
    }
    Ok(())
}

fn read_rules(call: &mut Call<'_>, sides: &Sides, block: &Expr) -> Result<Vec<Vec<Pair>>> {
    let mut read_value = |value: &Expr| -> Result<Pair> {
        if !names_a_column(value) {
            invalid!("block: {value} names no column. Write columns without single quotes: block => [(surname, born)]");
        }
        let [left, right] =
            halves(value).filter(|halves| halves.iter().all(|half| names_a_column(half))).unwrap_or([value; 2]);
        Ok([sides.sides[0].expression(left, 0, call.context)?, sides.sides[1].expression(right, 1, call.context)?])
    };
    let read_rule = |rule: &Expr| match without_parentheses(rule) {
        Expr::Tuple(values) if !values.is_empty() => values.iter().map(&mut read_value).collect(),
        Expr::Array(_) => invalid!("block: write the rule {rule} in round brackets"),
        value => Ok(vec![read_value(value)?]),
    };
    items(block).iter().map(read_rule).collect()
}

fn names_a_column(expr: &Expr) -> bool {
    let stop_at_column = |expr: &Expr| match expr {
        Expr::Identifier(_) | Expr::CompoundIdentifier(_) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    visit_expressions(expr, stop_at_column).is_break()
}

/// The table as `field`, `value`, `u` and `m`.
fn read_frequencies(call: &mut Call<'_>, table: &Expr) -> Result<LogicalPlan> {
    let table = Side { plan: call.relation(table)?, role: "frequencies" };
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
