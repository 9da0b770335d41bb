//! Probabilities that depend on rivals, against working them out from the weights of all pairs.

use fastrand::Rng;

use super::naive_scores::{pair_scores, score_of};
use super::random_links::{random_model, random_rows, table};
use super::support::{BACKENDS, Selection, assert_same_rows, device_memory, pick, run};
use crate::link::imported::no_importer;
use crate::link::model::{Minimums, Model, Population};
use crate::link::{Link, LinkOptions};

/// Probabilities are compared in steps of one part in this many. No round one lies at the edge of a step.
const STEPS: f64 = 99_999.5;

struct Candidate {
    rows: [usize; 2],
    odds: f64,
    is_rival: bool,
    /// What the odds are multiplied by for the left row's other candidates, and for the right row's.
    factors: [f64; 2],
}

fn probability(odds: f64) -> f64 {
    odds / (1.0 + odds)
}

/// Returns each left row's candidates from the best down, with their probabilities.
fn candidates(model: &Model, scores: &[Vec<i64>], selection: Selection) -> Vec<([usize; 2], f64)> {
    let (inputs, prior) = (model.inputs.unwrap(), model.prior.unwrap());
    let factor = |side: usize, rivals: f64| {
        let duplicates = inputs[1 - side].duplicates;
        duplicates + (1.0 - duplicates) / (1.0 - inputs[side].matched + rivals)
    };
    let (alone, mut all) = ([factor(0, 0.0), factor(1, 0.0)], Vec::new());
    for (left, scores) in scores.iter().enumerate() {
        let mut ranked: Vec<usize> =
            (0..scores.len()).filter(|right| (left + right) % selection.modulus == 0).collect();
        ranked.sort_by_key(|&right| -scores[right]);
        for (place, &right) in ranked.iter().enumerate() {
            let odds = (scores[right] as f64 / 65536.0).exp2() * prior / (1.0 - prior);
            let is_close = place < 16 && scores[right] >= scores[ranked[0]] - score_of(8.0);
            let is_rival = is_close && probability(odds * alone[0] * alone[1]) >= 0.1;
            if is_close || place < selection.top_k {
                all.push(Candidate { rows: [left, right], odds, is_rival, factors: alone });
            }
        }
    }
    for side in [0, 1].repeat(4) {
        let rivals_of = |own: &Candidate| {
            let rivals = all
                .iter()
                .filter(|other| other.is_rival && other.rows[side] == own.rows[side] && other.rows != own.rows);
            rivals.map(|other| other.odds * other.factors[1 - side]).sum()
        };
        let sums: Vec<f64> = all.iter().map(rivals_of).collect();
        all.iter_mut().zip(sums).for_each(|(own, rivals)| own.factors[side] = factor(side, rivals));
    }
    all.iter().map(|own| (own.rows, probability(own.odds * own.factors[0] * own.factors[1]))).collect()
}

fn check(seed: u64) -> usize {
    let random = &mut Rng::with_seed(seed);
    let (left, right) = (random_rows(random, 25), random_rows(random, 150));
    let mut inputs =
        [(); 2].map(|()| Population { duplicates: pick(random, &[0.0, 0.1]), matched: pick(random, &[0.2, 0.9]) });
    if random.bool() {
        inputs[random.usize(..2)].duplicates = 1.0;
    }
    let model = Model { inputs: Some(inputs), prior: Some(pick(random, &[0.001, 0.03])), ..random_model(random, 3) };
    let selection = Selection { modulus: pick(random, &[1, 1, 3]), ..Selection::top(pick(random, &[1, 1, 2, 20])) };
    let least = pick(random, &[None, Some(0.002), Some(0.6)]);

    let mut returned = candidates(&model, &pair_scores(&model, &left, &right), selection);
    returned.retain(|&(_, probability)| probability >= least.unwrap_or(0.1));
    let spell = |(&([left, right], probability), rank): (&([usize; 2], f64), usize)| {
        let status =
            ["non_link", "possible_link", "link"][usize::from(probability >= 0.1) + usize::from(probability > 0.9)];
        format!("{left} {right} {} {status} {rank}", (probability * STEPS) as i64)
    };
    let of_rows = returned.chunk_by(|a, b| a.0[0] == b.0[0]);
    let mut expected: Vec<String> = of_rows.flat_map(|row| row.iter().zip(1..=selection.top_k).map(spell)).collect();
    expected.sort();

    let tables = [table(&left), table(&right)];
    let minimums = Minimums { weight: None, probability: least };
    let options = LinkOptions { columns: tables[0].input_columns(), model, minimums, ..LinkOptions::default() };
    let operator = Link::new(options, no_importer);
    for backend in BACKENDS {
        let answer = run(&operator, tables.each_ref(), selection, backend, device_memory(random));
        let mut found = answer.spelled(&["probability", "status", "match_rank"], STEPS);
        found.retain(|row| !row.ends_with('-'));
        assert_same_rows(&found, &expected, &format!("seed {seed}, {backend:?}"));
    }
    expected.len()
}

#[test]
fn every_backend_gives_the_probabilities_of_a_nested_loop() {
    assert!((0..40).map(check).sum::<usize>() > 400, "the random models must return some pairs");
}
