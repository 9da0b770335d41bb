//! Turns a join on the similarity of two texts into the operator.
//!
//! Before this rule runs, DataFusion has moved the conditions of WHERE into the join, and has pushed those
//! that name only one side below it.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, JoinType, NullEquality};
use datafusion::error::Result;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{
    Expr, ExprSchemable, Join, LogicalPlan, LogicalPlanBuilder, Operator, binary_expr, ident,
};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use linkage_engine::join::SimilarityJoin;
use linkage_engine::side::Side;

use super::join_condition::SimilarityCondition;
use super::layout::NodeInput;
use super::node::{MatchNode, MatchSpec};
use super::operator_spec::OperatorSpec;

/// DataFusion's rule that moves the fields of structs down to the scans, and the prefix that it gives their columns. It
/// fails on a plan in which those columns are renamed, as this rule renames all.
const FIELD_RULE: &str = "extract_leaf_expressions";
const FIELD_PREFIX: &str = "__datafusion_extracted";

type Rule = Arc<dyn OptimizerRule + Send + Sync>;

#[derive(Debug)]
pub struct SimilarityJoinRule;

impl SimilarityJoinRule {
    /// Returns the rules with this one in its place.
    pub fn among(rules: &[Rule]) -> Vec<Rule> {
        let mut rules = rules.to_vec();
        rules.insert(rules.iter().position(|rule| rule.name() == FIELD_RULE).unwrap_or(rules.len()), Arc::new(Self));
        rules
    }
}

impl OptimizerRule for SimilarityJoinRule {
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
    let mut fields = [&join.left, &join.right].into_iter().flat_map(|input| input.schema().fields());
    if join.null_aware || fields.any(|field| field.name().starts_with(FIELD_PREFIX)) {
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
    let by_side = |[x, y]: [&Expr; 2]| {
        let reads_both = |[x, y]: &[&Expr; 2]| reads_only_side(Side::Left, x) && reads_only_side(Side::Right, y);
        [[x, y], [y, x]].into_iter().find(reads_both).map(|both| both.map(Expr::clone))
    };
    let mut conditions = join.filter.as_ref().map_or(Vec::new(), split_conjunction);
    let mut chosen = None;
    for (position, condition) in conditions.iter().enumerate() {
        if let Some(found) = SimilarityCondition::of(condition)? {
            chosen = chosen.or(by_side(found.texts).map(|texts| (position, texts, found)));
        }
    }
    let Some((position, texts, SimilarityCondition { similarity, is_exact, .. })) = chosen else { return Ok(None) };
    let can_be_hashed = |both: &[Expr; 2]| {
        let [left, right] = Side::BOTH.map(|side| both[side].get_type(inputs[side].schema()).ok());
        left == right && left.is_some_and(|own| has_one_spelling(&own))
    };
    let hashed: Vec<[Expr; 2]> = join.on.iter().filter_map(|(x, y)| by_side([x, y])).filter(can_be_hashed).collect();
    if is_exact && hashed.is_empty() {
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
        attributes: [&texts].into_iter().chain(&hashed).map(|both| both[side].clone()).collect(),
    };
    let nulls_are_equal = join.null_equality == NullEquality::NullEqualsNull;
    let spec = MatchSpec {
        operator: OperatorSpec::Join(SimilarityJoin { similarity, nulls_are_equal }),
        top_k: if matches!(kind, LeftSemi | LeftAnti) { 1 } else { usize::MAX },
        one_to_one: false,
        keeps_unmatched: matches!(kind, Left | LeftAnti),
    };
    let mut node = MatchNode::new(spec, [input(Side::Left), input(Side::Right)], Vec::new())?;

    let equals = if nulls_are_equal { Operator::IsNotDistinctFrom } else { Operator::Eq };
    let equalities = join.on.iter().map(|(left, right)| binary_expr(left.clone(), equals, right.clone()));
    if let Some(condition) = conjunction(equalities.chain(conditions.into_iter().cloned())) {
        let rename = |expr: Expr| Ok(expr.try_as_col().map(renamed).map_or(Transformed::no(expr), Transformed::yes));
        node = node.with_condition(condition.transform_up(rename).data()?);
    }
    let mut plan = LogicalPlanBuilder::from(node.into_plan());
    if kind == LeftAnti {
        plan = plan.filter(!ident(SimilarityJoin::IS_PAIR))?;
    }
    let columns =
        join.schema.columns().into_iter().map(|column| renamed(&column).alias_qualified(column.relation, column.name));
    plan.project(columns)?.build().map(Some)
}

/// Whether equal values of this type are always spelled alike, as 0.0 and -0.0 are not.
fn has_one_spelling(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => has_one_spelling(values),
        DataType::Boolean | DataType::Date32 | DataType::Timestamp(..) => true,
        other => other.is_integer() || other.is_decimal() || other.is_string() || other.is_binary(),
    }
}
