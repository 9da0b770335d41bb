//! Model files: ours in each released version, and Splink's.

use crate::support::{BACKENDS, Session};

const MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/models");

/// What a saved model means never changes, so neither do these rows.
#[test]
fn version_1_keeps_its_meaning() {
    let session = Session::after(
        "CREATE TABLE a (id INT, surname TEXT, forename TEXT, born TEXT, sex TEXT, zip TEXT) AS VALUES (1, 'Meyer', 'Anna', '2.3.1970', 'f', '10115');
         CREATE TABLE b (id INT, name TEXT, born DATE, sex TEXT, zip TEXT) AS VALUES
            (1, 'Meyer', '1970-03-02', 'f', '1'), (2, 'Meier', '1970-02-03', 'f', '1'), (3, 'Anna', '1970-12-24', 'f', '1'), (4, 'Mayr', '1970-03-02', 'm', '1'),
            (5, 'Moll', '1999-01-01', 'f', '1'), (6, 'Meyer', '1980-01-01', 'm', '1'), (7, 'Lang', NULL, 'm', '2'), (8, 'Lenz', NULL, 'm', '2')",
    );
    session.expect(
        &format!("SELECT b_id, round(weight, 3), status, stage FROM PRL_LINK(a, b, model => '{MODELS}/version-1.json', top_k => 'all', min_weight => -9)"),
        &["1 10.5 possible_link 1", "2 11.5 possible_link 1", "3 5.5 possible_link 1", "4 9.0 possible_link 2", "5 -1.193 non_link 1"],
    );
    session.expect(
        &format!("SELECT * FROM PRL_MODEL('{MODELS}/version-1.json') WHERE level = 'typo'"),
        &["born typo 0.25 0.00390625 6.0", "surname typo 0.125 0.00390625 5.0"],
    );
    session.expect("SELECT count(*), count(weight) FROM PRL_MODEL('ekr')", &["28 0"]);
}

#[test]
fn splink_models_give_the_weights_that_splink_recorded() {
    let session = Session::after(&format!("CREATE TABLE t AS SELECT * FROM '{MODELS}/splink-rows.json'"));
    let call = |arguments: &str| {
        format!(
            "PRL_LINK((SELECT * FROM t WHERE id < 10), (SELECT * FROM t WHERE id >= 10), model => '{MODELS}/splink.json', top_k => 'all', {arguments})"
        )
    };
    for backend in BACKENDS {
        session.use_backend(backend);
        for least in [-999, 0, 12] {
            session.expect(
                &format!(
                    "SELECT count(*) > 3, count(*) FILTER (WHERE (abs(weight - recorded) < 0.001) IS NOT TRUE)
                     FROM (SELECT * FROM {} WHERE b_id IS NOT NULL)
                     FULL JOIN (SELECT *, match_weight + log2(99.0) AS recorded FROM '{MODELS}/splink-weights.csv' WHERE match_weight + log2(99.0) >= {least})
                     ON a_id = id_l AND b_id = id_r",
                    call(&format!("min_weight => {least}"))
                ),
                &["true 0"],
            );
        }
    }
}

#[test]
fn broken_models_are_refused_with_the_reason() {
    let session = Session::new();
    let ours = std::fs::read_to_string(format!("{MODELS}/version-1.json")).unwrap();
    let splink = |level: &str, rule: &str| {
        format!(
            r#"{{"blocking_rules_to_generate_predictions": ["{rule}"], "comparisons": [{{"comparison_levels": [{{"sql_condition": "{level}"}}, {{"sql_condition": "ELSE"}}]}}]}}"#
        )
    };
    for (model, words) in [
        ("absent.json".to_owned(), &["absent.json", "'ekr'"][..]),
        (ours[..200].to_owned(), &["EOF"]),
        (format!("{{\"a\": {}", "[".repeat(100_000)), &["recursion limit"]),
        ("{}".to_owned(), &["format_version"]),
        (ours.replace("\"format_version\": 1", "\"format_version\": 999"), &["999", "Upgrade"]),
        (ours.replace("\"limit\": 366", "\"limt\": 366"), &["limt", "line"]),
        (ours.replace("\"limit\": 366, ", ""), &["born", "year", "a limit"]),
        (ours.replace("date_typo", "dtae_typo"), &["dtae_typo", "date_typo"]),
        (ours.replace("0.875", "1.5"), &["sex", "1.5"]),
        (splink("mystery(a_l, a_r) > 1", "l.a = r.a"), &["`mystery(a_l, a_r) > 1`"]),
        (splink(&vec!["a_l = a_r"; 500].join(" OR "), "l.a = r.a"), &["nested"]),
        (splink("a_l = a_r", "l.a < r.a"), &["`l.a < r.a`"]),
    ] {
        session.refuses(&format!("SELECT * FROM PRL_MODEL('{model}')"), words);
    }
}
