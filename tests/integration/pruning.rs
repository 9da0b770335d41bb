//! `PRL_LINK` scores few of the pairs, and still gives the result of scoring all.

use crate::random_inputs::{add_tables, random_query};
use crate::support::{BACKENDS, Program, Session, assert_same_rows};

fn pairs_scored(session: &Session, sql: &str) -> f64 {
    let plan = session.plan(&format!("EXPLAIN ANALYZE {sql}"));
    let figure = plan.split_once("pairs_scored=").unwrap().1.split([',', ']']).next().unwrap();
    let (number, unit) = figure.split_once(' ').unwrap_or((figure, ""));
    number.parse::<f64>().unwrap()
        * 1000f64.powi(["", "K", "M", "B"].iter().position(|&known| known == unit).unwrap() as i32)
}

/// At this size keys of several attributes are chosen, large buckets are split, and some rows are scanned.
#[test]
fn pruning_skips_most_pairs_of_a_registry_and_loses_none() {
    let program = Program::with_sample(40_000);
    let session = Session::new();
    let folder = program.folder().display();
    let link = |arguments: &str| {
        format!(
            "SELECT a_id, b_id, weight, match_rank, tied, stage FROM PRL_LINK('{folder}/sample/reports.parquet', '{folder}/sample/registry.parquet', model => 'ekr'{arguments})"
        )
    };
    for arguments in [
        "",
        ", block => []",
        ", block => [], min_weight => -20, top_k => 3",
        ", block => [gender], min_weight => 0, one_to_one => true",
    ] {
        session.use_backend(("native", "exhaustive"));
        let expected = session.sorted_rows(&link(arguments));
        for (backend, memory) in BACKENDS.into_iter().filter(|backend| backend.1 == "auto").zip(["auto", "1M", "auto"])
        {
            session.use_backend(backend);
            session.rows(&format!("SET linkage.device_memory = '{memory}'"));
            assert_same_rows(&session.sorted_rows(&link(arguments)), &expected, &format!("{backend:?}{arguments}"));
        }
    }

    let all_pairs = 8000.0 * 40_000.0;
    session.use_backend(("native", "auto"));
    assert!(pairs_scored(&session, &link(", block => []")) < all_pairs / 200.0);
    session.use_backend(("opencl", "exhaustive"));
    assert_eq!(pairs_scored(&session, &link(", block => []")), all_pairs);
    assert!(pairs_scored(&session, &link(", block => [(birth_day, birth_month, birth_year)]")) < all_pairs / 5000.0);
}

#[test]
fn identical_rows_are_not_all_compared() {
    let session = Session::after(
        "CREATE TABLE t AS SELECT value AS id, CASE WHEN value % 2 = 0 THEN 0 ELSE value END AS name FROM range(60000)",
    );
    let sql = "SELECT count(DISTINCT b_id), count(*) FILTER (WHERE tied) FROM PRL_LINK(t, t, compare => [exact(name, m => 0.9)], lower => 0.5, upper => 5)";
    session.expect(sql, &["30001 30000"]);
    assert!(pairs_scored(&session, sql) < 30_000.0 * 30_000.0 / 20.0);
}

/// 3,000 of the 4,000 rows are one person. The others share nothing.
const REPEATED: &str = "CREATE TABLE t AS SELECT value AS id, 'n' || md5(greatest(value, 2999)::TEXT) AS name,
    greatest(value, 2999) AS number FROM range(4000)";
const GIVEN: &str = "compare => [levenshtein(name, [1], m => [0.8, 0.1, 0.1], u => [0.001, 0.002, 0.997]),
    exact(number, m => 0.9, u => 0.001, frequency => false)], lower => -1, upper => 0";

#[test]
fn identical_rows_share_their_candidates_under_one_to_one() {
    let session = Session::after(REPEATED);
    let sql = format!("SELECT count(*) FROM PRL_LINK(t, t, {GIVEN}, one_to_one => true) WHERE a_id = b_id");
    session.expect(&sql, &["4000"]);
    assert!(pairs_scored(&session, &sql) < 3000.0 * 3000.0 / 100.0);
}

#[test]
fn identical_rows_are_clustered_as_one() {
    let session = Session::after(REPEATED);
    let sql = format!("SELECT cluster_size, count(*) FROM PRL_CLUSTER(t, {GIVEN}) GROUP BY 1");
    session.expect(&sql, &["1 1000", "3000 3000"]);
    assert!(pairs_scored(&session, &sql) < 3000.0 * 3000.0 / 100.0);
}

/// With a condition that may read any column, every row must be searched for by itself.
#[test]
fn taking_identical_rows_as_one_gives_the_same_clusters() {
    let session = Session::new();
    for seed in 0..4 {
        add_tables(&session, seed, [300, 1]);
        let clusters = |arguments: &str| {
            session.sorted_rows(&format!(
                "SELECT n, cluster_id, cluster_size FROM PRL_CLUSTER((SELECT n, left(x, 3) AS x, y::INT % 4 AS y FROM a), id => n,
                    compare => [exact(x, m => 0.9), exact(y, m => 0.9)], lower => 1, upper => 5{arguments})"
            ))
        };
        for block in ["", ", block => [y]"] {
            assert_same_rows(&clusters(block), &clusters(&format!("{block}, only_if => a_n >= 0")), block);
        }
        ["a", "b"].into_iter().for_each(|name| drop(session.context.deregister_table(name)));
    }
}

