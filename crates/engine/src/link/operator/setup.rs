//! From the arguments and the rows to an indexed right side and a complete model.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

use arrow::array::RecordBatch;

use super::decided::Decided;
use super::options::LinkOptions;
use super::warnings;
use crate::column::{Interner, KEY_NOT_UNIQUE, Rows};
use crate::constraints::{Decisions, Entities, KeyRows};
use crate::context::QueryContext;
use crate::error::{Result, invalid};
use crate::link::attribute_set::{AttributeSet, set_of};
use crate::link::choose::choose_comparisons;
use crate::link::imported::Importer;
use crate::link::index::{Dictionary, Frequencies, RightIndex};
use crate::link::model::{Model, TestKind, Thresholds};
use crate::link::sample::RowHashes;
use crate::link::score::{GivenFrequencies, ScoringInputs};
use crate::link::search::{PREPARED_VALUE_BYTES, segment_row_bytes};
use crate::link::train::{Question, Trained, TrainingData, train};
use crate::link::values::{Pairing, with_pairings};
use crate::operator::{BuildInputs, PROBE_ROW_BYTES};
use crate::side::Side;
use crate::text::any_date::ColumnVotes;

/// Grams and words take up to this many times the memory of the text that they come from.
const PREPARED_TEXT_FACTOR: usize = 8;

/// All that weights take from the whole right side, for when only a segment of it is indexed.
pub struct GlobalCounts {
    pub rows: usize,
    /// For each side and column, what its dates show about the order of day and month.
    pub votes: [Vec<ColumnVotes>; 2],
    /// One for each comparison.
    pub dictionaries: Arc<[Dictionary]>,
    /// This shows which decided keys the right side has.
    pub decided_keys: Option<KeyRows>,
}

/// The arguments of a linkage function, with the reader of imported comparisons.
#[derive(Clone)]
pub struct Linkage {
    pub options: LinkOptions,
    pub importer: Importer,
}

/// Which pairs training looks for matches in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrainingPairs {
    WithinRules,
    All,
}

/// Everything that a search needs.
pub struct Setup {
    pub inputs: Arc<ScoringInputs>,
    pub model: Model,
    pub rules: Vec<AttributeSet>,
    /// A pair that differs in one of these attributes fails `only_if`.
    pub equal: AttributeSet,
    /// The columns that the choice of comparisons added to the operator's. Left rows still need them.
    pub added: Vec<Pairing>,
    pub decided: Option<Arc<Decided>>,
    /// The pairs of the argument `pairs`.
    pub listed: Option<Arc<Decided>>,
    pub entities: Option<Arc<Entities>>,
    pub questions: Vec<Question>,
    /// The number of rows of the whole right side.
    right_rows: usize,
}

impl Linkage {
    /// Indexes the right rows, and trains the model unless it is complete.
    pub fn set_up(&self, inputs: BuildInputs<'_>, pairs: TrainingPairs, context: &Arc<QueryContext>) -> Result<Setup> {
        if self.options.needs_training() {
            self.index_and_train(inputs, pairs, context)
        } else {
            self.index(self.options.model.clone(), inputs, None, context)
        }
    }

