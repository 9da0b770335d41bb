//! Linkage by fuzzy comparisons, with moved values and `implied_by`, against a nested loop that shares no code with
//! the scorer.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, ListBuilder, StringArray, StringBuilder};
use arrow::datatypes::Float64Type;
use fastrand::Rng;

use super::naive_levels::{holds, random_date, random_number, random_phrase, random_word};
use super::naive_ranking::{Pair, rank};
use super::support::{Answer, BACKENDS, Selection, Table, assert_same_rows, device_memory, pick, run};
use crate::link::imported::no_importer;
use crate::link::measure::SEPARATOR;
use crate::link::model::library::ComparisonCall;
use crate::link::model::{Comparison, Frequency, Implication, Model, Reading, TestKind};
use crate::link::{Link, LinkOptions, Rule};

// The positions of the random table's columns.
const WORD: usize = 0;
const OTHER_WORD: usize = 1;
const PHRASE: usize = 2;
const DATE: usize = 3;
const NUMBER: usize = 4;
const OTHER_NUMBER: usize = 5;
/// This column holds lists. Here each is a phrase, whose words are its elements.
const LIST: usize = 6;

type Row = [Option<String>; 7];

/// Each comparison with its columns, its thresholds if they are not the defaults, and whether values move from
/// [`WORD`].
const COMPARISONS: [(&str, &[usize], &[f64], bool); 15] = [
    ("exact", &[WORD], &[], false),
    ("exact", &[OTHER_WORD], &[], true),
    ("levenshtein", &[WORD], &[], false),
    ("damerau", &[OTHER_WORD], &[1.0, 2.0, 3.0], false),
    ("jaro_winkler", &[OTHER_WORD], &[], false),
    ("ngram", &[PHRASE], &[], false),
    ("name", &[WORD], &[], false),
    ("name", &[OTHER_WORD], &[], true),
    ("parts", &[WORD, PHRASE], &[], false),
    ("date", &[DATE], &[], false),
    ("number", &[NUMBER], &[], false),
    ("email", &[WORD], &[], false),
    ("postcode", &[OTHER_WORD], &[], false),
    ("distance_km", &[NUMBER, OTHER_NUMBER], &[30.0, 300.0], false),
    ("overlap", &[LIST], &[], false),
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

/// The chances are drawn without any order, so a looser level may well weigh more than a stricter one.
pub fn random_model(random: &mut Rng, comparisons: usize) -> Model {
    let comparison = |index: usize| {
        let (function, columns, thresholds, moves) = pick(random, &COMPARISONS);
        let call = ComparisonCall {
            columns: columns.iter().map(|column| [format!("c{column}"), format!("c{column}")]).collect(),
            thresholds: (!thresholds.is_empty()).then(|| thresholds.to_vec()),
            moved_from: Vec::from_iter(moves.then(|| format!("c{WORD}"))),
            ignores_frequency: random.u8(..4) == 0,
            ..ComparisonCall::new(function, "")
        };
        let mut comparison = Comparison { field: format!("f{index}"), ..call.comparison().unwrap() };
        for (index, level) in comparison.levels.iter_mut().enumerate() {
            level.m = Some(if index == 0 { 0.8 } else { pick(random, &[0.3, 0.05, 0.001]) });
            level.u = Some(if index == 0 { 0.01 } else { pick(random, &[0.002, 0.02, 0.5]) });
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

/// The value that a comparison reads from a row.
fn value(comparison: &Comparison, row: &Row) -> Option<String> {
    let cells = || comparison.columns.iter().map(|names| row[names[0][1..].parse::<usize>().unwrap()].clone());
    let parts: Vec<String> = match comparison.reading {
        Reading::List => cells().next()??.split(' ').map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect(),
        Reading::Parts if cells().any(|cell| cell.is_some()) => cells().map(Option::unwrap_or_default).collect(),
        _ => cells().collect::<Option<_>>()?,
    };
    Some(parts.join(&SEPARATOR.to_string()))
}

fn score_of(bits: f64) -> i64 {
    (bits * 65536.0).round() as i64
}

/// One comparison's score for each left row and each right row.
fn comparison_scores(comparison: &Comparison, left: &[Row], right: &[Row]) -> Vec<Vec<i64>> {
    let right_values: Vec<Option<String>> = right.iter().map(|row| value(comparison, row)).collect();
    let present = right_values.iter().flatten().count() as f64;
    let chances = |level: usize| (comparison.levels[level].m.unwrap(), comparison.levels[level].u.unwrap());
    let of_row = |row: &Row| {
        let Some(x) = value(comparison, row) else { return vec![0; right.len()] };
        let count = right_values.iter().flatten().filter(|&y| *y == x).count() as f64;
        let share = if count > 0.0 { count / present } else { 1.0 / (present + 1.0) };
        let agree_u = if comparison.frequency == Frequency::Off { chances(0).1 } else { share }.min(chances(0).0);
        let of_value = |y: &String| {
            let has_moved = |kind| kind == TestKind::Moved && row[WORD].as_ref() == Some(y);
            let first =
                || comparison.levels.iter().position(|level| has_moved(level.test.kind) || holds(level.test, &x, y));
            let (m, u) = match chances(if *y == x { 0 } else { first().unwrap() }) {
                (m, _) if *y == x => (m, agree_u),
                (m, _) if comparison.frequency == Frequency::Both => (m, 1.0 - agree_u),
                // Without levels in between, disagreement never speaks for a match.
                (m, u) if comparison.levels.len() == 2 => (m, u.max(m)),
                chances => chances,
            };
            score_of((m / u).log2())
        };
        right_values.iter().map(|y| y.as_ref().map_or(0, of_value)).collect()
    };
    left.iter().map(of_row).collect()
}

/// The score of each left row with each right row.
pub fn pair_scores(model: &Model, left: &[Row], right: &[Row]) -> Vec<Vec<i64>> {
    let own: Vec<_> = model.comparisons.iter().map(|comparison| comparison_scores(comparison, left, right)).collect();
    let after_implications = |index: usize, l: usize, r: usize| {
        let mut score = own[index][l][r];
        for implication in &model.comparisons[index].implied_by {
            let source: usize = implication.field[1..].parse().unwrap();
            let (implied, implying, keeps) = (own[index][l][r], own[source][l][r], score_of(implication.keeps));
            if source != index && implying > 0 && implied > keeps {
                score = score.min((implied - implying).max(keeps));
            }
        }
        score
    };
    let total = |l: usize, r: usize| (0..own.len()).map(|index| after_implications(index, l, r)).sum();
    (0..left.len()).map(|l| (0..right.len()).map(|r| total(l, r)).collect()).collect()
}

fn assert_details_add_up(answer: &Answer, what: &str) {
    let weights = answer.added["weight"].as_primitive::<Float64Type>();
    for (weight, details) in weights.iter().zip(answer.added["details"].as_list::<i32>().iter()) {
        let sum =
            details.map(|details| details.as_struct().column(2).as_primitive::<Float64Type>().values().iter().sum());
        assert_eq!(weight, sum, "{what}");
    }
}

fn check(seed: u64, comparisons: usize, right_rows: &[usize]) {
    let random = &mut Rng::with_seed(seed);
    let right_rows = pick(random, right_rows);
    let (left, right) = (random_rows(random, 30), random_rows(random, right_rows));
    let model = random_model(random, comparisons);
    let rules: &[usize] = pick(random, &[&[][..], &[], &[NUMBER], &[WORD, DATE]]);
    let top_k = pick(random, &[1, 1, 3, 500]);

    for (right, is_self_join) in [(&right, false), (&left, true)] {
        let scores = pair_scores(&model, &left, right);
        let agrees =
            |l: usize, r: usize, column: usize| left[l][column].is_some() && left[l][column] == right[r][column];
        let mut pairs: Vec<Pair<i64>> = (0..left.len())
            .flat_map(|l| (0..right.len()).map(move |r| (l, r)))
            .filter(|&(l, r)| {
                (!is_self_join || l < r) && (rules.is_empty() || rules.iter().any(|&column| agrees(l, r, column)))
            })
            .map(|(l, r)| Pair {
                left: l,
                right: r,
                score: if is_self_join { scores[l][r].min(scores[r][l]) } else { scores[l][r] },
            })
            .collect();
        // A threshold that some pairs reach exactly shows the smallest error in a bound.
        let mut heaviest: Vec<i64> = pairs.iter().map(|pair| pair.score).chain([0]).collect();
        heaviest.sort_by(|a, b| b.cmp(a));
        let min_score = heaviest[random.usize(..heaviest.len()) / pick(random, &[1, 2, 20, 200])];
        pairs.retain(|pair| pair.score >= min_score);
        let ranked = rank(pairs, [&vec![0; left.len()], &vec![0; right.len()]], top_k, false);
        let spell = |(pair, rank, tied): &(Pair<i64>, usize, bool)| {
            format!("{} {} {} {rank} {tied}", pair.left, pair.right, pair.score)
        };
        let mut expected: Vec<String> = ranked.iter().map(spell).collect();
        expected.sort();

        let tables = [table(&left), table(right)];
        let options = LinkOptions {
            is_self_join,
            columns: tables[0].input_columns(),
            model: model.clone(),
            rules: rules
                .iter()
                .map(|&column| Rule { sql: String::new(), columns: vec![column], reading: Reading::Plain })
                .collect(),
            min_weight: Some(min_score as f64 / 65536.0),
            details: true,
            ..LinkOptions::default()
        };
        let operator = Link::new(options, no_importer);
        for backend in BACKENDS {
            let what = format!("seed {seed}, {backend:?}, self-join: {is_self_join}");
            let answer = run(&operator, tables.each_ref(), Selection::top(top_k), backend, device_memory(random));
            let mut found = answer.spelled(&["weight", "match_rank", "tied"], 65536.0);
            found.retain(|row| !row.ends_with('-'));
            assert_same_rows(&found, &expected, &what);
            assert_details_add_up(&answer, &what);
        }
    }
}

#[test]
fn every_backend_equals_a_nested_loop() {
    (0..80).for_each(|seed| check(seed, [1, 2, 3, 5][seed as usize % 4], &[50, 300]));
}

#[test]
fn more_than_32_comparisons_equal_a_nested_loop() {
    (0..6).for_each(|seed| check(seed, [33, 45, 62][seed as usize % 3], &[60]));
}

/// Without near values, the bound must assume a typing error in every row, and so rules out none.
#[test]
fn near_values_prune_the_search_beyond_32_comparisons() {
    let random = &mut Rng::with_seed(1);
    let names: Vec<String> = (0..2000).map(|_| (0..10).map(|_| random.lowercase()).collect()).collect();
    let table = |names: Vec<String>| {
        let empty = Arc::new(StringArray::new_null(names.len())) as ArrayRef;
        Table::of([vec![empty; 40], vec![Arc::new(StringArray::from(names)) as ArrayRef]].concat())
    };
    let tables = [table(names[..100].iter().map(|name| format!("{name}x")).collect()), table(names)];
    let typo = |column: usize| {
        let (m, u) = (Some(vec![0.8, 0.15, 0.05]), Some(vec![0.001, 0.001, 0.998]));
        ComparisonCall { thresholds: Some(vec![1.0]), m, u, ..ComparisonCall::new("damerau", &format!("c{column}")) }
    };
    let model =
        Model { comparisons: (0..=40).map(|column| typo(column).comparison().unwrap()).collect(), ..Model::default() };
    let options =
        LinkOptions { columns: tables[0].input_columns(), model, min_weight: Some(5.0), ..LinkOptions::default() };
    let answer = run(&Link::new(options, no_importer), tables.each_ref(), Selection::top(1), BACKENDS[0], None);
    assert_eq!(answer.pairs, Vec::from_iter((0..100).map(|row| (row, Some(row)))));
    assert!(answer.pairs_scored < 1000, "{} of 200,000 pairs were scored", answer.pairs_scored);
}