#[test]
fn an_equality_in_only_if_narrows_the_search_and_changes_no_row() {
    let session = Session::new();
    add_tables(&session, 1, [150, 2000]);
    let random = &mut fastrand::Rng::with_seed(1);
    for (kind, equality) in (0..6).flat_map(|kind| ["a_y = b_y", "(b_n = a_n) AND a_x <> 'aka'"].map(|own| (kind, own)))
    {
        let query = random_query(random, kind);
        let (call, _) = query.split_once("only_if").unwrap();
        let [seen, hidden] =
            [equality, &format!("coalesce({equality}, false)")].map(|own| format!("{call} only_if => {own})"));
        assert_same_rows(&session.sorted_rows(&seen), &session.sorted_rows(&hidden), &seen);
    }
    let sql = "SELECT count(b_n) FROM PRL_LINK(a, b, compare => [exact(x, m => 0.9)], min_weight => -9, only_if => a_n = b_n)";
    session.expect(sql, &["150"]);
    assert!(pairs_scored(&session, sql) < 1000.0);
}

/// Below the least weight of the model, no pair can be skipped.
#[test]
fn splinks_conditions_are_searched_by_indexes_and_lose_no_pair() {
    let session = Session::new();
    add_tables(&session, 2, [60, 1500]);
    for (condition, has_index) in [
        ("jaro_winkler_similarity(phrase_l, phrase_r) >= 0.95", true),
        ("jaro_similarity(phrase_r, phrase_l) > 0.9", true),
        ("levenshtein(phrase_l, phrase_r) <= 1", true),
        ("damerau_levenshtein(x_l, x_r) < 1 OR damerau_levenshtein(phrase_l, phrase_r) <= 2", true),
        ("substr(x_l, 1, 3) = substr(phrase_r, 2, 3) AND y_l <> y_r", true),
        ("(abs(n_l - n_r) <= 2.5) OR n_r = 7 OR n_l = 9", true),
        ("y_l = n_r", true),
        ("abs(epoch(try_strptime(born_l, '%m/%d/%Y')) - epoch(try_strptime(born_r, '%m/%d/%Y'))) <= 86400", true),
        ("jaccard(phrase_l, phrase_r) < 0.5", false),
        ("levenshtein(x_l, x_r) <= 1 OR n_l > n_r + 50", false),
    ] {
        let model = format!(
            r#"{{"comparisons": [{{"comparison_levels": [
                {{"sql_condition": "phrase_l IS NULL", "is_null_level": true}},
                {{"sql_condition": "{condition}", "m_probability": 0.5, "u_probability": 0.001}},
                {{"sql_condition": "ELSE", "m_probability": 0.5, "u_probability": 0.999}}]}}]}}"#
        );
        let model = model.replace('\'', "''");
        let from = |min_weight: i32| {
            format!(
                "SELECT a_n, b_n FROM PRL_LINK(a, b, model => '{model}', top_k => 'all', min_weight => {min_weight}) WHERE weight >= 5"
            )
        };
        session.use_backend(BACKENDS[0]);
        let expected = session.sorted_rows(&from(-9));
        assert!(!expected.is_empty(), "{condition}");
        assert!(!has_index || pairs_scored(&session, &from(5)) < 0.8 * 60.0 * 1500.0, "{condition}");
        for backend in BACKENDS {
            session.use_backend(backend);
            assert_same_rows(&session.sorted_rows(&from(5)), &expected, &format!("{condition} on {backend:?}"));
        }
    }
}

#[test]
fn a_measure_that_several_of_splinks_levels_share_gives_each_its_own_limit() {
    let session = Session::after(
        "CREATE TABLE a AS SELECT 1 AS id, 'martha' AS x;
         CREATE TABLE b AS SELECT * FROM (VALUES (1, 'marta'), (2, 'mara'), (3, 'marhta'), (4, 'x'), (5, NULL)) t(id, x)",
    );
    let levels = [
        "levenshtein(x_l, x_r) <= 1",
        "levenshtein(x_l, x_r) < length(x_r) - 3",
        "levenshtein(x_l, x_r) <= 2",
        "length(x_r) <= 1",
        "ELSE",
    ];
    let level = |(sql, bits): (&str, i32)| {
        format!(r#"{{"sql_condition": "{sql}", "m_probability": 0.5, "u_probability": {}}}"#, 0.5 / 2f64.powi(bits))
    };
    let levels: Vec<String> = levels.into_iter().zip([4, 3, 2, 1, 0]).map(level).collect();
    let model = format!(r#"{{"comparisons": [{{"comparison_levels": [{}]}}]}}"#, levels.join(", "));
    let call = format!("PRL_LINK(a, b, model => '{model}', top_k => 'all', min_weight => -9)");
    session.expect(
        &format!("SELECT b_id, CAST(round(weight) AS INT) FROM {call} ORDER BY b_id"),
        &["1 4", "2 2", "3 3", "4 1", "5 0"],
    );
}
