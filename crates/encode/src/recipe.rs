//! How `PRL_ENCODE` cleans columns and shares a filter's bits out among them. It writes SQL over `clean` and `clk`.
//!
//! Filters are stored and linked later, so the meaning of a recipe is fixed for good. A change needs a new prefix.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use linkage_engine::error::{Result, invalid, list};
use linkage_engine::link::FieldKind;
use linkage_engine::link::model::sql::{identifier, literal, plain_name};
use serde_json::{Value, json};

use crate::secret::Secret;

pub const ENCODING_PREFIX: &str = "prl1-";
const FINGERPRINT_DIGITS: usize = 12;
/// The bits of a filter, and how many of them its tokens set together. Some of those coincide.
const RECORD_FILTER: [usize; 2] = [2048, 720];
const FIELD_FILTER: [usize; 2] = [512, 360];

/// Each by the word that SQL has for it.
pub const FIELD_KINDS: [(&str, FieldKind); 6] = [
    ("name", FieldKind::Name),
    ("place", FieldKind::Place),
    ("text", FieldKind::Text),
    ("date", FieldKind::Date),
    ("code", FieldKind::Code),
    ("category", FieldKind::Category),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// One filter mixes all columns.
    Record,
    /// Each column has a filter.
    Field,
}

pub struct Field {
    pub name: String,
    pub kind: FieldKind,
    /// The party's own value. That of a date is an ISO date.
    pub sql: String,
}

pub struct Recipe {
    level: Level,
    fields: Vec<Field>,
}

impl Recipe {
    pub fn new(level: Level, mut fields: Vec<Field>) -> Result<Self> {
        fields.sort_by_key(|field| plain_name(&field.name));
        match &fields[..] {
            [] => invalid!("there is no column to encode, besides the key"),
            [only] if level == Level::Record => invalid!(
                "a filter of {} alone would show how common each value is. Add columns, or accept that with level => 'field'",
                only.name
            ),
            _ => {}
        }
        if let Some([twice, _]) = fields.array_windows().find(|[x, y]| plain_name(&x.name) == plain_name(&y.name)) {
            invalid!("{} is there twice", twice.name);
        }
        Ok(Self { level, fields })
    }

    /// The name and the SQL of each column of filters. A filter of nothing but gaps is NULL.
    pub fn filters(&self, secret: &str) -> Vec<(String, String)> {
        let filter = |fields: &[Field]| {
            let (schema, bits) = self.schema(fields);
            let (values, empty) = (list(fields.iter().map(Field::cleaned)), BASE64_STANDARD.encode(vec![0; bits / 8]));
            format!("nullif(clk({}, {}, {values}), '{empty}')", literal(&schema.to_string()), literal(secret))
        };
        match self.level {
            Level::Record => vec![("filter".to_owned(), filter(&self.fields))],
            Level::Field => self
                .fields
                .chunks(1)
                .map(|own| (format!("{}_{}", own[0].word(), plain_name(&own[0].name)), filter(own)))
                .collect(),
        }
    }

    fn schema(&self, fields: &[Field]) -> (Value, usize) {
        let [bits, insertions] = if self.level == Level::Record { RECORD_FILTER } else { FIELD_FILTER };
        let all_shares: f64 = fields.iter().map(Field::share).sum();
        let feature = |field: &Field| {
            let comparison = match field.kind {
                FieldKind::Name | FieldKind::Place | FieldKind::Text => json!({"type": "ngram", "n": 2}),
                FieldKind::Date | FieldKind::Code => json!({"type": "ngram", "n": 1, "positional": true}),
                FieldKind::Category => json!({"type": "exact"}),
            };
            let own_bits = (insertions as f64 * field.share() / all_shares).round() as u64;
            let hashing = json!({"comparison": comparison, "strategy": {"bitsPerFeature": own_bits}});
            json!({"identifier": plain_name(&field.name), "format": {"type": "string"}, "hashing": hashing})
        };
        // The keys follow from the columns, so that no two filters have the same.
        let info = BASE64_STANDARD.encode(format!("{ENCODING_PREFIX}{}", list(fields.iter().map(Field::canonical))));
        let config = json!({"l": bits, "kdf": {"type": "HKDF", "info": info, "keySize": 32}});
        (json!({"version": 3, "clkConfig": config, "features": Vec::from_iter(fields.iter().map(feature))}), bits)
    }

    /// Identifies the secret and the recipe. Without the secret it tells nothing about either.
    pub fn encoding(&self, secret: &Secret) -> String {
        let recipe = format!("{} {}", self.level == Level::Field, list(self.fields.iter().map(Field::canonical)));
        let [of_secret, of_recipe] = ["", &recipe].map(|text| secret.hmac(&format!("{ENCODING_PREFIX}{text}")));
        format!("{ENCODING_PREFIX}{of_secret:.FINGERPRINT_DIGITS$}-{of_recipe:.FINGERPRINT_DIGITS$}")
    }
}

impl Field {
    /// What a person keeps gets more of a filter than what a household shares.
    fn share(&self) -> f64 {
        match self.kind {
            FieldKind::Date => 22.0,
            FieldKind::Name => 15.0,
            FieldKind::Text => 11.0,
            FieldKind::Code => 6.5,
            FieldKind::Place => 5.0,
            FieldKind::Category => 2.5,
        }
    }

    fn cleaned(&self) -> String {
        let by = match self.kind {
            FieldKind::Name | FieldKind::Place | FieldKind::Text => "name",
            FieldKind::Date | FieldKind::Code => "identifier",
            FieldKind::Category => "ascii",
        };
        format!("clean({}, '{by}')", self.sql)
    }

    fn word(&self) -> &'static str {
        FIELD_KINDS.iter().find(|(_, kind)| *kind == self.kind).map_or("", |(word, _)| word)
    }

    fn canonical(&self) -> String {
        format!("{}({})", self.word(), plain_name(&self.name))
    }
}

/// Writes the arguments that give this recipe.
impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = list(self.fields.iter().map(|field| format!("{}({})", field.word(), identifier(&field.name))));
        write!(f, "columns => [{columns}]{}", if self.level == Level::Field { ", level => 'field'" } else { "" })
    }
}

/// Fails if these values of `encoding` differ, since their filters would match only by chance.
pub fn check_encodings(encodings: &[String]) -> Result<()> {
    let of_secret = |encoding: &String| encoding.rsplit_once('-').map(|(start, _)| start.to_owned());
    match encodings.array_windows().find(|[x, y]| x != y) {
        Some([x, y]) if of_secret(x) != of_secret(y) => {
            invalid!(
                "the rows were encoded with different secrets, so they cannot be linked. Their encodings are {x} and {y}"
            )
        }
        Some([x, y]) => invalid!(
            "the rows were encoded with the same secret and different recipes, so they cannot be linked. Their encodings \
             are {x} and {y}. One party must copy the arguments that PRL_ENCODE printed for the other"
        ),
        None => Ok(()),
    }
}
