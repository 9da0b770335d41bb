//! Splink's settings file as a whole.

use std::collections::HashMap;

use linkage_engine::error::{Error, Result, invalid};
use linkage_engine::link::model::Model;
use serde::Deserialize;
use serde_json::Value;

use crate::comparison::{ComparisonEntry, compile};
use crate::rules;

/// The prior that Splink takes if the file has none.
const DEFAULT_PRIOR: f64 = 0.0001;

#[derive(Deserialize)]
struct Settings {
    sql_dialect: Option<String>,
    probability_two_random_records_match: Option<f64>,
    #[serde(default)]
    blocking_rules_to_generate_predictions: Vec<Value>,
    comparisons: Vec<ComparisonEntry>,
}

/// Whether the JSON looks like a model that Splink saved.
pub fn is_model(json: &Value) -> bool {
    json.pointer("/comparisons/0/comparison_levels").is_some()
}

/// Whether a call runs the model's own blocking rules. If not, a rule that cannot be run is no error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RuleUse {
    Run,
    Ignore,
}

/// Reads a saved model. Every condition is compiled now, so that one we cannot run is refused before any row is read.
pub fn read(text: &str, rule_use: RuleUse) -> Result<Model> {
    let settings: Settings = serde_json::from_str(text).map_err(|error| Error::Invalid(error.to_string()))?;
    if let Some(dialect) = settings.sql_dialect.filter(|dialect| dialect != "duckdb") {
        let name: String =
            dialect.chars().take(1).flat_map(char::to_uppercase).chain(dialect.chars().skip(1)).collect();
        invalid!(
            "it is a {name} model (sql_dialect is {dialect}), whose conditions mean other things than DuckDB's. Save it again with Splink's DuckDBAPI"
        );
    }
    let (mut comparisons, mut date_formats) = (Vec::new(), HashMap::new());
    for entry in &settings.comparisons {
        let compiled = compile(entry)?;
        let formats = compiled.comparison.columns.iter().zip(compiled.date_formats);
        date_formats.extend(formats.filter_map(|([name, _], format)| Some((name.to_lowercase(), format?))));
        comparisons.push(compiled.comparison);
    }
    let rules = if rule_use == RuleUse::Run { &settings.blocking_rules_to_generate_predictions[..] } else { &[] };
    Ok(Model {
        comparisons,
        prior: Some(settings.probability_two_random_records_match.unwrap_or(DEFAULT_PRIOR)),
        rules: rules::translate(rules, &date_formats)?,
        ..Model::default()
    })
}
