//! One right index serves several searches, and gives back the memory of what it evicts.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use super::naive_scores::pair_scores;
use super::random_links::{random_model, random_rows, table};
use super::support::{CountingPool, Table};
use crate::context::QueryContext;
use crate::error::Error;
use crate::link::imported::no_importer;
use crate::link::index::Frequencies;
use crate::link::index::RightIndex;
use crate::link::model::{Cleaning, Comparison, Model, Reading};
use crate::link::score::{Scorer, ScoringInputs};
use crate::link::search::Searcher;
use crate::link::values::Attribute;
use crate::operator::Request;
use crate::runtime::{Cancel, Memory};
use crate::text::any_date::ColumnVotes;

fn attribute(table: &Table, positions: &[usize], reading: Reading, cleaning: Cleaning) -> Attribute {
    let columns = positions.iter().map(|&position| (position, table.input_columns().swap_remove(position)));
    Attribute::new(columns.collect(), reading, cleaning, &|_, _| ColumnVotes::default()).unwrap()
}

#[test]
fn searches_under_different_models_share_one_index_at_the_same_time() {
    let (random, pool) = (&mut Rng::with_seed(8), Arc::new(CountingPool::default()));
    let (left, right) = (random_rows(random, 40), random_rows(random, 300));
    let (tables, base) = ([table(&left), table(&right)], random_model(random, 5));
    let of_comparison = |comparison: &Comparison| {
        let positions: Vec<usize> = comparison.columns.iter().map(|names| names[0][1..].parse().unwrap()).collect();
        attribute(&tables[0], &positions, comparison.reading, comparison.cleaning.clone())
    };
    let attributes: Vec<Attribute> = base.comparisons.iter().map(of_comparison).collect();
    let right_index = RightIndex::build(&tables[1].rows(), &attributes, &Memory::new(pool.clone())).unwrap();
    let inputs = Arc::new(ScoringInputs {
        columns: tables[0].input_columns(),
        counts: Frequencies::new(&right_index.codes.dictionaries, &attributes, &Memory::new(pool.clone())).unwrap(),
        right: Arc::new(right_index),
        given_frequencies: attributes.iter().map(|_| Default::default()).collect(),
        attributes,
        segment_row_bytes: None,
        importer: no_importer,
    });
    let with_other_weights = |_| {
        let mut model = base.clone();
        model
            .comparisons
            .iter_mut()
            .flat_map(|comparison| &mut comparison.levels)
            .for_each(|level| level.m = Some(random.f64() + 1e-3));
        model
    };
    let models: Vec<Model> = (0..6).map(with_other_weights).collect();

    let search = |model: &Model| {
        let context = Arc::new(QueryContext::native(Memory::default()));
        let searcher = Searcher::new(
            Scorer::new(&inputs, model, None, &context.memory).unwrap(),
            Vec::new(),
            i64::from(i32::MIN),
            &context,
        );
        let rows = searcher.scorer.encode(&tables[0].rows(), &context.memory).unwrap();
        let all: Vec<u32> = (0..left.len() as u32).collect();
        let lists = searcher.search(&rows, None, &all, &[], &Request::unlimited(1, &Cancel::default())).unwrap();
        let best_scores: Vec<i64> = lists.iter().map(|hits| hits[0].score).collect();
        let expected = pair_scores(model, &left, &right).into_iter().map(|scores| scores.into_iter().max().unwrap());
        assert_eq!(best_scores, expected.collect::<Vec<_>>());
    };
    std::thread::scope(|scope| models.iter().for_each(|model| _ = scope.spawn(|| search(model))));
    assert!(pool.reserved() > 0);
    drop(inputs);
    assert_eq!(pool.reserved(), 0);
}

#[test]
fn a_hash_index_holds_memory_only_while_it_is_kept() {
    let (right, pool) = (table(&random_rows(&mut Rng::with_seed(9), 1000)), Arc::new(CountingPool::default()));
    let attributes = [0, 1].map(|position| attribute(&right, &[position], Reading::Plain, Cleaning::default()));
    let index = RightIndex::build(&right.rows(), &attributes, &Memory::new(pool.clone())).unwrap();
    let without_indexes = pool.reserved();

    pool.limit.store(without_indexes, Relaxed);
    let in_use = index.hash_index(0b01);
    assert!(matches!(in_use.get(), Err(Error::Memory(_))));
    // The failure is not remembered, so a later query can build the index.
    pool.limit.store(0, Relaxed);
    in_use.get().unwrap();
    let with_one = pool.reserved();
    index.hash_index(0b11).get().unwrap();
    assert!(without_indexes < with_one && with_one < pool.reserved());

    index.evict_hash_indexes(|_| false);
    assert_eq!(
        (pool.reserved(), index.built_hash_indexes().contains(&0b01), index.built_hash_indexes().contains(&0b11)),
        (with_one, true, false)
    );
    drop(in_use);
    index.evict_hash_indexes(|_| false);
    assert_eq!(pool.reserved(), without_indexes);
}
