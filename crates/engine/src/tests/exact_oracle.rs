//! Linkage by exact comparisons, with blocking rules and every way of selecting, against a nested loop that follows
//! the manual.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use fastrand::Rng;

use super::naive_ranking::{Pair, rank};
use super::support::{BACKENDS, Selection, Table, assert_same_rows, device_memory, pick, random_keys, run};
use crate::link::imported::no_importer;
use crate::link::model::{ComparisonCall, Minimums, Model, Reading};
use crate::link::{Link, LinkOptions, Rule};

type Cells = Vec<Vec<Option<i64>>>;

struct Case {
    sides: [Cells; 2],
    keys: [Vec<i64>; 2],
    /// One for each compared column. One more column is there only to be blocked on.
    m: Vec<f64>,
    rules: Vec<Vec<usize>>,
    stop_at_link: bool,
    min_weight: f64,
    selection: Selection,
}

const LOWER: f64 = 2.0;
const UPPER: f64 = 6.0;

impl Case {
    fn random(random: &mut Rng) -> Self {
        let fields = pick(random, &[1, 2, 3, 4, 5, 6, 7, 9, 18, 40, 63]);
        let shapes: Vec<_> = (0..=fields)
            .map(|_| (pick(random, &[2.0, 5.0, 30.0, 400.0]), pick(random, &[0.0, 0.0, 0.1, 0.7])))
            .collect();
        let value = |random: &mut Rng, &(values, gaps): &(f64, f64)| {
            (random.f64() >= gaps).then(|| (values * random.f64().powi(2)) as i64)
        };
        let right: Cells = (0..pick(random, &[1, 40, 300, 300, 1400]))
            .map(|_| shapes.iter().map(|shape| value(random, shape)).collect())
            .collect();
        let left: Cells = (0..pick(random, &[5, 60, 60, 120]))
            .map(|_| {
                let (source, change) = (&right[random.usize(..right.len())], pick(random, &[0.0, 0.3, 1.0]));
                let copy = |(&old, &(values, _)): (_, &(f64, f64))| {
                    if random.f64() < change { value(random, &(values + 1.0, 0.2)) } else { old }
                };
                source.iter().zip(&shapes).map(copy).collect()
            })
            .collect();
        Self {
            keys: [random_keys(random, left.len()), random_keys(random, right.len())],
            sides: [left, right],
            m: (0..fields).map(|_| pick(random, &[0.3, 0.9, 0.9, 0.999])).collect(),
            rules: (0..pick(random, &[0, 0, 1, 3]))
                .map(|_| (0..random.usize(1..3)).map(|_| random.usize(..=fields)).collect())
                .collect(),
            stop_at_link: random.bool(),
            min_weight: pick(random, &[-100.0, -3.0, 0.0, 2.0, 5.0, 9.0]),
            selection: Selection::random(random, 23),
        }
    }

    fn tables(&self) -> [Table; 2] {
        [0, 1].map(|side| {
            let column = |field: usize| {
                Arc::new(self.sides[side].iter().map(|row| row[field]).collect::<Int64Array>()) as ArrayRef
            };
            Table { keys: self.keys[side].clone(), columns: (0..=self.m.len()).map(column).collect() }
        })
    }

    fn operator(&self, table: &Table) -> Link {
        let exact =
            |(field, &m)| ComparisonCall { m: Some(vec![m]), ..ComparisonCall::new("exact", &format!("c{field}")) };
        let comparisons = self.m.iter().enumerate().map(|field| exact(field).comparison().unwrap()).collect();
        let rule = |columns: &Vec<usize>| Rule {
            sql: String::new(),
            columns: columns.clone(),
            reading: Reading::Plain,
            is_mirror: false,
        };
        let options = LinkOptions {
            columns: table.input_columns(),
            model: Model { comparisons, lower: Some(LOWER), upper: Some(UPPER), ..Model::default() },
            rules: self.rules.iter().map(rule).collect(),
            stop_at_link: self.stop_at_link,
            minimums: Minimums { weight: Some(self.min_weight), probability: None },
            ..LinkOptions::default()
        };
        Link::new(options, no_importer)
    }

