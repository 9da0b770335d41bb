//! `NGRAM_MATCH` and `ngram_similarity` on cases that are worked out by hand.

use futures::StreamExt;

use crate::support::{BACKENDS, Session};

fn similarity(session: &Session, left: &str, right: &str, arguments: &str) -> String {
    let call = format!("NGRAM_MATCH((SELECT {left} AS t), (SELECT {right} AS t), on => t{arguments})");
    session.rows(&format!("SELECT similarity FROM {call}")).concat()
}

#[test]
fn texts_are_normalised_and_split_by_character() {
    let session = Session::new();
    for backend in BACKENDS {
        session.use_backend(backend);
        for (left, right, arguments, expected) in [
            ("'limb'", "'limbs'", ", padding => 'none'", "0.8"),
            ("'trunk'", "'truncus'", ", padding => 'none', threshold => 0.5", "0.5"),
            (
                "['abcdefghij', 'abcdefgxyz']",
                "'abcdefghix'",
                ", n => 1, padding => 'none', aggregate => 'avg', threshold => 0.85",
                "0.85",
            ),
            ("'Crème-BRÛLÉE, ﬁne'", "'creme brulee fine'", "", "1.0"),
            ("'ΟΔΌΣ Straße'", "'οδος STRASSE'", "", "1.0"),
            ("'Київ'", "'Киів'", "", "1.0"),
            ("'上海交通'", "'上海交大'", ", threshold => 0.5", "0.6"),
            ("'x'", "'X'", ", n => 5, padding => 'none'", "1.0"),
            ("'x'", "'X'", ", normalize => false", "-"),
            ("'a b'", "'b  a'", ", normalize => false", "1.0"),
            ("'?!'", "'?!'", "", "-"),
            ("''", "''", ", normalize => false, padding => 'ends'", "-"),
            ("NULL", "NULL", "", "-"),
            ("[NULL, 'ab', '']", "arrow_cast(['AB'], 'LargeList(Utf8View)')", ", aggregate => 'avg'", "1.0"),
            (
                "arrow_cast(['ab'], 'FixedSizeList(1, LargeUtf8)')",
                "arrow_cast('ab', 'Dictionary(Int32, Utf8)')",
                "",
                "1.0",
            ),
        ] {
            assert_eq!(
                similarity(&session, left, right, arguments),
                expected,
                "{left}, {right}{arguments} on {backend:?}"
            );
        }
    }
}

#[test]
fn long_texts_match_up_to_the_limit() {
    let session =
        Session::after("CREATE TABLE long AS SELECT string_agg(md5(CAST(value AS TEXT)), ' ') AS t FROM range(3100)");
    for backend in BACKENDS {
        session.use_backend(backend);
        for weighting in ["none", "idf"] {
            let arguments = format!(", n => 5, threshold => 0.3, weighting => '{weighting}'");
            assert_eq!(similarity(&session, "(SELECT t FROM long)", "(SELECT upper(t) FROM long)", &arguments), "1.0");
            let half = similarity(&session, "(SELECT t FROM long)", "(SELECT left(t, 51150) FROM long)", &arguments);
            assert!((0.5..0.75).contains(&half.parse::<f64>().unwrap()), "{half}");
        }
    }
    session.refuses(
        "SELECT * FROM NGRAM_MATCH((SELECT repeat('x', 1000001) AS t), long, on => t)",
        &["1000001", "1000000"],
    );
}

#[test]
fn the_scalar_function_agrees_with_the_operator() {
    let session = Session::after(
        "CREATE TABLE t AS SELECT value AS id, CASE WHEN value > 0 THEN to_hex(value * value) || ' ' || to_hex(value % 7) END AS name FROM range(60)",
    );
    assert_eq!(
        session.sorted_rows("SELECT a_id, b_id, similarity FROM NGRAM_MATCH(t, t, on => name, threshold => 1e-300, top_k => 'all') WHERE b_id > 0"),
        session.sorted_rows("SELECT * FROM (SELECT x.id, y.id AS y, ngram_similarity(x.name, y.name) AS s FROM t x, t y LIMIT 9999) WHERE s > 0"),
    );
    session.expect(
        "SELECT ngram_similarity(NULL, 'a'), ngram_similarity('', ''), ngram_similarity(['x', 'ab'], 'AB'), ngram_match('abc', 'abd', 0.5), ngram_match('abc', 'abd')",
        &["- 0.0 1.0 true false"],
    );
}

#[test]
fn all_pairs_stream_without_being_held() {
    let session = Session::after("CREATE TABLE t AS SELECT value AS id, 'the same name' AS name FROM range(200000)");
    // The whole result would have 4 * 10^10 rows.
    let first = session.runtime.block_on(async {
        let query =
            session.context.sql("SELECT a_id, b_id FROM NGRAM_MATCH(t, t, on => name, top_k => 'all')").await.unwrap();
        query.execute_stream().await.unwrap().next().await.unwrap().unwrap()
    });
    assert_eq!(first.num_rows(), 8192);
    session.expect("SELECT DISTINCT b_id, tied FROM NGRAM_MATCH(t, t, on => name)", &["0 true"]);
}

#[test]
fn errors_name_their_cause_and_what_is_valid() {
    let session = Session::after("CREATE TABLE t AS SELECT 1 AS id, 'x' AS name");
    for (arguments, words) in [
        ("", &["on =>", "id, name"][..]),
        (", on => title", &["title", "id, name"]),
        (", on => id", &["Int64", "text"]),
        (", on => name, threshold => 0", &["threshold", "above 0"]),
        (", on => name, n => 6", &["1 to 5"]),
        (", on => name, measure => 'dize'", &["dize", "'jaccard'"]),
        (", on => name, padding => words", &["padding", "'words'"]),
    ] {
        session.refuses(&format!("SELECT * FROM NGRAM_MATCH(t, t{arguments})"), words);
    }
    session.refuses("SELECT * FROM t x JOIN t y ON ngram_match(x.name, y.name, 80)", &["threshold", "80"]);
    session.refuses("SELECT ngram_similarity(id, name) FROM t", &["two texts"]);
}
