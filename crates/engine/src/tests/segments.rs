//! A search in segments gives the result of the whole search, which the oracles check.

use fastrand::Rng;

use super::random_links::{DATE, NUMBER, WORD, random_model, random_rows, table};
use super::support::{BACKENDS, CountingPool, Selection, Table, assert_same_rows, pick, run, run_in};
use crate::link::imported::no_importer;
use crate::link::model::{Minimums, Model, Population, Reading};
use crate::link::{Link, LinkOptions, Rule};

const RIGHT_ROWS: usize = 250;

/// Some rows come again, with a column that is changed or not, so that there are matches to learn from.
fn tables(random: &mut Rng, is_self_join: bool) -> [Table; 2] {
    let mut rows = random_rows(random, RIGHT_ROWS + 60);
    for row in (RIGHT_ROWS - 40..rows.len()).step_by(2) {
        let (mut copy, column) = (rows[random.usize(..row)].clone(), random.usize(..10));
        copy.iter_mut().zip(&rows[row]).skip(column).take(1).for_each(|(own, other)| own.clone_from(other));
        rows[row] = copy;
    }
    let [left, mut right] = [table(&rows[RIGHT_ROWS..]), table(&rows[..RIGHT_ROWS])];
    random.shuffle(&mut right.keys);
    [if is_self_join { right.clone() } else { left }, right]
}

fn check(seed: u64, model_of: impl Fn(&mut Rng) -> Model) {
    let (random, is_self_join) = (&mut Rng::with_seed(seed), seed.is_multiple_of(3));
    let (tables, model) = (tables(random, is_self_join), model_of(random));
    let rule =
        |&column: &usize| Rule { sql: String::new(), columns: vec![column], reading: Reading::Plain, is_mirror: false };
    let rules: &[usize] = pick(random, &[&[][..], &[], &[NUMBER], &[WORD, DATE]]);
    let selection = Selection::random(random, 7);
    let selection = Selection { one_to_one: selection.one_to_one && !is_self_join, ..selection };
    let options = LinkOptions {
        is_self_join,
        columns: tables[0].input_columns(),
        model,
        rules: rules.iter().map(rule).collect(),
        stop_at_link: random.bool(),
        minimums: Minimums { weight: Some(pick(random, &[2.0, 6.0])), probability: None },
        details: true,
        merges_copies: is_self_join && random.bool(),
        ..LinkOptions::default()
    };
    let operator = Link::new(options, no_importer);
    let whole = run(&operator, tables.each_ref(), selection, BACKENDS[0], None);
    let (pool, backend) = (CountingPool::claiming_to_have(100_000), pick(random, &BACKENDS));
    let segmented = run_in(pool, &operator, tables.each_ref(), selection, backend, None);
    assert!(segmented.was_in_segments && !whole.was_in_segments, "seed {seed}");
    let columns = ["weight", "probability", "status", "match_rank", "tied", "stage", "details"];
    let [found, expected] = [segmented, whole].map(|answer| answer.spelled(&columns, 65536.0));
    assert_same_rows(&found, &expected, &format!("seed {seed}"));
}

#[test]
fn a_given_model_finds_the_same_pairs() {
    let with_rivals = |random: &mut Rng| {
        let inputs = random.bool().then_some([Population { duplicates: 0.1, matched: 0.5 }; 2]);
        Model { inputs, prior: Some(0.01), ..random_model(random, 3) }
    };
    (0..45).for_each(|seed| check(seed, with_rivals));
}

#[test]
fn the_same_model_is_learned() {
    let unweighed = |random: &mut Rng| {
        let mut model = random_model(random, 3);
        for comparison in &mut model.comparisons {
            (comparison.rarity, comparison.implied_by) = (None, Vec::new());
            comparison.levels.iter_mut().for_each(|level| (level.m, level.u, level.weight) = (None, None, None));
        }
        model
    };
    (0..6).for_each(|seed| check(seed, unweighed));
}
