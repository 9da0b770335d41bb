//! Joins on similarity, against the nested loop that DataFusion runs without our rule.

use crate::support::{Session, assert_same_rows};

const TABLES: &str = "
    CREATE TABLE shops AS SELECT value AS id, nullif(value % 4, 3) AS country,
        CASE WHEN value % 11 > 0 THEN 'shop ' || to_hex(value * 37 % 500) END AS name FROM range(70);
    CREATE TABLE vendors AS SELECT value AS id, nullif(value % 3, 2) AS country, 'Shops ' || to_hex(value * 11 % 500) AS title FROM range(90)";

/// Checks that each join runs on this operator, returns some rows, and equals DataFusion's own.
fn check(operator: &str, joins: &[&str]) {
    let (session, naive) = (Session::after(TABLES), Session::after(TABLES));
    assert!(naive.context.remove_optimizer_rule("linkage_ngram_join"));
    for from in joins {
        for columns in ["*", "s.id", "count(*)"] {
            let sql = format!("SELECT {columns} FROM {from}");
            let plan = session.plan(&format!("EXPLAIN {sql}"));
            assert!(
                plan.contains(operator) && !plan.contains("NestedLoop") && !plan.contains("CrossJoin"),
                "{sql}: {plan}"
            );
            let expected = naive.sorted_rows(&sql);
            assert!(!expected.is_empty(), "{sql}");
            assert_same_rows(&session.sorted_rows(&sql), &expected, &sql);
        }
    }
}

#[test]
fn every_join_form_runs_on_the_operator_and_equals_a_nested_loop() {
    check(
        "NgramMatchExec",
        &[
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
        ],
    );
}

#[test]
fn a_join_may_read_the_fields_of_structs() {
    let (session, naive) = (Session::after(TABLES), Session::after(TABLES));
    assert!(naive.context.remove_optimizer_rule("linkage_ngram_join"));
    let nested = "CREATE TABLE t AS SELECT id, name, {city: name, part: {zip: country}} AS address FROM shops";
    assert_eq!(session.rows(nested), naive.rows(nested));
    for query in [
        "b.address['city'], a.address['part']['zip'] FROM t a JOIN t b ON levenshtein(a.name, b.name) <= 1",
        "a.id, b.address['part'] FROM t a LEFT JOIN t b ON levenshtein(a.address['city'], b.address['city']) <= 1",
        "count(*) FROM t a, t b WHERE levenshtein(a.name, b.name) <= 1 AND a.address['part']['zip'] < b.address['part']['zip']",
        "a.address['city'] FROM t a WHERE EXISTS (SELECT 1 FROM t b WHERE levenshtein(a.name, b.address['city']) = 1)",
    ] {
        let sql = format!("SELECT {query}");
        assert!(session.plan(&format!("EXPLAIN {sql}")).contains("DistanceJoinExec"), "{sql}");
        let expected = naive.sorted_rows(&sql);
        assert!(!expected.is_empty(), "{sql}");
        assert_same_rows(&session.sorted_rows(&sql), &expected, &sql);
    }
}

#[test]
fn joins_on_distances_run_on_the_operator_and_equal_a_nested_loop() {
    check(
        "DistanceJoinExec",
        &[
            "shops s JOIN vendors v ON levenshtein(s.name, v.title) <= 2",
            "shops s JOIN vendors v ON 4 > levenshtein(v.title, s.name)",
            "shops s JOIN vendors v ON levenshtein(s.name, v.title) = 3",
            "shops s JOIN vendors v ON levenshtein(s.name, v.title) < 2.5",
            "shops s JOIN vendors v ON levenshtein(arrow_cast(s.name, 'LargeUtf8'), v.title) <= 2",
            "shops s JOIN shops v ON damerau(s.name, v.name) <= 0",
            "shops s JOIN shops v ON damerau(left(s.name, s.id % 3), left(v.name, v.id % 2)) <= 1",
            "shops s JOIN vendors v ON jaro_winkler(s.name, v.title) >= 0.8",
            "shops s JOIN vendors v ON jaro_winkler(s.name, lower(v.title)) > 0.93 AND s.id < v.id",
            "shops s LEFT JOIN vendors v ON damerau(s.name, v.title) <= 2",
            "shops s LEFT JOIN vendors v ON damerau(s.name, v.title) < 0",
            "shops s RIGHT JOIN vendors v ON jaro_winkler(s.name, v.title) >= 0.8",
            "shops s WHERE EXISTS (SELECT 1 FROM vendors v WHERE damerau(s.name, v.title) <= 3 AND s.id + v.id > 140)",
            "shops s WHERE NOT EXISTS (SELECT 1 FROM vendors v WHERE levenshtein(s.name, v.title) <= 2)",
        ],
    );
}

#[test]
fn equalities_may_leave_few_pairs_or_many() {
    // The last of these leaves some left rows one right row, and the others sixty.
    for equality in [
        "s.id = v.id",
        "s.country = v.country AND s.id % 5 = v.id % 5",
        "(s.country IS NOT DISTINCT FROM v.country)",
        "s.id * -0.0 = v.id * 0.0 * -1",
        "greatest(s.id, 59) = greatest(v.id, 59)",
    ] {
        for (operator, similarity) in [
            ("NgramMatchExec", "ngram_similarity(s.name, v.title) > 0.4"),
            ("DistanceJoinExec", "levenshtein(s.name, v.title) <= 4"),
        ] {
            check(
                operator,
                &[
                    &format!("shops s LEFT JOIN vendors v ON {equality} AND {similarity}"),
                    &format!("shops s WHERE EXISTS (SELECT 1 FROM vendors v WHERE {equality} AND {similarity})"),
                ],
            );
        }
    }
}
