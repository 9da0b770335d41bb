//! Chosen comparisons, learned weights, and the functions around them, on the files of `linkage sample`.

use crate::made_up::{add_table, households, some_with_errors};
use crate::support::{Program, Session, assert_same_rows};

/// The sample as `reports`, `registry` and `truth`.
fn sample(rows: usize) -> (Program, Session) {
    let program = Program::with_sample(rows);
    let table = |(name, file): (&str, &str)| {
        format!("CREATE TABLE {name} AS SELECT * FROM '{}/sample/{file}.parquet'", program.folder().display())
    };
    let session = Session::after(
        &[("reports", "reports"), ("registry", "registry"), ("truth", "true_links")].map(table).join(";"),
    );
    (program, session)
}

fn f1(session: &Session, call: &str) -> f64 {
    let links = format!("(SELECT * FROM {call} WHERE status = 'link')");
    session.rows(&format!("SELECT f1 FROM MATCH_QUALITY({links}, truth) ORDER BY threshold LIMIT 1"))[0]
        .parse()
        .unwrap()
}

#[test]
fn no_arguments_link_well_and_the_printed_choice_gives_the_same() {
    let (_program, session) = sample(10_000);
    assert!(f1(&session, "PRL_LINK(reports, registry)") > 0.99);
    let notice = session.messages.notices.lock().unwrap()[0].clone();
    let (chosen, left_out) = notice.trim_start_matches("Chosen: ").split_once('\n').unwrap();
    assert!(
        chosen.contains("proper_name(surname1, moved_from => [birth_name1])") && left_out.contains("id (the key)"),
        "{notice}"
    );
    let link = |arguments: &str| {
        session
            .sorted_rows(&format!("SELECT a_id, b_id, weight, probability FROM PRL_LINK(reports, registry{arguments})"))
    };
    assert_same_rows(&link(&format!(", {chosen}")), &link(""), chosen);
}

/// A tenth of the applicants have a new street, town and postcode, and some of those also lack a name or a birth date.
#[test]
fn a_few_who_move_are_clustered_among_many_who_stay() {
    let (program, session) = sample(30_000);
    let file = |name: &str| format!("'{}/sample/{name}.parquet'", program.folder().display());
    let [residents, applicants] = ["residents", "applicants"].map(file);
    let everyone = format!("SELECT * FROM {residents} UNION ALL SELECT * REPLACE (-1 - id AS id) FROM {applicants}");
    session.rows(&format!("CREATE TABLE c AS SELECT id, cluster_id FROM PRL_CLUSTER(({everyone}))"));
    let pairs = "(SELECT -1 - a.id AS a_id, b.id AS b_id, 1.0 AS weight, 'link' AS status
                  FROM c a JOIN c b ON a.cluster_id = b.cluster_id AND a.id < b.id)";
    let f1 = f1(&session, pairs);
    assert!(f1 > 0.99, "F1 is {f1}");
}

/// The first sample of a table this large holds hardly any of them.
#[test]
fn names_that_seldom_change_places_are_noticed() {
    let (_program, session) = sample(50_000);
    let swapped = |own: &str, other: &str| {
        format!("CASE WHEN id % 100 = 1 AND forename2 IS NOT NULL THEN {other} ELSE {own} END AS {own}")
    };
    let columns = [swapped("forename1", "forename2"), swapped("forename2", "forename1")].join(", ");
    session.rows(&format!("SELECT * FROM PRL_TRAIN((SELECT * REPLACE ({columns}) FROM reports), registry)"));
    let notice = session.messages.notices.lock().unwrap()[0].clone();
    assert!(notice.contains("proper_name(forename1, moved_from => [forename2])"), "{notice}");
}

#[test]
fn a_model_does_not_depend_on_row_order_or_settings_and_gives_the_same_when_saved() {
    let (program, session) = sample(5000);
    let path = program.folder().join("model.json").display().to_string();
    let shuffled =
        |table: &str| format!("(SELECT * EXCLUDE (id) FROM {table} ORDER BY md5(CAST(id AS TEXT)) LIMIT 99999)");
    let model =
        session.rows("SELECT * FROM PRL_TRAIN(reports, registry, block => [surname1, (birth_day, birth_year)])");
    session.use_backend(("opencl", "exhaustive"));
    session.rows("SET datafusion.execution.target_partitions = 5");
    assert_eq!(
        session.rows(&format!(
            "SELECT * FROM PRL_TRAIN({}, {}, block => [surname1, (birth_day, birth_year)])",
            shuffled("reports"),
            shuffled("registry")
        )),
        model
    );

    session.use_backend(("native", "auto"));
    session.rows(&format!("COPY (SELECT * FROM PRL_TRAIN(reports, registry, ignore => [gender], block => [surname1, forename1])) TO '{path}'"));
    let link = |arguments: &str| {
        session.sorted_rows(&format!(
            "SELECT a_id, b_id, weight, probability, status, stage FROM PRL_LINK(reports, registry, {arguments})"
        ))
    };
    assert_same_rows(
        &link(&format!("model => '{path}'")),
        &link("ignore => [gender], block => [surname1, forename1]"),
        "saved",
    );
    session.expect(
        &format!(
            "SELECT count(*) > 20, bool_and(abs(weight) < 40), bool_or(field = 'gender') FROM PRL_MODEL('{path}')"
        ),
        &["true true false"],
    );
}

