//! What would ruin a linkage in silence.

use crate::support::Session;

/// Links `a`, which is `b` with these columns, to `b`, in several partitions and batches.
fn warnings(left: &str, right: &str) -> Vec<String> {
    let session = Session::after(
        "SET datafusion.execution.target_partitions = 3; SET datafusion.execution.batch_size = 64;
         CREATE TABLE t AS SELECT value AS id, 'n' || value AS name, CAST(CAST(CAST(value * 7 AS INT) AS DATE) AS TEXT) AS born FROM range(1000)",
    );
    session.rows(&format!(
        "SELECT * FROM PRL_LINK((SELECT {left} FROM t), (SELECT {right} FROM t), compare => [exact(name, m => 0.9), exact(born, m => 0.9)], lower => 15, upper => 25)"
    ));
    session.messages.warnings.lock().unwrap().clone()
}

#[test]
fn each_fault_is_counted_once_for_its_side() {
    assert_eq!(warnings("*", "*"), [""; 0]);
    for (columns, count, words) in [
        ("id % 997 AS id, name, born", "3 SIDE rows have", "the key of an earlier row"),
        ("nullif(id, 5) AS id, name, born", "1 SIDE row has", "NULL as the key"),
        (
            "id, CASE WHEN id % 10 = 0 THEN 'Unknown' ELSE name END AS name, born",
            "100 SIDE rows have",
            "'unknown' in name",
        ),
        (
            "id, name, CASE WHEN id % 20 = 0 THEN '1900-01-01' ELSE born END AS born",
            "50 SIDE rows have",
            "'1900-01-01' in born",
        ),
        (
            "id, name, CASE WHEN id % 2 = 0 THEN '1911-11-11' ELSE born END AS born",
            "500 SIDE rows have",
            "'1911-11-11' in born",
        ),
        (
            "id, name, CASE WHEN id IN (1, 900) THEN '1970-04-31' ELSE born END AS born",
            "2 SIDE rows have",
            "an impossible date in born",
        ),
    ] {
        for (side, found) in [("left", warnings(columns, "*")), ("right", warnings("*", columns))] {
            let start = format!("{} {words}", count.replace("SIDE", side));
            assert!(found.len() == 1 && found[0].starts_with(&start), "{start:?} is not {found:?}");
        }
    }
}

#[test]
fn a_column_that_never_agrees_is_named() {
    for columns in ["id, name || '!' AS name, born", "id, NULL AS name, born"] {
        let found = warnings(columns, "*");
        assert!(found.len() == 1 && found[0].starts_with("no left value of name occurs on the right"), "{found:?}");
    }
    assert_eq!(warnings("id, CASE WHEN id = 999 THEN name ELSE name || '!' END AS name, born", "*"), [""; 0]);
}
