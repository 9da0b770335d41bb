//! The logical plan node that all operators share.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::common::{DFSchema, DFSchemaRef};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};

use super::layout::{InputLayout, NodeInput};
use super::operator_spec::OperatorSpec;

/// The operator of a node, and which of its matches the node returns.
#[derive(Debug)]
pub struct MatchSpec {
    pub operator: OperatorSpec,
    /// The most matches to return for a left row. `usize::MAX` stands for all.
    pub top_k: usize,
    pub one_to_one: bool,
    /// Whether a left row without a match is returned, as in a left join, or dropped, as in an inner join.
    pub keeps_unmatched: bool,
}

impl MatchSpec {
    /// Returns the output columns of both inputs. The right ones are nullable, for left rows without a match.
    pub fn pair_fields(left: &Schema, right: &Schema) -> Vec<Field> {
        let output = |schema: &Schema| -> Vec<Field> {
            InputLayout::of(schema).output.iter().map(|&index| schema.field(index).clone()).collect()
        };
        output(left).into_iter().chain(output(right).into_iter().map(|field| field.with_nullable(true))).collect()
    }

    pub fn output_schema(&self, left: &Schema, right: &Schema) -> Schema {
        Schema::new([Self::pair_fields(left, right), self.operator.create().added_fields()].concat())
    }
}

impl fmt::Display for MatchSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.one_to_one {
            write!(f, "{}, one_to_one", self.operator)
        } else if self.top_k == usize::MAX {
            write!(f, "{}, top_k=all", self.operator)
        } else {
            write!(f, "{}, top_k={}", self.operator, self.top_k)
        }
    }
}

#[derive(Clone, Debug)]
pub struct MatchNode {
    pub spec: Arc<MatchSpec>,
    /// The left input, the right input, and then the tables that were given as named arguments.
    inputs: Vec<LogicalPlan>,
    pub only_if: Option<Expr>,
    /// Conditions of an outer WHERE that name no column, such as `random() < 0.1`. DataFusion pushes
    /// those into the inputs of any custom node, where they would change frequencies and ranking. The
    /// node takes them back, and applies them to its output.
    pub output_filters: Vec<Expr>,
    schema: DFSchemaRef,
}

impl MatchNode {
    pub fn new(spec: MatchSpec, [left, right]: [NodeInput; 2], tables: Vec<LogicalPlan>) -> Result<Self> {
        Self::from_projected(spec, [vec![left.project("a")?, right.project("b")?], tables].concat())
    }

    /// Creates a node over inputs that [`NodeInput::project`] has projected already.
    pub fn from_projected(spec: MatchSpec, inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self {
            schema: output_schema(&spec, &inputs)?,
            spec: Arc::new(spec),
            inputs,
            only_if: None,
            output_filters: Vec::new(),
        })
    }

    /// Returns the columns that `only_if` can refer to.
    pub fn pair_schema(&self) -> Result<DFSchema> {
        Schema::new(MatchSpec::pair_fields(self.inputs[0].schema().as_arrow(), self.inputs[1].schema().as_arrow()))
            .try_into()
    }

    pub fn with_condition(self, only_if: Expr) -> Self {
        Self { only_if: Some(only_if), ..self }
    }

    pub fn into_plan(self) -> LogicalPlan {
        LogicalPlan::Extension(Extension { node: Arc::new(self) })
    }

    /// Operators cannot be compared, so two nodes are equal only if they point to the same spec.
    fn identity(&self) -> (*const MatchSpec, &[LogicalPlan], &Option<Expr>, &[Expr]) {
        (Arc::as_ptr(&self.spec), &self.inputs, &self.only_if, &self.output_filters)
    }

    /// Returns the column-free filter that the optimizer has just put on top of every input, if there is one.
    fn pushed_down_filter<'a>(&self, inputs: &'a [LogicalPlan]) -> Option<&'a Expr> {
        let condition_on = |(new, old): (&'a LogicalPlan, &LogicalPlan)| match new {
            LogicalPlan::Filter(filter) if *filter.input == *old && !filter.predicate.any_column_refs() => {
                Some(&filter.predicate)
            }
            _ => None,
        };
        let mut conditions = inputs.iter().zip(&self.inputs).map(condition_on);
        let first = conditions.next()?;
        if conditions.all(|other| other == first) { first } else { None }
    }
}

fn output_schema(spec: &MatchSpec, inputs: &[LogicalPlan]) -> Result<DFSchemaRef> {
    Ok(Arc::new(spec.output_schema(inputs[0].schema().as_arrow(), inputs[1].schema().as_arrow()).try_into()?))
}

impl UserDefinedLogicalNodeCore for MatchNode {
    fn name(&self) -> &str {
        self.spec.operator.name()
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        self.inputs.iter().collect()
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        self.only_if.iter().chain(&self.output_filters).cloned().collect()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name(), self.spec)?;
        self.only_if.iter().try_for_each(|condition| write!(f, ", only_if={condition}"))?;
        self.output_filters.iter().try_for_each(|condition| write!(f, ", where={condition}"))
    }

    fn with_exprs_and_inputs(&self, exprs: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        let mut exprs = exprs.into_iter();
        let only_if = self.only_if.as_ref().and_then(|_| exprs.next());
        let mut output_filters: Vec<Expr> = exprs.collect();
        if let Some(condition) = self.pushed_down_filter(&inputs) {
            output_filters.push(condition.clone());
            inputs = self.inputs.clone();
        }
        Ok(Self {
            spec: Arc::clone(&self.spec),
            schema: output_schema(&self.spec, &inputs)?,
            inputs,
            only_if,
            output_filters,
        })
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        let is_unused = |field: &Field| {
            self.schema
                .index_of_column_by_name(None, field.name())
                .is_some_and(|index| !output_columns.contains(&index))
        };
        // Only the left and the right input are pruned. The operator reads all columns of the other tables.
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