    pub fn index_and_train(
        &self,
        inputs: BuildInputs<'_>,
        pairs: TrainingPairs,
        context: &Arc<QueryContext>,
    ) -> Result<Setup> {
        let (options, cancel) = (&self.options, inputs.cancel);
        let left = inputs.whole_left()?;
        self.check_keys(&inputs.right)?;
        let (start, repeats_key) =
            (Instant::now(), [left.repeats_key, inputs.right.repeats_key && options.entity.is_none()]);
        let (sides, room) = ([left, &inputs.right], options.room_for_comparisons());
        let choose = |inference| choose_comparisons(inference, &options.columns, sides, options.is_self_join, room);
        let choice = options.inference.as_ref().map(choose).transpose()?;
        let mut model = options.model.clone();
        let (mut linkage, mut added) = (self.clone(), Vec::new());
        if let Some(choice) = &choice {
            (model.comparisons, added) = (choice.comparisons()?, choice.added.clone());
            linkage.options.columns.extend(added.iter().map(|pairing| pairing.column.clone()));
        }
        let (options, left) = (&linkage.options, &*with_pairings(Cow::Borrowed(left), &added, Side::Left));
        let right = with_pairings(Cow::Owned(inputs.right), &added, Side::Right).into_owned();
        let inputs = BuildInputs { right, left: Some(left), ..inputs };
        // Indexing uses up the right rows, so they are hashed first.
        let compared: Vec<usize> =
            model.comparisons.iter().flat_map(|comparison| options.positions(comparison)).collect();
        let hashes = RowHashes::of(&compared, left, &inputs.right);
        let _hashes_reservation =
            context.memory.reserve(size_of_val(&hashes.left[..]) + size_of_val(&hashes.right[..]))?;
        let choosing_time = start.elapsed();
        let setup = linkage.index(model, inputs, None, context)?;
        if let Some(handover) = &options.handover
            && let Some(model) = handover.wait(cancel)?
        {
            return Ok(Setup { model, added, ..setup });
        }

        let rules = if pairs == TrainingPairs::WithinRules { &setup.rules[..] } else { &[] };
        let is_self_join = options.is_self_join;
        let labels = setup.decided.as_ref().map_or(Vec::new(), |decided| decided.pairs(left));
        let (inputs, searched_rows) = (&setup.inputs, Default::default());
        let data = TrainingData {
            inputs,
            left,
            hashes,
            labels,
            questions: options.questions,
            entities: setup.entities.as_deref(),
            rules,
            identifiers: &options.identifiers,
            is_self_join,
            repeats_key,
            context,
            cancel,
            searched_rows,
        };
        let start = Instant::now();
        let Trained { model, doubted, questions } = train(&data, setup.model.clone(), choice)?;
        setup.decided.iter().for_each(|decided| decided.warn_of_doubted(left, &doubted, &*context.listener));
        context.progress.finish_training(choosing_time + start.elapsed());
        Ok(Setup { model, added, questions, ..setup })
    }

