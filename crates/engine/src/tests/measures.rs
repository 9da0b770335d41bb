//! Every measure against its naive definition, and every index against its measure.

use std::sync::Arc;

use fastrand::Rng;
use strum::IntoEnumIterator;

use super::naive_levels::{ALIASES, holds, random_date, random_number, random_phrase, random_word};
use super::support::pick;
use crate::column::StringSet;
use crate::link::measure::{self, Aliases, LevelTests, MeasureCache, SEPARATOR, ValueList};
use crate::link::model::{Test, TestKind};
use crate::operator::Request;
use crate::runtime::{Cancel, Memory};

/// Each kind of test that goes by a measure, with each of several limits that is valid for it. A new kind is
/// included without further ado.
fn all_tests() -> Vec<Test> {
    let measured = TestKind::iter().filter(|kind| {
        !matches!(kind, TestKind::Exact | TestKind::Moved | TestKind::Else) && kind.cosine_tokens().is_none()
    });
    let with_limits = |kind: TestKind| {
        let limits: &[f64] = if kind.has_limit() { &[0.1, 0.4, 0.75, 0.9, 1.0, 2.0, 3.0, 31.0, 366.0] } else { &[0.0] };
        limits.iter().filter_map(move |&limit| kind.with_limit(limit).ok())
    };
    measured.flat_map(with_limits).collect()
}

fn level_tests(tests: impl IntoIterator<Item = Test>) -> LevelTests {
    measure::level_tests(tests, &Arc::new(Aliases::new(ALIASES.into_iter().map(|pair| pair.map(str::to_owned)))))
}

/// Distinct values of every kind, because any test may meet any text.
struct Values {
    texts: StringSet,
    cache: MeasureCache,
}

impl Values {
    fn random(random: &mut Rng, count: usize) -> Self {
        let mut texts = StringSet::default();
        while texts.len() <= count {
            let text = match random.u8(..7) {
                0 => random_word(random),
                1 => random_phrase(random),
                2 => random_phrase(random).replace(' ', &SEPARATOR.to_string()),
                3 => random_date(random),
                4 => random_number(random),
                5 => format!("{}{SEPARATOR}{}", random_number(random), random_number(random)),
                // Signatures are taken from the start of a long text only.
                _ => "akm".repeat(pick(random, &[3, 7])) + &random_word(random),
            };
            texts.insert(&text);
        }
        Self { texts, cache: MeasureCache::new(&Memory::default()) }
    }

    /// A column of Bloom filters holds nothing else.
    fn filters(random: &mut Rng, count: usize) -> Self {
        let mut texts = StringSet::default();
        while texts.len() <= count {
            let kind = random.usize(2..5);
            texts.insert(&String::from_iter(
                (0..70).map(|bit| if bit % kind == 0 || random.u8(..9) == 0 { '1' } else { '0' }),
            ));
        }
        Self { texts, cache: MeasureCache::new(&Memory::default()) }
    }

    fn list(&self) -> ValueList<'_> {
        ValueList { texts: self.texts.strings(), cache: &self.cache }
    }

    fn indexes(&self) -> std::ops::Range<u32> {
        1..self.texts.len() as u32
    }
}

/// Calls `check` for each pair of different values.
fn for_each_pair(left: &Values, right: &Values, mut check: impl FnMut(u32, u32, &str, &str)) {
    for (l, r) in left.indexes().flat_map(|l| right.indexes().map(move |r| (l, r))) {
        let (x, y) = (left.list().get(l).text(), right.list().get(r).text());
        if x != y {
            check(l, r, x, y);
        }
    }
}

#[test]
fn every_measure_equals_its_definition_is_symmetric_and_its_index_misses_no_pair() {
    let random = &mut Rng::with_seed(5);
    let [texts, filters] = [Values::random, Values::filters].map(|draw| [100, 160].map(|count| draw(random, count)));
    let mut kinds_that_held = Vec::new();
    for test in all_tests() {
        let [left, right] = if test.kind == TestKind::Bloom { &filters } else { &texts };
        let (sides, wanted) = ([left.list(), right.list()], Vec::from_iter(left.indexes()));
        let tests = level_tests([test]);
        let (forwards, backwards) = (tests.bind(sides).unwrap(), tests.bind([sides[1], sides[0]]).unwrap());
        let candidates = tests.index(0).map(|index| {
            let mut candidates = vec![Vec::new(); wanted.len()];
            index.find(sides, &wanted, &mut candidates, &Request::unlimited(usize::MAX, &Cancel::default())).unwrap();
            candidates
        });
        for_each_pair(left, right, |l, r, x, y| {
            let (expected, values) = (holds(test, x, y), [sides[0].get(l), sides[1].get(r)]);
            assert_eq!(forwards.first_level(values[0], values[1], 0..1).is_some(), expected, "{test:?} {x:?} {y:?}");
            assert_eq!(backwards.first_level(values[1], values[0], 0..1).is_some(), expected, "{test:?} {y:?} {x:?}");
            if expected {
                let is_found = candidates.as_ref().is_none_or(|candidates| candidates[l as usize - 1].contains(&r));
                assert!(is_found, "the index of {test:?} misses {x:?} {y:?}");
                kinds_that_held.push(test.kind);
            }
        });
        kinds_that_held.dedup();
    }
    let mut all_kinds: Vec<TestKind> = all_tests().iter().map(|test| test.kind).collect();
    all_kinds.dedup();
    assert_eq!(kinds_that_held, all_kinds, "the random values must give every measure a pair that passes");
}

#[test]
fn the_first_level_that_holds_is_found_and_covering_levels_do_cover() {
    let (random, all) = (&mut Rng::with_seed(6), all_tests());
    let (left, right) = (Values::random(random, 30), Values::random(random, 40));
    for _ in 0..150 {
        // The levels come from two neighbourhoods of the list, so that measures repeat and alternate.
        let starts = [random.usize(..all.len()), random.usize(..all.len())];
        let levels: Vec<Test> = (0..5).map(|_| all[(pick(random, &starts) + random.usize(..4)) % all.len()]).collect();
        let tests = level_tests(levels.iter().copied());
        let pairs = tests.bind([left.list(), right.list()]).unwrap();
        let wanted = random.usize(..3)..random.usize(3..=5);
        let covering: Vec<_> = (0..25).map(|pair| (pair / 5, pair % 5)).filter(|&(a, b)| tests.covers(a, b)).collect();
        for_each_pair(&left, &right, |l, r, x, y| {
            let held: Vec<bool> = levels.iter().map(|&test| holds(test, x, y)).collect();
            let found = pairs.first_level(left.list().get(l), right.list().get(r), wanted.clone());
            assert_eq!(found, wanted.clone().find(|&level| held[level]), "{levels:?} {wanted:?} {x:?} {y:?}");
            assert!(
                covering.iter().all(|&(looser, stricter)| held[looser] || !held[stricter]),
                "{levels:?} {x:?} {y:?}"
            );
        });
    }
}
