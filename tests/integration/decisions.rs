//! What must hold for any decisions.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::made_up::{Row, add_table, households, some_with_errors};
use crate::support::{Session, assert_same_rows};

/// Few values in each column, so that many rows link, and in tangled ways.
pub fn crowd(random: &mut Rng, rows: usize) -> Vec<Row> {
    let row = |_| (random.usize(..8), [5, 6, 7, 3].map(|values| format!("v{}", random.u8(..values))).into());
    (0..rows).map(row).collect()
}

pub const GIVEN: &str = "prior => 0.05, compare => [exact(c0, m => 0.95), exact(c1, m => 0.95), exact(c2, m => 0.95)]";
pub const LEARNED: &str = r#"model => '{"format_version": 2, "prior": 0.05,
    "inputs": {"left": {"duplicates": 0, "matched": 0.5}, "right": {"duplicates": 0, "matched": 0.5}}, "comparisons": [
    {"field": "c0", "columns": ["c0"], "levels": [{"level": "exact", "test": "exact", "weight": 3}, {"level": "else", "test": "else", "weight": -1}]},
    {"field": "c1", "columns": ["c1"], "levels": [{"level": "exact", "test": "exact", "weight": 3}, {"level": "else", "test": "else", "weight": -2}]},
    {"field": "c2", "columns": ["c2"], "levels": [{"level": "exact", "test": "exact", "weight": 3}, {"level": "else", "test": "else", "weight": -1}]}]}'"#;

type Decision = ([usize; 2], bool);

/// They follow the rows' entities, which have nothing to do with their values, and so never contradict each other.
fn decide(session: &Session, sides: [&[Row]; 2], pairs: impl Iterator<Item = [usize; 2]>) -> Vec<Decision> {
    let decisions: Vec<Decision> = pairs.map(|[a, b]| ([a, b], sides[0][a].0 == sides[1][b].0)).collect();
    let rows = decisions.iter().map(|([a, b], is_match)| format!(", ({a}, {b}, {is_match})")).collect::<String>();
    session.rows(&format!(
        "CREATE OR REPLACE TABLE d (a_id INT, b_id INT, is_match BOOLEAN) AS VALUES (0, 1, NULL){rows}"
    ));
    decisions
}

pub fn numbers<const N: usize>(session: &Session, sql: &str) -> Vec<[usize; N]> {
    let parse = |row: &String| Vec::from_iter(row.split(' ').map(|cell| cell.parse().unwrap())).try_into().unwrap();
    session.rows(sql).iter().map(parse).collect()
}

#[test]
fn a_yes_is_always_a_first_link_and_a_no_is_never_returned() {
    for seed in 0..24 {
        let (session, random) = (Session::new(), &mut Rng::with_seed(seed));
        let (left, right, model) = (crowd(random, 40), crowd(random, 60), [GIVEN, LEARNED][seed as usize % 2]);
        add_table(&session, "a", &left);
        add_table(&session, "b", &right);
        let more = ["", ", top_k => 3", ", block => [c0, c1], stop_at_link => true", ", only_if => a_c3 = b_c3"]
            [seed as usize / 2 % 4];
        let (call, sides) = match seed / 8 {
            0 => (format!("PRL_DEDUPE(b, {model}{more}"), [&right[..]; 2]),
            _ => (format!("PRL_LINK(a, b, {model}{more}"), [&left[..], &right]),
        };
        let found = numbers(&session, &format!("SELECT a_id, b_id FROM {call}) WHERE (a_id + b_id) % 2 = 0"));
        let drawn = (0..60).map(|_| [random.usize(..20), random.usize(20..60)]);
        let decisions = decide(&session, sides, found.into_iter().chain(drawn));
        session.use_backend((["native", "opencl"][seed as usize % 3 / 2], "auto"));

        let of =
            |is_match: bool| BTreeSet::from_iter(decisions.iter().filter(|own| own.1 == is_match).map(|own| own.0));
        let pairs = |condition: &str| {
            BTreeSet::from_iter(numbers::<2>(
                &session,
                &format!("SELECT a_id, b_id FROM {call}, decisions => d) WHERE {condition}"),
            ))
        };
        assert_eq!(pairs("decided"), of(true), "seed {seed}");
        assert_eq!(
            pairs("decided AND status = 'link' AND match_rank = 1 AND probability = 1"),
            of(true),
            "seed {seed}"
        );
        assert!(pairs("b_id IS NOT NULL").is_disjoint(&of(false)), "seed {seed}");

        let empty = "decisions => (SELECT * FROM d WHERE is_match IS NULL)";
        let without = session.sorted_rows(&format!("SELECT * EXCLUDE (decided) FROM {call}, {empty})"));
        assert_same_rows(&without, &session.sorted_rows(&format!("SELECT * FROM {call})")), &call);
    }
}

