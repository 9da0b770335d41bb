//! Checks that the whole result of a job comes back.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::{cast, filter_record_batch, is_null};
use arrow::datatypes::SchemaRef;
use datafusion::error::Result;

use super::job::{Note, external};
use crate::error::invalid;
use crate::findings::{Findings, Subject};
use crate::listener::Listener;

pub struct Receipt {
    shares: u32,
    listener: Arc<dyn Listener>,
    notes: BTreeMap<u32, Note>,
    rows: usize,
    /// Every executor says the same about the right side and the model.
    said: HashSet<String>,
}

impl Receipt {
    pub fn new(shares: u32, listener: Arc<dyn Listener>) -> Self {
        Self { shares, listener, notes: BTreeMap::new(), rows: 0, said: HashSet::new() }
    }

    /// Keeps the batch's notes, and gives its other rows.
    pub fn take(&mut self, mut batch: RecordBatch, schema: SchemaRef) -> Result<RecordBatch> {
        let notes = batch.remove_column(batch.num_columns() - 1);
        for note in notes.as_string::<i32>().iter().flatten() {
            self.add(serde_json::from_str(note).map_err(external)?)?;
        }
        let rows = filter_record_batch(&batch, &is_null(&notes)?)?;
        self.rows += rows.num_rows();
        // Arrow Flight unpacks dictionaries.
        let columns = rows
            .columns()
            .iter()
            .zip(schema.fields())
            .map(|(column, field)| cast(column, field.data_type()))
            .collect::<Result<_, _>>()?;
        Ok(RecordBatch::try_new(schema, columns)?)
    }

    fn add(&mut self, note: Note) -> Result<()> {
        if let Some(error) = note.error {
            invalid!("{error}");
        }
        let mut is_new = |message: &&String| self.said.insert((*message).clone());
        note.notices.iter().filter(&mut is_new).for_each(|notice| self.listener.notice(notice));
        note.warnings.iter().filter(&mut is_new).for_each(|warning| self.listener.warning(warning));
        self.notes.insert(note.share, note);
        Ok(())
    }

    pub fn missing_shares(&self) -> Vec<u32> {
        (0..self.shares).filter(|share| !self.notes.contains_key(share)).collect()
    }

    /// Whether all rows so far belong to complete shares.
    pub fn is_between_shares(&self) -> bool {
        self.notes.values().map(|note| note.result_rows).sum::<usize>() == self.rows
    }

    pub fn close(self) -> Result<()> {
        if !self.missing_shares().is_empty() || !self.is_between_shares() {
            invalid!("a part of the result was lost in the cluster. Run the query again");
        }
        let own_rows: usize = self.notes.values().map(|note| note.own_rows).sum();
        if self.notes.values().any(|note| note.seen_rows != own_rows) {
            invalid!("the executors saw different left rows. Store that input in a file first");
        }
        let findings = Findings::default();
        self.notes.into_values().for_each(|note| findings.extend(note.findings));
        [Subject::Left, Subject::Result].into_iter().for_each(|subject| findings.tell(subject, &*self.listener));
        Ok(())
    }
}
