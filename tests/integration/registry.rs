//! What must hold over any history of deliveries, decisions, removals and rechecks.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::decisions::{GIVEN, LEARNED, crowd, numbers};
use crate::made_up::add_table;
use crate::support::{Session, assert_same_rows};

const ROWS: usize = 80;
const MONTHS: usize = 4;

fn clusters(session: &Session, table: &str) -> BTreeMap<usize, String> {
    let rows = session.rows(&format!("SELECT id, cluster_id FROM {table}"));
    rows.iter().filter_map(|row| row.split_once(' ')).map(|(id, own)| (id.parse().unwrap(), own.to_owned())).collect()
}

#[test]
fn no_decision_is_broken_no_row_is_lost_and_every_change_is_told() {
    let mut seen = BTreeSet::new();
    for seed in 0..12 {
        let (session, random) = (Session::new(), &mut Rng::with_seed(seed));
        let rows = crowd(random, ROWS);
        add_table(&session, "t", &rows);
        // The rows of an entity have one number or none, so no decision contradicts it.
        session.rows("CREATE VIEW numbered AS SELECT *, CASE WHEN id % 3 = 0 THEN entity END AS number FROM t");
        let model =
            format!("{}{}", [GIVEN, LEARNED][seed as usize % 2], [", agree_in => [number]", "", ""][seed as usize % 3]);
        // Later deliveries have smaller keys too, and each replaces some old rows.
        let delivery = |month: usize| {
            let is_new = format!("id % {MONTHS} = {month}");
            format!(
                "(SELECT * REPLACE (CASE WHEN {is_new} THEN c0 ELSE 'v{month}' END AS c0) FROM numbered WHERE {is_new} OR (id % {MONTHS} < {month} AND id < 9))"
            )
        };
        session.rows(&format!("CREATE TABLE p0 AS SELECT * FROM PRL_CLUSTER({}, {model})", delivery(0)));
        session.rows("CREATE TABLE d (a_id INT, b_id INT, is_match BOOLEAN, decided_at DATE)");
        let (mut decided, mut removed) = (BTreeSet::new(), BTreeSet::new());
        for month in 1..MONTHS {
            let (old, new, is_recheck) = (format!("p{}", month - 1), format!("p{month}"), random.u8(..4) == 0);
            let before = clusters(&session, &old);
            removed.extend((0..2).map(|_| random.usize(..ROWS)));
            let known = Vec::from_iter((0..ROWS).filter(|id| id % MONTHS <= month && !removed.contains(id)));
            let mates = format!(
                "SELECT x.id, y.id FROM {old} x JOIN {old} y USING (cluster_id) WHERE x.id < y.id AND (x.id + y.id) % 5 = 0"
            );
            let drawn = Vec::from_iter((0..6).map(|_| [(); 2].map(|()| *random.choice(&known).unwrap())));
            for [a, b] in numbers(&session, &mates).into_iter().chain(drawn).filter(|_| seed >= 3) {
                // Each decision corrects a wrong one of the year before.
                let is_match = rows[a].0 == rows[b].0;
                session.rows(&format!("INSERT INTO d VALUES ({a}, {b}, {is_match}, '2026-0{month}-01'), ({b}, {a}, NOT {is_match}, '2025-12-31')"));
                decided.insert([a, b]);
            }
            let load = |previous: &str, more: &str| {
                let remove = format!("(SELECT unnest({:?}))", Vec::from_iter(&removed));
                let arguments =
                    format!("previous => {previous}, decisions => d, remove => {remove}, recheck => {is_recheck}");
                format!("PRL_CLUSTER({}, {model}, {arguments}{more})", delivery(month))
            };
            session.rows(&format!("CREATE TABLE {new} AS SELECT * FROM {}", load(&old, "")));

            let (after, what) = (clusters(&session, &new), format!("seed {seed}, month {month}"));
            assert_eq!(session.rows(&format!("SELECT * FROM {new}")).len(), known.len(), "{what}");
            assert!(after.keys().eq(&known), "{what}");
            for [a, b] in decided.iter().filter(|pair| pair.iter().all(|id| after.contains_key(id))) {
                assert_eq!(after[a] == after[b], rows[*a].0 == rows[*b].0, "{what}");
            }
            let touched = BTreeSet::from_iter(decided.iter().flatten().filter_map(|id| before.get(id)));
            let stayed = || before.iter().filter(|(id, _)| after.contains_key(id));
            assert!(is_recheck || stayed().all(|(id, own)| after[id] == *own || touched.contains(own)), "{what}");
            // An id that is still in use is kept by one of the rows that had it.
            for (_, cluster) in stayed().filter(|(_, cluster)| after.values().any(|own| own == *cluster)) {
                assert!(stayed().any(|(id, own)| own == cluster && after[id] == *cluster), "{what}");
            }
            let is_told = "(n.cluster_id <> o.cluster_id) = (n.change IN ('merged', 'split')) AND n.previous_cluster_id = o.cluster_id";
            session.expect(&format!("SELECT bool_and({is_told}) FROM {new} n JOIN {old} o USING (id)"), &["true"]);
            if model.contains("agree_in") {
                session.expect(
                    &format!("SELECT max(n) FROM (SELECT count(DISTINCT number) AS n FROM {new} GROUP BY cluster_id)"),
                    &["1"],
                );
            }
            seen.extend(session.rows(&format!("SELECT DISTINCT change FROM {new}")));

            let all = |from: &str, left_out: &str| session.sorted_rows(&format!("SELECT * {left_out} FROM {from}"));
            let explained = all(&load(&old, ", details => true"), "EXCLUDE (linked_to, details, cluster_probability)");
            assert_same_rows(&explained, &all(&new, ""), &what);
            session.rows(&format!("CREATE OR REPLACE TABLE again AS SELECT * FROM {}", load(&new, "")));
            let lasting = "EXCLUDE (previous_cluster_id, change)";
            assert_same_rows(&all("again", lasting), &all(&new, lasting), &what);
            // Only a row that has just been replaced may count as settled by a decision that was there before.
            let was_kept = format!("(a.change = 'conflict') = (n.change = 'conflict') OR (a.id < 9 AND {})", seed >= 3);
            let is_quiet = "a.change IN ('unchanged', 'conflict')";
            session.expect(
                &format!("SELECT a.id FROM again a JOIN {new} n USING (id) WHERE NOT (({was_kept}) AND {is_quiet})"),
                &[],
            );
        }
    }
    assert_eq!(seen.len(), 6, "{seen:?}");
}

#[test]
fn a_key_to_remove_is_found_in_any_spelling_or_counted_in_a_warning() {
    let session = Session::after("CREATE TABLE old AS SELECT value AS id, value AS cluster_id FROM range(1, 7)");
    let load = |keys: &str| {
        format!(
            "SELECT id FROM PRL_CLUSTER((SELECT 7 AS id), pairs => (SELECT 1 AS a_id, 1 AS b_id WHERE false), \
             previous => old, remove => (SELECT unnest({keys})))"
        )
    };
    let warnings = || session.messages.warnings.lock().unwrap().clone();
    assert_eq!(session.sorted_rows(&load("['01', ' 2', '3.0', '7', NULL]")), ["4", "5", "6"]);
    assert_eq!(warnings(), [""; 0]);
    assert_eq!(session.sorted_rows(&load("['1', '4.5', 'P5', '99', '99']")), ["2", "3", "4", "5", "6", "7"]);
    assert_eq!(warnings(), ["3 keys of remove are in neither the table nor previous"]);
}
