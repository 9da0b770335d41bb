//! The crate inside someone else's `SessionContext`.

use std::sync::{Arc, Mutex};

use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_linkage::{Listener, Progress};

use crate::support::{Program, Session};

const TABLE: &str = "CREATE TABLE t AS SELECT value AS id, value % 1000 AS name FROM range(50000)";
const LINK: &str =
    "SELECT count(DISTINCT b_id) FROM PRL_LINK(t, t, compare => [exact(name, m => 0.9)], min_weight => 1)";

#[tokio::test(flavor = "current_thread")]
async fn it_works_on_one_async_thread_and_keeps_what_the_context_had() {
    let context = SessionContext::new();
    context.sql(TABLE).await.unwrap();
    datafusion_linkage::register(&context).unwrap();
    context.sql("SET linkage.search = 'exhaustive'").await.unwrap();
    datafusion_linkage::register(&context).unwrap();
    // This moves the state to a new context.
    let context = context.enable_url_table();
    let plan = context.sql(&format!("EXPLAIN ANALYZE {LINK}")).await.unwrap().to_string().await.unwrap();
    assert!(plan.contains("PrlLinkExec: device=native, search=exhaustive"), "{plan}");
}

#[test]
fn inputs_are_any_relation_in_either_dialect() {
    let session =
        Session::after(&format!("{TABLE}; CREATE SCHEMA other; CREATE VIEW other.few AS SELECT * FROM t WHERE id < 3"));
    for dialect in ["generic", "postgresql"] {
        session.rows(&format!("SET datafusion.sql_parser.dialect = '{dialect}'"));
        session.expect(
            "WITH t AS (SELECT 7 AS id, 2 AS name) SELECT l.a_id, l.b_id FROM PRL_LINK(t, other.few, compare => [exact(name, m => 0.9)]) AS l",
            &["7 2"],
        );
    }
}

#[test]
fn only_the_columns_in_use_are_read() {
    let program = Program::with_sample(100);
    let file = program.folder().join("sample/registry.parquet");
    let call = format!(
        "PRL_LINK('{0}', '{0}', compare => [exact(surname1, m => 0.9)], only_if => a_gender = b_gender)",
        file.display()
    );
    let plan = Session::new().plan(&format!("EXPLAIN SELECT b_birth_year FROM {call}"));
    assert!(
        plan.contains("projection=[id, surname1, gender]")
            && plan.contains("projection=[id, surname1, birth_year, gender]"),
        "{plan}"
    );
}

#[test]
fn the_earlier_row_of_a_file_wins_however_the_file_is_split() {
    let program = Program::with_sample(300_000);
    let file = program.folder().join("sample/registry.parquet");
    let session = Session::after("SET datafusion.optimizer.repartition_file_min_size = 1");
    let right = format!("(SELECT id AS n, surname1 FROM '{}' WHERE id % 3 > 0)", file.display());
    let expected = session.sorted_rows(&format!("SELECT min(n) FROM {right} GROUP BY surname1"));
    for partitions in [1, 3, 8] {
        session.rows(&format!("SET datafusion.execution.target_partitions = {partitions}"));
        let sql = format!(
            "SELECT DISTINCT b_n FROM PRL_LINK({right}, {right}, compare => [exact(surname1, m => 0.9)], min_weight => 0)"
        );
        assert!(session.sorted_rows(&sql) == expected, "{partitions} partitions");
    }
}

#[test]
fn the_right_side_is_held_under_the_memory_pool() {
    for (bytes, fits) in [(1 << 20, false), (64 << 20, true)] {
        let environment = RuntimeEnvBuilder::new().with_memory_limit(bytes, 1.0).build_arc().unwrap();
        let session = Session::around(SessionContext::new_with_config_rt(SessionConfig::new(), environment.clone()));
        session.rows(TABLE);
        if fits {
            session.expect(LINK, &["1000"]);
        } else {
            session.refuses(LINK, &["Resources exhausted", "PrlLinkExec"]);
        }
        drop(session);
        assert_eq!(environment.memory_pool.reserved(), 0);
    }
}

#[test]
fn a_listener_follows_the_progress() {
    struct Steps(Mutex<Vec<(&'static str, u64, Option<u64>)>>);
    impl Listener for Steps {
        fn progress(&self, progress: &Progress) {
            self.0.lock().unwrap().push((progress.step, progress.done, progress.total));
        }
    }
    let (session, steps) = (Session::after(TABLE), Arc::new(Steps(Mutex::default())));
    datafusion_linkage::set_listener(&session.context, steps.clone());
    session.rows(LINK);
    let steps = steps.0.lock().unwrap();
    assert!(["reading", "matching"].iter().all(|step| steps.contains(&(step, 50_000, Some(50_000)))), "{steps:?}");
}
