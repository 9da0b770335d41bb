//! Linkage by fuzzy comparisons, with moved values, rarity and `implied_by`, against a nested loop.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringArray};
use arrow::datatypes::Float64Type;
use fastrand::Rng;

use super::naive_ranking::{Pair, rank};
use super::naive_scores::pair_scores;
use super::random_links::{DATE, NUMBER, WORD, random_model, random_rows, table};
use super::support::{Answer, BACKENDS, Selection, Table, assert_same_rows, device_memory, pick, run};
use crate::link::imported::no_importer;
use crate::link::model::{ComparisonCall, Minimums, Model, Reading};
use crate::link::{Link, LinkOptions, Rule};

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
                .map(|&column| Rule {
                    sql: String::new(),
                    columns: vec![column],
                    reading: Reading::Plain,
                    is_mirror: false,
                })
                .collect(),
            minimums: Minimums { weight: Some(min_score as f64 / 65536.0), probability: None },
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
    (0..120).for_each(|seed| check(seed, [1, 2, 3, 5][seed as usize % 4], &[50, 300]));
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
    let minimums = Minimums { weight: Some(5.0), probability: None };
    let options = LinkOptions { columns: tables[0].input_columns(), model, minimums, ..LinkOptions::default() };
    let answer = run(&Link::new(options, no_importer), tables.each_ref(), Selection::top(1), BACKENDS[0], None);
    assert_eq!(answer.pairs, Vec::from_iter((0..100).map(|row| (row, Some(row)))));
    assert!(answer.pairs_scored < 1000, "{} of 200,000 pairs were scored", answer.pairs_scored);
}
