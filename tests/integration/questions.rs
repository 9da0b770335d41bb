//! `PRL_QUESTIONS`, and what answers and corrections do to a learned model.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::made_up::{Row, add_table, common_word, households, some_with_errors, with_errors, word};
use crate::quality::{links_f1, number};
use crate::support::{Session, assert_same_rows};

const LEARN: &str = "ignore => [entity], decisions => d";

/// A session with these tables, and with no decisions yet in `d`.
fn session_with(tables: &[(&str, &[Row])]) -> Session {
    let session = Session::after("CREATE TABLE d (a_id BIGINT, b_id BIGINT, is_match BOOLEAN)");
    tables.iter().for_each(|(name, rows)| add_table(&session, name, rows));
    session
}

/// Two tables with so many errors that some links are wrong, and some matches are missed.
fn untidy_people(seed: u64) -> Session {
    let random = &mut Rng::with_seed(seed);
    let people = households(random, 3000, 3);
    let [a, b] = [(); 2].map(|()| some_with_errors(random, &people, 0.7, [0.1, 0.2]));
    session_with(&[("a", &a), ("b", &b)])
}

/// Asks some rounds of questions. `verdict` is SQL over a pair's columns.
fn answer(session: &Session, inputs: &str, rounds: usize, verdict: &str) {
    for _ in 0..rounds {
        session.rows(&format!("INSERT INTO d SELECT a_id, b_id, {verdict} FROM PRL_QUESTIONS({inputs}, {LEARN})"));
    }
}

fn f1_with_decisions(session: &Session) -> f64 {
    session.rows(&format!("CREATE OR REPLACE TABLE links AS SELECT * FROM PRL_LINK(a, b, {LEARN})"));
    links_f1(session)
}

/// Nothing in these rows says whether two sizes of a product are one thing.
#[test]
fn answers_settle_what_the_entity_is() {
    let (random, mut rows) = (&mut Rng::with_seed(16), Vec::new());
    for product in 0..500 {
        let name = format!("{} {} {}", word(product), word(1000 + product), common_word(random, 7000, 50));
        for size in 0..2 {
            let cells = vec![name.clone(), word(2000 + product), random.u32(100_000..999_999).to_string()];
            rows.extend([(); 2].map(|()| with_errors(random, &(2 * product + size, cells.clone()), [0.05, 0.0])));
        }
    }
    for (verdict, clusters) in [("a_entity / 2 = b_entity / 2", 500.0), ("a_entity = b_entity", 1000.0)] {
        let session = session_with(&[("t", &rows)]);
        answer(&session, "t", 3, verdict);
        let found = number(&session, &format!("SELECT count(DISTINCT cluster_id) FROM PRL_CLUSTER(t, {LEARN})"));
        assert!((found / clusters - 1.0).abs() < 0.03, "{found} clusters, and not {clusters}");
    }
}

#[test]
fn answers_help_in_spite_of_careless_ones_and_leave_the_prior_true() {
    let session = untidy_people(1);
    let before = f1_with_decisions(&session);
    answer(&session, "a, b", 4, "(a_entity = b_entity) <> (a_id % 20 = 0)");
    let after = f1_with_decisions(&session);
    assert!(after > before, "F1 goes from {before} to {after}");

    let share_of_matches = number(&session, "SELECT avg(CAST(a.entity = b.entity AS INT)) FROM a, b");
    let prior = number(&session, &format!("SELECT prior FROM PRL_TRAIN(a, b, {LEARN})"));
    assert!((prior / share_of_matches - 1.0).abs() < 0.07, "{prior} for {share_of_matches}");

    let surest = "SELECT a_id, b_id FROM links WHERE a_entity = b_entity ORDER BY weight DESC LIMIT 1";
    let keys = session.rows(surest)[0].replace(' ', ", ");
    session.rows(&format!("INSERT INTO d VALUES ({keys}, false)"));
    session.messages.warnings.lock().unwrap().clear();
    assert!(f1_with_decisions(&session) > after - 0.005);
    let warnings = session.messages.warnings.lock().unwrap();
    assert!(warnings.iter().any(|warning| warning.contains(&format!("no to ({keys})"))), "{warnings:?}");
}

