//! Model files, and models as tables.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema};
use serde::{Deserialize, Serialize};

use super::cleaning::{Cleaning, Normalize};
use super::sql::identifier;
use super::types::{Comparison, Frequency, Implication, Level, MAX_LEVELS, Model, Rarity, Reading, check_probability};
use crate::error::{Error, Result, count_in, invalid};
use crate::link::attribute_set::MAX_ATTRIBUTES;
use crate::link::measure::TestKind;
use crate::link::rivals::Population;
use crate::link::weight;
use crate::side::Side;

/// Each version can say all that the earlier ones can. A model is written in the earliest that holds it.
const LATEST_VERSION: u64 = 3;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelFile {
    format_version: u64,
    prior: Option<f64>,
    upper: Option<f64>,
    lower: Option<f64>,
    #[serde(default)]
    block: Vec<String>,
    comparisons: Vec<ComparisonEntry>,
    inputs: Option<InputsEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct InputsEntry {
    left: Population,
    right: Population,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ComparisonEntry {
    field: String,
    columns: Vec<String>,
    right_columns: Option<Vec<String>>,
    moved_from: Option<Vec<String>>,
    /// Whether the three lists above hold SQL, and not names.
    sql: Option<bool>,
    #[serde(default)]
    values: Reading,
    normalize: Option<Normalize>,
    digits: Option<usize>,
    gaps: Option<Vec<String>>,
    split: Option<String>,
    short_forms: Option<Vec<[String; 2]>>,
    aliases: Option<Vec<[String; 2]>>,
    frequency: Option<Frequency>,
    implied_by: Option<Vec<Implication>>,
    levels: Vec<LevelEntry>,
    rarity: Option<Rarity>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LevelEntry {
    level: String,
    test: TestKind,
    limit: Option<f64>,
    m: Option<f64>,
    u: Option<f64>,
    weight: Option<f64>,
}

/// Reads the text of a model file whose `format_version` is this.
pub fn read(text: &str, format_version: &serde_json::Value) -> Result<Model> {
    if !(1..=LATEST_VERSION).any(|version| format_version == version) {
        invalid!(
            "it has format_version {format_version}, and this release reads up to {LATEST_VERSION}. Upgrade the program"
        );
    }
    serde_json::from_str::<ModelFile>(text).map_err(|error| Error::Invalid(error.to_string()))?.into_model()
}

fn version_of(model: &Model) -> u64 {
    let is_of_version_1 = |comparison: &Comparison| {
        !comparison.has_weights()
            && comparison.levels.iter().all(|level| level.test.kind.is_in_format_1())
            && !matches!(comparison.reading, Reading::Numbers | Reading::AnyDate)
            && comparison.cleaning == Cleaning::default()
            && comparison.expressions.is_empty()
    };
    let is_of_version_2 = |comparison: &Comparison| {
        comparison.rarity.is_none_or(|rarity| rarity.rows.is_none()) && comparison.cleaning.is_in_format_2()
    };
    if !model.comparisons.iter().all(is_of_version_2) {
        3
    } else if model.inputs.is_none() && model.comparisons.iter().all(is_of_version_1) {
        1
    } else {
        2
    }
}

impl ModelFile {
    fn into_model(self) -> Result<Model> {
        let read = |entry: ComparisonEntry| {
            let field = entry.field.clone();
            entry.into_comparison().map_err(|error| Error::Invalid(format!("comparison {field}: {error}")))
        };
        let comparisons: Vec<Comparison> = self.comparisons.into_iter().map(read).collect::<Result<_>>()?;
        for Implication { field, keeps } in comparisons.iter().flat_map(|comparison| &comparison.implied_by) {
            if *keeps < 0.0 || comparisons.iter().all(|comparison| comparison.field != *field) {
                invalid!(
                    "implied_by needs another comparison's field and keeps of at least 0, but has {field} and {keeps}"
                );
            }
        }
        let inputs = self.inputs.map(|InputsEntry { left, right }| [left, right]);
        for Population { duplicates, matched } in inputs.into_iter().flatten() {
            if !(0.0..=1.0).contains(&duplicates) || !(0.0..1.0).contains(&matched) {
                invalid!(
                    "inputs need duplicates from 0 to 1, and matched from 0 to below 1, but one has {duplicates} and {matched}"
                );
            }
        }
        let model =
            Model { comparisons, upper: self.upper, lower: self.lower, prior: self.prior, inputs, rules: self.block };
        if version_of(&model) > self.format_version {
            invalid!("it has keys, values or tests that need format_version {}", version_of(&model));
        }
        Ok(model)
    }
}

impl ComparisonEntry {
    fn into_comparison(self) -> Result<Comparison> {
        let right_columns = self.right_columns.as_ref().unwrap_or(&self.columns).clone();
        let takes = match self.values {
            Reading::Parts | Reading::Numbers => 1..=MAX_ATTRIBUTES,
            Reading::Point => 2..=2,
            Reading::Plain | Reading::Date | Reading::AnyDate | Reading::List => 1..=1,
            Reading::Raw | Reading::Cells => {
                invalid!("values must be plain, date, any_date, parts, numbers, point or list")
            }
        };
        if !takes.contains(&self.columns.len()) || right_columns.len() != self.columns.len() {
            invalid!("columns and right_columns each need {} names", count_in(&takes));
        }
        let kinds: Vec<TestKind> = self.levels.iter().map(|level| level.test).collect();
        let is_inner = |kind: &TestKind| !matches!(kind, TestKind::Exact | TestKind::Else);
        if !matches!(&kinds[..], [TestKind::Exact, inner @ .., TestKind::Else] if inner.iter().all(is_inner))
            || kinds.len() > MAX_LEVELS
        {
            invalid!(
                "the first level's test must be \"exact\" and the last one's \"else\", among {MAX_LEVELS} levels at most"
            );
        }
        self.check_cosine()?;
        self.check_frequency()?;
        let moved_from = self.moved_from.clone().unwrap_or_default();
        if moved_from.is_empty() == kinds.contains(&TestKind::Moved)
            || (!moved_from.is_empty() && self.values != Reading::Plain)
        {
            invalid!("moved_from and a level with the test \"moved\" go together, on plain values");
        }
        if self.aliases.is_some() != kinds.contains(&TestKind::Alias) {
            invalid!("aliases and a level with the test \"alias\" go together");
        }
        let expressions = match self.sql {
            Some(true) => [&self.columns[..], &right_columns, &moved_from].concat(),
            _ => Vec::new(),
        };
        let has_weights = self.has_weights();
        let read = |LevelEntry { level: name, test, limit, m, u, weight }: LevelEntry| {
            let is_complete =
                if has_weights { weight.is_some() } else { m.is_some() && (u.is_some() || kinds.len() == 2) };
            if !is_complete || limit.is_some() != test.has_limit() {
                let needs = if has_weights { "a weight, as the others have one" } else { "m and u" };
                invalid!("level {name} needs {needs}, and {} limit", if test.has_limit() { "a" } else { "no" });
            }
            check_probability(&format!("m of level {name}"), m)?;
            check_probability(&format!("u of level {name}"), u)?;
            Ok(Level { test: test.with_limit(limit.unwrap_or(0.0))?, name, m, u, weight })
        };
        let comparison = Comparison {
            levels: self.levels.into_iter().map(read).collect::<Result<_>>()?,
            field: self.field,
            columns: self.columns.into_iter().zip(right_columns).map(<[String; 2]>::from).collect(),
            moved_from,
            expressions,
            reading: self.values,
            cleaning: Cleaning {
                normalize: self.normalize,
                digits: self.digits,
                gaps: self.gaps.unwrap_or_default(),
                split: self.split,
                short_forms: self.short_forms.unwrap_or_default(),
            },
            aliases: self.aliases.unwrap_or_default(),
            frequency: self.frequency.unwrap_or(if has_weights && self.rarity.is_none() {
                Frequency::Off
            } else {
                Frequency::Agreement
            }),
            rarity: self.rarity,
            implied_by: self.implied_by.unwrap_or_default(),
            imported: None,
        };
        comparison.check_values()?;
        Ok(comparison)
    }

    fn has_weights(&self) -> bool {
        self.levels.iter().any(|level| level.weight.is_some())
    }

    /// A cosine weighs by where it stands between two levels, which must therefore be of one kind and in order.
    fn check_cosine(&self) -> Result<()> {
        let first = 1 + usize::from(self.levels[1].test == TestKind::Alias);
        let inner = &self.levels[first..self.levels.len() - 1];
        if inner.iter().any(|level| level.test.cosine_tokens().is_some())
            && !inner.is_sorted_by(|a, b| a.test == b.test && a.limit > b.limit)
        {
            invalid!("with a cosine test, all levels between exact and else need that test, and falling limits");
        }
        Ok(())
    }

    fn check_frequency(&self) -> Result<()> {
        match (self.frequency, self.rarity) {
            (Some(_), _) if self.has_weights() => invalid!("frequency goes with m and u; with weights, use rarity"),
            (_, Some(_)) if !self.has_weights() => invalid!("rarity goes with weights; with m and u, use frequency"),
            (Some(Frequency::Both), _) if self.levels.len() > 2 => {
                invalid!("frequency \"both\" is for two levels; use \"agreement\"")
            }
            (_, Some(Rarity { factor, .. })) if !(0.0..=1.0).contains(&factor) => {
                invalid!("the factor of rarity must be from 0 to 1, but is {factor}")
            }
            (_, rarity) => check_probability("typical_share", rarity.map(|rarity| rarity.typical_share)),
        }
    }

    fn of(comparison: &Comparison) -> Self {
        let Comparison { expressions, cleaning, .. } = comparison;
        let has_sql = !expressions.is_empty();
        let entry =
            |text: &String| if has_sql && !expressions.contains(text) { identifier(text) } else { text.clone() };
        let [columns, right_columns] =
            Side::BOTH.map(|side| comparison.columns.iter().map(|names| entry(&names[side])).collect::<Vec<_>>());
        let level = |Level { name, test, m, u, weight }: &Level| LevelEntry {
            level: name.clone(),
            test: test.kind,
            limit: test.kind.has_limit().then_some(test.limit),
            m: *m,
            u: *u,
            weight: *weight,
        };
        Self {
            field: comparison.field.clone(),
            right_columns: (right_columns != columns).then_some(right_columns),
            columns,
            moved_from: (!comparison.moved_from.is_empty()).then(|| comparison.moved_from.iter().map(entry).collect()),
            sql: has_sql.then_some(true),
            values: comparison.reading,
            normalize: cleaning.normalize,
            digits: cleaning.digits,
            gaps: Some(cleaning.gaps.clone()).filter(|gaps| !gaps.is_empty()),
            split: cleaning.split.clone(),
            short_forms: Some(cleaning.short_forms.clone()).filter(|pairs| !pairs.is_empty()),
            aliases: comparison.has_test(TestKind::Alias).then(|| comparison.aliases.clone()),
            frequency: (!comparison.has_weights()).then_some(comparison.frequency),
            rarity: comparison.rarity,
            implied_by: Some(comparison.implied_by.clone()).filter(|all| !all.is_empty()),
            levels: comparison.levels.iter().map(level).collect(),
        }
    }
}

/// The columns of [`as_row`].
pub fn row_fields() -> Vec<Field> {
    let (text, number) =
        (|name| Field::new(name, DataType::Utf8, true), |name| Field::new(name, DataType::Float64, true));
    let texts = |name| Field::new_list(name, text("item"), true);
    let structs = |name, fields: Vec<Field>| Field::new_list(name, Field::new_struct("item", fields, true), true);
    let levels = structs(
        "levels",
        vec![text("level"), text("test"), number("limit"), number("m"), number("u"), number("weight")],
    );
    let object = |name, fields: Vec<Field>| Field::new_struct(name, fields, true);
    let input = |name| object(name, vec![number("duplicates"), number("matched")]);
    let comparison = vec![
        text("field"),
        texts("columns"),
        texts("right_columns"),
        texts("moved_from"),
        text("values"),
        text("frequency"),
        structs("implied_by", vec![text("field"), number("keeps")]),
        levels,
        object("rarity", vec![number("factor"), number("typical_share"), Field::new("rows", DataType::Int64, true)]),
        Field::new("sql", DataType::Boolean, true),
        text("normalize"),
        Field::new("digits", DataType::Int64, true),
        texts("gaps"),
        Field::new_list("aliases", texts("item"), true),
        text("split"),
        Field::new_list("short_forms", texts("item"), true),
    ];
    vec![
        Field::new("format_version", DataType::Int64, true),
        number("prior"),
        texts("block"),
        structs("comparisons", comparison),
        object("inputs", vec![input("left"), input("right")]),
    ]
}

/// Turns the model into one row which, written as JSON, is the model's file.
pub fn as_row(model: &Model) -> Result<Vec<ArrayRef>> {
    let comparisons = model.comparisons.iter().map(ComparisonEntry::of).collect();
    let file = ModelFile {
        format_version: version_of(model),
        prior: model.prior,
        upper: None,
        lower: None,
        block: model.rules.clone(),
        comparisons,
        inputs: model.inputs.map(|[left, right]| InputsEntry { left, right }),
    };
    let mut decoder = arrow::json::ReaderBuilder::new(Arc::new(Schema::new(row_fields()))).build_decoder()?;
    decoder.decode(&serde_json::to_vec(&file).map_err(|error| Error::Other(Box::new(error)))?)?;
    Ok(decoder.flush()?.map_or(Vec::new(), |row| row.columns().to_vec()))
}

/// Turns the model into the result of `PRL_MODEL`, which has one row for each level.
pub fn as_levels(model: &Model) -> Result<RecordBatch> {
    let levels = || {
        model.comparisons.iter().flat_map(|comparison| comparison.levels.iter().map(move |level| (comparison, level)))
    };
    let numbers = |number: fn(&Level) -> Option<f64>| {
        Arc::new(levels().map(|(_, level)| number(level)).collect::<Float64Array>()) as ArrayRef
    };
    Ok(RecordBatch::try_from_iter([
        (
            "field",
            Arc::new(levels().map(|(comparison, _)| Some(&comparison.field)).collect::<StringArray>()) as ArrayRef,
        ),
        ("level", Arc::new(levels().map(|(_, level)| Some(&level.name)).collect::<StringArray>())),
        ("m", numbers(|level| level.m)),
        ("u", numbers(|level| level.u)),
        (
            "weight",
            numbers(|level| {
                level.weight.or_else(|| Some(weight::to_bits(weight::of_ratio(level.m?, level.u?).into())))
            }),
        ),
    ])?)
}
