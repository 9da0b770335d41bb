//! Inputs that hold one fact in different forms, or several values of it, linked without arguments.

use crate::support::assert_same_rows;
use crate::two_files::{ALL, assert_reproducible, assert_says, choice, couples, linked, with_links};

const NAMES: &str = "forename, surname, town";
/// A number of nine digits for each person.
const NUMBER: &str = "CAST(100000000 + id * 104729 % 899999999 AS TEXT)";
const VISIT: &str = "CAST(CAST(15000 + id * 7919 % 3000 AS INT) AS DATE)";

#[test]
fn an_age_goes_with_a_birth_date() {
    let age = |year: &str| format!("CAST({year} - date_part('year', born) - id % 2 AS INT) AS age");
    let on_visit = format!("{NAMES}, street, {VISIT} AS visit, {}", age(&format!("date_part('year', {VISIT})")));
    let session = linked(&on_visit, ALL);
    assert_says(&session, &["number(birth_year(age, visit) = year_of(born), [1, 3])"]);
    assert_reproducible(&session);
    assert_says(&linked(ALL, &format!("{NAMES}, street, {}", age("2020"))), &["year_of(born) = birth_year(age, 20"]);
}

#[test]
fn a_birth_date_that_is_mostly_empty_does_not_keep_an_age_from_its_partner() {
    let age = "CAST(2020 - date_part('year', born) - id % 2 AS INT) AS age";
    for name in ["born", "birthday"] {
        let session = linked(&format!("{NAMES}, street, CASE WHEN id % 8 = 0 THEN born END AS {name}, {age}"), ALL);
        assert_says(&session, &["number(birth_year(age, 20", &format!("date({name}")]);
        assert_reproducible(&session);
    }
}

#[test]
fn the_first_or_last_digits_go_with_the_whole_number() {
    let whole = format!("{NAMES}, {NUMBER} AS number");
    let session = linked(&format!("{NAMES}, 'XXX-XX-' || right({NUMBER}, 4) AS masked"), &whole);
    assert_says(&session, &["last_digits(masked, 4) = last_digits(number, 4)"]);
    assert_reproducible(&session);
    let some_whole = format!("{NAMES}, CASE WHEN id % 4 = 0 THEN {NUMBER} ELSE left({NUMBER}, 5) END AS number");
    assert_says(&linked(&some_whole, &whole), &["(first_digits(number, 5, 9)"]);
}

#[test]
fn an_initial_goes_with_a_forename() {
    let session = linked("upper(left(forename, 1)) || '.' AS first, surname, born, street", ALL);
    assert_says(&session, &["exact(initial(first) = initial(forename))"]);
    let short = "left(forename, 1) || '. ' || surname AS name, street, town";
    assert_says(&linked(&format!("{short}, born"), ALL), &["initial(given_names(name)) = initial(forename)"]);
    // Nothing tells spouses with one initial apart here, so only the choice is checked.
    let whole = "SELECT id, forename || ' ' || surname AS name, street, town FROM y";
    assert_says(&with_links(&format!("SELECT id, {short} FROM x"), whole), &["exact(initial(given_names(name))"]);
}

#[test]
fn a_year_of_two_digits_goes_with_a_date() {
    let session = linked(&format!("{NAMES}, street, substr(CAST(born AS TEXT), 3, 2) AS yy"), ALL);
    assert_says(&session, &["last_digits(yy, 2) = last_digits(year_of(born), 2)"]);
}

#[test]
fn dates_and_years_that_lie_close_are_paired() {
    let later = format!("CAST(CAST({VISIT} AS INT) + CAST(id % 4 + 1 AS INT) AS DATE)");
    let session = linked(&format!("{NAMES}, {VISIT} AS paid"), &format!("{NAMES}, {later} AS posted"));
    assert_says(&session, &["days(paid = posted, [2, 4, 8, 16])"]);
    let year =
        |name: &str, error: &str| format!("{NAMES}, street, CAST(date_part('year', born) + {error} AS INT) AS {name}");
    assert_says(&linked(&year("stated", "id % 5 - 2"), &year("recorded", "0")), &["number(stated = recorded, [1, 3])"]);
}

