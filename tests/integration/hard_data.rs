//! Learning without arguments, on made-up data of the shapes that mislead it. The bounds leave room for any good model.

use fastrand::Rng;

use crate::made_up::{Row, add_table, common_word, date, households, some_with_errors, with_errors, word};
use crate::random_inputs::pick;
use crate::support::Session;

fn number(session: &Session, sql: &str) -> f64 {
    session.rows(sql)[0].parse().unwrap()
}

/// Returns a session that has the result as the table `links`.
fn linked(left: &[Row], right: &[Row]) -> Session {
    let session = Session::new();
    add_table(&session, "a", left);
    add_table(&session, "b", right);
    session.rows("CREATE TABLE links AS SELECT * FROM PRL_LINK(a, b, ignore => [entity])");
    session
}

#[track_caller]
fn assert_links_well(session: &Session, min_f1: f64) {
    let sql = "SELECT 2.0 * count(*) FILTER (WHERE a_entity = b_entity)
                   / (count(*) + (SELECT count(*) AS matches FROM a WHERE entity IN (SELECT entity FROM b)))
               FROM links WHERE probability >= 0.5";
    let f1 = number(session, sql);
    assert!(f1 >= min_f1, "F1 is {f1}");
}

#[track_caller]
fn assert_clusters_well(rows: &[Row], min_f1: f64) {
    let session = Session::new();
    add_table(&session, "t", rows);
    session.rows("CREATE TABLE clusters AS SELECT * FROM PRL_CLUSTER(t, ignore => [entity])");
    let pairs = |keys: &str| {
        number(&session, &format!("SELECT sum(n * (n - 1)) FROM (SELECT count(*) AS n FROM clusters GROUP BY {keys})"))
    };
    let f1 = 2.0 * pairs("entity, cluster_id") / (pairs("entity") + pairs("cluster_id"));
    assert!(f1 >= min_f1, "F1 is {f1}");
}

#[test]
fn spouses_are_not_linked_and_the_probabilities_tell_how_many_links_are_false() {
    let random = &mut Rng::with_seed(1);
    let people = households(random, 4000, 2);
    let [left, right] = [0.5, 0.4].map(|share| some_with_errors(random, &people, share, [0.05, 0.1]));
    let session = linked(&left, &right);
    assert_links_well(&session, 0.95);
    let sql = "SELECT avg(probability - CAST(a_entity = b_entity AS INT)) FROM links WHERE status = 'link'";
    assert!(number(&session, sql).abs() < 0.03);
}

#[test]
fn siblings_are_not_clustered() {
    let random = &mut Rng::with_seed(2);
    let mut rows = households(random, 1200, 3);
    rows.extend(some_with_errors(random, &rows, 0.15, [0.1, 0.0]));
    assert_clusters_well(&rows, 0.95);
}

#[test]
fn the_people_of_one_event_are_not_clustered() {
    let random = &mut Rng::with_seed(3);
    let event =
        |random: &mut Rng| [vec![date(random)], (0..4).map(|_| word(random.usize(..99_999))).collect()].concat();
    let events: Vec<Vec<String>> = (0..150).map(|_| event(random)).collect();
    let person = |entity: usize| {
        let names = vec![common_word(random, 0, 300), common_word(random, 1000, 800)];
        (entity, [names, events[entity % events.len()].clone()].concat())
    };
    let mut rows: Vec<Row> = (0..1500).map(person).collect();
    rows.extend(some_with_errors(random, &rows, 0.1, [0.05, 0.0]));
    assert_clusters_well(&rows, 0.85);
}

#[test]
fn identical_rows_are_one_cluster_however_many_they_are() {
    let people = households(&mut Rng::with_seed(4), 12, 1);
    assert_clusters_well(&people.iter().cycle().take(12 * 120).cloned().collect::<Vec<_>>(), 1.0);
}

