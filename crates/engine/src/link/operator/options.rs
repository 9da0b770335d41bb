//! The arguments that the linkage functions share, and the attributes that follow from them.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::delivery::DeliveryOptions;
use super::handover::Handover;
use crate::column::Rows;
use crate::constraints::{DecisionKeys, Decisions};
use crate::error::{Result, invalid, list};
use crate::link::attribute_set::{AttributeSet, MAX_ATTRIBUTES, set_of};
use crate::link::choose::Inference;
use crate::link::measure::Axis;
use crate::link::model::{Cleaning, Comparison, Minimums, Model, Reading};
use crate::link::values::{Attribute, DayVoter, InputColumn};
use crate::side::Side;
use crate::text::any_date::ColumnVotes;

pub const MAX_RULES: usize = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LinkOptions {
    /// Whether both inputs are one table, so that each pair counts once.
    pub is_self_join: bool,
    pub columns: Vec<InputColumn>,
    pub model: Model,
    /// This is present if the comparisons are to be chosen from the data.
    pub inference: Option<Inference>,
    /// This is present if another machine may do the training.
    #[serde(skip)]
    pub handover: Option<Arc<dyn Handover>>,
    /// Without blocking rules all pairs are candidates.
    pub rules: Vec<Rule>,
    /// The positions of columns in which a pair must be written the same to pass `only_if`. They only spare work.
    pub equal_columns: Vec<usize>,
    /// The first so many of the operator's tables hold aliases, one for each comparison that has them.
    pub alias_tables: usize,
    /// The position of the argument `frequencies` among the operator's tables.
    pub frequencies_table: Option<usize>,
    pub decisions: Option<DecisionKeys>,
    /// The pairs that are to be returned, in place of those that a search finds. They have the form of yeses.
    pub listed_pairs: Option<DecisionKeys>,
    /// Within one table, this leaves out the pairs of two rows that an earlier result has settled.
    pub delivery: Option<DeliveryOptions>,
    /// The position of the column whose values say which right rows are one entity.
    pub entity: Option<usize>,
    /// The names of the columns in which the rows of one entity never differ. Only training goes by them.
    pub identifiers: Vec<String>,
    /// Whether each row gets one match at most, which the decisions must allow.
    pub one_to_one: bool,
    pub stop_at_link: bool,
    pub minimums: Minimums,
    pub details: bool,
    /// Within one table, a row that repeats an earlier one and links to it is then paired with that one alone. The
    /// result gains the column `is_copy`.
    pub merges_copies: bool,
    /// The number of questions that training picks.
    pub questions: usize,
}

/// A blocking rule. A pair satisfies it if it agrees in all these columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    /// The rule as the user wrote it.
    pub sql: String,
    /// Positions among the operator's columns.
    pub columns: Vec<usize>,
    pub reading: Reading,
    /// Whether this is the rule before it with its sides swapped, and so belongs to the same stage.
    pub is_mirror: bool,
}

impl fmt::Display for LinkOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = self.model.comparisons.iter().map(|comparison| &comparison.field);
        let compare = if self.inference.is_some() { "inferred".to_owned() } else { format!("[{}]", list(fields)) };
        write!(f, "compare={compare}, rules={}", self.stages().count())
    }
}

impl LinkOptions {
    /// Whether training must search for matches, which takes far longer than estimating `u` alone.
    pub fn learns_from_matches(&self) -> bool {
        self.inference.is_some() || self.model.comparisons.iter().any(Comparison::lacks_m)
    }

    pub(super) fn needs_training(&self) -> bool {
        self.learns_from_matches() || self.model.comparisons.iter().any(Comparison::lacks_u)
    }

    /// The most comparisons that can be chosen. Each column of a blocking rule may need an attribute of its own.
    pub(super) fn room_for_comparisons(&self) -> usize {
        let blocked: BTreeSet<usize> = self.rules.iter().flat_map(|rule| rule.columns.iter().copied()).collect();
        MAX_ATTRIBUTES.saturating_sub(blocked.len()).max(1)
    }

    /// For each rule that the user gave, its positions among the `rules`.
    pub(super) fn stages(&self) -> impl Iterator<Item = Range<usize>> {
        self.rules.chunk_by(|_, next| next.is_mirror).scan(0, |end, rules| {
            *end += rules.len();
            Some(*end - rules.len()..*end)
        })
    }