    /// Indexes the right rows for the model's comparisons. `global` is present if they are only a segment.
    pub fn index(
        &self,
        mut model: Model,
        BuildInputs { right, left, tables, cancel }: BuildInputs<'_>,
        global: Option<&GlobalCounts>,
        context: &QueryContext,
    ) -> Result<Setup> {
        self.check_keys(&right)?;
        // Within one table any row may have duplicates, whatever the model was learned from.
        model.inputs = model.inputs.filter(|_| !self.options.is_self_join);
        model.rules = self.options.stages().map(|stage| self.options.rules[stage.start].sql.clone()).collect();
        let decided = self.options.read_decisions(tables)?.map(|decisions| Arc::new(Decided::new(decisions, &right)));
        if let Some((decided, left)) = decided.as_ref().zip(left) {
            decided.warn_of_strays(
                "decision",
                left,
                global.and_then(|global| global.decided_keys.as_ref()),
                &*context.listener,
            );
        }
        let listed = self.options.listed_pairs.map(|keys| Decisions::read(tables, keys)).transpose()?;
        let listed = listed.map(|pairs| Arc::new(Decided::new(pairs, &right)));
        if let Some((listed, left)) = listed.as_ref().zip(left) {
            listed.warn_of_strays("pair", left, None, &*context.listener);
        }
        read_aliases(&mut model, &tables[..self.options.alias_tables])?;
        let sides = [left, Some(&right)];
        let votes = |side: Side, position: usize| match global {
            Some(global) => global.votes[side][position],
            None => {
                sides[side].map_or_else(ColumnVotes::default, |rows| self.options.day_votes(&model, rows, position))
            }
        };
        let (attributes, rules, equal) = self.options.attributes(&model, &votes)?;
        for side in Side::BOTH {
            sides[side].map_or(Ok(()), |rows| warnings::check_lengths(&model, &attributes, rows, side))?;
        }
        let given_frequencies = GivenFrequencies::read(
            self.options.frequencies_table.map(|table| &tables[table]),
            &model.comparisons,
            &attributes,
        )?;
        let entities = self.options.entity.map(|column| Entities::read(&right, column, &context.memory).map(Arc::new));
        let entities = entities.transpose()?;
        let index = RightIndex::build(&right, &attributes, &context.memory)?;
        // What is free without the rows decides whether the index is built in segments.
        drop(right);
        let right = index;
        cancel.check()?;

        warnings::about_model(&model, &*context.listener);
        // The segments of a right side were looked at when they were counted.
        if global.is_none() {
            for ((comparison, attribute), dictionary) in
                model.comparisons.iter().zip(&attributes).zip(&*right.codes.dictionaries)
            {
                warnings::about_right(comparison, attribute, dictionary, &context.diagnostics);
            }
        }
        let right_rows = global.map_or(right.codes.len, |global| global.rows);
        let counted = global.map_or(&right.codes.dictionaries, |global| &global.dictionaries);
        warnings::about_growth(&model, counted, right_rows, &*context.listener);
        let mut inputs = ScoringInputs {
            columns: self.options.columns.clone(),
            counts: Frequencies::new(counted, &attributes, &context.memory)?,
            attributes,
            given_frequencies: given_frequencies.into(),
            right: Arc::new(right),
            segment_row_bytes: None,
            importer: self.importer,
        };
        warnings::check_filters(&model, &inputs, left, &context.diagnostics)?;
        // An imported comparison is set up from all right values, which would be too slow for each segment.
        if global.is_none() && !model.is_imported() {
            let fuzzy = set_of((0..model.comparisons.len()).filter(|&own| model.comparisons[own].is_fuzzy()));
            let left_bytes = left.map_or(0, |left| probe_bytes(&model, left.len, left.bytes()));
            let row_bytes = segment_row_bytes(&inputs, fuzzy, rules.len(), left_bytes, &context.memory);
            inputs.segment_row_bytes = row_bytes.map(AtomicUsize::new);
        }
        Ok(Setup {
            inputs: Arc::new(inputs),
            model,
            rules,
            equal,
            added: Vec::new(),
            decided,
            listed,
            entities,
            questions: Vec::new(),
            right_rows,
        })
    }

    fn check_keys(&self, right: &Rows) -> Result<()> {
        if self.options.is_self_join && right.repeats_key {
            invalid!("{KEY_NOT_UNIQUE}");
        }
        Ok(())
    }
}

/// Gives each comparison that has a level for aliases the rows of its table, in an order that does not depend on theirs.
fn read_aliases(model: &mut Model, tables: &[RecordBatch]) -> Result<()> {
    for (comparison, table) in model.comparisons.iter_mut().filter(|own| own.has_test(TestKind::Alias)).zip(tables) {
        let (first, second) = (Interner::column_of(table.column(0))?, Interner::column_of(table.column(1))?);
        comparison.aliases = first.texts().zip(second.texts()).map(|(x, y)| [x, y].map(str::to_owned)).collect();
        comparison.aliases.retain(|pair| !pair.contains(&String::new()));
        comparison.aliases.sort_unstable();
        comparison.aliases.dedup();
    }
    Ok(())
}

impl Setup {
    pub fn thresholds(&self, options: &LinkOptions) -> Result<Thresholds> {
        Thresholds::of(&self.model, self.right_rows, options.minimums)
    }
}

/// Estimates the memory of this many encoded left rows, whose compared columns take `column_bytes`.
pub fn probe_bytes(model: &Model, rows: usize, column_bytes: usize) -> usize {
    let fuzzy = model.comparisons.iter().filter(|comparison| comparison.is_fuzzy()).count();
    let fuzzy_bytes = if fuzzy > 0 { column_bytes * PREPARED_TEXT_FACTOR } else { 0 };
    rows * (PROBE_ROW_BYTES + fuzzy * PREPARED_VALUE_BYTES) + fuzzy_bytes
}
