//! The counts, expected errors and times of a matching call, for a program that watches a pipeline.

use std::mem::discriminant;
use std::time::Instant;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Float64Type, Int64Type, Schema};
use linkage_engine::runtime::{Code, Message};
use serde_json::json;

pub struct Summary {
    start: Instant,
    rows: usize,
    counts: Counts,
}

enum Counts {
    Linkage { links: usize, possible_links: usize, false_links: f64, missed_links: f64 },
    Texts { matches: usize },
    Clusters { clusters: f64 },
}

impl Summary {
    /// Returns `None` unless these are the columns of a linkage, a clustering or a match of texts.
    pub fn of(schema: &Schema) -> Option<Self> {
        let has = |name: &str, wanted: DataType| {
            schema.fields().find(name).is_some_and(|(_, own)| *own.data_type() == wanted)
        };
        let counts = if has("status", DataType::Utf8) && has("probability", DataType::Float64) {
            Counts::Linkage { links: 0, possible_links: 0, false_links: 0.0, missed_links: 0.0 }
        } else if has("similarity", DataType::Float64) {
            Counts::Texts { matches: 0 }
        } else if has("cluster_size", DataType::Int64) {
            Counts::Clusters { clusters: 0.0 }
        } else {
            return None;
        };
        Some(Self { start: Instant::now(), rows: 0, counts })
    }

    /// A batch with other columns is that of a step on the way, and does not count.
    pub fn add(&mut self, batch: &RecordBatch) {
        if Self::of(batch.schema_ref()).is_none_or(|own| discriminant(&own.counts) != discriminant(&self.counts)) {
            return;
        }
        self.rows += batch.num_rows();
        match &mut self.counts {
            Counts::Linkage { links, possible_links, false_links, missed_links } => {
                let probabilities = batch["probability"].as_primitive::<Float64Type>();
                for (status, probability) in batch["status"].as_string::<i32>().iter().zip(probabilities) {
                    *possible_links += usize::from(status == Some("possible_link"));
                    if status == Some("link") {
                        (*links, *false_links) = (*links + 1, *false_links + 1.0 - probability.unwrap_or(1.0));
                    } else {
                        *missed_links += probability.unwrap_or(0.0);
                    }
                }
            }
            Counts::Texts { matches } => *matches += batch.num_rows() - batch["similarity"].null_count(),
            Counts::Clusters { clusters } => {
                let sizes = batch["cluster_size"].as_primitive::<Int64Type>().iter().flatten();
                *clusters += sizes.map(|size| 1.0 / size as f64).sum::<f64>();
            }
        }
    }

    /// `steps` has the seconds of the steps that are known.
    pub fn message(&self, steps: &[(&str, f64)]) -> Message {
        let rounded = |number: f64| json!((number * 1000.0).round() / 1000.0);
        let (text, counts) = match self.counts {
            Counts::Linkage { links, possible_links, false_links, missed_links } => (
                format!("{links} links and {possible_links} possible links"),
                vec![
                    ("links", json!(links)),
                    ("possible_links", json!(possible_links)),
                    ("expected_false_links", rounded(false_links)),
                    ("expected_missed_links", rounded(missed_links)),
                ],
            ),
            Counts::Texts { matches } => (format!("{matches} matches"), vec![("matches", json!(matches))]),
            Counts::Clusters { clusters } => {
                (format!("{clusters:.0} clusters"), vec![("clusters", json!(clusters.round() as u64))])
            }
        };
        let seconds = [("seconds", self.start.elapsed().as_secs_f64())].into_iter().chain(steps.iter().copied());
        let fields = [("rows", json!(self.rows))]
            .into_iter()
            .chain(counts)
            .chain(seconds.map(|(name, own)| (name, rounded(own))));
        let mut message = Message::new(Code::Summary, format!("{text} in {} rows", self.rows));
        message.fields.extend(fields.map(|(name, value)| (name.to_owned(), value)));
        message
    }
}
