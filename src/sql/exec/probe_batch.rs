//! Searches a batch of left rows in a build table, and assembles the rows of the result.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, new_null_array};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::cast::as_boolean_array;
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::utils::collect_columns;
use linkage_engine::operator::Probe;
use linkage_engine::runtime::{Cancel, Memory};
use linkage_engine::select::{Candidates, Condition, Pace, Selector, Wanted};
use linkage_engine::topk::{Hit, Outcome};
use linkage_io::error::{from_engine, to_engine};

use super::build_table::BuildTable;
use super::candidate_batch;
use super::execution::Execution;
use super::input::MaterializedRows;

/// Left rows that are encoded for the search of one build table.
#[derive(Clone)]
pub struct ProbeBatch {
    execution: Arc<Execution>,
    pub build_table: Arc<BuildTable>,
    pub left: Arc<MaterializedRows>,
    /// This is present if only some of the `left` rows are encoded. The probe's rows are then places in this list.
    positions: Option<Arc<[u32]>>,
    probe: Arc<dyn Probe>,
    cancel: Cancel,
}

impl ProbeBatch {
    pub async fn prepare(
        execution: &Arc<Execution>,
        build_table: &Arc<BuildTable>,
        left: &Arc<MaterializedRows>,
        cancel: &Cancel,
    ) -> Result<Self> {
        Self::prepare_some(execution, build_table, left, None, cancel).await
    }

    /// With `positions`, only those rows are encoded, and the batch serves only for [`Self::candidates`].
    pub async fn prepare_some(
        execution: &Arc<Execution>,
        build_table: &Arc<BuildTable>,
        left: &Arc<MaterializedRows>,
        positions: Option<Arc<[u32]>>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let cores = &execution.cores;
        let (execution, build_table, left, cancel) =
            (Arc::clone(execution), Arc::clone(build_table), Arc::clone(left), cancel.clone());
        cores
            .run(move || {
                let (memory, taken) =
                    (Memory::new(execution.new_pool()), positions.as_ref().map(|own| left.rows.take(own)));
                let probe = Arc::clone(&build_table.matcher).prepare(taken.as_ref().unwrap_or(&left.rows), &memory);
                Ok(Self { execution, build_table, left, positions, probe: probe.map_err(from_engine)?.into(), cancel })
            })
            .await
    }

