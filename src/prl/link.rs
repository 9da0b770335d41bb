//! `PRL_LINK` and its relatives as an operator: from the arguments to a model and a right side.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::Field;
use serde::{Deserialize, Serialize};

use super::attribute::{Attribute, Votes};
use super::census::{Counted, LinkCensus};
use super::frequencies::GivenFrequencies;
use super::learn::{self, Trainer};
use super::linker::Linker;
use super::model::{Comparison, Model, Reading, Thresholds, file};
use super::right::RightSide;
use super::scoring::{Scoring, Setup};
use super::{InputColumn, KEY_NOT_UNIQUE, MAX_ATTRIBUTES, Mask, blocks, doubts, mask_of, output};
use crate::error::{Error, Result, invalid, list};
use crate::operator::{Census, Inputs, Matcher, Operator, Plain, Summary};
use crate::run::Run;
use crate::text::date::DayVotes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Task {
    Link,
    Train,
    CountBlocks,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    pub task: Task,
    /// Both inputs are one table, and each pair counts once.
    pub is_within: bool,
    pub columns: Vec<InputColumn>,
    pub model: Model,
    /// Present if the comparisons are to be chosen from the data.
    pub inference: Option<Inference>,
    /// Without rules all pairs are candidates.
    pub rules: Vec<Rule>,
    pub stop_at_link: bool,
    pub min_weight: Option<f64>,
    pub details: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inference {
    /// It chooses among so many of the first columns.
    pub candidates: usize,
    /// Other columns, each with the reason.
    pub left_out: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub sql: String,
    /// Positions among the operator's columns.
    pub columns: Vec<usize>,
    pub reading: Reading,
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = self.model.comparisons.iter().map(|comparison| &comparison.field);
        let compare = if self.inference.is_some() { "inferred".to_owned() } else { format!("[{}]", list(fields)) };
        write!(f, "compare={compare}, rules={}", self.rules.len())
    }
}

impl Operator for Link {
    fn name(&self) -> &'static str {
        self.exec_name().trim_end_matches("Exec")
    }

    fn exec_name(&self) -> &'static str {
        match self.task {
            Task::Link => "PrlLinkExec",
            Task::Train => "PrlTrainExec",
            Task::CountBlocks => "PrlBlocksExec",
        }
    }

    fn plain(&self) -> Plain {
        Plain::Link(Box::new(self.clone()))
    }

    fn added_fields(&self) -> Vec<Field> {
        match self.task {
            Task::Link => output::fields(self.details),
            Task::Train => file::row_fields(),
            Task::CountBlocks => blocks::fields(),
        }
    }

    fn needs_whole_left(&self) -> bool {
        self.task != Task::Link
            || self.is_within
            || self.learns()
            || self.model.is_from_splink()
            || self.text_dates(0).next().is_some()
    }

    fn is_within(&self) -> bool {
        self.is_within
    }

    fn build(&self, inputs: Inputs<'_>, run: &Arc<Run>) -> Result<Arc<dyn Matcher>> {
        self.build_with(inputs, None, run)
    }

    fn census(&self) -> Result<Box<dyn Census>> {
        Err(Error::Memory(match self.task {
            Task::Link if self.is_within => "A table that is matched with itself must fit in memory".to_owned(),
            Task::Link if !self.learns() => return Ok(Box::new(LinkCensus::new(self.clone()))),
            Task::CountBlocks => "Rules are counted in memory, so try them on a part of the data".to_owned(),
            _ => "A model is learned in memory. Learn it from a part of the data with PRL_TRAIN; with model => ..., \
                  the right side can be of any size"
                .to_owned(),
        }))
    }
}

