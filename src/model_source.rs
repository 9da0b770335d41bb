//! The argument `model`: finds a model's text, and gives it to the reader of its format.

use std::fs::File;
use std::io::{Read, read_to_string};

use datafusion::execution::runtime_env::RuntimeEnv;
use linkage_engine::link::model::{Model, ekr, file};
use linkage_io::block_on::block_on;
use linkage_io::error::{Error, Result, invalid};
use linkage_io::files::{Location, Root};
use linkage_splink::RuleUse;
use object_store::{GetOptions, ObjectStore};

const MAX_BYTES: u64 = 4 << 20;

/// `source` is `ekr`, JSON text, or the path or URL of a file with such text. The model is ours or Splink's.
pub fn load_model(source: &str, rule_use: RuleUse, root: &Root, runtime: &RuntimeEnv) -> Result<Model> {
    if source.eq_ignore_ascii_case("ekr") {
        return Ok(ekr()?);
    }
    if source.trim_start().starts_with('{') {
        return parse(source, rule_use).map_err(|error| Error::Invalid(format!("the model's JSON: {error}")));
    }
    let text = read(source, root, runtime).map_err(|error| {
        Error::Invalid(format!(
            "cannot read the model '{source}': {error}. A model is 'ekr', the path of a JSON file, or JSON text"
        ))
    })?;
    parse(text.trim_start_matches('\u{feff}'), rule_use)
        .map_err(|error| Error::Invalid(format!("the model '{source}': {error}")))
}

/// Reads no more than it takes to see that a file is too large.
fn read(path: &str, root: &Root, runtime: &RuntimeEnv) -> Result<String> {
    if !path.contains("://") || matches!(root, Root::Confined(_)) {
        return Ok(read_to_string(File::open(root.resolve(path.as_ref())?)?.take(MAX_BYTES + 1))?);
    }
    let (file, start) = (Location::of_url(path, runtime)?, GetOptions::new().with_range(Some(0..MAX_BYTES + 1)));
    Ok(read_to_string(&*block_on(async { file.store.get_opts(&file.path, start).await?.bytes().await })??)?)
}

fn parse(text: &str, rule_use: RuleUse) -> Result<Model> {
    if text.len() as u64 > MAX_BYTES {
        invalid!("it is larger than {} MiB", MAX_BYTES >> 20);
    }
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
