//! A linkage schema of clkhash, in its version 3. A setting that would change the bits and is unknown here is refused.

use linkage_engine::error::{Error, Result, invalid};
use serde::Deserialize;

use crate::format::Format;
use crate::hashing::{Hash, Kdf};
use crate::tokens::Tokens;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Schema {
    pub clk_config: Config,
    pub features: Vec<Feature>,
}

/// clkhash documents `xorFolds`, and reads only `xor_folds`. The same bits need the same here.
#[derive(Deserialize)]
pub struct Config {
    #[serde(rename = "l")]
    pub bits: usize,
    #[serde(default)]
    pub xor_folds: u32,
    pub kdf: Kdf,
}

#[derive(Deserialize)]
pub struct Feature {
    pub identifier: String,
    #[serde(default)]
    pub ignored: bool,
    pub format: Option<Format>,
    pub hashing: Option<Hashing>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Hashing {
    pub comparison: Tokens,
    pub strategy: Strategy,
    #[serde(default)]
    pub hash: Hash,
    pub missing_value: Option<MissingValue>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Strategy {
    BitsPerToken(u16),
    BitsPerFeature(u16),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MissingValue {
    pub sentinel: String,
    pub replace_with: Option<String>,
}

impl Schema {
    pub fn parse(text: &str) -> Result<Self> {
        let to_error = |error: serde_json::Error| Error::Invalid(error.to_string());
        let version = &serde_json::from_str::<serde_json::Value>(text).map_err(to_error)?["version"];
        if *version != 3 {
            invalid!(
                "its version is {version}, and only 3 is supported. `anonlink convert-schema` upgrades an older one"
            );
        }
        serde_json::from_str(text).map_err(to_error)
    }
}

impl Strategy {
    /// How many bits the token at this place sets, among so many.
    pub fn bits(self, place: usize, tokens: usize) -> usize {
        match self {
            Self::BitsPerToken(bits) => bits.into(),
            Self::BitsPerFeature(bits) => usize::from(bits) / tokens + usize::from(place < usize::from(bits) % tokens),
        }
    }
}
