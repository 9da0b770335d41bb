//! The logical node.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::common::{DFSchema, DFSchemaRef};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};

use super::{Input, Layout};
use crate::operator::Operator;

/// What a node does, apart from its inputs and expressions.
#[derive(Debug)]
pub struct Matching {
    pub operator: Arc<dyn Operator>,
    /// `usize::MAX` for all.
    pub top_k: usize,
    pub one_to_one: bool,
    /// Like a left join, or else like an inner join.
    pub keeps_unmatched: bool,
}

impl Matching {
    /// The output columns of both inputs.
    pub fn pair_fields(left: &Schema, right: &Schema) -> Vec<Field> {
        let visible = |schema: &Schema| -> Vec<Field> {
            Layout::of(schema).visible.iter().map(|&index| schema.field(index).clone()).collect()
        };
        visible(left).into_iter().chain(visible(right).into_iter().map(|field| field.with_nullable(true))).collect()
    }

    pub fn output_schema(&self, left: &Schema, right: &Schema) -> Schema {
        Schema::new([Self::pair_fields(left, right), self.operator.added_fields()].concat())
    }
}

impl fmt::Display for Matching {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.top_k {
            _ if self.one_to_one => write!(f, "{}, one_to_one", self.operator),
            usize::MAX => write!(f, "{}, top_k=all", self.operator),
            top_k => write!(f, "{}, top_k={top_k}", self.operator),
        }
    }
}

#[derive(Clone, Debug)]
pub struct MatchNode {
    pub matching: Arc<Matching>,
    /// Left, right, and then the tables among the named arguments.
    inputs: Vec<LogicalPlan>,
    pub only_if: Option<Expr>,
    /// Conditions of an outer WHERE that name no column, such as `random() < 0.1`. DataFusion pushes
    /// those into the inputs of any custom node, where they would change frequencies and ranking. The
    /// node takes them back, and applies them to its output.
    pub afterwards: Vec<Expr>,
    schema: DFSchemaRef,
}

impl MatchNode {
    pub fn new(matching: Matching, [left, right]: [Input; 2], tables: Vec<LogicalPlan>) -> Result<Self> {
        Self::over(matching, [vec![left.project("a")?, right.project("b")?], tables].concat())
    }

    /// The inputs have their [`Layout`] already.
    pub fn over(matching: Matching, inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self {
            schema: output_schema(&matching, &inputs)?,
            matching: Arc::new(matching),
            inputs,
            only_if: None,
            afterwards: Vec::new(),
        })
    }

    /// The columns that `only_if` can use.
    pub fn pair_schema(&self) -> Result<DFSchema> {
        Schema::new(Matching::pair_fields(self.inputs[0].schema().as_arrow(), self.inputs[1].schema().as_arrow()))
            .try_into()
    }

    pub fn with_condition(self, only_if: Expr) -> Self {
        Self { only_if: Some(only_if), ..self }
    }

    pub fn into_plan(self) -> LogicalPlan {
        LogicalPlan::Extension(Extension { node: Arc::new(self) })
    }

    fn identity(&self) -> (*const Matching, &[LogicalPlan], &Option<Expr>, &[Expr]) {
        (Arc::as_ptr(&self.matching), &self.inputs, &self.only_if, &self.afterwards)
    }

    /// The condition that the optimizer has just put on top of every input, if it has.
    fn pushed_down<'a>(&self, inputs: &'a [LogicalPlan]) -> Option<&'a Expr> {
        let condition_on = |(new, old): (&'a LogicalPlan, &LogicalPlan)| match new {
            LogicalPlan::Filter(filter) if *filter.input == *old && !filter.predicate.any_column_refs() => {
                Some(&filter.predicate)
            }
            _ => None,
        };
        inputs.iter().zip(&self.inputs).map(condition_on).reduce(|first, other| first.filter(|_| first == other))?
    }
}

fn output_schema(matching: &Matching, inputs: &[LogicalPlan]) -> Result<DFSchemaRef> {
    Ok(Arc::new(matching.output_schema(inputs[0].schema().as_arrow(), inputs[1].schema().as_arrow()).try_into()?))
}

impl UserDefinedLogicalNodeCore for MatchNode {
    fn name(&self) -> &str {
        self.matching.operator.name()
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        self.inputs.iter().collect()
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        self.only_if.iter().chain(&self.afterwards).cloned().collect()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name(), self.matching)?;
        self.only_if.iter().try_for_each(|condition| write!(f, ", only_if={condition}"))?;
        self.afterwards.iter().try_for_each(|condition| write!(f, ", where={condition}"))
    }

    fn with_exprs_and_inputs(&self, exprs: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        let mut exprs = exprs.into_iter();
        let only_if = self.only_if.as_ref().and_then(|_| exprs.next());
        let mut afterwards: Vec<Expr> = exprs.collect();
        if let Some(condition) = self.pushed_down(&inputs) {
            afterwards.push(condition.clone());
            inputs = self.inputs.clone();
        }
        Ok(Self {
            matching: Arc::clone(&self.matching),
            schema: output_schema(&self.matching, &inputs)?,
            inputs,
            only_if,
            afterwards,
        })
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        let is_unused = |field: &Field| {
            self.schema
                .index_of_column_by_name(None, field.name())
                .is_some_and(|index| !output_columns.contains(&index))
        };
        let necessary = |(position, input): (usize, &LogicalPlan)| {
            let fields = input.schema().fields().iter().enumerate();
            fields.filter(|(_, field)| position >= 2 || !is_unused(field)).map(|(index, _)| index).collect()
        };
        Some(self.inputs.iter().enumerate().map(necessary).collect())
    }
}

impl PartialEq for MatchNode {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for MatchNode {}

impl PartialOrd for MatchNode {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.identity().partial_cmp(&other.identity())
    }
}

impl Hash for MatchNode {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
