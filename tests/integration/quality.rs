//! Links and clusters made-up rows without arguments, and holds the result against their entities.

use crate::made_up::{Row, add_table};
use crate::support::Session;

pub fn number(session: &Session, sql: &str) -> f64 {
    session.rows(sql)[0].parse().unwrap()
}

/// Returns a session that has the inputs as the tables `a` and `b`, and the result as `links`.
pub fn linked(left: &[Row], right: &[Row]) -> Session {
    let session = Session::new();
    add_table(&session, "a", left);
    add_table(&session, "b", right);
    session.rows("CREATE TABLE links AS SELECT * FROM PRL_LINK(a, b, ignore => [entity])");
    session
}

pub fn links_f1(session: &Session) -> f64 {
    let sql = "SELECT 2.0 * count(*) FILTER (WHERE a_entity = b_entity)
                   / (count(*) + (SELECT count(*) AS matches FROM a WHERE entity IN (SELECT entity FROM b)))
               FROM links WHERE probability >= 0.5";
    number(session, sql)
}

/// Returns a session that has the input as the table `t`, and the result as `clusters`.
pub fn clustered(rows: &[Row]) -> Session {
    let session = Session::new();
    add_table(&session, "t", rows);
    session.rows("CREATE TABLE clusters AS SELECT * FROM PRL_CLUSTER(t, ignore => [entity])");
    session
}

pub fn clusters_f1(session: &Session) -> f64 {
    let pairs = |keys: &str| {
        number(session, &format!("SELECT sum(n * (n - 1)) FROM (SELECT count(*) AS n FROM clusters GROUP BY {keys})"))
    };
    2.0 * pairs("entity, cluster_id") / (pairs("entity") + pairs("cluster_id"))
}

#[track_caller]
pub fn assert_links_well(session: &Session, min_f1: f64) {
    let f1 = links_f1(session);
    assert!(f1 >= min_f1, "F1 is {f1}");
}

#[track_caller]
pub fn assert_clusters_well(rows: &[Row], min_f1: f64) {
    let f1 = clusters_f1(&clustered(rows));
    assert!(f1 >= min_f1, "F1 is {f1}");
}