/// From this size on, learning starts with a pilot sample. That one is too thin to show the left side's duplicates.
#[test]
fn a_large_registry_is_linked_and_repeated_reports_are_no_rivals() {
    let (session, random) = (Session::new(), &mut fastrand::Rng::with_seed(1));
    let registry = households(random, 200_000, 1);
    let reported = some_with_errors(random, &registry, 0.06, [0.0; 2]);
    let reports = [(); 2].map(|()| some_with_errors(random, &reported, 1.0, [0.04, 0.02])).concat();
    add_table(&session, "a", &reports);
    add_table(&session, "b", &registry);
    let links = "PRL_LINK(a, b, ignore => [entity]) WHERE status = 'link'";
    let counts = format!(
        "count(*) FILTER (WHERE a_entity = b_entity) > 0.98 * {0}, count(*) FILTER (WHERE a_entity <> b_entity) < 0.002 * {0}",
        reports.len()
    );
    session.expect(&format!("SELECT {counts} FROM {links}"), &["true true"]);
}

/// So few repeats do not show in a sample, which must not be taken as proof that there are none.
#[test]
fn a_few_repeated_rows_on_either_side_keep_their_links() {
    let (session, random) = (Session::new(), &mut fastrand::Rng::with_seed(2));
    let people = households(random, 30_000, 1);
    add_table(&session, "a", &some_with_errors(random, &people, 0.7, [0.02; 2]));
    add_table(&session, "b", &people);
    let repeated = |table: &str, entity: usize| {
        let again = format!("SELECT * REPLACE (-1 - id AS id, NULL AS c4) FROM {table} WHERE entity % 2000 = {entity}");
        format!("(SELECT * FROM {table} UNION ALL {again})")
    };
    let inputs = format!("{}, {}", repeated("a", 0), repeated("b", 1));
    session.expect(
        &format!("SELECT inputs['left']['duplicates'] > 0, inputs['right']['duplicates'] > 0 FROM PRL_TRAIN({inputs}, ignore => [entity])"),
        &["true true"],
    );
    let linked = "count(*) FILTER (WHERE status = 'link' AND a_entity = b_entity)";
    session.expect(
        &format!("SELECT count(*) > 20, {linked} >= 0.95 * count(*) FROM PRL_LINK({inputs}, ignore => [entity]) WHERE a_entity % 2000 < 2"),
        &["true true"],
    );
}

#[test]
fn a_model_does_not_depend_on_the_order_of_the_columns() {
    let (_program, session) = sample(3000);
    let columns = ["id", "surname1", "forename1", "birth_name1", "birth_year", "gender", "municipality"];
    let models = |[left, right]: [&[&str]; 2]| {
        let [left, right] = [left, right].map(|columns| columns.join(", "));
        let (a, b) = (format!("SELECT {left} FROM reports"), format!("SELECT {right} FROM registry"));
        let renamed = format!(
            "({a}), (SELECT {} FROM registry)",
            right.replace("surname1", "surname1 AS z").replace("forename1", "forename1 AS y")
        );
        let one_table = format!("(SELECT * REPLACE (-id AS id) FROM ({a}) UNION ALL BY NAME {b})");
        [format!("({a}), ({b})"), renamed, one_table]
            .map(|inputs| session.rows(&format!("SELECT * FROM PRL_TRAIN({inputs})")))
    };
    let (expected, random) = (models([&columns; 2]), &mut fastrand::Rng::with_seed(1));
    for _ in 0..2 {
        let [mut left, mut right] = [columns; 2];
        [&mut left, &mut right].into_iter().for_each(|columns| random.shuffle(columns));
        assert_eq!(models([&left, &right]), expected);
    }
}

#[test]
fn a_wide_export_is_compared_by_its_telling_columns() {
    let (_program, session) = sample(3000);
    let export = |table: &str| {
        let random = |salt: usize| format!("ascii(md5('{table} {salt} ' || id))");
        let flags: String = (0..90).map(|number| format!(", {} % 3 AS flag{number}", random(number))).collect();
        format!("(SELECT *{flags}, '0' || (1 + {} % 9) || '/10/2018' AS loaded FROM {table})", random(99))
    };
    let inputs = format!("{}, {}", export("reports"), export("registry"));
    assert!(f1(&session, &format!("PRL_LINK({inputs}, block => [surname1, forename1, birth_year])")) > 0.98);
    let notice = session.messages.notices.lock().unwrap()[0].clone();
    let (chosen, left_out) = notice.split_once("Left out").unwrap();
    assert!(!chosen.contains("flag") && chosen.contains("gender"), "{notice}");
    assert!(left_out.contains("flag89") && left_out.contains("loaded (it tells little"), "{notice}");
}

