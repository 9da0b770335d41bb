//! `NGRAM_MATCH` as an operator.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};

use super::global_statistics::GramStatistics;
use super::matcher::TextMatcher;
use super::options::NgramMatch;
use crate::column::Rows;
use crate::context::QueryContext;
use crate::error::Result;
use crate::operator::{BuildInputs, GlobalStatistics, Matcher, Operator};
use crate::topk::rank_fields;

impl Operator for NgramMatch {
    fn added_fields(&self) -> Vec<Field> {
        let mut fields = vec![Field::new("similarity", DataType::Float64, true)];
        fields.extend(rank_fields());
        if self.returns_texts {
            fields.extend(["matched_a", "matched_b"].map(|name| Field::new(name, DataType::Utf8, true)));
        }
        fields
    }

    fn needs_whole_left(&self) -> bool {
        self.idf
    }

    fn reuse_key(&self, _left: Option<&Rows>) -> Option<String> {
        (!self.idf).then(String::new)
    }

    fn build(&self, inputs: BuildInputs<'_>, context: &Arc<QueryContext>) -> Result<Arc<dyn Matcher>> {
        Ok(Arc::new(TextMatcher::build(self, &inputs, None, context)?))
    }

    fn global_statistics(&self) -> Result<Box<dyn GlobalStatistics>> {
        Ok(Box::new(GramStatistics::new(self.clone())))
    }
}
