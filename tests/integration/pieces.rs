//! A right side beyond the memory limit gives the result of one that fits, which the oracles check.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_linkage::Progress;
use fastrand::Rng;

use crate::support::{Program, Session, assert_same_rows, pick, random_keys};

const LIMIT: usize = 3 << 19;
const RIGHT_ROWS: usize = 9000;

const SPLINK: &str = r#"{"comparisons": [
    {"comparison_levels": [{"sql_condition": "x_l IS NULL OR x_r IS NULL", "is_null_level": true},
        {"sql_condition": "x_l = x_r", "tf_adjustment_column": "x"},
        {"sql_condition": "substr(x_l, 1, 3) = substr(x_r, 1, 3)", "tf_adjustment_column": "x"}, {"sql_condition": "ELSE"}]},
    {"comparison_levels": [{"sql_condition": "y_l = y_r"}, {"sql_condition": "ELSE"}]}]}"#;

fn limited() -> Session {
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(LIMIT, 1.0).build_arc().unwrap();
    Session::around(SessionContext::new_with_config_rt(SessionConfig::new().with_target_partitions(3), runtime))
}

fn add_tables(session: &Session, seed: u64, left_rows: usize) {
    let random = &mut Rng::with_seed(seed);
    for (name, rows) in [("a", left_rows), ("b", RIGHT_ROWS)] {
        let keys = Arc::new(Int64Array::from(random_keys(random, rows))) as ArrayRef;
        let word =
            |random: &mut Rng| (0..random.usize(3..7)).map(|_| pick(random, &['a', 'k', 'm', 'é'])).collect::<String>();
        let mut column = |value: &dyn Fn(&mut Rng) -> String| {
            Arc::new((0..rows).map(|_| (random.u8(..10) > 0).then(|| value(random))).collect::<StringArray>())
                as ArrayRef
        };
        let columns = [
            ("id", keys),
            ("n", Arc::new(Int64Array::from_iter_values(0..rows as i64))),
            ("x", column(&word)),
            ("y", column(&|random| random.u8(..30).to_string())),
            ("phrase", column(&|random| format!("{} {}", word(random), word(random)))),
            // Many pieces alone would not show that the month comes first.
            (
                "born",
                column(&|random| {
                    format!(
                        "{}/{}/1970",
                        random.u8(1..13),
                        if random.usize(..rows) < 9 { 20 } else { random.u8(1..13) }
                    )
                }),
            ),
        ];
        session.table(name, columns.into_iter().map(|(name, column)| (name.to_owned(), column)).collect());
    }
}

fn random_query(random: &mut Rng, kind: usize) -> String {
    let block = pick(random, &["[]", "[(x, y), left(x, 3), y], stop_at_link => true", "[left(x, 2)]"]);
    let link = |model: &str| format!("PRL_LINK(a, b, {model}, block => {block}, lower => 4, upper => 9");
    let call = match kind {
        0 => link("compare => [exact(x, m => 0.9), exact(y, m => 0.9), exact(born, m => 0.8, frequency => false)]"),
        1 => link(
            "compare => [levenshtein(x, [1], m => [0.8, 0.1, 0.1], u => [0.001, 0.02, 0.9]), exact(y, m => 0.9)], details => true",
        ),
        2 => link(
            "compare => [date(born, m => [0.8, 0.1, 0.04, 0.03, 0.02, 0.01], u => [0.01, 0.1, 0.1, 0.7, 0.05, 0.04]), exact(x, m => 0.9)]",
        ),
        3 => link(&format!("model => '{SPLINK}'")),
        4 => "PRL_LINK(a, b, compare => [exact(x, m => 0.9), exact(y, m => 0.9)], min_weight => 9".to_owned(),
        5 => "NGRAM_MATCH(a, b, on => phrase, threshold => 0.75".to_owned(),
        _ => "NGRAM_MATCH(a, b, on => phrase, threshold => 0.7, weighting => 'idf', measure => 'cosine'".to_owned(),
    };
    let ranking = pick(random, &["top_k => 1", "top_k => 3", "one_to_one => true"]);
    format!("SELECT * FROM {call}, {ranking}, only_if => {})", pick(random, &["true", "(a_n + b_n) % 3 = 0"]))
}

