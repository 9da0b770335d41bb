//! Splink's settings file as a whole.

use linkage_engine::error::{Error, Result};
use linkage_engine::link::model::Model;
use serde::Deserialize;
use serde_json::Value;

use crate::comparison::{ComparisonEntry, compile};
use crate::rules;

/// The prior that Splink takes if the file has none.
const DEFAULT_PRIOR: f64 = 0.0001;

#[derive(Deserialize)]
struct Settings {
    probability_two_random_records_match: Option<f64>,
    #[serde(default)]
    blocking_rules_to_generate_predictions: Vec<Value>,
    comparisons: Vec<ComparisonEntry>,
}

/// Whether the JSON looks like a model that Splink saved.
pub fn is_model(json: &Value) -> bool {
    json.pointer("/comparisons/0/comparison_levels").is_some()
}

/// Reads a saved model. Every condition is compiled now, so that one we cannot run is refused before any row is read.
pub fn read(text: &str) -> Result<Model> {
    let settings: Settings = serde_json::from_str(text).map_err(|error| Error::Invalid(error.to_string()))?;
    let comparisons = settings.comparisons.iter().map(|entry| compile(entry).map(|(comparison, _)| comparison));
    Ok(Model {
        comparisons: comparisons.collect::<Result<_>>()?,
        prior: Some(settings.probability_two_random_records_match.unwrap_or(DEFAULT_PRIOR)),
        rules: rules::translate(&settings.blocking_rules_to_generate_predictions)?,
        ..Model::default()
    })
}
