//! The levels of each comparison, and the search under fuzzy models.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use fastrand::Rng;

use crate::support::{BACKENDS, Pair, Session, assert_same_rows, pick, rank};

/// A comparison's arguments that give every one of its levels a chance.
fn chances(levels: usize) -> String {
    let chances = vec!["0.1"; levels].join(", ");
    format!("m => [{chances}], u => [{chances}]")
}

#[test]
fn the_first_level_that_holds_counts() {
    let session = Session::new();
    for (function, levels, left, cases) in [
        (
            "levenshtein(v",
            4,
            "'Jürgen'",
            &[("'JÜRGEN'", "exact"), ("'Jurgen'", "<=1"), ("'Jügren'", "<=2"), ("'Jan'", "else")][..],
        ),
        ("damerau(v, [1, 3]", 4, "'Jürgen'", &[("'Jügren'", "<=1"), ("'Jür'", "<=3"), ("NULL", "missing")]),
        ("jaro_winkler(v", 5, "'Martha'", &[("'Marhta'", ">=0.92"), ("'Martin'", ">=0.7"), ("'Bob'", "else")]),
        ("ngram(v, 0.5", 3, "'High Street'", &[("'street, high'", ">=0.5"), ("'Low Road'", "else")]),
        (
            "name(v",
            5,
            "'Meyer'",
            &[
                ("'Meier'", "typo"),
                ("'Mayr'", "similar"),
                ("'Meyerhoff'", "similar"),
                ("'Lenz-Meyer'", "similar"),
                ("'M.'", "initial"),
                ("'Lenz'", "else"),
            ],
        ),
        (
            "date(v",
            6,
            "DATE '1970-03-02'",
            &[
                ("'2.3.1970'", "exact"),
                ("19700302", "exact"),
                ("'1970-02-03'", "typo"),
                ("'1979-03-02'", "typo"),
                ("'1970-02-21'", "month"),
                ("'1969-04-31'", "year"),
                ("'1961-01-01'", "decade"),
                ("'unknown'", "else"),
            ],
        ),
        ("number(v, [0.1, 5]", 4, "1.0", &[("'01'", "exact"), ("1.1", "<=0.1"), ("-4", "<=5"), ("6.5", "else")]),
        (
            "email(v",
            4,
            "'ann@a.example'",
            &[("'ann@b.test'", "same_user"), ("'anna@a.example'", "typo"), ("'bob@a.example'", "else")],
        ),
        (
            "postcode(v",
            5,
            "'10115'",
            &[("'10116'", "typo"), ("'10199'", "all_but_two"), ("'10999'", "first_two"), ("'19999'", "else")],
        ),
        (
            "overlap(v",
            4,
            "['a', 'b', 'c']",
            &[
                ("['C', 'b', 'a', 'a']", "exact"),
                ("['a', 'c']", ">=2"),
                ("['a', NULL]", ">=1"),
                ("['x']", "else"),
                ("['']", "missing"),
            ],
        ),
        (
            "parts(v, w",
            5,
            "'Anna Lena', 'Roth'",
            &[
                ("'Roth', 'Lena-Anna'", "same_words"),
                ("NULL, 'Roth'", "contained"),
                ("'Eva', 'Roth'", "shared_word"),
                ("'Eva', 'Lang'", "else"),
                ("NULL, ''", "missing"),
            ],
        ),
        (
            "distance_km(v, w",
            4,
            "52.52, 13.405",
            &[("52.525, 13.405", "<=1"), ("52.52, 13.5", "<=10"), ("48.14, 11.58", "else"), ("52.52, NULL", "missing")],
        ),
        (
            "name(v, moved_from => [w]",
            6,
            "'Anna', 'Roth'",
            &[("'ROTH', 'Anna'", "moved"), ("'Ana', 'x'", "typo"), ("'Lang', 'Anna'", "else")],
        ),
    ] {
        let table = |values: &str| {
            format!(
                "(SELECT * FROM (VALUES ({values})) AS t ({}))",
                if function.contains('w') && !function.starts_with("jaro") { "v, w" } else { "v" }
            )
        };
        for (right, level) in cases {
            let call = format!(
                "PRL_LINK({}, {}, compare => [{function}, {})], min_weight => -9, details => true)",
                table(left),
                table(right),
                chances(levels)
            );
            session.expect(&format!("SELECT details[1]['level'] FROM {call}"), &[level]);
        }
    }
}

#[test]
fn scalar_functions_give_published_values() {
    let session = Session::new();
    session.expect(
        "SELECT round(jaro_winkler('DWAYNE', 'DUANE'), 3), round(jaro_winkler('DIXON', 'DICKSONX'), 3), damerau('ca', 'abc'), damerau('Jörg', 'Jorg'), damerau(NULL, 'a')",
        &["0.84 0.813 2 1 -"],
    );
    session.expect(
        "SELECT cologne('Wikipedia'), cologne('Breschnew'), cologne('Müller-Lüdenscheidt'), cologne('Xaver'), cologne('Christoph'), cologne(NULL)",
        &["3412 17863 65752682 4837 47823 -"],
    );
    session.expect(
        "SELECT soundex('Robert'), soundex('Tymczak'), soundex('Pfister'), soundex('Ashcraft'), soundex('Honeyman'), soundex('Lee'), soundex('42') = ''",
        &["R163 T522 P236 A261 H555 L000 true"],
    );
}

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

#[test]
fn errors_name_the_comparison() {
    let session = Session::after("CREATE TABLE t AS SELECT 1 AS id, 'x' AS v, '03/04/1970' AS born");
    for (compare, words) in [
        ("damerau(v, [2, 1])", &["damerau(v, [2, 1])", "strictest"][..]),
        ("jaro_winkler(v, [92])", &["at most 1", "92"]),
        ("name(v, [1])", &["no thresholds"]),
        ("name(v, m => 0.9)", &["exact, typo, similar, initial, else"]),
        ("distance_km(v)", &["2"]),
        ("overlap(v)", &["lists", "string_to_array"]),
        ("v", &["name(v)"]),
        ("name(v, moved_from => [w])", &["no column w"]),
        ("date(born), name(v)", &["born", "to_date"]),
    ] {
        session.refuses(&format!("SELECT * FROM PRL_LINK(t, t, compare => [{compare}])"), words);
    }
}

#[test]
fn doubtful_arguments_are_warned_of() {
    for (compare, words) in [
        ("exact(v, m => 0.9, u => 0.1)", "frequency => false"),
        ("levenshtein(v, [1], m => [0.9, 0.9, 0.9], u => [0.1, 0.1, 0.8])", "add up to 2.70"),
        ("number(v, [1], m => [0.8, 0.1, 0.1], u => [0.1, 0.1, 0.8])", "not numbers"),
    ] {
        let session = Session::after("CREATE TABLE t AS SELECT '12,5' AS v");
        session.rows(&format!("SELECT * FROM PRL_LINK(t, t, compare => [{compare}])"));
        assert!(matches!(&session.messages.warnings.lock().unwrap()[..], [only] if only.contains(words)), "{compare}");
    }
}