#[test]
fn a_telling_date_that_reads_both_ways_is_not_left_out() {
    let (_program, session) = sample(3000);
    let people = |table: &str| {
        format!("(SELECT id, surname1, forename1, '1/' || birth_month || '/' || birth_year AS born FROM {table})")
    };
    session
        .refuses(&format!("SELECT * FROM PRL_LINK({}, {})", people("reports"), people("registry")), &["to_date(born"]);
}

#[test]
fn given_chances_stay_as_they_are() {
    let (_program, session) = sample(3000);
    let train = "PRL_TRAIN(reports, registry, compare => [exact(gender, m => 0.75), name(surname1), name(forename1), exact(municipality)])";
    session.expect(&format!("SELECT comparisons[1]['levels'][1]['m'], comparisons[4]['levels'][1]['m'] BETWEEN 0.8 AND 0.97 FROM {train}"), &["0.75 true"]);
}

#[test]
fn columns_are_told_apart_by_their_values() {
    let (_program, session) = sample(3000);
    session.rows(
        "CREATE TABLE t AS SELECT id, surname1 AS c1, forename1 AS c2, forename1 || ' ' || surname1 AS c3,
             birth_day || '.' || birth_month || '.' || birth_year AS c4, lower(forename1) || id || '@mail.example' AS c5,
             'AB' || (id % 40) || ' ' || (id % 9) || 'XY' AS c6, 1000000 + id * 37 AS c7, gender AS c8,
             to_hex(id * 7919) || 'th road past the old ' || md5(surname1) AS c9, 'same' AS c10, NULL AS c11, id / 7.0 AS c12, [id, 1, 2] AS c13,
             50 + id / 999.0 AS lat, id % 90 / 7.0 AS lon FROM registry",
    );
    session.rows("SELECT * FROM PRL_TRAIN(t, (SELECT *, 1 AS extra FROM t))");
    assert_eq!(
        session.messages.notices.lock().unwrap()[0],
        "Chosen: compare => [proper_name(c1), number(c12, [1, 10]), overlap(c13), proper_name(c2), date(c4), email(c5), \
         postcode(c6, normalize => 'identifier'), damerau(c7, [1, 2]), exact(c8), text(c9), \
         distance_km(lat, lon, [0.1, 1, 10]), numbers(c9), text(c1, c2, c7, c9), \
         numbers(c1, c2, c7, c9)]\n\
         Left out: id (the key), extra (only on the right), c10 (one value in all rows), c11 (empty on one side), c3 (other columns hold its words)"
    );
}

#[test]
fn neighbours_who_share_postcode_town_and_region_are_not_linked() {
    let (_program, session) = sample(4000);
    let at_home = |key: &str| {
        format!(
            "surname1, forename1, birth_year, 10000 + {key} % 400 AS zip, md5(CAST({key} % 200 AS TEXT)) AS town, {key} % 40 AS region"
        )
    };
    session.rows(&format!("CREATE TABLE b AS SELECT id, {} FROM registry", at_home("id")));
    session.rows(&format!(
        "CREATE TABLE a AS SELECT id, {} FROM reports LEFT JOIN truth ON id = report_id",
        at_home("coalesce(patient_id, id)")
    ));
    assert!(f1(&session, "PRL_LINK(a, b)") > 0.98);
}

#[test]
fn people_of_one_household_are_not_linked() {
    let (_program, session) = sample(9000);
    session.rows(
        "CREATE TABLE people AS SELECT p.id, p.forename1, p.gender, head.surname1, 'house ' || md5(CAST(head.id AS TEXT)) AS address, head.municipality,
             CASE WHEN p.id % 4 = 0 THEN p.birth_year END AS year
         FROM registry p JOIN registry head ON head.id = p.id / 3 + 1",
    );
    let call = "PRL_LINK((SELECT * FROM people WHERE id % 5 < 3), (SELECT * FROM people WHERE id % 5 > 1))";
    // A fifth of the people are on both sides.
    session.expect(&format!("SELECT count(*) FILTER (WHERE a_id = b_id) > 1600, count(*) FILTER (WHERE a_id <> b_id) < 40 FROM {call} WHERE status = 'link'"), &["true true"]);
}