#[test]
fn a_line_goes_with_its_parts_and_its_short_forms_are_learned() {
    let line = "forename, born, replace(street, ' street', ' st') || ', ' || town AS address";
    let parts =
        "forename, born, town, split_part(street, ' ', 1) AS house, substr(street, strpos(street, ' ') + 1) AS road";
    let session = linked(line, parts);
    assert_says(&session, &["text(address = join_words(house, road, town), short_forms => ['street' = 'st'])"]);
    assert_reproducible(&session);
}

#[test]
fn lists_fields_and_cells_of_several_values_are_found() {
    let mail = |number: &str| format!("'u' || (id * 31 + {number}) || '@mail.example'");
    let left = format!("{{given: forename, family: surname}} AS name, {} AS mail, {NUMBER} AS phone", mail("id % 2"));
    let right = format!(
        "forename, surname, [{{kind: 'home', address: {}}}, {{kind: 'work', address: {}}}] AS mails,
         CASE WHEN id % 3 = 0 THEN reverse({NUMBER}) || '; ' ELSE '' END || {NUMBER} AS phone",
        mail("0"),
        mail("1")
    );
    let session = linked(&left, &right);
    assert_says(&session, &["proper_name(name.family = surname", "email(mail = mails.address)", "split => ';')"]);
    assert_reproducible(&session);
}

#[test]
fn two_numbers_in_either_order_are_one_list() {
    let numbers = |[first, second]: [&str; 2]| format!("{NAMES}, {first} AS home, {second} AS mobile");
    let other = format!("reverse({NUMBER})");
    let swapped =
        [[NUMBER, &other], [&other, NUMBER]].map(|[a, b]| format!("CASE WHEN id % 3 = 0 THEN {b} ELSE {a} END"));
    let session = linked(&numbers([NUMBER, &other]), &numbers([&swapped[0], &swapped[1]]));
    assert!(choice(&session).contains("damerau(list_of("), "{}", choice(&session));
}

#[test]
fn aliases_count_although_no_match_shows_them() {
    let session = couples();
    let alias = "CASE WHEN id % 2 = 0 THEN join_words(lag(forename, 7) OVER (ORDER BY id), surname) END";
    session.rows(&format!(
        "CREATE TABLE listed AS SELECT id, forename, surname, born, {alias} AS aka FROM y WHERE id > 1200"
    ));
    session.rows("SELECT * FROM PRL_TRAIN((SELECT id, forename, surname, born FROM x WHERE id < 1200), listed)");
    assert_says(&session, &["join_words(forename, surname) = list_of(join_words(forename, surname), aka)"]);
}

#[test]
fn names_in_another_script_are_paired_and_compared() {
    let arabic = |column: &str| format!("translate({column}, 'bcdfgjklmnpqrstxzhaeiouvwy', 'بكدفججكلمنپقرستسزه')");
    let left = format!(
        "{} AS ism, {} AS laqab, translate(CAST(born AS TEXT), '0123456789', '٠١٢٣٤٥٦٧٨٩') AS milad",
        arabic("forename"),
        arabic("surname")
    );
    let session = linked(&left, "forename, surname, born");
    assert_says(&session, &["proper_name(ism = forename, normalize => 'consonants'", "date(milad = born)"]);

    let chinese =
        "substr('王李张刘陈杨黄赵吴周', id % 10 + 1, 1) || substr('明华伟芳军丽强敏静磊', id / 10 % 10 + 1, 1)";
    let pinyin = "['Wang', 'Li', 'Zhang', 'Liu', 'Chen', 'Yang', 'Huang', 'Zhao', 'Wu', 'Zhou'][id % 10 + 1] || ' '
        || ['Ming', 'Hua', 'Wei', 'Fang', 'Jun', 'Li', 'Qiang', 'Min', 'Jing', 'Lei'][id / 10 % 10 + 1]";
    let session = linked(&format!("{chinese} AS xingming, born, town"), &format!("{pinyin} AS name, born, town"));
    assert_says(&session, &["proper_name(xingming = name, normalize => 'pinyin')"]);
}

