//! Turns a join on `NGRAM_MATCH(x, y, t)` or `ngram_similarity(x, y) >= t` into the operator.
//!
//! Before this rule runs, DataFusion has moved the conditions of WHERE into the join, and has pushed those
//! that name only one side below it.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, JoinType, NullEquality, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Expr, Join, LogicalPlan, LogicalPlanBuilder, Operator, binary_expr, ident};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use linkage_engine::ngram::{NgramMatch, check_threshold};
use linkage_engine::side::Side;

use super::layout::NodeInput;
use super::node::{MatchNode, MatchSpec};
use super::operator_spec::OperatorSpec;
use crate::error::from_engine;
use crate::sql::scalar::NgramFunction;

#[derive(Debug)]
pub struct NgramJoin;

/// A condition that every pair fails whose texts are less similar than the threshold.
struct SimilarityCondition<'a> {
    texts: [&'a Expr; 2],
    threshold: f64,
    /// Whether every pair at or above the threshold passes. If not, the condition must still be evaluated.
    is_exact: bool,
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
    if join.null_aware {
        return Ok(None);
    }
    // The operator keeps unmatched rows of its left side only, so a right join swaps its inputs.
    let (inputs, kind) = match join.join_type {
        kind @ (Inner | Left | LeftSemi | LeftAnti) => ([&join.left, &join.right], kind),
        kind @ (Right | RightSemi | RightAnti) => ([&join.right, &join.left], kind.swap()),
        _ => return Ok(None),
    };
    let reads_only_side = |side: Side, expr: &Expr| {
        expr.any_column_refs()
            && !expr.is_volatile()
            && expr.column_refs().iter().all(|column| inputs[side].schema().has_column(column))
    };
    let mut conditions = join.filter.as_ref().map_or(Vec::new(), split_conjunction);
    let mut chosen = None;
    for (position, condition) in conditions.iter().enumerate() {
        let Some(SimilarityCondition { texts: [x, y], threshold, is_exact }) = similarity_condition(condition)? else {
            continue;
        };
        let texts = [[x, y], [y, x]]
            .into_iter()
            .find(|[x, y]| reads_only_side(Side::Left, x) && reads_only_side(Side::Right, y));
        chosen = chosen.or(texts.map(|texts| (position, SimilarityCondition { texts, threshold, is_exact })));
    }
    let Some((position, similarity)) = chosen else { return Ok(None) };
    if similarity.is_exact {
        conditions.remove(position);
    }

    // Columns go through the operator under their positions, and get their names back afterwards.
    let renamed = |column: &Column| {
        let place = |(input, prefix): (&&Arc<LogicalPlan>, &str)| {
            Some(ident(format!("{prefix}_{}", input.schema().maybe_index_of_column(column)?)))
        };
        inputs.iter().zip(["a", "b"]).find_map(place).unwrap_or_else(|| Expr::Column(column.clone()))
    };
    let input = |side: Side| NodeInput {
        plan: LogicalPlan::clone(inputs[side]),
        names: (0..inputs[side].schema().fields().len()).map(|index| Some(index.to_string())).collect(),
        key: None,
        attributes: vec![similarity.texts[side].clone()],
    };
    let spec = MatchSpec {
        operator: OperatorSpec::NgramMatch(NgramMatch {
            threshold: similarity.threshold,
            returns_texts: false,
            ..NgramMatch::default()
        }),
        top_k: if matches!(kind, LeftSemi | LeftAnti) { 1 } else { usize::MAX },
        one_to_one: false,
        keeps_unmatched: matches!(kind, Left | LeftAnti),
    };
    let mut node = MatchNode::new(spec, [input(Side::Left), input(Side::Right)], Vec::new())?;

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

fn similarity_condition(condition: &Expr) -> Result<Option<SimilarityCondition<'_>>> {
    let number = |expr: &Expr| if let Expr::Literal(ScalarValue::Float64(number), _) = expr { *number } else { None };
    if let Some([x, y, rest @ ..]) = ngram_arguments(condition, true) {
        let threshold = rest
            .first()
            .map_or(Some(NgramMatch::default().threshold), number)
            .map(check_threshold)
            .transpose()
            .map_err(from_engine)?;
        return Ok(threshold.map(|threshold| SimilarityCondition { texts: [x, y], threshold, is_exact: true }));
    }
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition else { return Ok(None) };
    Ok([(left, Some(*op), right), (right, op.swap(), left)].into_iter().find_map(|(call, op, bound)| {
        let ([x, y], Some(threshold)) = (ngram_arguments(call, false)?, number(bound)) else { return None };
        match op? {
            // At a threshold of 0 every pair passes, so the operator could skip nothing.
            Operator::GtEq if threshold > 0.0 => Some((threshold, threshold <= 1.0)),
            Operator::Gt if threshold >= 0.0 => Some((threshold.next_up().max(1e-12), threshold < 1.0)),
            Operator::Eq if threshold > 0.0 => Some((threshold, false)),
            _ => None,
        }
        .map(|(threshold, is_exact)| SimilarityCondition {
            texts: [x, y],
            threshold: threshold.min(1.0),
            is_exact,
        })
    }))
}

/// Returns the arguments of `NGRAM_MATCH(...)` if `is_condition`, and else those of `ngram_similarity(...)`.
fn ngram_arguments(expr: &Expr, is_condition: bool) -> Option<&[Expr]> {
    let Expr::ScalarFunction(call) = expr else { return None };
    let function = call.func.inner().downcast_ref::<NgramFunction>()?;
    if function.is_condition == is_condition { Some(&call.args[..]) } else { None }
}
