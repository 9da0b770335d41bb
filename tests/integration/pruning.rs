//! `PRL_LINK` scores few of the pairs, and still gives the result of scoring all.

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