    fn stage(&self, left: usize, right: usize) -> Option<usize> {
        let (x, y) = (&self.sides[0][left], &self.sides[1][right]);
        self.rules
            .iter()
            .position(|rule| rule.iter().all(|&field| x[field].is_some() && x[field] == y[field]))
            .map(|index| index + 1)
    }

    fn expected(&self) -> Vec<String> {
        let [left, right] = &self.sides;
        let mut counts: HashMap<(usize, Option<i64>), f64> = HashMap::new();
        right
            .iter()
            .flat_map(|row| row.iter().copied().enumerate())
            .for_each(|cell| *counts.entry(cell).or_default() += 1.0);
        // Each comparison's weight is rounded to 1/65536.
        let weight = |field: usize, x: Option<i64>, y: Option<i64>| {
            let (m, present) = (self.m[field], right.len() as f64 - counts.get(&(field, None)).unwrap_or(&0.0));
            let u = counts.get(&(field, x)).map_or(1.0 / (present + 1.0), |count| count / present).min(m);
            let ratio = if x? == y? { m / u } else { (1.0 - m) / (1.0 - u) };
            Some((ratio.log2() * 65536.0).round() / 65536.0)
        };
        let mut pairs = Vec::new();
        for (l, x) in left.iter().enumerate() {
            let mut found: Vec<Pair<f64>> = (0..right.len())
                .filter(|&r| {
                    (l + r) % self.selection.modulus == 0 && (self.rules.is_empty() || self.stage(l, r).is_some())
                })
                .map(|r| Pair {
                    left: l,
                    right: r,
                    score: (0..self.m.len()).filter_map(|field| weight(field, x[field], right[r][field])).sum(),
                })
                .filter(|pair| pair.score >= self.min_weight)
                .collect();
            let first_link =
                found.iter().filter(|pair| pair.score > UPPER).filter_map(|pair| self.stage(l, pair.right)).min();
            found.retain(|pair| !self.stop_at_link || first_link.is_none() || self.stage(l, pair.right) <= first_link);
            pairs.extend(found);
        }

        let mut unmatched: Vec<Option<&str>> = vec![Some("non_link"); left.len()];
        pairs.iter().for_each(|pair| unmatched[pair.left] = Some("displaced"));
        let mut rows = Vec::new();
        for (Pair { left, right, score }, rank, tied) in
            rank(pairs, [&self.keys[0], &self.keys[1]], self.selection.top_k, self.selection.one_to_one)
        {
            let status = [(score > UPPER, "link"), (score >= LOWER, "possible_link"), (true, "non_link")]
                .into_iter()
                .find(|case| case.0)
                .unwrap()
                .1;
            let stage = self.stage(left, right).map_or("-".to_owned(), |stage| stage.to_string());
            rows.push(format!("{left} {right} {} {status} {rank} {tied} {stage}", (score * 65536.0) as i64));
            unmatched[left] = None;
        }
        rows.extend(
            unmatched.iter().enumerate().filter_map(|(left, status)| Some(format!("{left} - - {} - - -", (*status)?))),
        );
        rows.sort();
        rows
    }
}

#[test]
fn every_backend_equals_a_nested_loop() {
    for seed in 0..120 {
        let random = &mut Rng::with_seed(seed);
        let case = Case::random(random);
        let (tables, expected) = (case.tables(), case.expected());
        for backend in BACKENDS {
            let answer =
                run(&case.operator(&tables[0]), tables.each_ref(), case.selection, backend, device_memory(random));
            let found = answer.spelled(&["weight", "status", "match_rank", "tied", "stage"], 65536.0);
            assert_same_rows(&found, &expected, &format!("seed {seed}, {backend:?}"));
        }
    }
}
