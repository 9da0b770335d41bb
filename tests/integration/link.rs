//! The rules of `PRL_LINK` that need Rust to check. The rest are in `tests/slt/`.

use crate::support::Session;

#[test]
fn output_columns_keep_their_arrow_types() {
    let session = Session::after(
        r#"CREATE TABLE t AS SELECT 1 AS "Row_ID", 'x' AS "Name", 2 AS "v", 3 AS "V", arrow_cast('d', 'Dictionary(Int16, Utf8)') AS d,
           arrow_cast('w', 'Utf8View') AS w, [1, 2] AS l, named_struct('f', 1) AS s"#,
    );
    let batch = &session
        .batches("SELECT * FROM PRL_LINK(t, t, compare => [exact(NAME, m => 0.9)], min_weight => 0)")
        .unwrap()[0];
    let input = &session.batches("SELECT * FROM t").unwrap()[0];
    assert_eq!(&batch.columns()[..8], input.columns());
    assert_eq!(&batch.columns()[8..16], input.columns());
}

/// Were the condition pushed down, the right side would lose rows, and the weight would change.
#[test]
fn a_random_outer_condition_does_not_reach_the_inputs() {
    let session = Session::after("CREATE TABLE t AS SELECT value AS id, 'n' || value AS name FROM range(8)");
    let sql = "SELECT weight FROM PRL_LINK(t, t, compare => [exact(name, m => 0.5)], lower => 1, upper => 3)
               WHERE random() < 0.5 AND a_id = 2";
    let sampled: Vec<String> = (0..40).flat_map(|_| session.rows(sql)).collect();
    assert!((1..40).contains(&sampled.len()) && sampled.iter().all(|weight| weight == "2.0"), "{sampled:?}");
}
