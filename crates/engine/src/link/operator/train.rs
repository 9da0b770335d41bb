//! `PRL_TRAIN` as an operator. Its result is the model, as one row.

use std::sync::Arc;

use arrow::datatypes::Field;

use super::options::LinkOptions;
use super::setup::{Linkage, TrainingPairs};
use crate::context::QueryContext;
use crate::error::{Error, Result};
use crate::link::imported::Importer;
use crate::link::model::file;
use crate::operator::{BuildInputs, GlobalStatistics, Matcher, Operator, Summary};

pub struct Train(Linkage);

impl Train {
    pub fn new(options: LinkOptions, importer: Importer) -> Self {
        Self(Linkage { options, importer })
    }
}

impl Operator for Train {
    fn added_fields(&self) -> Vec<Field> {
        file::row_fields()
    }

    fn needs_whole_left(&self) -> bool {
        true
    }

    fn trains(&self) -> bool {
        true
    }

    fn is_self_join(&self) -> bool {
        self.0.options.is_self_join
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        let setup = self.0.index_and_train(inputs, TrainingPairs::WithinRules, context)?;
        Ok(Arc::new(Summary(file::as_row(&setup.model)?)))
    }

    fn global_statistics(&self) -> Result<Box<dyn GlobalStatistics>> {
        Err(needs_memory())
    }
}

/// Tells the user that training cannot take the right side from disk, and what to do instead.
pub(super) fn needs_memory() -> Error {
    let advice = "To learn a model, both inputs must fit in memory once they are encoded. Learn it from a part of the \
                  data with PRL_TRAIN; with model => ..., the right side can be of any size";
    Error::Memory(advice.to_owned())
}
