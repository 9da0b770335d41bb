//! Learning without arguments, on made-up data of the shapes that mislead it. The bounds leave room for any good model.

use fastrand::Rng;

use crate::made_up::{Row, add_table, common_word, date, households, movers, some_with_errors, with_errors, word};
use crate::quality::{assert_clusters_well, assert_links_well, clustered, linked, number};
use crate::random_inputs::pick;
use crate::support::Session;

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
fn couples_are_not_clustered_although_only_their_forenames_differ() {
    let random = &mut Rng::with_seed(11);
    let mut rows = households(random, 900, 2);
    rows.iter_mut().for_each(|(_, cells)| _ = cells.remove(1));
    rows.extend(some_with_errors(random, &rows, 0.6, [0.04, 0.0]));
    assert_clusters_well(&rows, 0.95);
}

#[test]
fn sons_are_not_linked_to_their_fathers() {
    let random = &mut Rng::with_seed(12);
    let right = households(random, 900, 1);
    let mut left = some_with_errors(random, &right[..500], 1.0, [0.03, 0.0]);
    for (entity, mut cells) in right[500..580].iter().cloned() {
        let year = cells[1][..4].parse::<u32>().unwrap() + random.u32(20..40);
        cells[1] = format!("{year}{}", &date(random)[4..]);
        left.push((entity + 10_000, cells));
    }
    let session = linked(&left, &right);
    assert_links_well(&session, 0.98);
    session.expect("SELECT count(*) FROM links WHERE a_entity >= 10000 AND status = 'link'", &["0"]);
}

#[test]
fn a_suffix_tells_a_father_from_his_son() {
    let (random, mut rows) = (&mut Rng::with_seed(18), Vec::new());
    for (entity, cells) in households(random, 600, 1) {
        let suffixes: &[&str] = if entity % 8 == 0 { &[" Sr.", ", Jr"] } else { &[""] };
        for (generation, suffix) in suffixes.iter().enumerate() {
            rows.push((
                2 * entity + generation,
                [&[format!("{} {}{suffix}", cells[0], cells[2])], &cells[3..]].concat(),
            ));
        }
    }
    rows.extend(some_with_errors(random, &rows, 0.4, [0.0, 0.03]));
    assert_clusters_well(&rows, 0.95);
}

#[test]
fn a_table_of_look_alikes_without_duplicates_stays_apart() {
    let random = &mut Rng::with_seed(19);
    let firm = |entity: usize| {
        (entity, vec![format!("{} {} {}", word(entity), common_word(random, 7000, 40), common_word(random, 8000, 8))])
    };
    let session = clustered(&(0..1500).map(firm).collect::<Vec<_>>());
    session.expect("SELECT count(DISTINCT cluster_id) > 1485 FROM clusters", &["true"]);
}

#[test]
fn five_rows_are_linked_and_clustered() {
    let random = &mut Rng::with_seed(13);
    let people = households(random, 7, 1);
    let (left, right) = (some_with_errors(random, &people[..5], 1.0, [0.15, 0.0]), &people[2..]);
    let sql = "SELECT a_entity, b_entity FROM links WHERE status = 'link' ORDER BY 1";
    linked(&left, right).expect(sql, &["2 2", "3 3", "4 4"]);
    assert_clusters_well(&[&left[1..4], &right[..2]].concat(), 1.0);
}

#[test]
fn a_model_from_inputs_without_a_match_finds_a_later_one() {
    let (random, folder) = (&mut Rng::with_seed(14), tempfile::tempdir().unwrap());
    let (people, path) = (households(random, 3000, 1), folder.path().join("model.json").display().to_string());
    let session = linked(&people[..1000], &people[1000..]);
    session.rows(&format!("COPY (SELECT * FROM PRL_TRAIN(a, b, ignore => [entity])) TO '{path}'"));
    add_table(&session, "later", &some_with_errors(random, &people[990..1010], 1.0, [0.2, 0.0]));
    let links = format!("PRL_LINK(later, b, model => '{path}') WHERE status = 'link'");
    session.expect(&format!("SELECT count(*), count(*) FILTER (WHERE a_entity = b_entity) FROM {links}"), &["10 10"]);
}