    /// The same encoded rows for another stream, which is cancelled by itself.
    pub fn for_stream(&self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self.clone() }
    }

    /// The position among the `left` rows of one of the probe's rows.
    fn position(&self, row: u32) -> u32 {
        self.positions.as_ref().map_or(row, |positions| positions[row as usize])
    }

    pub fn passes(&self) -> usize {
        self.probe.passes()
    }

    /// Searches as many of the first `rows` as the pace allows. Returns their outcomes, and the number of
    /// rows that it searched.
    pub fn best_matches(&self, rows: &[u32], pace: &mut Pace) -> Result<(Vec<Outcome>, usize)> {
        let (outcomes, searched) = self.select(None, |selector| selector.next_outcomes(rows, self.wanted(), pace))?;
        self.build_table.query.progress.finish_left_rows(searched);
        Ok((outcomes, searched))
    }

    /// Returns whether a left row's result depends on the others, so that only [`Self::all_matches`] finds it.
    pub fn needs_all_rows(&self) -> bool {
        self.wanted().needs_all_rows(&*self.probe)
    }

    /// Searches the encoded rows for another machine, which resolves them with all others.
    pub fn candidates(&self) -> Result<RecordBatch> {
        let rows = 0..self.positions.as_ref().map_or(self.left.rows.len, |positions| positions.len()) as u32;
        let (candidates, ranks) = (self.find_candidates(rows.len(), &[])?, self.left.rows.ranks());
        candidate_batch::write(&candidates, &Vec::from_iter(rows.map(|row| ranks[self.position(row) as usize])))
    }

    /// `known` holds what [`Self::candidates`] has returned on other machines. Any other rows are searched here.
    pub fn all_matches(&self, known: &[RecordBatch]) -> Result<Vec<Outcome>> {
        let (left, query) = (&self.left.rows, &self.build_table.query);
        let candidates = self.find_candidates(left.len, known)?;
        let _timer = self.execution.resolve_time.timer();
        self.with_selector(None, |selector| selector.resolve(left, candidates, self.wanted(), query))
    }

    fn find_candidates(&self, rows: usize, known: &[RecordBatch]) -> Result<Candidates> {
        let (left, query) = (&self.left.rows, &self.build_table.query);
        let mut candidates = Candidates::new(rows, &query.memory).map_err(from_engine)?;
        if self.build_table.can_exchange_candidates(&self.execution, left) {
            let right_len = self.build_table.rows.payload.len();
            known.iter().try_for_each(|batch| candidate_batch::read(batch, left, right_len, &mut candidates))?;
        }
        self.select(None, |selector| selector.find_candidates(self.wanted(), &mut candidates, query))?;
        Ok(candidates)
    }

    fn wanted(&self) -> Wanted {
        let spec = &self.execution.params.spec;
        Wanted { top_k: spec.top_k, one_to_one: spec.one_to_one, keeps_unmatched: spec.keeps_unmatched }
    }

    /// Returns the best `k` hits of a single pass, for as many of the first `rows` as the pace allows.
    pub fn one_pass(&self, rows: &[u32], pass: usize, k: usize, pace: &mut Pace) -> Result<Vec<Vec<Hit>>> {
        let lists = self.select(Some(pass), |selector| selector.next_slice(rows, k, pace))?;
        self.build_table.query.progress.finish_left_rows(lists.len());
        Ok(lists)
    }

    /// Like [`Self::with_selector`], and the time counts as searching.
    fn select<T>(
        &self,
        only_pass: Option<usize>,
        search: impl FnOnce(&Selector<'_>) -> linkage_engine::error::Result<T>,
    ) -> Result<T> {
        let _timer = self.execution.search_time.timer();
        self.with_selector(only_pass, search)
    }

    /// Runs `search` with the `only_if` condition in place, and records its metrics.
    fn with_selector<T>(
        &self,
        only_pass: Option<usize>,
        search: impl FnOnce(&Selector<'_>) -> linkage_engine::error::Result<T>,
    ) -> Result<T> {
        let params = &self.execution.params;
        let condition = params
            .only_if
            .as_ref()
            .map(|only_if| |left: &[u32], right: &[u32]| self.evaluate(only_if, left, right).map_err(to_engine));
        let only_if = condition.as_ref().map(|condition| condition as &Condition<'_>);
        let result =
            search(&Selector { probe: &*self.probe, only_if, only_pass, cancel: &self.cancel }).map_err(from_engine)?;
        self.execution.record_work(&self.build_table.query);
        Ok(result)
    }

    /// Returns one row for each outcome: the left columns, the right columns, and the operator's own.
    pub fn assemble(&self, outcomes: &[Outcome]) -> Result<RecordBatch> {
        let mut columns = self.left.payload.take_all(outcomes.iter().map(|outcome| Some(outcome.left as usize)))?;
        columns.extend(
            self.build_table
                .rows
                .payload
                .take_all(outcomes.iter().map(|outcome| Some(self.build_table.position(outcome.found?.hit.row))))?,
        );
        columns.extend(self.probe.added_columns(outcomes).map_err(from_engine)?);
        // A query such as `count(*)` may use no column.
        let options = RecordBatchOptions::new().with_row_count(Some(outcomes.len()));
        Ok(RecordBatch::try_new_with_options(Arc::clone(&self.execution.schema), columns, &options)?)
    }

    /// Evaluates the condition for each pair of `left[i]` and `right[i]`.
    fn evaluate(&self, only_if: &Arc<dyn PhysicalExpr>, left: &[u32], right: &[u32]) -> Result<BooleanArray> {
        let (left_payload, right_payload) = (&self.left.payload, &self.build_table.rows.payload);
        let left_locations = left_payload.locate(left.iter().map(|&row| Some(self.position(row) as usize)))?;
        let right_locations = right_payload.locate(right.iter().map(|&row| Some(self.build_table.position(row))))?;
        // Columns that the condition does not read are left as placeholders.
        let width = left_payload.width() + right_payload.width();
        let mut fields = vec![Field::new("", DataType::Null, true); width];
        let mut columns: Vec<ArrayRef> = vec![new_null_array(&DataType::Null, left.len()); width];
        for index in collect_columns(only_if).iter().map(|column| column.index()) {
            fields[index] = self.execution.schema.field(index).clone();
            columns[index] = match index.checked_sub(left_payload.width()) {
                None => left_payload.take(index, &left_locations)?,
                Some(index) => right_payload.take(index, &right_locations)?,
            };
        }
        let options = RecordBatchOptions::new().with_row_count(Some(left.len()));
        let pairs = RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &options)?;
        let passes = only_if.evaluate(&pairs)?.cast_to(&DataType::Boolean, None)?.into_array(left.len())?;
        Ok(as_boolean_array(&passes)?.clone())
    }
}
