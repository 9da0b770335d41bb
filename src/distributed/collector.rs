//! Separates a job's result from the trailers of its shares, and checks that the whole result has come back.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::{cast, filter_record_batch, is_null};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::error::Result;
use linkage_engine::runtime::{Diagnostics, Listener, Subject};
use linkage_io::error::invalid;

use super::job::{ShareTrailer, external};
use crate::sql::exec::Summary;

pub struct ResultCollector {
    shares: u32,
    listener: Arc<dyn Listener>,
    trailers: BTreeMap<u32, ShareTrailer>,
    rows: usize,
    /// Every executor sends the same messages about the right side and the model, so each is forwarded once.
    forwarded: HashSet<String>,
    summary: Option<Summary>,
}

impl ResultCollector {
    pub fn new(listener: Arc<dyn Listener>, schema: &Schema) -> Self {
        Self {
            shares: 0,
            listener,
            trailers: BTreeMap::new(),
            rows: 0,
            forwarded: HashSet::new(),
            summary: Summary::of(schema),
        }
    }

    /// Gets ready for the next job of the query.
    pub fn expect_shares(&mut self, shares: u32) {
        (self.shares, self.rows) = (shares, 0);
    }

    /// Records the batch's trailers, and returns its other rows.
    pub fn receive(&mut self, mut batch: RecordBatch, schema: SchemaRef) -> Result<RecordBatch> {
        let trailers = batch.remove_column(batch.num_columns() - 1);
        for trailer in trailers.as_string::<i32>().iter().flatten() {
            self.add(serde_json::from_str(trailer).map_err(external)?)?;
        }
        let rows = filter_record_batch(&batch, &is_null(&trailers)?)?;
        self.rows += rows.num_rows();
        // Arrow Flight unpacks dictionaries, so the columns are cast back to their planned types.
        let columns = rows
            .columns()
            .iter()
            .zip(schema.fields())
            .map(|(column, field)| cast(column, field.data_type()))
            .collect::<Result<_, _>>()?;
        let rows = RecordBatch::try_new(schema, columns)?;
        self.summary.iter_mut().for_each(|summary| summary.add(&rows));
        Ok(rows)
    }

    fn add(&mut self, trailer: ShareTrailer) -> Result<()> {
        if let Some(error) = trailer.error {
            invalid!("{error}");
        }
        let new = trailer.messages.iter().filter(|message| self.forwarded.insert(message.text.clone()));
        new.for_each(|message| self.listener.message(message));
        self.trailers.insert(trailer.share, trailer);
        Ok(())
    }

    pub fn report_summary(&self) {
        self.summary.iter().for_each(|summary| self.listener.message(&summary.message(&[])));
    }

    pub fn missing_shares(&self) -> Vec<u32> {
        (0..self.shares).filter(|share| !self.trailers.contains_key(share)).collect()
    }

    /// Returns whether all rows so far belong to complete shares. Only then can the missing shares be run
    /// again without repeating a row.
    pub fn is_between_shares(&self) -> bool {
        self.trailers.values().map(|trailer| trailer.result_rows).sum::<usize>() == self.rows
    }

    /// Fails if the result is incomplete, and otherwise reports the warnings that rest on counts over all shares.
    pub fn finish(&mut self) -> Result<()> {
        if !self.missing_shares().is_empty() || !self.is_between_shares() {
            invalid!("a part of the result was lost in the cluster. Run the query again");
        }
        let own_rows: usize = self.trailers.values().map(|trailer| trailer.own_rows).sum();
        if self.trailers.values().any(|trailer| trailer.seen_rows != own_rows) {
            invalid!("the executors saw different left rows. Store that input in a file first");
        }
        let diagnostics = Diagnostics::default();
        std::mem::take(&mut self.trailers).into_values().for_each(|trailer| diagnostics.extend(trailer.diagnostics));
        [Subject::Left, Subject::Result].into_iter().for_each(|subject| diagnostics.report(subject, &*self.listener));
        Ok(())
    }
}
