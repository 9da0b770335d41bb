//! Turns a join on `NGRAM_MATCH(x, y, t)` or `ngram_similarity(x, y) >= t` into the operator.
//!
//! DataFusion has by then moved conditions from WHERE into the join, and those on one side below it.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, JoinType, NullEquality, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Expr, Join, LogicalPlan, LogicalPlanBuilder, Operator, binary_expr, ident};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use super::{Input, MatchNode, Matching};
use crate::ngram::{NgramMatch, check_threshold};
use crate::sql::scalar::NgramFunction;

#[derive(Debug)]
pub struct NgramJoin;

/// Pairs below the threshold fail the condition.
struct Similar<'a> {
    texts: [&'a Expr; 2],
    threshold: f64,
    /// Whether all others pass it.
    is_whole_condition: bool,
}

impl OptimizerRule for NgramJoin {
    fn name(&self) -> &str {
        "linkage_ngram_join"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let rewritten = if let LogicalPlan::Join(join) = &plan { rewrite_join(join)? } else { None };
        Ok(rewritten.map_or(Transformed::no(plan), Transformed::yes))
    }
}

fn rewrite_join(join: &Join) -> Result<Option<LogicalPlan>> {
    use JoinType::{Inner, Left, LeftAnti, LeftSemi, Right, RightAnti, RightSemi};
    // The operator keeps unmatched rows of its left side only.
    let (sides, kind) = match join.join_type {
        _ if join.null_aware => return Ok(None),
        kind @ (Inner | Left | LeftSemi | LeftAnti) => ([&join.left, &join.right], kind),
        kind @ (Right | RightSemi | RightAnti) => ([&join.right, &join.left], kind.swap()),
        _ => return Ok(None),
    };
    let is_of = |half: usize, expr: &Expr| {
        expr.any_column_refs()
            && !expr.is_volatile()
            && expr.column_refs().iter().all(|column| sides[half].schema().has_column(column))
    };
    let mut conditions = join.filter.as_ref().map_or(Vec::new(), split_conjunction);
    let mut chosen = None;
    for (position, condition) in conditions.iter().enumerate() {
        let Some(Similar { texts: [x, y], threshold, is_whole_condition }) = similar(condition)? else { continue };
        let texts = [[x, y], [y, x]].into_iter().find(|[x, y]| is_of(0, x) && is_of(1, y));
        chosen = chosen.or(texts.map(|texts| (position, Similar { texts, threshold, is_whole_condition })));
    }
    let Some((position, similar)) = chosen else { return Ok(None) };
    if similar.is_whole_condition {
        conditions.remove(position);
    }

    // Columns go through the operator under their positions, and get their names back afterwards.
    let renamed = |column: &Column| {
        let place = |(side, prefix): (&&Arc<LogicalPlan>, &str)| {
            Some(ident(format!("{prefix}_{}", side.schema().maybe_index_of_column(column)?)))
        };
        sides.iter().zip(["a", "b"]).find_map(place).unwrap_or_else(|| Expr::Column(column.clone()))
    };
    let input = |half: usize| Input {
        plan: LogicalPlan::clone(sides[half]),
        names: (0..sides[half].schema().fields().len()).map(|index| Some(index.to_string())).collect(),
        key: None,
        attributes: vec![similar.texts[half].clone()],
    };
    let matching = Matching {
        operator: Arc::new(NgramMatch { threshold: similar.threshold, names_texts: false, ..NgramMatch::default() }),
        top_k: if matches!(kind, LeftSemi | LeftAnti) { 1 } else { usize::MAX },
        one_to_one: false,
        keeps_unmatched: matches!(kind, Left | LeftAnti),
    };
    let mut node = MatchNode::new(matching, [input(0), input(1)], Vec::new())?;

    let equals =
        if join.null_equality == NullEquality::NullEqualsNull { Operator::IsNotDistinctFrom } else { Operator::Eq };
    let equalities = join.on.iter().map(|(left, right)| binary_expr(left.clone(), equals, right.clone()));
    if let Some(condition) = conjunction(equalities.chain(conditions.into_iter().cloned())) {
        let rename = |expr: Expr| Ok(expr.try_as_col().map(renamed).map_or(Transformed::no(expr), Transformed::yes));
        node = node.with_condition(condition.transform_up(rename).data()?);
    }
    let mut plan = LogicalPlanBuilder::from(node.into_plan());
    if kind == LeftAnti {
        plan = plan.filter(ident("similarity").is_null())?;
    }
    let columns =
        join.schema.columns().into_iter().map(|column| renamed(&column).alias_qualified(column.relation, column.name));
    plan.project(columns)?.build().map(Some)
}

fn similar(condition: &Expr) -> Result<Option<Similar<'_>>> {
    let number = |expr: &Expr| if let Expr::Literal(ScalarValue::Float64(number), _) = expr { *number } else { None };
    if let Some([x, y, rest @ ..]) = arguments(condition, true) {
        let threshold =
            rest.first().map_or(Some(NgramMatch::default().threshold), number).map(check_threshold).transpose()?;
        return Ok(threshold.map(|threshold| Similar { texts: [x, y], threshold, is_whole_condition: true }));
    }
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition else { return Ok(None) };
    Ok([(left, Some(*op), right), (right, op.swap(), left)].into_iter().find_map(|(call, op, bound)| {
        let ([x, y], Some(threshold)) = (arguments(call, false)?, number(bound)) else { return None };
        match op? {
            // At 0 every pair passes, and there is nothing to skip.
            Operator::GtEq if threshold > 0.0 => Some((threshold, threshold <= 1.0)),
            Operator::Gt if threshold >= 0.0 => Some((threshold.next_up().max(1e-12), threshold < 1.0)),
            Operator::Eq if threshold > 0.0 => Some((threshold, false)),
            _ => None,
        }
        .map(|(threshold, is_whole_condition)| Similar {
            texts: [x, y],
            threshold: threshold.min(1.0),
            is_whole_condition,
        })
    }))
}

fn arguments(expr: &Expr, of_condition: bool) -> Option<&[Expr]> {
    let Expr::ScalarFunction(call) = expr else { return None };
    call.func
        .inner()
        .downcast_ref::<NgramFunction>()
        .filter(|function| function.is_condition == of_condition)
        .map(|_| &call.args[..])
}