#[test]
fn a_column_that_would_tell_rivals_apart_is_named() {
    let session = couples();
    session.rows("SELECT * FROM PRL_TRAIN((SELECT id, surname, street, md5(forename) AS token FROM x), (SELECT id, surname, street, forename FROM y))");
    let warnings = session.messages.warnings.lock().unwrap().join("\n");
    assert!(
        warnings.contains("forename is left out, and would tell rivals apart") && warnings.contains("(token)"),
        "{warnings}"
    );
}

#[test]
fn the_rows_of_one_entity_are_no_rivals() {
    let session = couples();
    session.rows("CREATE TABLE rows AS SELECT id * 2 AS row_id, id AS person, forename, surname, born FROM y
        UNION ALL SELECT id * 2 + 1 AS row_id, id AS person, CASE WHEN id % 3 = 0 THEN reverse(forename) ELSE forename END, surname, born FROM y");
    let links = "PRL_LINK((SELECT id, forename, surname, born FROM x), rows, entity => person, top_k => 3)";
    let sql = format!(
        "SELECT count(*) FILTER (WHERE a_id = b_person AND NOT tied), count(*) FROM {links} WHERE status = 'link'"
    );
    let counts = Vec::from_iter(session.rows(&sql)[0].split(' ').map(|count| count.parse::<f64>().unwrap()));
    let matches: f64 = session.rows("SELECT count(*) FROM x JOIN y USING (id)")[0].parse().unwrap();
    assert!(2.0 * counts[0] / (counts[1] + matches) >= 0.95, "{counts:?} of {matches}");
    assert_says(&session, &["person (ignored)"]);
}

#[test]
fn three_sources_need_no_mapping_and_the_printed_selects_give_the_same() {
    let session = couples();
    session.rows("CREATE TABLE a AS SELECT id, forename, surname, born, street, sex FROM x");
    session.rows(
        "CREATE TABLE b AS SELECT id AS row_id, surname || ', ' || forename AS name, to_char(born, '%m/%d/%Y') AS dob,
        street AS address, town, CASE sex WHEN 'm' THEN 1 ELSE 2 END AS gender FROM y WHERE id % 4 < 3",
    );
    session.rows("CREATE TABLE c AS SELECT id, {given: forename, family: surname} AS person, to_char(born, '%d/%m/%Y') AS geboren,
        [street] AS streets, town AS ort FROM y WHERE id % 4 > 0");
    session.rows("CREATE TABLE united AS SELECT * FROM PRL_UNION(a, b, c)");
    session.expect(
        "SELECT count(DISTINCT source) FILTER (WHERE forename || surname || born IS NOT NULL AND street[1] IS NOT NULL),
            count(DISTINCT source) FILTER (WHERE town IS NOT NULL), count(DISTINCT sex) FROM united",
        &["3 2 2"],
    );
    let printed = choice(&session).trim_start_matches("Chosen: ").to_owned();
    assert_same_rows(&session.sorted_rows(&printed), &session.sorted_rows("SELECT * FROM united"), &printed);
    session.rows("CREATE TABLE clusters AS SELECT cluster_id, split_part(record_id, ':', 2) AS person FROM PRL_CLUSTER(PRL_UNION(a, b, c))");
    let pairs = |by: &str| -> f64 {
        session.rows(&format!("SELECT sum(n * (n - 1)) FROM (SELECT count(*) AS n FROM clusters GROUP BY {by})"))[0]
            .parse()
            .unwrap()
    };
    let f1 = 2.0 * pairs("cluster_id, person") / (pairs("cluster_id") + pairs("person"));
    assert!(f1 >= 0.97, "F1 is {f1} after {printed}");
}
