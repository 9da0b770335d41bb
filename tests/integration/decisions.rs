//! What must hold for any decisions and any deliveries.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::made_up::{Row, add_table, households, some_with_errors};
use crate::support::{Session, assert_same_rows};

/// Few values in each column, so that many rows link, and in tangled ways.
fn crowd(random: &mut Rng, rows: usize) -> Vec<Row> {
    let row = |_| (random.usize(..8), [5, 6, 7, 3].map(|values| format!("v{}", random.u8(..values))).into());
    (0..rows).map(row).collect()
}

const GIVEN: &str = "prior => 0.05, compare => [exact(c0, m => 0.95), exact(c1, m => 0.95), exact(c2, m => 0.95)]";
const LEARNED: &str = r#"model => '{"format_version": 2, "prior": 0.05,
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

fn numbers<const N: usize>(session: &Session, sql: &str) -> Vec<[usize; N]> {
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
fn no_row_is_lost_and_no_id_changes_without_a_decision() {
    for seed in 0..16 {
        let (session, random) = (Session::new(), &mut Rng::with_seed(seed));
        let (rows, model) = (crowd(random, 75), [GIVEN, LEARNED][seed as usize % 2]);
        add_table(&session, "t", &rows);
        let clusters = |table: &str| {
            BTreeMap::from_iter(
                numbers(&session, &format!("SELECT id, cluster_id FROM {table}"))
                    .into_iter()
                    .map(|[id, cluster]| (id, cluster)),
            )
        };
        // Later deliveries have smaller keys too, and each replaces some old rows.
        let delivery = |month: usize| {
            format!(
                "(SELECT * REPLACE (CASE WHEN id % 3 = {month} THEN c0 ELSE 'v0' END AS c0) FROM t WHERE id % 3 = {month} OR (id % 3 < {month} AND id < 9))"
            )
        };
        session.rows(&format!("CREATE TABLE p0 AS SELECT * FROM PRL_CLUSTER({}, {model})", delivery(0)));
        for month in 1..3 {
            let (before, known) =
                (clusters(&format!("p{}", month - 1)), Vec::from_iter((0..rows.len()).filter(|id| id % 3 <= month)));
            let in_one_cluster = numbers(
                &session,
                &format!(
                    "SELECT x.id, y.id FROM p{0} x JOIN p{0} y ON x.cluster_id = y.cluster_id AND x.id < y.id AND (x.id + y.id) % 5 = 0",
                    month - 1
                ),
            );
            let drawn = Vec::from_iter((0..25).map(|_| [(); 2].map(|()| *random.choice(&known).unwrap())));
            let decisions = decide(&session, [&rows; 2], in_one_cluster.into_iter().chain(drawn).filter(|_| seed >= 4));
            let load = |previous: String| {
                format!(
                    "SELECT * FROM PRL_CLUSTER({}, {model}, previous => {previous}, decisions => d)",
                    delivery(month)
                )
            };
            session.rows(&format!("CREATE TABLE p{month} AS {}", load(format!("p{}", month - 1))));

            let after = clusters(&format!("p{month}"));
            assert_eq!(session.rows(&format!("SELECT * FROM p{month}")).len(), known.len());
            assert!(after.keys().eq(&known), "seed {seed}");
            assert!(decisions.iter().all(|([a, b], is_match)| (after[a] == after[b]) == *is_match), "seed {seed}");
            let touched = BTreeSet::from_iter(decisions.iter().flat_map(|own| own.0).filter_map(|id| before.get(&id)));
            assert!(
                before.iter().all(|(id, cluster)| after[id] == *cluster || touched.contains(cluster)),
                "seed {seed}"
            );
            let is_inherited = |cluster: &usize| before.iter().any(|(id, old)| old == cluster && after[id] == *cluster);
            assert!(
                after.values().all(|cluster| is_inherited(cluster) || !before.values().any(|old| old == cluster)),
                "seed {seed}"
            );
            let is_told = "(cluster_id <> previous_cluster_id) = (change IN ('merged', 'split'))";
            session.expect(&format!("SELECT bool_and({is_told}) FROM p{month}"), &["true"]);

            let again = load(format!("p{month}"));
            let kept = |from: &str| {
                session.sorted_rows(&format!("SELECT * EXCLUDE (previous_cluster_id, change) FROM {from}"))
            };
            assert_same_rows(&kept(&format!("({again})")), &kept(&format!("p{month}")), &again);
            session.expect(&format!("SELECT DISTINCT change FROM ({again})"), &["unchanged"]);
        }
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
