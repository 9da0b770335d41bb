//! Two inputs that hold the same people under other column names, codings and spellings, linked without arguments.

use fastrand::Rng;

use crate::made_up::{Row, add_table, common_word, households, some_with_errors, word};
use crate::support::{Session, assert_same_rows};

/// Couples as the tables `x` and `y`, each with errors of its own. A person has one `id` in both.
pub fn couples() -> Session {
    let random = &mut Rng::with_seed(1);
    let (session, people) = (Session::new(), households(random, 2400, 2));
    for name in ["x", "y"] {
        add_table(&session, &format!("raw_{name}"), &some_with_errors(random, &people, 0.6, [0.0, 0.03]));
        session.rows(&format!(
            "CREATE TABLE {name} AS SELECT entity AS id, nullif(c0, '') AS forename, nullif(c2, '') AS surname,
                 CAST(nullif(c1, '') AS DATE) AS born, nullif(c3, '') AS street, nullif(c4, '') AS town,
                 CASE entity % 2 WHEN 0 THEN 'm' ELSE 'f' END AS sex
             FROM raw_{name}"
        ));
    }
    session
}

/// Links the tables `a` and `b` that these columns of `x` and `y` make, and checks that nearly all links are right.
#[track_caller]
pub fn linked(left: &str, right: &str) -> Session {
    let session = with_links(&format!("SELECT id, {left} FROM x"), &format!("SELECT id, {right} FROM y"));
    let sql = "SELECT 2.0 * count(*) FILTER (WHERE a_id = b_id)
                   / (count(*) + (SELECT count(*) AS matches FROM a JOIN b USING (id)))
               FROM links WHERE status = 'link'";
    let f1: f64 = session.rows(sql)[0].parse().unwrap();
    assert!(f1 >= 0.97, "F1 is {f1} after {}", choice(&session));
    session
}

pub fn with_links(left: &str, right: &str) -> Session {
    let session = couples();
    session.rows(&format!("CREATE TABLE a AS {left}"));
    session.rows(&format!("CREATE TABLE b AS {right}"));
    session.rows("CREATE TABLE links AS SELECT * FROM PRL_LINK(a, b)");
    session
}

pub fn choice(session: &Session) -> String {
    session.messages.notices.lock().unwrap()[0].clone()
}

#[track_caller]
pub fn assert_says(session: &Session, parts: &[&str]) {
    let choice = choice(session);
    parts.iter().for_each(|part| assert!(choice.contains(part), "{part:?} is not in {choice}"));
}

pub const ALL: &str = "forename, surname, born, street, town, sex";
const RENAMED: &str = "town AS ort, born AS geboren, surname AS nachname, street AS strasse, forename AS vorname";
const CUT_UP: &str = "surname || ', ' || forename AS name, date_part('day', born) AS d, date_part('month', born) AS m,
    date_part('year', born) AS y, street AS address, CASE sex WHEN 'm' THEN 1 ELSE 2 END AS gender";

#[test]
fn columns_without_a_name_in_common_are_paired_and_each_pairing_is_printed() {
    let pairings = ["forename = vorname", "surname = nachname", "born = geboren", "street = strasse", "town = ort"];
    let session = linked(ALL, RENAMED);
    for pairing in pairings {
        assert_says(&session, &[&format!("({pairing}"), &format!("Paired: {pairing} (alike in ")]);
    }
    assert_says(&session, &["sex (only on the left)"]);
}

#[test]
fn columns_of_one_name_are_paired_anew_if_they_hold_different_things() {
    let session = linked(ALL, "surname AS forename, forename AS surname, born, street, town");
    assert_says(&session, &["Paired: forename = surname", "Paired: surname = forename"]);
}

#[test]
fn a_full_name_goes_with_its_parts_in_either_order() {
    for (name, argument) in [("forename || ' ' || surname", ""), ("upper(surname) || ' ' || forename", ", true")] {
        let session = linked(ALL, &format!("{name} AS name, born, street"));
        let parts = [("forename", "given_names"), ("surname", "family_name")];
        parts.iter().for_each(|(own, part)| assert_says(&session, &[&format!("{own} = {part}(name{argument})")]));
    }
}

#[test]
fn a_full_name_on_both_sides_does_not_link_spouses() {
    let columns = "forename || ' ' || surname AS name, born, street, town";
    assert_says(&linked(columns, columns), &["proper_name(given_names(name)", "proper_name(family_name(name)"]);
}

#[test]
fn a_date_goes_with_its_parts_and_a_coding_is_learned() {
    let coding = "exact(sex = CASE CAST(gender AS TEXT) WHEN '1' THEN 'm' WHEN '2' THEN 'f' END)";
    assert_says(&linked(ALL, CUT_UP), &["date(born = join_date(y, m, d))", coding]);
}

#[test]
fn a_date_goes_with_a_year_alone() {
    let session = linked(ALL, "forename, surname, street, date_part('year', born) AS jahrgang");
    assert_says(&session, &["any_date(born = jahrgang)"]);
}

#[test]
fn a_birth_name_that_one_side_has_is_compared_too() {
    let married = "CASE WHEN id % 6 = 1 THEN reverse(surname) ELSE surname END";
    let session = linked(
        ALL,
        &format!("forename, born, street, {married} AS surname, CASE WHEN id % 6 = 1 THEN surname END AS nee"),
    );
    assert_says(&session, &["Paired: surname = list_of(surname, nee)"]);
}

