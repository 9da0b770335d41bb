//! A right side beyond the memory limit gives the result of one that fits, which the oracles check.

use std::collections::BTreeSet;

use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_linkage::Progress;
use fastrand::Rng;

use crate::random_inputs::{QUERY_KINDS, add_tables, pick, random_query};
use crate::support::{Program, Session, assert_same_rows};

const LIMIT: usize = 3 << 19;
const RIGHT_ROWS: usize = 9000;

fn limited() -> Session {
    limited_to(LIMIT)
}

fn limited_to(bytes: usize) -> Session {
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(bytes, 1.0).build_arc().unwrap();
    Session::around(SessionContext::new_with_config_rt(SessionConfig::new().with_target_partitions(3), runtime))
}

#[test]
fn segments_give_the_result_and_the_warnings_of_the_whole() {
    for seed in 0..48 {
        let random = &mut Rng::with_seed(seed);
        let (whole, out_of_core, sql) = (Session::new(), limited(), random_query(random, seed as usize % QUERY_KINDS));
        [&whole, &out_of_core].into_iter().for_each(|session| add_tables(session, seed, [120, RIGHT_ROWS]));
        out_of_core.use_backend((["native", "opencl"][seed as usize % 2], pick(random, &["auto", "exhaustive"])));
        assert_same_rows(&out_of_core.sorted_rows(&sql), &whole.sorted_rows(&sql), &format!("seed {seed}: {sql}"));

        let is_segment = |progress: &Progress| {
            ["matching", "searching segments"].contains(&progress.step)
                && progress.total == Some(RIGHT_ROWS as u64)
                && progress.done < RIGHT_ROWS as u64
        };
        assert!(
            out_of_core.messages.progress.lock().unwrap().iter().any(is_segment),
            "seed {seed} was not in segments"
        );
        let [expected, found] = [&whole, &out_of_core]
            .map(|session| session.messages.warnings.lock().unwrap().iter().cloned().collect::<BTreeSet<_>>());
        assert_eq!(found, expected, "seed {seed}");
        assert_eq!(out_of_core.context.runtime_env().memory_pool.reserved(), 0);
    }
}

#[test]
fn a_large_left_side_goes_through_in_batches_and_equal_rows_find_their_own_match() {
    let (whole, out_of_core) = (Session::new(), limited());
    [&whole, &out_of_core].into_iter().for_each(|session| add_tables(session, 1, [3000, RIGHT_ROWS]));
    for sql in [
        "SELECT * FROM PRL_LINK(a, b, compare => [exact(x, m => 0.9), exact(y, m => 0.9)], min_weight => 9)",
        // A right side that is no plain scan is read only once.
        "SELECT * FROM NGRAM_MATCH((SELECT * FROM a WHERE n < 50), (SELECT min(n) AS id, phrase FROM b GROUP BY phrase), on => phrase, threshold => 0.7)",
        // The last of these rows needs its hundredth candidate.
        "SELECT * FROM PRL_LINK((SELECT n, '7' AS y FROM a WHERE n < 100), b, compare => [exact(y, m => 0.9)], lower => 1, upper => 2, one_to_one => true)",
    ] {
        assert_same_rows(&out_of_core.sorted_rows(sql), &whole.sorted_rows(sql), sql);
    }
}

#[test]
fn learning_and_clustering_in_segments_give_the_result_of_the_whole() {
    let program = Program::with_sample(12_000);
    let [reports, registry, truth] = ["reports", "registry", "true_links"]
        .map(|name| format!("'{}/sample/{name}.parquet'", program.folder().display()));
    let both =
        format!("(SELECT * FROM {registry} WHERE id % 2 = 0 UNION ALL SELECT * REPLACE (-id AS id) FROM {reports})");
    let decisions = format!(
        "(SELECT report_id AS a_id, patient_id AS b_id, report_id % 3 = 0 AS is_match FROM {truth} WHERE report_id < 90)"
    );
    for sql in [
        format!(
            "SELECT a_id, b_id, weight, probability, status, details FROM PRL_LINK({reports}, {registry}, details => true, decisions => {decisions})"
        ),
        format!(
            "SELECT a_id, b_id, weight, probability, status FROM PRL_LINK({reports}, {registry}, one_to_one => true)"
        ),
        format!("SELECT * FROM PRL_BLOCKS({reports}, {registry}, block => [surname1, (forename1, birth_year)])"),
        format!("SELECT id, cluster_id FROM PRL_CLUSTER({both})"),
    ] {
        let (whole, limited) = (Session::new(), limited_to(12 << 20));
        assert_same_rows(&limited.sorted_rows(&sql), &whole.sorted_rows(&sql), &sql);
        let is_segment =
            |progress: &Progress| progress.step == "searching segments" && Some(progress.done) < progress.total;
        assert!(limited.messages.progress.lock().unwrap().iter().any(is_segment), "{sql} was not in segments");
        assert_eq!(*limited.messages.warnings.lock().unwrap(), *whole.messages.warnings.lock().unwrap(), "{sql}");
        assert_eq!(limited.context.runtime_env().memory_pool.reserved(), 0);
    }
}