#[test]
fn people_of_one_town_are_not_clustered() {
    let (_program, session) = sample(4000);
    let place = |key: &str| format!("translate(left(md5({key}), 8), '0123456789', 'ghijklmnop')");
    session.rows(&format!(
        "CREATE TABLE people AS SELECT id, forename1 || ' ' || surname1 AS full_name, gender,
             birth_year || '-' || birth_month || '-' || birth_day AS born, 10000 + id % 400 AS zip, {} AS town, {} AS county
         FROM registry",
        place("'town' || (id % 200)"),
        place("'county' || (id % 50)"),
    ));
    let with_duplicates = "(SELECT * FROM people UNION ALL SELECT * REPLACE (-id AS id) FROM people WHERE id < 400)";
    session.expect(&format!("SELECT count(DISTINCT cluster_id) FROM PRL_CLUSTER({with_duplicates})"), &["4000"]);
}

#[test]
fn inputs_without_a_match_give_no_link_and_a_warning() {
    let (_program, session) = sample(4000);
    session.expect("SELECT count(*) FROM PRL_LINK((SELECT * FROM registry WHERE id <= 2000), (SELECT * FROM registry WHERE id > 2000)) WHERE status = 'link'", &["0"]);
    assert!(session.messages.warnings.lock().unwrap().iter().any(|warning| warning.contains("nothing to learn")));
}

#[test]
fn one_table_is_deduplicated_without_arguments() {
    let (_program, session) = sample(5000);
    session.rows("CREATE TABLE t AS SELECT *, 0 AS cluster_id FROM registry UNION ALL SELECT * REPLACE (-id AS id), 1 FROM reports");
    session.rows("CREATE TABLE clusters AS SELECT * FROM PRL_CLUSTER(t)");
    session
        .expect("SELECT count(*), count(DISTINCT id), bool_and(cluster_id <= id) FROM clusters", &["6000 6000 true"]);
    let sql = "SELECT count(patient_id) > 590, count(*) - count(patient_id) < 4
               FROM clusters LEFT JOIN truth ON (id = patient_id AND cluster_id = -report_id) WHERE id > 0 AND cluster_size > 1";
    session.expect(sql, &["true true"]);
}

#[test]
fn blocks_are_counted_as_joins_count_them() {
    let (_program, session) = sample(3000);
    let rules = [
        "a.birth_year = b.birth_year AND a.gender = b.gender",
        "a.municipality = b.municipality",
        "a.birth_year = b.birth_year",
    ];
    let count = |condition: &str| {
        session.rows(&format!("SELECT count(*) FROM reports a JOIN registry b ON {condition}")).concat()
    };
    let expected = (0..3).map(|index| {
        let is_new: String = rules[..index].iter().map(|rule| format!(" AND ({rule}) IS NOT TRUE")).collect();
        let is_lost: String = rules[..=index].iter().map(|rule| format!(" AND ({}) IS NOT TRUE", rule.replace('.', "_"))).collect();
        let lost = session.rows(&format!("SELECT count(*) FROM PRL_LINK(reports, registry, model => 'ekr', block => [], upper => 20) WHERE status = 'link'{is_lost}"));
        format!("{} {} {} {}", index + 1, count(rules[index]), count(&format!("{}{is_new}", rules[index])), lost[0])
    });
    let call = "PRL_BLOCKS(reports, registry, model => 'ekr', upper => 20, block => [(birth_year, gender), municipality, birth_year])";
    assert_eq!(
        session.sorted_rows(&format!("SELECT stage, pairs, new_pairs, links_lost FROM {call}")),
        expected.collect::<Vec<_>>()
    );
    assert_eq!(
        session.rows(&format!("SELECT rule, largest_block FROM {call} WHERE stage = 2")),
        session.rows("SELECT 'municipality', count(*) FROM reports JOIN registry USING (municipality) GROUP BY municipality ORDER BY 2 DESC LIMIT 1"),
    );
}

#[test]
fn explain_lists_the_steps_and_times_each() {
    let program = crate::support::Program::with_sample(2000);
    let link = "EXPLAIN ANALYZE SELECT a_id FROM PRL_LINK('sample/reports.parquet', 'sample/registry.parquet'";
    let learned = program.succeed(&["-c", &format!("{link})")]);
    let words =
        ["steps=build > train > search > resolve", "build_time=", "train_time=", "search_time=", "resolve_time="];
    assert!(words.iter().all(|word| learned.contains(word)), "{learned}");
    let given = program.succeed(&["-c", &format!("{link}, model => 'ekr')")]);
    assert!(given.contains("steps=build > search,") && !given.contains("train_time"), "{given}");

    let on_device = program.succeed(&["-c", "SET linkage.device = 'opencl'", "-c", &format!("{link})")]);
    for metric in ["launches=", "kernel_time=", "bytes_sent="] {
        assert!(on_device.contains(metric) && !on_device.contains(&format!("{metric}0")), "{on_device}");
        assert!(!learned.contains(metric), "{learned}");
    }
}