#[test]
fn listed_pairs_are_judged_as_in_the_whole_result() {
    for seed in 0..8 {
        let (session, random) = (Session::new(), &mut Rng::with_seed(seed));
        add_table(&session, "a", &crowd(random, 40));
        add_table(&session, "b", &crowd(random, 60));
        let (call, model) = (["PRL_LINK(a, b", "PRL_DEDUPE(b"][seed as usize / 4], [GIVEN, LEARNED][seed as usize % 2]);
        let columns = "a_id, b_id, weight, round(probability, 9), status, details";
        let whole = format!("{call}, {model}, details => true, top_k => 16, min_weight => -99)");
        session.rows(&format!("CREATE TABLE some_pairs AS SELECT * FROM {whole} WHERE (a_id + b_id) % 5 = 0"));
        session.use_backend((["native", "opencl"][seed as usize / 2 % 2], "auto"));
        let listed = session
            .sorted_rows(&format!("SELECT {columns} FROM {call}, {model}, details => true, pairs => some_pairs)"));
        assert!(listed.len() > 100);
        assert_same_rows(&listed, &session.sorted_rows(&format!("SELECT {columns} FROM some_pairs")), &whole);
    }
}

#[test]
fn no_cluster_has_two_rows_of_one_source() {
    for (seed, model) in (0..6).zip([GIVEN, LEARNED].into_iter().cycle()) {
        let session = Session::new();
        add_table(&session, "t", &crowd(&mut Rng::with_seed(seed), 300));
        let call = format!("PRL_CLUSTER(t, {model}, unique_in => c3)");
        let groups = format!("SELECT count(*) AS rows, count(DISTINCT c3) AS sources FROM {call} GROUP BY cluster_id");
        session.expect(&format!("SELECT bool_and(rows = sources), max(rows) FROM ({groups})"), &["true 3"]);
    }
}

#[test]
fn a_delivery_searches_only_for_its_own_rows() {
    let session = Session::new();
    add_table(&session, "t", &crowd(&mut Rng::with_seed(1), 1000));
    session.use_backend(("native", "exhaustive"));
    let previous = "(SELECT *, id AS cluster_id FROM t WHERE id >= 10)";
    let plan = session.plan(&format!(
        "EXPLAIN ANALYZE SELECT * FROM PRL_CLUSTER((SELECT * FROM t WHERE id < 10), {GIVEN}, previous => {previous})"
    ));
    assert!(plan.contains("pairs_scored=10.00 K"), "{plan}");
}

#[test]
fn learning_takes_decisions_as_labels_and_keeps_its_prior() {
    let (session, random) = (Session::new(), &mut Rng::with_seed(1));
    let people = households(random, 3000, 1);
    // Twins differ in their forename alone, and the right side has some whose sibling stands on the left.
    let twin = |(entity, cells): &Row| match entity % 10 {
        0 => (entity + 10_000, [&["Other".to_owned() + &cells[0]], &cells[1..]].concat()),
        _ => (*entity, cells.clone()),
    };
    add_table(&session, "a", &some_with_errors(random, &people, 0.7, [0.02; 2]));
    add_table(&session, "b", &some_with_errors(random, &Vec::from_iter(people.iter().map(twin)), 0.7, [0.02; 2]));
    let links =
        |more: &str| format!("PRL_LINK(a, b, ignore => [entity]{more}) WHERE status = 'link' AND a_entity <> b_entity");
    session
        .rows(&format!("CREATE TABLE d AS SELECT a_id, b_id, false AS is_match FROM {} AND a_id % 2 = 0", links("")));
    let undecided =
        |more: &str| numbers::<1>(&session, &format!("SELECT count(*) FROM {} AND a_id % 2 = 1", links(more)))[0][0];
    let (before, after) = (undecided(""), undecided(", decisions => d"));
    assert!(before > 30 && after < before / 2, "{before} false links, then {after}");

    let prior = |more: &str| -> f64 {
        session.rows(&format!("SELECT prior FROM PRL_TRAIN(a, b, ignore => [entity]{more})"))[0].parse().unwrap()
    };
    let matches = numbers::<1>(&session, "SELECT count(*) FROM a JOIN b USING (entity)")[0][0] as f64;
    let pairs = numbers::<1>(&session, "SELECT count(*) FROM a, b")[0][0] as f64;
    assert!((prior(", decisions => d") * pairs / matches - 1.0).abs() < 0.07);
}
