//! Random tables and queries, for tests that compare two ways to run the same query.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use fastrand::Rng;

use crate::support::Session;

pub const QUERY_KINDS: usize = 8;

const SPLINK: &str = r#"{"comparisons": [
    {"comparison_levels": [{"sql_condition": "x_l IS NULL OR x_r IS NULL", "is_null_level": true},
        {"sql_condition": "x_l = x_r", "tf_adjustment_column": "x"},
        {"sql_condition": "substr(x_l, 1, 3) = substr(x_r, 1, 3)", "tf_adjustment_column": "x"}, {"sql_condition": "ELSE"}]},
    {"comparison_levels": [{"sql_condition": "y_l = y_r"}, {"sql_condition": "ELSE"}]}]}"#;

/// Its probabilities depend on the rivals of both rows, and its weights on all right values.
const WITH_RIVALS: &str = r#"{"format_version": 2, "prior": 0.0001,
    "inputs": {"left": {"duplicates": 0.01, "matched": 0.5}, "right": {"duplicates": 0, "matched": 0.1}}, "comparisons": [
    {"field": "x", "columns": ["x"], "rarity": {"factor": 0.7, "typical_share": 0.001}, "levels": [
        {"level": "exact", "test": "exact", "weight": 8}, {"level": "close", "test": "gram_cosine", "limit": 0.5, "weight": 4},
        {"level": "else", "test": "else", "weight": -3}]},
    {"field": "y", "columns": ["y"], "levels": [
        {"level": "exact", "test": "exact", "weight": 5}, {"level": "else", "test": "else", "weight": -3}]}]}"#;

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Keys that are in order, shuffled, or often equal.
fn random_keys(random: &mut Rng, rows: usize) -> Vec<i64> {
    let mut keys: Vec<i64> = (0..rows as i64).collect();
    match random.u8(..3) {
        0 => random.shuffle(&mut keys),
        1 => keys.fill_with(|| random.i64(0..5)),
        _ => {}
    }
    keys
}

/// Registers the tables `a` and `b`.
pub fn add_tables(session: &Session, seed: u64, [left_rows, right_rows]: [usize; 2]) {
    let random = &mut Rng::with_seed(seed);
    for (name, rows) in [("a", left_rows), ("b", right_rows)] {
        let keys = Arc::new(Int64Array::from(random_keys(random, rows))) as ArrayRef;
        let word =
            |random: &mut Rng| (0..random.usize(3..7)).map(|_| pick(random, &['a', 'k', 'm', 'é'])).collect::<String>();
        let mut column = |value: &dyn Fn(&mut Rng) -> String| {
            Arc::new((0..rows).map(|_| (random.u8(..10) > 0).then(|| value(random))).collect::<StringArray>())
                as ArrayRef
        };
        let columns = [
            ("id", keys),
            ("n", Arc::new(Int64Array::from_iter_values(0..rows as i64))),
            ("x", column(&word)),
            ("y", column(&|random| random.u8(..30).to_string())),
            ("phrase", column(&|random| format!("{} {}", word(random), word(random)))),
            // Many segments alone would not show that the month comes first.
            (
                "born",
                column(&|random| {
                    format!(
                        "{}/{}/1970",
                        random.u8(1..13),
                        if random.usize(..rows) < 9 { 20 } else { random.u8(1..13) }
                    )
                }),
            ),
        ];
        session.table(name, columns.into_iter().map(|(name, column)| (name.to_owned(), column)).collect());
    }
}

/// A query over `a` and `b`. `kind` is below [`QUERY_KINDS`].
pub fn random_query(random: &mut Rng, kind: usize) -> String {
    let block = pick(random, &["[]", "[(x, y), left(x, 3), y], stop_at_link => true", "[left(x, 2)]"]);
    let link = |model: &str| format!("PRL_LINK(a, b, {model}, block => {block}, lower => 4, upper => 9");
    let call = match kind {
        0 => link("compare => [exact(x, m => 0.9), exact(y, m => 0.9), exact(born, m => 0.8, frequency => false)]"),
        1 => link(
            "compare => [levenshtein(x, [1], m => [0.8, 0.1, 0.1], u => [0.001, 0.02, 0.9]), exact(y, m => 0.9)], details => true",
        ),
        2 => link(
            "compare => [date(born, m => [0.8, 0.1, 0.04, 0.03, 0.02, 0.01], u => [0.01, 0.1, 0.1, 0.7, 0.05, 0.04]), exact(x, m => 0.9)]",
        ),
        3 => link(&format!("model => '{SPLINK}'")),
        4 => "PRL_LINK(a, b, compare => [exact(x, m => 0.9), exact(y, m => 0.9)], min_weight => 9".to_owned(),
        5 => format!("PRL_LINK(a, b, model => '{WITH_RIVALS}', min_probability => 0.02"),
        6 => "NGRAM_MATCH(a, b, on => phrase, threshold => 0.75".to_owned(),
        _ => "NGRAM_MATCH(a, b, on => phrase, threshold => 0.7, weighting => 'idf', measure => 'cosine'".to_owned(),
    };
    let ranking = pick(random, &["top_k => 1", "top_k => 3", "one_to_one => true"]);
    format!("SELECT * FROM {call}, {ranking}, only_if => {})", pick(random, &["true", "(a_n + b_n) % 3 = 0"]))
}