impl Link {
    /// `counted` is present if the right rows are only a part.
    pub(super) fn build_with(
        &self,
        inputs: Inputs<'_>,
        counted: Option<&Counted>,
        run: &Arc<Run>,
    ) -> Result<Arc<dyn Matcher>> {
        let Inputs { right, left, tables, cancel } = inputs;
        if self.is_within && right.repeats_key {
            invalid!("{KEY_NOT_UNIQUE}");
        }
        let mut model = Model { rules: self.rules.iter().map(|rule| rule.sql.clone()).collect(), ..self.model.clone() };
        let choice = self
            .inference
            .as_ref()
            .zip(left)
            .map(|(inference, left)| learn::choose(inference, &self.columns, [left, &right]))
            .transpose()?;
        if let Some(choice) = &choice {
            model.comparisons = choice.comparisons()?;
        }
        let votes = |side: usize, position: usize| match counted {
            Some(counted) => counted.votes[side][position],
            None => [left, Some(&right)][side]
                .map_or_else(DayVotes::default, |rows| DayVotes::of(rows.columns[position].counted())),
        };
        let (attributes, rules) = self.attributes(&model, &votes)?;
        left.map_or(Ok(()), |left| doubts::check_lengths(&model, &attributes, left, 0))?;
        doubts::check_lengths(&model, &attributes, &right, 1)?;
        let given = GivenFrequencies::read(tables.first(), &model.comparisons, &attributes)?;
        let hashes = self.learns().then(|| learn::RowHashes::of(&attributes[..model.comparisons.len()], left, &right));
        let right = Arc::new(RightSide::encode(right, &attributes, run)?);
        cancel.check()?;
        doubts::about_model(&model, &*run.listener);
        for (index, comparison) in model.comparisons.iter().enumerate().filter(|_| counted.is_none()) {
            doubts::about_right(comparison, &attributes[index], &right.dictionaries[index], &run.findings);
        }
        let census = counted.map(|counted| Arc::clone(&counted.dictionaries));
        let setup = Setup { columns: self.columns.clone(), attributes, given, right, census, run: Arc::clone(run) };

        if let Some((left, hashes)) = left.zip(hashes) {
            // The rules under scrutiny must not shape the model that judges them.
            let rules = if self.task == Task::CountBlocks { &[] } else { &rules[..] };
            model = Trainer { setup: &setup, left, hashes, rules, is_within: self.is_within, cancel }
                .learn(model, choice)?;
        }
        if self.task == Task::Train {
            return Ok(Arc::new(Summary(file::as_row(&model)?)));
        }
        let thresholds =
            Thresholds::of(&model, counted.map_or(setup.right.len, |counted| counted.rows), self.min_weight)?;
        let scoring = Scoring::new(&setup, &model, left.filter(|_| !self.is_within));
        match left {
            Some(left) if self.task == Task::CountBlocks => {
                Ok(Arc::new(Summary(blocks::count(scoring, left, &model.rules, &rules, &thresholds, cancel)?)))
            }
            _ => Ok(Arc::new(Linker::new(self, model, scoring, rules, thresholds))),
        }
    }

    /// The positions of a side's columns whose text is read as dates. One may come twice.
    pub(super) fn text_dates(&self, side: usize) -> impl Iterator<Item = usize> {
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

    fn learns(&self) -> bool {
        self.task == Task::Train
            || self.inference.is_some()
            || self.model.comparisons.iter().any(|comparison| comparison.lacks_m() || comparison.lacks_u())
    }

    fn positions<'a>(&'a self, comparison: &'a Comparison) -> impl Iterator<Item = usize> + 'a {
        comparison.columns.iter().filter_map(|names| self.columns.iter().position(|column| column.names == *names))
    }

    /// First one attribute for each comparison, and then those that only the rules need.
    pub(super) fn attributes(&self, model: &Model, votes: &Votes<'_>) -> Result<(Vec<Attribute>, Vec<Mask>)> {
        let attribute = |positions: Vec<usize>, reading| {
            Attribute::new(
                positions.into_iter().map(|position| (position, self.columns[position].clone())).collect(),
                reading,
                votes,
            )
        };
        let compared = model
            .comparisons
            .iter()
            .map(|comparison| attribute(self.positions(comparison).collect(), comparison.reading));
        let mut attributes = compared.collect::<Result<Vec<_>>>()?;
        let mut rules = Vec::new();
        for rule in &self.rules {
            let mut parts = Vec::new();
            for &position in &rule.columns {
                let known = attributes.iter().position(|attribute| attribute.is(position, rule.reading));
                parts.push(known.unwrap_or(attributes.len()));
                attributes.extend(known.is_none().then(|| attribute(vec![position], rule.reading)).transpose()?);
            }
            rules.push(parts);
        }
        if attributes.len() > MAX_ATTRIBUTES {
            invalid!(
                "there are {} comparisons and blocking expressions; the most is {MAX_ATTRIBUTES}",
                attributes.len()
            );
        }
        Ok((attributes, rules.into_iter().map(mask_of).collect()))
    }
}
