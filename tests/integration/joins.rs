//! Joins on similarity, against the nested loop that DataFusion runs without our rule.

use crate::support::{Session, assert_same_rows};

const TABLES: &str = "
    CREATE TABLE shops AS SELECT value AS id, nullif(value % 4, 3) AS country,
        CASE WHEN value % 11 > 0 THEN 'shop ' || to_hex(value * 37 % 500) END AS name FROM range(70);
    CREATE TABLE vendors AS SELECT value AS id, nullif(value % 3, 2) AS country, 'Shops ' || to_hex(value * 11 % 500) AS title FROM range(90)";

#[test]
fn every_join_form_runs_on_the_operator_and_equals_a_nested_loop() {
    let (session, naive) = (Session::after(TABLES), Session::after(TABLES));
    assert!(naive.context.remove_optimizer_rule("linkage_ngram_join"));
    for from in [
        "shops s JOIN vendors v ON NGRAM_MATCH(s.name, v.title, 0.6)",
        "shops s JOIN vendors v ON NGRAM_MATCH(v.title, s.name)",
        "shops s JOIN vendors v ON ngram_similarity(v.title, s.name) >= 0.6 AND s.country = v.country",
        "shops s JOIN vendors v ON (s.country IS NOT DISTINCT FROM v.country) AND 0.5 < ngram_similarity(s.name, v.title)",
        "shops s JOIN vendors v ON ngram_similarity(s.name || 's', v.title) = 0.5 OR false",
        "shops s JOIN vendors v ON ngram_similarity(replace(s.name, 'p', 'ps'), v.title) >= 1",
        "shops s JOIN vendors v USING (country) WHERE NGRAM_MATCH(name, title, 0.6)",
        "shops s, vendors v WHERE NGRAM_MATCH(s.name, v.title, 0.6) AND s.id < v.id AND v.id > 5",
        "shops s LEFT JOIN vendors v ON NGRAM_MATCH(s.name, v.title, 0.6) AND s.id > 20 AND v.id > 5 AND s.country = v.country",
        "shops s LEFT JOIN vendors v ON NGRAM_MATCH(s.name, v.title, 0.7) WHERE v.id IS NULL",
        "shops s LEFT JOIN vendors v ON s.country = v.country WHERE NGRAM_MATCH(s.name, v.title, 0.6)",
        "shops s RIGHT JOIN vendors v ON NGRAM_MATCH(s.name, v.title, 0.7)",
        "shops s WHERE EXISTS (SELECT 1 FROM vendors v WHERE NGRAM_MATCH(s.name, v.title, 0.6) AND s.id <> v.id)",
        "shops s WHERE NOT EXISTS (SELECT 1 FROM vendors v WHERE NGRAM_MATCH(s.name, v.title, 0.6))",
        "shops s JOIN shops t ON s.id = t.id + 1 JOIN vendors v ON NGRAM_MATCH(t.name, v.title, 0.6)",
        "shops s JOIN vendors v ON NGRAM_MATCH(s.name, v.title, 0.7) JOIN shops t ON NGRAM_MATCH(v.title, t.name, 0.7)",
    ] {
        for columns in ["*", "s.id", "count(*)"] {
            let sql = format!("SELECT {columns} FROM {from}");
            let plan = session.plan(&format!("EXPLAIN {sql}"));
            assert!(
                plan.contains("NgramMatchExec") && !plan.contains("NestedLoop") && !plan.contains("CrossJoin"),
                "{sql}: {plan}"
            );
            let expected = naive.sorted_rows(&sql);
            assert!(!expected.is_empty(), "{sql}");
            assert_same_rows(&session.sorted_rows(&sql), &expected, &sql);
        }
    }
}
