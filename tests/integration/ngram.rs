//! The rules of `NGRAM_MATCH` that need Rust to check. The rest are in `tests/slt/`.

use futures::StreamExt;

use crate::support::Session;

#[test]
fn the_scalar_function_agrees_with_the_operator() {
    let session = Session::after(
        "CREATE TABLE t AS SELECT value AS id, CASE WHEN value > 0 THEN to_hex(value * value) || ' ' || to_hex(value % 7) END AS name FROM range(60)",
    );
    assert_eq!(
        session.sorted_rows("SELECT a_id, b_id, similarity FROM NGRAM_MATCH(t, t, on => name, threshold => 1e-300, top_k => 'all') WHERE b_id > 0"),
        session.sorted_rows("SELECT * FROM (SELECT x.id, y.id AS y, ngram_similarity(x.name, y.name) AS s FROM t x, t y LIMIT 9999) WHERE s > 0"),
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