#[test]
fn pieces_give_the_result_and_the_warnings_of_the_whole() {
    for seed in 0..42 {
        let random = &mut Rng::with_seed(seed);
        let (whole, in_pieces, sql) = (Session::new(), limited(), random_query(random, seed as usize % 7));
        [&whole, &in_pieces].into_iter().for_each(|session| add_tables(session, seed, 120));
        in_pieces.use_backend((["native", "opencl"][seed as usize % 2], pick(random, &["auto", "exhaustive"])));
        assert_same_rows(&in_pieces.sorted_rows(&sql), &whole.sorted_rows(&sql), &format!("seed {seed}: {sql}"));

        let is_piece = |progress: &Progress| {
            progress.step == "matching"
                && progress.total == Some(RIGHT_ROWS as u64)
                && progress.done < RIGHT_ROWS as u64
        };
        assert!(in_pieces.messages.progress.lock().unwrap().iter().any(is_piece), "seed {seed} was not in pieces");
        let [expected, found] = [&whole, &in_pieces]
            .map(|session| session.messages.warnings.lock().unwrap().iter().cloned().collect::<BTreeSet<_>>());
        assert_eq!(found, expected, "seed {seed}");
        assert_eq!(in_pieces.context.runtime_env().memory_pool.reserved(), 0);
    }
}

#[test]
fn a_large_left_side_goes_through_in_turns_and_equal_rows_find_their_own_match() {
    let (whole, in_pieces) = (Session::new(), limited());
    [&whole, &in_pieces].into_iter().for_each(|session| add_tables(session, 1, 3000));
    for sql in [
        "SELECT * FROM PRL_LINK(a, b, compare => [exact(x, m => 0.9), exact(y, m => 0.9)], min_weight => 9)",
        // A right side that is no plain scan is read only once.
        "SELECT * FROM NGRAM_MATCH((SELECT * FROM a WHERE n < 50), (SELECT min(n) AS id, phrase FROM b GROUP BY phrase), on => phrase, threshold => 0.7)",
        // The last of these rows needs its hundredth candidate.
        "SELECT * FROM PRL_LINK((SELECT n, '7' AS y FROM a WHERE n < 100), b, compare => [exact(y, m => 0.9)], lower => 1, upper => 2, one_to_one => true)",
    ] {
        assert_same_rows(&in_pieces.sorted_rows(sql), &whole.sorted_rows(sql), sql);
    }
}

#[test]
fn what_cannot_go_in_pieces_says_what_to_do() {
    let session = limited();
    add_tables(&session, 1, 100);
    session.rows("CREATE VIEW large AS SELECT value AS id, 'x' || value AS x, value % 30 AS y FROM range(200000)");
    session.refuses("SELECT * FROM PRL_LINK(a, large)", &["Resources exhausted", "PRL_TRAIN"]);
    session.refuses("SELECT * FROM PRL_DEDUPE(large, compare => [exact(x, m => 0.9)])", &["Resources exhausted"]);
}

#[test]
fn the_left_side_may_be_a_join_whose_partitions_wait_for_each_other() {
    let program = Program::with_sample(30_000);
    program.succeed(&["-c", "COPY (SELECT *, id % 4 AS part FROM 'sample/reports.parquet') TO 'parts/' STORED AS PARQUET PARTITIONED BY (part)"]);
    let sql = "SET datafusion.execution.target_partitions = 4; SELECT count(*), sum(b_id) FROM PRL_LINK(
        (SELECT r.* FROM 'sample/true_links.parquet' AS t (a, b) JOIN 'parts' r ON r.id = t.a), 'sample/registry.parquet', model => 'ekr')";
    assert_eq!(program.succeed(&["-m", "8m", "-c", sql]), program.succeed(&["-c", sql]));
}
