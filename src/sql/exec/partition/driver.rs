//! Searches each batch of left rows in the build side, and passes the outcomes on to the output.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::error::Result;
use linkage_engine::link::model_of;
use linkage_engine::runtime::Cancel;
use linkage_engine::select::Pace;

use super::completion::CompletionTracker;
use super::output::OutputSender;
use super::reader::{LeftBatch, ProbeReader};
use super::scope::ProbeScope;
use crate::sql::exec::build_side::{BuildSide, PreparedInputs};
use crate::sql::exec::build_table::BuildTable;
use crate::sql::exec::execution::Execution;
use crate::sql::exec::input::MaterializedRows;
use crate::sql::exec::model_batch;
use crate::sql::exec::probe_batch::ProbeBatch;
use crate::sql::exec::share::Step;

pub struct SearchDriver<'a> {
    pub execution: &'a Arc<Execution>,
    pub inputs: &'a PreparedInputs,
    pub scope: &'a ProbeScope,
    pub completion: &'a CompletionTracker,
    pub output: &'a OutputSender,
    pub cancel: &'a Cancel,
    /// The pace carries over from one batch to the next, so that only the first starts with small slices.
    pub pace: Pace,
}

impl SearchDriver<'_> {
    /// Sends the whole result for the scope's left rows.
    pub async fn run(mut self) -> Result<()> {
        let inputs = self.inputs;
        if let BuildSide::InMemory(build_table) = &inputs.build_side
            && let Some(columns) = build_table.matcher.summary()
        {
            self.output.send_rows(RecordBatch::try_new(Arc::clone(&self.execution.schema), columns.to_vec())?).await;
            return Ok(());
        }
        if matches!(self.scope.step(), Step::Train) {
            if let BuildSide::InMemory(build_table) = &inputs.build_side
                && let Some((model, _)) = model_of(&*build_table.matcher)
            {
                self.output.send_rows(model_batch::write(model)?).await;
            }
            return Ok(());
        }
        if let Some((share, left)) = self.scope.share().zip(inputs.preloaded.left.as_ref())
            && matches!(share.step, Step::Candidates)
        {
            return self.send_candidates(left, share.own_positions(&left.rows)).await;
        }
        let _search_lock = match (self.scope, &inputs.build_side) {
            (ProbeScope::Share(_), BuildSide::OutOfCore(spilled)) => Some(spilled.search_lock.lock().await),
            _ => None,
        };
        let mut reader = ProbeReader::open(self.execution, inputs, self.scope, self.completion)?;
        loop {
            let left = reader.next_batch().await?;
            let is_last = left.is_last;
            self.search(left).await?;
            if is_last {
                return Ok(());
            }
        }
    }

    async fn search(&mut self, left: LeftBatch) -> Result<()> {
        let (execution, inputs) = (self.execution, self.inputs);
        let (batch, outcomes, _statistics_reservation) = match &inputs.build_side {
            BuildSide::InMemory(build_table) => (self.encode(build_table, &left.materialized).await?, None, None),
            // An empty batch is the stream's last, and is not worth a reading of the spilled rows.
            BuildSide::OutOfCore(_) if left.materialized.rows.len == 0 => {
                self.completion.finish_reading(self.scope);
                return Ok(());
            }
            BuildSide::OutOfCore(spilled) => {
                let shortlisted =
                    spilled.search(execution, &inputs.preloaded, Arc::clone(&left.materialized), self.cancel).await?;
                (shortlisted.batch, shortlisted.outcomes, Some(shortlisted.statistics_reservation))
            }
        };
        let batch = Arc::new(batch);
        // Encoding the left rows has added diagnostics, which the warnings about the left side must include.
        self.collect_diagnostics(&batch);
        if left.is_last {
            self.completion.finish_reading(self.scope);
        }
        match (outcomes, self.scope.step(), &inputs.build_side) {
            (Some(outcomes), ..) => self.output.send_outcomes(&batch, &outcomes).await?,
            (None, Step::Resolve(known), BuildSide::InMemory(_)) => self.resolve(&batch, Arc::clone(known)).await?,
            _ if batch.needs_all_rows() => self.resolve(&batch, Arc::default()).await?,
            _ => self.search_top_k(&batch).await?,
        }
        self.collect_diagnostics(&batch);
        Ok(())
    }

    /// Sends nothing if the rows have no ranks that another machine knows. The share that resolves then searches them.
    async fn send_candidates(&self, left: &Arc<MaterializedRows>, rows: Arc<[u32]>) -> Result<()> {
        let BuildSide::InMemory(build_table) = &self.inputs.build_side else { return Ok(()) };
        if !build_table.can_exchange_candidates(self.execution, &left.rows) {
            return Ok(());
        }
        let batch = ProbeBatch::prepare_some(self.execution, build_table, left, Some(rows), self.cancel).await?;
        // The share that resolves looks at all left rows again, and they must count once for the warnings.
        build_table.query.diagnostics.take();
        self.output.send_rows(self.execution.cores.run(move || batch.candidates()).await?).await;
        Ok(())
    }

    /// Within one table, a pair is scored in both directions, so a share needs all rows encoded. The first one does that.
    async fn encode(&self, build_table: &Arc<BuildTable>, left: &Arc<MaterializedRows>) -> Result<ProbeBatch> {
        let prepare = || ProbeBatch::prepare(self.execution, build_table, left, self.cancel);
        if self.scope.share().is_some() && self.execution.params.operator.is_self_join() {
            return Ok(self.inputs.kept.encoded.get_or_try_init(prepare).await?.for_stream(self.cancel));
        }
        prepare().await
    }

    async fn resolve(&self, batch: &Arc<ProbeBatch>, known: Arc<[RecordBatch]>) -> Result<()> {
        let searched = Arc::clone(batch);
        let outcomes = self.execution.cores.run(move || searched.all_matches(&known)).await?;
        self.output.send_outcomes(batch, &outcomes).await
    }

    /// Searches a slice of the rows at a time, and sends each slice's result before it starts the next.
    async fn search_top_k(&mut self, batch: &Arc<ProbeBatch>) -> Result<()> {
        let rows: Arc<[u32]> = match self.scope.share() {
            Some(share) if self.execution.params.operator.is_self_join() => share.own_positions(&batch.left.rows),
            _ => (0..batch.left.rows.len as u32).collect(),
        };
        let mut first = 0;
        while first < rows.len() {
            let (searched, rows, mut pace) = (Arc::clone(batch), Arc::clone(&rows), std::mem::take(&mut self.pace));
            let search = move || {
                let end = rows.len().min(first + searched.build_table.matcher.batch_size().most_rows());
                searched.best_matches(&rows[first..end], &mut pace).map(|found| (found, pace))
            };
            let ((outcomes, searched_rows), pace) = self.execution.cores.run(search).await?;
            first += searched_rows;
            self.pace = pace;
            self.output.send_outcomes(batch, &outcomes).await?;
        }
        Ok(())
    }

    fn collect_diagnostics(&self, batch: &ProbeBatch) {
        self.execution.diagnostics.extend(batch.build_table.query.diagnostics.take());
    }
}
