//! A prepared right side serves later queries, and never a stale answer.

use std::fs::File;

use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};

use crate::support::Session;

const MODEL: &str = "compare => [exact(name, m => 0.9)], min_weight => 5";

/// Row `shift + 7` has the name that [`look_up`] looks for.
fn people(shift: usize) -> String {
    format!("SELECT value + {shift} AS id, 'name ' || value AS name FROM range(12000)")
}

/// Returns the id that was found, and whether the right side had to be read for that.
fn look_up(session: &Session, right: &str) -> (String, bool) {
    session.messages.progress.lock().unwrap().clear();
    let found =
        session.rows(&format!("SELECT b_id FROM PRL_LINK((SELECT 'name 7' AS name), {right}, {MODEL})")).concat();
    (found, session.messages.progress.lock().unwrap().iter().any(|own| own.step == "reading" && own.done > 1))
}

#[track_caller]
fn expect_built_once(session: &Session, right: &str, id: &str) {
    assert_eq!([(); 2].map(|()| look_up(session, right)), [(id.to_owned(), true), (id.to_owned(), false)], "{right}");
}

#[test]
fn a_table_is_prepared_again_whenever_it_changes() {
    let session = Session::after(&format!("CREATE TABLE t AS {}", people(100)));
    expect_built_once(&session, "t", "107");
    for (change, id) in [
        ("INSERT INTO t VALUES (1, 'name 7')", "1"),
        ("UPDATE t SET id = 2 WHERE id = 1", "2"),
        ("DELETE FROM t WHERE id = 2", "107"),
        (&format!("CREATE OR REPLACE TABLE t AS {}", people(200)), "207"),
    ] {
        session.rows(change);
        expect_built_once(&session, "t", id);
    }
    expect_built_once(&session, "(SELECT id + 1 AS id, name FROM t)", "208");
    expect_built_once(&session, "(SELECT id + 2 AS id, name FROM t)", "209");
    assert!([(); 2].iter().all(|()| look_up(&session, "(SELECT * FROM t WHERE random() < 2)").1));

    session.rows("SET linkage.cache = false");
    assert!(look_up(&session, "t").1);
    assert_eq!(session.context.runtime_env().memory_pool.reserved(), 0);
}

#[test]
fn a_file_is_prepared_again_whenever_it_changes() {
    let (session, folder) = (Session::new(), tempfile::tempdir().unwrap());
    for name in ["t.parquet", "t.csv"] {
        let [path, other] = ["", "other "].map(|prefix| folder.path().join(format!("{prefix}{name}")));
        let write =
            |path: &std::path::Path, shift| session.rows(&format!("COPY ({}) TO '{}'", people(shift), path.display()));
        write(&path, 10_000);
        session.rows(&format!("CREATE OR REPLACE VIEW t AS SELECT * FROM '{}'", path.display()));
        expect_built_once(&session, "t", "10007");
        write(&path, 20_000);
        expect_built_once(&session, "t", "20007");

        // A copy can keep the size and the time of the file that it overwrites.
        if name.ends_with("csv") {
            write(&other, 30_000);
            let modified = path.metadata().unwrap().modified().unwrap();
            std::fs::copy(&other, &path).unwrap();
            File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
            expect_built_once(&session, "t", "30007");
        }
    }
}

#[test]
fn each_query_gets_the_warnings_and_the_result_of_a_fresh_session() {
    let table =
        format!("CREATE TABLE t AS SELECT id % 9000 AS id, name, DATE '1970-02-03' AS born FROM ({})", people(0));
    let link = |born: &str| {
        let left = format!("(SELECT 'name 7' AS name, unnest(['03/02/1970', '{born}']) AS born)");
        format!(
            "SELECT b_id, weight FROM PRL_LINK({left}, t, compare => [exact(name, m => 0.9), date(born, m => [0.9, 0.02, 0.02, 0.02, 0.02, 0.02], u => [0.01, 0.01, 0.01, 0.01, 0.06, 0.9])])"
        )
    };
    let text = "SELECT b_id FROM NGRAM_MATCH((SELECT 'name 77' AS name), t, on => name)".to_owned();
    let session = Session::after(&table);
    // The left dates decide whether the day comes first.
    for sql in [link("25/02/1970"), link("26/02/1970"), link("02/25/1970"), text.clone(), text] {
        let [kept, fresh] = [&session, &Session::after(&table)]
            .map(|own| (own.sorted_rows(&sql), std::mem::take(&mut *own.messages.warnings.lock().unwrap())));
        assert!(!fresh.1.is_empty());
        assert_eq!(kept, fresh, "{sql}");
    }
}

#[test]
fn any_query_that_lacks_memory_takes_it_from_the_cache() {
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(8 << 20, 1.0).build_arc().unwrap();
    let session = Session::around(SessionContext::new_with_config_rt(SessionConfig::new(), runtime));
    session.rows(&format!("CREATE TABLE t AS {}", people(100)));
    expect_built_once(&session, "t", "107");
    let pool = &session.context.runtime_env().memory_pool;
    assert!(pool.reserved() > 0);
    let all = datafusion::execution::memory_pool::MemoryConsumer::new("all").register(pool);
    all.try_grow(8 << 20).unwrap();
    drop(all);
    expect_built_once(&session, "t", "107");
}