    pub(super) fn read_decisions(&self, tables: &[RecordBatch]) -> Result<Option<Decisions>> {
        let Some(keys) = self.decisions else { return Ok(None) };
        let decisions = Decisions::read(tables, keys)?;
        if self.one_to_one {
            decisions.require_one_to_one()?;
        }
        Ok(Some(decisions))
    }

    /// The positions of a side's columns whose text is read as dates. A position may come twice.
    pub(super) fn text_dates(&self, side: Side) -> impl Iterator<Item = usize> {
        let compared = self
            .model
            .comparisons
            .iter()
            .flat_map(|comparison| self.positions(comparison).map(|position| (position, comparison.reading)));
        let blocked = self.rules.iter().flat_map(|rule| rule.columns.iter().map(|&position| (position, rule.reading)));
        compared
            .chain(blocked)
            .filter(move |&(position, reading)| self.columns[position].holds_text_dates(reading, side))
            .map(|(position, _)| position)
    }

    /// What the column at this position shows about the order of day and month, in the way that the model cuts it up.
    pub(super) fn day_votes(&self, model: &Model, rows: &Rows, position: usize) -> ColumnVotes {
        let mut readers = model.comparisons.iter().filter(|own| self.positions(own).any(|other| other == position));
        match readers.find(|comparison| comparison.cleaning.split.is_some()) {
            Some(comparison) => ColumnVotes::of(comparison.cleaning.split(&rows.columns[position]).counted()),
            None => ColumnVotes::of(rows.columns[position].counted()),
        }
    }

    /// The positions of a comparison's columns among the operator's.
    pub(super) fn positions<'a>(&'a self, comparison: &'a Comparison) -> impl Iterator<Item = usize> + 'a {
        comparison.columns.iter().filter_map(|names| self.columns.iter().position(|column| column.names == *names))
    }

    /// Returns one attribute for each of the model's comparisons, followed by those that only blocking rules need.
    /// With them comes each rule as a set of attributes, and the set of the `equal_columns`.
    pub(super) fn attributes(
        &self,
        model: &Model,
        votes: &DayVoter<'_>,
    ) -> Result<(Vec<Attribute>, Vec<AttributeSet>, AttributeSet)> {
        let attribute = |positions: Vec<usize>, reading, cleaning| {
            let columns = positions.into_iter().map(|position| (position, self.columns[position].clone()));
            Attribute::new(columns.collect(), reading, cleaning, votes)
        };
        let compared = model.comparisons.iter().map(|comparison| {
            let mut own =
                attribute(self.positions(comparison).collect(), comparison.reading, comparison.cleaning.clone())?;
            if own.has_lists() && !comparison.moved_from.is_empty() {
                invalid!(
                    "moved_from is not for lists, and {0} has some. List the other column with it, as in list_of({0}, {1})",
                    own.name(Side::Left),
                    comparison.moved_from[0]
                );
            }
            // A list has no one place on an axis.
            own.axis = comparison.levels.iter().find_map(|level| Axis::of(level.test)).filter(|_| !own.has_lists());
            Ok(own)
        });
        let mut attributes = compared.collect::<Result<Vec<_>>>()?;
        let mut rules = Vec::new();
        for rule in &self.rules {
            let mut parts = Vec::new();
            for &position in &rule.columns {
                let known = attributes.iter().position(|attribute| attribute.reads_only(position, rule.reading));
                parts.push(known.unwrap_or(attributes.len()));
                if known.is_none() {
                    attributes.push(attribute(vec![position], rule.reading, Cleaning::default())?);
                }
            }
            rules.push(parts);
        }
        if attributes.len() > MAX_ATTRIBUTES {
            invalid!(
                "there are {} comparisons and blocking expressions; the most is {MAX_ATTRIBUTES}",
                attributes.len()
            );
        }
        let first_equal = attributes.len();
        for &position in self.equal_columns.iter().take(MAX_ATTRIBUTES - first_equal) {
            attributes.push(attribute(vec![position], Reading::Raw, Cleaning::default())?);
        }
        let equal = set_of(first_equal..attributes.len());
        Ok((attributes, rules.into_iter().map(set_of).collect(), equal))
    }
}
