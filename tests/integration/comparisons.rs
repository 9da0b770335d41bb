//! The search under fuzzy models.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use fastrand::Rng;

use crate::support::{BACKENDS, Pair, Session, assert_same_rows, pick, rank};

/// Each comparison with its number of levels. They read the columns of [`random_table`].
const FUZZY: [(&str, usize); 14] = [
    ("exact(x", 2),
    ("levenshtein(x", 4),
    ("damerau(y, [1, 2, 3]", 5),
    ("jaro_winkler(y", 5),
    ("ngram(phrase", 5),
    ("name(x", 5),
    ("name(y, moved_from => [x]", 6),
    ("parts(x, phrase", 5),
    ("date(born", 6),
    ("number(size", 4),
    ("email(x", 4),
    ("postcode(y", 5),
    ("distance_km(lat, size, [30, 300]", 4),
    ("overlap(tags", 4),
];

fn random_table(session: &Session, name: &str, rows: usize, random: &mut Rng) {
    let word = |random: &mut Rng| {
        (0..random.usize(2..7)).map(|_| pick(random, &['a', 'k', 'm', 'é', '@'])).collect::<String>()
    };
    let gaps = pick(random, &[0.0, 0.2]);
    let mut column = |value: &dyn Fn(&mut Rng) -> String| {
        Arc::new((0..rows).map(|_| (random.f64() >= gaps).then(|| value(random))).collect::<StringArray>()) as ArrayRef
    };
    let columns = [
        ("id", Arc::new(Int64Array::from_iter_values(0..rows as i64)) as ArrayRef),
        ("x", column(&word)),
        ("y", column(&word)),
        ("phrase", column(&|random| format!("{} {}", word(random), word(random)))),
        ("born", column(&|random| format!("19{}-{:02}-{:02}", random.u8(60..75), random.u8(1..5), random.u8(1..5)))),
        ("size", column(&|random| (random.i32(-40..40) as f64 / 2.0).to_string())),
        ("lat", column(&|random| (random.i32(0..30) as f64 / 4.0).to_string())),
    ];
    session
        .table(&format!("{name}_text"), columns.into_iter().map(|(name, column)| (name.to_owned(), column)).collect());
    session.rows(&format!("CREATE VIEW {name} AS SELECT *, string_to_array(y, 'a') AS tags FROM {name}_text"));
}

/// The oracle takes each pair's weight from `details`, which compares the values themselves. It uses
/// neither the kernels' bound nor the lists of near values.
#[test]
fn fuzzy_searches_equal_ranking_all_pairs() {
    for seed in 0..60 {
        let (random, session) = (&mut Rng::with_seed(seed), Session::new());
        let (left_rows, right_rows) = (40, pick(random, &[50, 400]));
        random_table(&session, "a", left_rows, random);
        random_table(&session, "b", right_rows, random);
        let comparison = |_| {
            let (function, levels) = pick(random, &FUZZY);
            let mut chances = |top: f64, rest: &[f64]| {
                (0..levels)
                    .map(|level| if level == 0 { top } else { pick(random, rest) }.to_string())
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            format!(
                "{function}, m => [{}], u => [{}])",
                chances(0.8, &[0.3, 0.05, 0.001]),
                chances(0.01, &[0.002, 0.02, 0.5])
            )
        };
        let compare = (0..[1, 2, 3, 5][seed as usize % 4]).map(comparison).collect::<Vec<_>>().join(", ");
        let (block, top_k) = (pick(random, &["", "", "left(born, 3)", "x, size"]), pick(random, &[1, 1, 3, 500]));

        for (call, is_within) in [("PRL_LINK(a, b", false), ("PRL_DEDUPE(a", true)] {
            let inputs = if is_within { "a, a" } else { "a, b" };
            session.use_backend(("native", "exhaustive"));
            let all = session.rows(&format!(
                "SELECT a_id, b_id, sum(part['weight']) FROM (SELECT a_id, b_id, unnest(details) AS part
                 FROM PRL_LINK({inputs}, compare => [{compare}], block => [{block}], min_weight => -9999, top_k => 'all', details => true)) GROUP BY 1, 2"
            ));
            let cells =
                all.iter().map(|row| row.split(' ').map(|cell| cell.parse::<f64>().unwrap()).collect::<Vec<_>>());
            let weights: HashMap<(usize, usize), f64> =
                cells.map(|cells| ((cells[0] as usize, cells[1] as usize), cells[2])).collect();
            assert!(!block.is_empty() || weights.len() == left_rows * if is_within { left_rows } else { right_rows });
            // A threshold that some pairs reach exactly shows the smallest error in a bound.
            let mut heaviest: Vec<f64> = weights.values().copied().chain([0.0]).collect();
            heaviest.sort_by(|a, b| b.total_cmp(a));
            let min_weight = heaviest[random.usize(..heaviest.len()) / pick(random, &[2, 20, 200])];
            let pairs = weights.iter().filter(|((left, right), _)| !is_within || left < right).map(
                |(&(left, right), &weight)| Pair {
                    left,
                    right,
                    score: if is_within { weight.min(weights[&(right, left)]) } else { weight },
                },
            );
            let ranked =
                rank(pairs.filter(|pair| pair.score >= min_weight).collect(), [&[0; 400], &[0; 400]], top_k, false);
            let mut expected: Vec<String> = ranked
                .iter()
                .map(|(pair, rank, tied)| {
                    format!("{} {} {} {rank} {tied}", pair.left, pair.right, pair.score * 65536.0)
                })
                .collect();
            expected.sort();

            let sql = format!(
                "SELECT a_id, b_id, CAST(weight * 65536 AS BIGINT), match_rank, tied
                 FROM {call}, compare => [{compare}], block => [{block}], min_weight => {min_weight}, top_k => {top_k}) WHERE b_id IS NOT NULL"
            );
            for backend in BACKENDS {
                session.use_backend(backend);
                assert_same_rows(&session.sorted_rows(&sql), &expected, &format!("seed {seed}, {backend:?}: {sql}"));
            }
        }
    }
}