#[test]
fn a_saved_model_judges_two_rows_alone_as_among_all_and_no_disagreement_counts_for_them() {
    let (random, folder) = (&mut Rng::with_seed(15), tempfile::tempdir().unwrap());
    let (session, path) = (Session::new(), folder.path().join("model.json").display().to_string());
    add_table(&session, "t", &movers(random, 1000));
    session.rows(&format!("COPY (SELECT * FROM PRL_TRAIN(t, ignore => [entity])) TO '{path}'"));
    session.expect(&format!("SELECT max(weight) <= 0 FROM PRL_MODEL('{path}') WHERE level = 'else'"), &["true"]);
    let pairs = format!("PRL_DEDUPE(t, model => '{path}') WHERE probability > 0.99 AND a_c3 <> b_c3");
    let sure = session.rows(&format!("SELECT a_id || ', ' || b_id FROM {pairs} ORDER BY a_id, b_id LIMIT 20"));
    assert_eq!(sure.len(), 20);
    for ids in sure {
        let alone = format!("PRL_DEDUPE((SELECT * FROM t WHERE id IN ({ids})), model => '{path}')");
        session.expect(&format!("SELECT status FROM {alone}"), &["link"]);
    }
}

#[test]
fn within_one_table_the_probabilities_are_true_in_every_band() {
    let (random, session) = (&mut Rng::with_seed(17), Session::new());
    let mut rows = households(random, 6000, 1);
    rows.extend(some_with_errors(random, &rows, 0.5, [0.0; 2]));
    add_table(&session, "t", &some_with_errors(random, &rows, 1.0, [0.1, 0.3]));
    let bands = "SELECT count(*) AS pairs, avg(probability - CAST(a_entity = b_entity AS INT)) AS excess
                 FROM PRL_DEDUPE(t, ignore => [entity]) GROUP BY probability > 0.5, probability > 0.9";
    let errors = session.rows(&format!("SELECT abs(excess) - 2 / sqrt(pairs) FROM ({bands})"));
    assert!(errors.len() == 3 && errors.iter().all(|error| error.parse::<f64>().unwrap() < 0.1), "{errors:?}");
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
fn one_long_column_is_linked_although_few_of_many_rows_have_a_partner() {
    let label = |entity: usize| (entity, vec![[0, 1, 2].map(|part| word(3 * entity + part)).join(" ")]);
    let [left, right] = [0..20_000, 18_000..38_000].map(|entities| Vec::from_iter(entities.map(label)));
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

#[test]
fn an_identifier_in_agree_in_also_keeps_apart_the_twins_who_lack_it() {
    let (random, session) = (&mut Rng::with_seed(21), Session::new());
    let mut people = households(random, 3000, 1);
    let twins =
        people[..40].iter().map(|(entity, cells)| (entity + 3000, [&[word(entity + 20_000)], &cells[1..]].concat()));
    people.extend(twins.collect::<Vec<Row>>());
    let mut rows = Vec::new();
    for person in people.iter().flat_map(|person| [person; 2]) {
        let (entity, mut cells) = with_errors(random, person, [0.03, 0.0]);
        // Nicknames are commoner than twins, and look the same.
        if random.f64() < 0.01 {
            cells[0] = common_word(random, 0, 300);
        }
        // The first ten pairs of twins have no number at all.
        cells.push(if entity % 3000 < 10 {
            String::new()
        } else {
            format!("X{}", Rng::with_seed(entity as u64).u32(..))
        });
        rows.push((entity, cells));
    }
    add_table(&session, "t", &rows);
    let mixed = |arguments: &str| {
        let clusters = format!(
            "SELECT 1 FROM PRL_CLUSTER(t, ignore => [entity]{arguments}) WHERE entity % 3000 < 10 GROUP BY cluster_id"
        );
        number(&session, &format!("SELECT count(*) FROM ({clusters} HAVING min(entity) < max(entity))"))
    };
    assert_eq!(mixed(", agree_in => [c5]"), 0.0, "without agree_in it is {}", mixed(""));
}

#[test]
fn firms_among_persons_are_not_clustered_by_their_legal_form() {
    let random = &mut Rng::with_seed(22);
    let mut rows = households(random, 3000, 1);
    for (entity, cells) in &mut rows {
        let surname = cells.remove(2);
        if *entity % 5 == 0 {
            let [trade, form] = [common_word(random, 700, 9), pick(random, &["Ltd", "GmbH & Co. KG", "AG"]).to_owned()];
            (cells[0], cells[1]) = (format!("{surname} {trade} {form}"), String::new());
        } else {
            cells[0] = format!("{} {surname}", cells[0]);
        }
    }
    rows.extend(some_with_errors(random, &rows, 0.6, [0.04, 0.05]));
    assert_clusters_well(&rows, 0.95);
    let session = clustered(&rows);
    assert!(!session.messages.notices.lock().unwrap().concat().contains("family_name"));
}
