//! The argument `model`: finds a model's text, and gives it to the reader of its format.

use std::io::Read;

use linkage_engine::link::model::{Model, ekr, file};

use crate::error::{Error, Result, invalid};
use crate::files::Root;

const MAX_BYTES: u64 = 4 << 20;

/// `source` is `ekr`, JSON text, or the path of a file with such text. The model is ours or Splink's.
pub fn load_model(source: &str, root: &Root) -> Result<Model> {
    if source.eq_ignore_ascii_case("ekr") {
        return Ok(ekr()?);
    }
    if source.trim_start().starts_with('{') {
        return parse(source).map_err(|error| Error::Invalid(format!("the model's JSON: {error}")));
    }
    let mut text = String::new();
    let read = |path| Ok(std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_string(&mut text)?);
    if let Err(error) = root.resolve(source.as_ref()).and_then(read) {
        invalid!("cannot read the model '{source}': {error}. A model is 'ekr', the path of a JSON file, or JSON text");
    }
    parse(text.trim_start_matches('\u{feff}')).map_err(|error| Error::Invalid(format!("the model '{source}': {error}")))
}

fn parse(text: &str) -> Result<Model> {
    if text.len() as u64 > MAX_BYTES {
        invalid!("it is larger than {} MiB", MAX_BYTES >> 20);
    }
    let json: serde_json::Value = serde_json::from_str(text).map_err(|error| Error::Invalid(error.to_string()))?;
    let model = match json.get("format_version") {
        Some(version) => file::read(text, version)?,
        None if linkage_splink::is_model(&json) => linkage_splink::read(text)?,
        None => invalid!("it has no format_version, and is not one of Splink's"),
    };
    if model.comparisons.is_empty() {
        invalid!("it has no comparisons");
    }
    model.check()?;
    Ok(model)
}