#[test]
fn large_and_small_clusters_are_found_together() {
    let random = &mut Rng::with_seed(5);
    let people = households(random, 300, 1);
    let copies = people.iter().flat_map(|row| std::iter::repeat_n(row, 1 + 300 / (row.0 + 1)));
    assert_clusters_well(&copies.map(|row| with_errors(random, row, [0.15, 0.15])).collect::<Vec<_>>(), 0.97);
}

#[test]
fn products_are_linked_by_their_rare_words_and_numbers_in_any_column() {
    let random = &mut Rng::with_seed(6);
    let (mut left, mut right) = (Vec::new(), Vec::new());
    for entity in 0..900 {
        // Three products of a series differ only in their model number.
        let (brand, series) = (word(entity / 90), word(100 + entity / 3));
        let model = random.u32(100..9999);
        let [x, y] = [(); 2].map(|()| format!("{} {}", common_word(random, 7000, 30), common_word(random, 7000, 30)));
        left.push((entity, vec![brand.clone(), format!("{series} {x} XK-{model}")]));
        let own_brand = if random.bool() { brand.clone() } else { String::new() };
        right.push((entity, vec![own_brand, format!("{brand} xk{model} {y} {series}")]));
    }
    right.retain(|_| random.f64() < 0.7);
    assert_links_well(&linked(&left, &right), 0.97);
}

#[test]
fn one_column_of_firms_is_linked_whatever_their_legal_forms() {
    let random = &mut Rng::with_seed(7);
    let mut firms = |entities: std::ops::Range<usize>, forms: &[&str]| -> Vec<Row> {
        entities
            .map(|entity| {
                (entity, vec![format!("{} {} {}", word(entity), word(5000 + entity % 9), pick(random, forms))])
            })
            .collect()
    };
    let (left, right) = (firms(0..200, &["Ltd", "Inc.", ""]), firms(80..300, &["Limited", "Incorporated"]));
    assert_links_well(&linked(&left, &right), 0.97);
}

#[test]
fn the_flat_number_tells_the_addresses_of_one_house_apart() {
    let random = &mut Rng::with_seed(10);
    let (mut left, mut right) = (Vec::new(), Vec::new());
    for street in 0..30 {
        let (name, (short, long)) = (word(street), [("rd", "Road"), ("st", "Street"), ("ave", "Avenue")][street % 3]);
        for house in random.choose_multiple(1..120, 5) {
            for flat in 1..=random.u8(1..13) {
                let entity = right.len();
                right.push((entity, vec![format!("Flat {flat}, {house} {name} {long}")]));
                if random.f64() < 0.2 {
                    left.push((entity, vec![format!("{house} {name} {short}, flat {flat}")]));
                }
            }
        }
    }
    assert_links_well(&linked(&left, &right), 0.97);
}

#[test]
fn thirty_sparse_columns_are_enough() {
    let random = &mut Rng::with_seed(8);
    let rows: Vec<Row> = (0..1000)
        .map(|entity| (entity, (0..30).map(|column| common_word(random, 1000 * column, 200)).collect()))
        .collect();
    let [left, right] = [(); 2].map(|()| some_with_errors(random, &rows, 0.7, [0.03, 0.6]));
    assert_links_well(&linked(&left, &right), 0.93);
}

#[test]
fn a_misspelling_of_a_common_name_does_not_outweigh_the_name() {
    let random = &mut Rng::with_seed(9);
    let mut right = households(random, 2000, 1);
    right[..900].iter_mut().for_each(|row| row.1[2] = "smith".to_owned());
    let left = [&right[..50], &some_with_errors(random, &right[900..], 0.6, [0.2, 0.0])].concat();
    for (entity, mut cells) in left[..50].iter().cloned() {
        cells[2] = "smitg".to_owned();
        right.insert(0, (entity + 10_000, cells));
    }
    linked(&left, &right).expect("SELECT count(*) FROM links WHERE a_entity < 50 AND a_entity = b_entity", &["50"]);
}