#[test]
fn a_list_of_corrections_or_of_known_matches_does_not_turn_the_other_pairs() {
    let false_links = "SELECT a_id, b_id, false FROM links WHERE probability >= 0.5 AND a_entity <> b_entity";
    let missed = "SELECT a.id, b.id, true FROM a JOIN b USING (entity)
                  WHERE a.id NOT IN (SELECT a_id FROM links WHERE probability >= 0.5)";
    let known = "SELECT a.id, b.id, true FROM a JOIN b USING (entity)";
    for (list, len) in [(false_links, "20"), (missed, "20"), (known, "300")] {
        let session = untidy_people(2);
        let before = f1_with_decisions(&session);
        session.expect(&format!("INSERT INTO d {list} ORDER BY 1 LIMIT {len}"), &[len]);
        let after = f1_with_decisions(&session);
        assert!(after > before - 0.005, "F1 goes from {before} to {after} with {list}");
    }
}

#[test]
fn no_pair_is_asked_twice_and_no_answers_contradict_each_other() {
    for seed in 0..3 {
        let random = &mut Rng::with_seed(seed);
        let people = households(random, 30, 3);
        let rows = Vec::from_iter((0..5).flat_map(|_| some_with_errors(random, &people, 0.8, [0.1, 0.2])));
        let (a, b) = rows.split_at(rows.len() / 2);
        for (inputs, call) in [("t", "PRL_CLUSTER(t"), ("a, b", "PRL_LINK(a, b, one_to_one => true")] {
            let session = session_with(&[("t", &rows), ("a", a), ("b", b)]);
            answer(&session, inputs, 5, "(7 * a_id + b_id) % 3 = 0");
            let asked = session.rows("SELECT a_id, b_id FROM d");
            assert!(asked.len() > 40 && BTreeSet::from_iter(&asked).len() == asked.len(), "seed {seed}: {asked:?}");
            assert!(!session.rows(&format!("SELECT * FROM {call}, {LEARN})")).is_empty());
        }
    }
}

#[test]
fn questions_differ_from_each_other_and_include_pairs_that_the_model_is_sure_of() {
    let session = untidy_people(3);
    session.rows("CREATE TABLE q AS SELECT * FROM PRL_QUESTIONS(a, b, ignore => [entity], details => true)");
    session
        .expect("SELECT count(*), count(DISTINCT a_id), count(DISTINCT b_id), count(is_match) FROM q", &["25 25 25 0"]);
    let count = |condition: &str| number(&session, &format!("SELECT count(*) FROM q WHERE {condition}"));
    assert!(count("probability BETWEEN 0.1 AND 0.9") >= 15.0 && count("probability NOT BETWEEN 0.1 AND 0.9") >= 2.0);

    let parts = "SELECT a_id, weight, unnest(details) AS part FROM q";
    let pairs = format!(
        "SELECT string_agg(part['level'], ',' ORDER BY part['field']) AS levels, abs(sum(part['weight']) - weight) AS error
         FROM ({parts}) GROUP BY a_id, weight"
    );
    session.expect(&format!("SELECT count(DISTINCT levels) >= 20, max(error) < 1e-6 FROM ({pairs})"), &["true true"]);
}

#[test]
fn the_questions_do_not_depend_on_the_order_of_the_rows_or_on_the_backend() {
    let session = untidy_people(4);
    answer(&session, "a, b", 1, "a_entity = b_entity");
    let asked =
        |inputs: &str| session.rows(&format!("SELECT a_id, b_id, weight FROM PRL_QUESTIONS({inputs}, {LEARN})"));
    let expected = asked("a, b");
    session.use_backend(("opencl", "exhaustive"));
    let shuffled = |table: &str| format!("(SELECT * FROM {table} ORDER BY c1, id DESC LIMIT 9999)");
    assert_same_rows(&asked(&format!("{}, {}", shuffled("a"), shuffled("b"))), &expected, "shuffled");
}

#[test]
fn a_call_that_cannot_ask_says_why() {
    let session = untidy_people(5);
    session.refuses("SELECT * FROM PRL_QUESTIONS(a, b, id => NULL)", &["each input needs one"]);
    session.refuses("SELECT * FROM PRL_QUESTIONS(a, rows => 0)", &["whole number from 1"]);
    session.refuses("SELECT * FROM PRL_QUESTIONS(a, rows => 5000)", &["the most is 1000"]);
    session.refuses("SELECT * FROM PRL_QUESTIONS(a, compare => [exact(c0, m => 0.9)])", &["teach nothing"]);
}
