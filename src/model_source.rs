//! The argument `model`: finds a model's text, and gives it to the reader of its format.

use datafusion::execution::runtime_env::RuntimeEnv;
use linkage_engine::link::model::{Model, ekr, file};
use linkage_engine::runtime::Code;
use linkage_io::error::{Error, Result, invalid};
use linkage_io::files::Root;
use linkage_splink::RuleUse;

use crate::json_source;

/// `source` is `ekr`, JSON text, or the path or URL of a file with such text. The model is ours or Splink's.
pub fn load_model(source: &str, rule_use: RuleUse, root: &Root, runtime: &RuntimeEnv) -> Result<Model> {
    if source.eq_ignore_ascii_case("ekr") {
        return Ok(ekr()?);
    }
    if json_source::is_text(source) {
        let parsed = json_source::read(source, root, runtime).and_then(|text| parse(&text, rule_use));
        return parsed.map_err(|error| Error::Invalid(format!("the model's JSON: {error}")));
    }
    let text = json_source::read(source, root, runtime).map_err(|error| {
        Error::Coded(
            Code::CannotRead,
            format!(
                "cannot read the model '{source}': {error}. A model is 'ekr', the path of a JSON file, or JSON text"
            ),
        )
    })?;
    parse(&text, rule_use).map_err(|error| Error::Invalid(format!("the model '{source}': {error}")))
}

fn parse(text: &str, rule_use: RuleUse) -> Result<Model> {
    let json: serde_json::Value = serde_json::from_str(text).map_err(|error| Error::Invalid(error.to_string()))?;
    let model = match json.get("format_version") {
        Some(version) => file::read(text, version)?,
        None if linkage_splink::is_model(&json) => linkage_splink::read(text, rule_use)?,
        None => invalid!("it has no format_version, and is not one of Splink's"),
    };
    if model.comparisons.is_empty() {
        invalid!("it has no comparisons");
    }
    model.check()?;
    Ok(model)
}