#[test]
fn two_events_and_two_running_numbers_are_not_paired() {
    let diagnosed = "CAST(CAST(16000 + id * 7919 % 1500 AS INT) AS DATE)";
    // A third of the deaths fall on the day of the diagnosis.
    let died = "CAST(CAST(16000 + id * 7919 % 1500 + id % 3 * 400 AS INT) AS DATE)";
    let line = "row_number() OVER (ORDER BY id)";
    let session = linked(
        &format!("{ALL}, {diagnosed} AS diagnosed, {line} AS line, {line} AS case_no, id AS __index_level_0__"),
        &format!("{ALL}, {died} AS died, {line} AS line, {line} AS entry, id AS __index_level_0__"),
    );
    assert_says(&session, &["diagnosed (only on the left)", "died (only on the right)", "line (a running number)"]);
    assert_says(&session, &["case_no (only on the left)", "entry (only on the right)", "__index_level_0__ ("]);
}

#[test]
fn a_placeholder_is_a_gap_and_a_common_real_value_is_not() {
    let columns = |remainder: usize| {
        format!(
            "forename, born, street, CASE WHEN id % 7 = {remainder} THEN 'Qq Qq' ELSE surname END AS surname,
             CASE WHEN id % 8 < 4 THEN 'capital' ELSE town END AS town"
        )
    };
    let session = linked(&columns(0), &columns(1));
    assert_says(&session, &["gaps => ['qq qq']", "Placeholders, taken as gaps: 'qq qq' in surname"]);
    assert!(!choice(&session).contains("capital"), "{}", choice(&session));
}

/// With so little to go by, most sure pairs are sure only because they agree on a rare forename.
#[test]
fn a_common_forename_is_no_placeholder_where_few_columns_are_compared() {
    let (random, session) = (&mut Rng::with_seed(2), Session::new());
    let person = |entity: usize| {
        let forename = common_word(random, 0, 300);
        (entity, vec![forename, word(1000 + random.usize(..30_000)), random.lowercase().to_string()])
    };
    let people: Vec<Row> = (0..43_000).map(person).collect();
    add_table(&session, "a", &people[..4000]);
    add_table(&session, "b", &people[3000..]);
    session.rows("SELECT * FROM PRL_TRAIN(a, b, ignore => [entity])");
    assert!(!choice(&session).contains("Placeholders"), "{}", choice(&session));
}

#[test]
fn a_year_and_a_height_are_numbers_whatever_their_names() {
    let dice =
        (1..=4).map(|die| format!("ascii(substr(md5(id || ' {die}'), 1, 1)) % 10")).collect::<Vec<_>>().join(" + ");
    let [year, day] = ["year", "day"].map(|part| format!("CAST(date_part('{part}', born) AS INT)"));
    let columns = format!("forename, surname, street, {year} AS year_posted, 150 + {dice} AS c, {day} AS d");
    assert_says(&linked(&columns, &columns), &["number(year_posted, [1, 3])", "number(c, [1, 3])", "exact(d)"]);
}

#[test]
fn pseudonyms_are_compared_byte_for_byte() {
    let hash = |column: &str| format!("md5({column}) AS {column}");
    let columns = format!("{}, {}, born, town", hash("forename"), hash("surname"));
    assert_says(
        &linked(&columns, &columns),
        &["exact(forename, normalize => 'none')", "exact(surname, normalize => 'none')"],
    );
}

#[test]
fn inputs_that_share_only_households_give_next_to_no_links() {
    for columns in [ALL, RENAMED, CUT_UP] {
        let session = with_links(
            &format!("SELECT id, {ALL} FROM x WHERE id % 2 = id / 2 % 2"),
            &format!("SELECT id, {columns} FROM y WHERE id % 2 <> id / 2 % 2"),
        );
        let links: usize = session.rows("SELECT count(*) FROM links WHERE status = 'link'")[0].parse().unwrap();
        assert!(links <= 5, "{links} links after {}", choice(&session));
    }
}

#[test]
fn the_printed_choice_a_saved_model_and_another_row_order_give_the_same() {
    assert_reproducible(&linked(ALL, CUT_UP));
}

/// The session must be one of [`linked`].
pub fn assert_reproducible(session: &Session) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json").display().to_string();
    session.rows(&format!("COPY (SELECT * FROM PRL_TRAIN(a, b)) TO '{path}'"));
    let pairs = |from: &str| session.sorted_rows(&format!("SELECT a_id, b_id, weight, probability FROM {from}"));
    let choice = choice(session);
    let [a, b] = ["a", "b"].map(|table| format!("(SELECT * FROM {table} ORDER BY md5(CAST(id AS TEXT)) LIMIT 9999)"));
    for call in [
        format!("PRL_LINK(a, b, {})", choice.trim_start_matches("Chosen: ").lines().next().unwrap()),
        format!("PRL_LINK(a, b, model => '{path}')"),
        format!("PRL_LINK({a}, {b})"),
    ] {
        assert_same_rows(&pairs(&call), &pairs("links"), &call);
    }
}
