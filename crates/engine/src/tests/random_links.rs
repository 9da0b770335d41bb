//! Random rows, and random models to link them by.

use std::sync::Arc;

use arrow::array::{ArrayRef, ListBuilder, StringArray, StringBuilder};
use fastrand::Rng;

use super::naive_levels::{ALIASES, random_date, random_number, random_phrase, random_word};
use super::support::{Table, pick};
use crate::link::model::{Cleaning, Comparison, ComparisonCall, Implication, Model, Rarity};

// The positions of the random table's columns.
pub const WORD: usize = 0;
const OTHER_WORD: usize = 1;
const PHRASE: usize = 2;
pub const DATE: usize = 3;
pub const NUMBER: usize = 4;
const OTHER_NUMBER: usize = 5;
/// This column holds lists. Here each is a phrase, whose words are its elements.
pub const LIST: usize = 6;

pub type Row = [Option<String>; 7];

/// Each comparison with its columns, its thresholds if they are not the defaults, and whether values move from
/// [`WORD`].
const COMPARISONS: [(&str, &[usize], &[f64], bool); 29] = [
    ("exact", &[WORD], &[], false),
    ("exact", &[OTHER_WORD], &[], true),
    ("levenshtein", &[WORD], &[], false),
    ("damerau", &[OTHER_WORD], &[1.0, 2.0, 3.0], false),
    ("jaro_winkler", &[OTHER_WORD], &[], false),
    ("ngram", &[PHRASE], &[], false),
    ("text", &[PHRASE], &[], false),
    ("text", &[OTHER_WORD], &[0.7, 0.3], false),
    ("text", &[WORD, PHRASE, NUMBER], &[], false),
    ("numbers", &[DATE, WORD], &[], false),
    ("name", &[WORD], &[], false),
    ("name", &[OTHER_WORD], &[], true),
    ("proper_name", &[PHRASE], &[], false),
    ("proper_name", &[OTHER_WORD], &[], true),
    ("any_date", &[DATE], &[], false),
    ("parts", &[WORD, PHRASE], &[], false),
    ("date", &[DATE], &[], false),
    ("number", &[NUMBER], &[], false),
    ("email", &[WORD], &[], false),
    ("postcode", &[OTHER_WORD], &[], false),
    ("distance_km", &[NUMBER, OTHER_NUMBER], &[30.0, 300.0], false),
    ("overlap", &[LIST], &[], false),
    ("days", &[DATE], &[], false),
    ("exact", &[LIST], &[], false),
    ("damerau", &[LIST], &[], false),
    ("proper_name", &[LIST], &[], false),
    ("text", &[LIST], &[], false),
    ("text", &[WORD, LIST], &[], false),
    ("jaro_winkler", &[LIST], &[], false),
];

pub fn random_rows(random: &mut Rng, count: usize) -> Vec<Row> {
    let gaps = pick(random, &[0.0, 0.2]);
    let makers = [random_word, random_word, random_phrase, random_date, random_number, random_number, random_phrase];
    (0..count).map(|_| makers.map(|make| (random.f64() >= gaps).then(|| make(random)))).collect()
}

pub fn table(rows: &[Row]) -> Table {
    let texts =
        |column: usize| Arc::new(rows.iter().map(|row| row[column].as_deref()).collect::<StringArray>()) as ArrayRef;
    let mut lists = ListBuilder::new(StringBuilder::new());
    rows.iter().for_each(|row| lists.append_option(row[LIST].as_ref().map(|list| list.split(' ').map(Some))));
    Table::of((0..LIST).map(texts).chain([Arc::new(lists.finish()) as ArrayRef]).collect())
}

/// The chances and weights are drawn without any order, so a looser level may well weigh more than a stricter one.
pub fn random_model(random: &mut Rng, comparisons: usize) -> Model {
    let comparison = |index: usize| {
        let (function, columns, thresholds, moves) = pick(random, &COMPARISONS);
        let call = ComparisonCall {
            columns: columns.iter().map(|column| [format!("c{column}"), format!("c{column}")]).collect(),
            thresholds: (!thresholds.is_empty()).then(|| thresholds.to_vec()),
            moved_from: Vec::from_iter(moves.then(|| format!("c{WORD}"))),
            has_aliases: columns.contains(&PHRASE) && random.bool(),
            ignores_frequency: random.u8(..4) == 0,
            ..ComparisonCall::new(function, "")
        };
        let splits = columns == [PHRASE] && random.u8(..3) == 0;
        let mut comparison = Comparison {
            field: format!("f{index}"),
            // The oracle takes the values as they are written.
            cleaning: Cleaning { split: splits.then(|| " ".to_owned()), ..Cleaning::default() },
            aliases: ALIASES.map(|pair| pair.map(str::to_owned)).to_vec(),
            ..call.comparison().unwrap()
        };
        for (index, level) in comparison.levels.iter_mut().enumerate() {
            level.m = Some(if index == 0 { 0.8 } else { pick(random, &[0.3, 0.05, 0.001]) });
            level.u = Some(if index == 0 { 0.01 } else { pick(random, &[0.002, 0.02, 0.5]) });
        }
        if random.bool() {
            comparison.levels.iter_mut().for_each(|level| level.weight = Some(random.f64() * 12.0 - 5.0));
            let rarity = Rarity {
                factor: pick(random, &[0.3, 1.0]),
                typical_share: pick(random, &[0.001, 0.02]),
                rows: pick(random, &[None, Some(50), Some(2000)]),
            };
            comparison.rarity = random.bool().then_some(rarity);
        }
        comparison
    };
    let mut model = Model { comparisons: (0..comparisons).map(comparison).collect(), ..Model::default() };
    // Implications may form chains and circles, and one comparison may have several.
    for _ in 0..pick(random, &[0, 1, comparisons]) {
        let implication =
            Implication { field: format!("f{}", random.usize(..comparisons)), keeps: pick(random, &[0.0, 1.5]) };
        model.comparisons[random.usize(..comparisons)].implied_by.push(implication);
    }
    model
}
