//! Joins on distances against a nested loop, on enough right texts to fill several tiles of their index.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use fastrand::Rng;

use super::support::{Selection, Table, pick, random_keys, run};
use crate::context::SearchStrategy::{Auto, Exhaustive};
use crate::device::DeviceChoice::Native;
use crate::join::{Distance, Similarity, SimilarityJoin};
use crate::text::Edits::{Damerau, Levenshtein};

/// Most texts have one of two lengths, so that some tiles hold a single one. `!` and `š` share the class of `a`.
fn random_texts(random: &mut Rng, rows: usize) -> Vec<Option<String>> {
    let text = |_| {
        let (start, length) = match random.u8(..10) {
            0 => (String::new(), random.usize(..9)),
            1 => ("ab".repeat(pick(random, &[7, 32])), random.usize(..4)),
            _ => (String::new(), pick(random, &[6, 6, 6, 7])),
        };
        let end: String = (0..length).map(|_| pick(random, &['a', 'a', 'b', 'c', 'd', 'e', '!', 'š'])).collect();
        (random.u8(..30) > 0).then(|| start + &end)
    };
    (0..rows).map(text).collect()
}

fn holds(distance: Distance, x: &str, y: &str) -> bool {
    match distance {
        Distance::Edits { edits: Levenshtein, max } => strsim::levenshtein(x, y) <= max,
        Distance::Edits { edits: Damerau, max } => strsim::damerau_levenshtein(x, y) <= max,
        Distance::JaroWinkler { min } => strsim::jaro_winkler(x, y) >= min,
    }
}

#[test]
fn a_join_on_a_distance_returns_the_pairs_of_a_nested_loop() {
    let random = &mut Rng::with_seed(1);
    let edits = (0..5).flat_map(|max| [Levenshtein, Damerau].map(|edits| Distance::Edits { edits, max }));
    for distance in edits.chain([0.3, 0.7, 0.75, 0.85, 0.9, 0.95, 1.0].map(|min| Distance::JaroWinkler { min })) {
        let [left, right] = [40, 2500].map(|rows| random_texts(random, rows));
        let tables = [&left, &right].map(|texts| Table {
            keys: random_keys(random, texts.len()),
            columns: vec![Arc::new(StringArray::from(texts.clone())) as ArrayRef],
        });
        let passes = |&(x, y): &(usize, usize)| {
            left[x].as_ref().zip(right[y].as_ref()).is_some_and(|(x, y)| holds(distance, x, y))
        };
        let all_pairs = (0..left.len()).flat_map(|x| (0..right.len()).map(move |y| (x, y)));
        let expected: Vec<(usize, usize)> = all_pairs.filter(passes).collect();
        assert!(!expected.is_empty(), "{distance:?}");

        let join = SimilarityJoin { similarity: Similarity::Distance(distance), nulls_are_equal: false };
        for strategy in [Auto, Exhaustive] {
            let answer = run(&join, tables.each_ref(), Selection::top(usize::MAX), (Native, strategy), None);
            let mut found: Vec<(usize, usize)> = answer.pairs.iter().filter_map(|&(x, y)| Some((x, y?))).collect();
            found.sort_unstable();
            assert!(found == expected, "{distance:?} {strategy:?}: {} of {} pairs", found.len(), expected.len());
        }
    }
}