/// Learning and self-joins cannot take the right side from disk, so these fit only without their output columns.
#[test]
fn output_columns_beyond_the_limit_come_from_disk() {
    let program = Program::with_sample(6000);
    let [reports, registry] = ["reports", "registry"].map(|name| {
        format!(
            "(SELECT *, CASE WHEN id % 7 > 0 THEN repeat(md5(id::text), 40 + id % 200) END AS letter, [id, NULL] AS list,
                CASE WHEN id % 5 > 0 THEN named_struct('x', id / 3.0, 'y', [arrow_cast(surname1, 'Dictionary(Int32, Utf8)')]) END AS nested
              FROM '{}/sample/{name}.parquet')",
            program.folder().display()
        )
    });
    let columns = "a_id, md5(a_letter), a_list, a_nested, b_id, md5(b_letter), b_list, b_nested, b_surname1, weight";
    let both = format!("(SELECT * FROM {registry} UNION ALL SELECT * REPLACE (-id AS id) FROM {reports})");
    for call in [
        format!("PRL_LINK({reports}, {registry}, ignore => [letter, list, nested], top_k => 2)"),
        format!("PRL_DEDUPE({both}, model => 'ekr')"),
    ] {
        let (whole, limited, sql) = (Session::new(), limited_to(16 << 20), format!("SELECT {columns} FROM {call}"));
        let expected = whole.sorted_rows(&sql);
        assert!(expected.len() > 500, "{sql}");
        assert_same_rows(&limited.sorted_rows(&sql), &expected, &sql);
        let runtime = limited.context.runtime_env();
        assert_eq!((runtime.memory_pool.reserved(), runtime.disk_manager.used_disk_space()), (0, 0));
    }
}

#[test]
fn what_cannot_go_in_segments_says_what_to_do() {
    let session = limited();
    add_tables(&session, 1, [100, RIGHT_ROWS]);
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

/// Grams take several times the memory of their text, which the size of a batch of left rows must allow for.
#[test]
fn a_large_left_side_of_long_texts_is_compared_within_the_limit() {
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(24 << 20, 1.0).build_arc().unwrap();
    let config = SessionConfig::new().with_target_partitions(1);
    let sessions = [Session::around(SessionContext::new_with_config_rt(config, runtime)), Session::new()];
    let text = "md5(value || 'a') || ' ' || md5(value || 'b') || ' ' || md5(value || 'c')";
    let fuzzy = "m => [0.8, 0.1, 0.1], u => [0.001, 0.002, 0.997]";
    let sql = format!(
        "SELECT count(*), count(b_id), sum(a_id * b_id) FROM PRL_LINK(
            (SELECT value AS id, {text} AS x, {text} AS y, {text} AS z FROM range(20000)),
            (SELECT value AS id, {text} AS x, {text} || '!' AS y, {text} AS z FROM range(20)),
            compare => [ngram(x, [0.9], {fuzzy}), ngram(y, [0.9], {fuzzy}), ngram(z, [0.9], {fuzzy})], lower => 5, upper => 9)"
    );
    sessions.iter().for_each(|session| session.expect(&sql, &["20000 20 2470"]));
}

#[test]
fn decisions_hold_across_segments() {
    let (whole, out_of_core) = (Session::new(), limited());
    [&whole, &out_of_core].into_iter().for_each(|session| add_tables(session, 1, [120, RIGHT_ROWS]));
    let model = "id => n, compare => [exact(x, m => 0.9), exact(y, m => 0.9)], min_weight => 3";
    let decisions = format!(
        "(SELECT a_n, b_n, false AS is_match FROM PRL_LINK(a, b, {model}) WHERE a_n < 60 AND b_n IS NOT NULL
          UNION ALL SELECT value + 60, value * 200, true FROM range(50))"
    );
    let rows: Vec<String> = whole
        .rows(&format!("SELECT * FROM {decisions}"))
        .iter()
        .map(|row| format!("({})", row.replace(' ', ",")))
        .collect();
    let table = format!("CREATE TABLE d (a_n INT, b_n INT, is_match BOOLEAN) AS VALUES {}", rows.join(","));
    [&whole, &out_of_core].into_iter().for_each(|session| drop(session.rows(&table)));
    for more in ["top_k => 2", "one_to_one => true"] {
        let sql = format!("SELECT * FROM PRL_LINK(a, b, {model}, decisions => d, {more})");
        assert_same_rows(&out_of_core.sorted_rows(&sql), &whole.sorted_rows(&sql), &sql);
    }
    let warnings = out_of_core.messages.warnings.lock().unwrap();
    assert!(warnings.iter().any(|warning| warning.starts_with("5 decisions name a key")), "{warnings:?}");
}
