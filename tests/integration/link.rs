//! `PRL_LINK` on cases that are worked out by hand.

use crate::support::Session;

fn people() -> Session {
    Session::after(
        "CREATE TABLE a (id INT, name TEXT, town TEXT) AS VALUES (1, ' WOLF ', 'Gera'), (2, 'Voß', 'Fu\u{308}rth'), (3, 'Neu', NULL), (4, '', ' ');
         CREATE TABLE b (id INT, name TEXT, town TEXT) AS VALUES
            (9, 'Wolf', 'Gera'), (8, 'wolf', 'Gera'), (7, 'VOSS', 'Fürth'), (6, 'Adam', 'Hof'), (5, 'Berg', 'Hof'),
            (4, 'Cole', 'Hof'), (3, 'Dahl', 'Hof'), (2, 'Ernst', 'Hof'), (1, NULL, NULL)",
    )
}

fn link(arguments: &str) -> String {
    format!(
        "PRL_LINK(a, b, compare => [exact(name, m => 0.5), exact(town, m => 0.5)], lower => 1, upper => 3{arguments})"
    )
}

#[test]
fn weights_follow_frequencies_after_trimming_and_folding() {
    // Of 8 values, wolf and Gera are 2, and Voß and Fürth are 1.
    people().expect(
        &format!(
            "SELECT a_id, b_id, weight, probability, status, match_rank, tied, stage FROM {}",
            link(", prior => 0.2")
        ),
        &[
            "1 8 2.0 0.5 possible_link 1 true -",
            "2 7 4.0 0.8 link 1 false -",
            "3 - - - non_link - - -",
            "4 - - - non_link - - -",
        ],
    );
}

#[test]
fn default_thresholds_are_the_weights_of_probability_one_and_nine_tenths() {
    let sql = "SELECT DISTINCT status, probability > 0.9, probability >= 0.1
               FROM PRL_LINK(a, b, compare => [exact(name, m => 0.95), exact(town, m => 0.95)], prior => 0.2, min_weight => -99, top_k => 'all')";
    people().expect(sql, &["link true true", "non_link false false", "possible_link false true"]);
}

#[test]
fn details_name_each_level() {
    let sql = format!(
        "SELECT a_id, d['field'], d['level'], round(d['weight'], 3) FROM (SELECT a_id, unnest(details) AS d FROM {} WHERE a_id IN (2, 3) AND b_id = 7)",
        link(", details => true, top_k => 'all', min_weight => -9")
    );
    people().expect(&sql, &["2 name exact 2.0", "2 town exact 2.0", "3 name else -0.83", "3 town missing 0.0"]);
}

#[test]
fn u_can_be_given_or_the_same_for_all_values() {
    let session = people();
    let weights = |exact: &str| {
        session.sorted_rows(&format!(
            "SELECT round(weight, 3) FROM PRL_LINK(a, b, compare => [exact(name, m => 0.5, {exact})], min_weight => -9, top_k => 'all') WHERE a_id = 1 AND b_id IN (8, 6)"
        ))
    };
    assert_eq!(weights("u => 0.0625, frequency => false"), ["-0.907", "3.0"]);
    assert_eq!(weights("u => 0.0625"), ["-0.907", "1.0"]);
    // Two of the 8 names agree with chance 10/64.
    assert_eq!(weights("frequency => false"), ["-0.755", "1.678"]);
}

#[test]
fn given_frequencies_replace_counted_ones() {
    let session = people();
    let with = |rows: &str| {
        format!(
            "SELECT a_id, weight FROM {} WHERE a_id < 3",
            link(&format!(", frequencies => (SELECT * FROM (VALUES {rows}) AS f (field, value, u, m))"))
        )
    };
    session.expect(&with("('NAME', 'Wolf ', 0.125, NULL)"), &["1 3.0", "2 4.0"]);
    session.expect(&with("('name', 'wolf', 0.125, 0.25), ('name', NULL, 0.03125, NULL)"), &["1 2.0", "2 6.0"]);
    session.refuses(&with("('nme', 'wolf', 0.1, NULL)"), &["nme", "name, town"]);
    session.refuses(&with("('name', 'wolf', 0, NULL)"), &["u for name in row 1", "above 0"]);
    session.refuses(&with("('name', 'wolf', NULL, NULL)"), &["u is NULL"]);
    session.refuses(&with("('name', 'wolf', 0.1, NULL), ('name', 'WOLF', 0.2, NULL)"), &["two different rows"]);
}

#[test]
fn values_are_equal_across_types() {
    let session = Session::new();
    let levels = |left: &str, right: &str| {
        session.rows(&format!(
            "SELECT details[1]['level'] FROM PRL_LINK((SELECT {left} AS v), (SELECT {right} AS v), compare => [exact(v, m => 0.9)], min_weight => -9, details => true)"
        ))
    };
    for (left, right, level) in [
        ("7", "'07'", "exact"),
        ("' 7.0'", "arrow_cast(7, 'UInt8')", "exact"),
        ("7.5", "CAST(7.5 AS DECIMAL(9, 3))", "exact"),
        ("arrow_cast(0.1, 'Float32')", "0.1", "exact"),
        ("1e21", "'1000000000000000000000'", "exact"),
        ("'7'", "'07'", "else"),
        ("9007199254740993", "'9007199254740992'", "else"),
        ("7", "'seven'", "else"),
        ("CAST('NaN' AS DOUBLE)", "CAST('NaN' AS DOUBLE)", "missing"),
        ("'NaN'", "'nan'", "exact"),
        ("NULL", "1", "missing"),
        ("DATE '1970-03-02'", "TIMESTAMP '1970-03-02 00:00:00'", "exact"),
        ("DATE '1970-03-02'", "'1970-03-02'", "exact"),
        ("true", "'TRUE'", "exact"),
        (
            "arrow_cast('A long name, not inlined', 'Dictionary(Int8, Utf8)')",
            "arrow_cast('a long name, not inlined', 'LargeUtf8')",
            "exact",
        ),
    ] {
        assert_eq!(levels(left, right), [level], "{left} and {right}");
    }
}

#[test]
fn output_columns_keep_their_types_and_lose_their_case_unless_they_clash() {
    let session = Session::after(
        r#"CREATE TABLE t AS SELECT 1 AS "Row_ID", 'x' AS "Name", 2 AS "v", 3 AS "V", arrow_cast('d', 'Dictionary(Int16, Utf8)') AS d,
           arrow_cast('w', 'Utf8View') AS w, [1, 2] AS l, named_struct('f', 1) AS s"#,
    );
    let batch = &session
        .batches("SELECT * FROM PRL_LINK(t, t, compare => [exact(NAME, m => 0.9)], min_weight => 0)")
        .unwrap()[0];
    let schema = batch.schema();
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    assert_eq!(names[..4], ["a_row_id", "a_name", "a_v", "a_V"]);
    assert_eq!(names[16..], ["weight", "probability", "status", "match_rank", "tied", "stage"]);
    let input = &session.batches("SELECT * FROM t").unwrap()[0];
    assert_eq!(&batch.columns()[..8], input.columns());
    assert_eq!(&batch.columns()[8..16], input.columns());
}

#[test]
fn rules_take_expressions_and_pairs_of_columns() {
    let session = people();
    session.rows("CREATE VIEW c AS SELECT id AS k, name AS surname, town AS place FROM b");
    let sql = |block: &str| {
        format!(
            "SELECT a_id, b_k, stage FROM PRL_LINK(a, c, compare => [exact(name = surname, m => 0.9)], id => id = k, min_weight => -9, block => {block}) WHERE a_id < 4"
        )
    };
    session.expect(&sql("[(name = surname, id = k), substr(TOWN = place, 1, 1)]"), &["1 8 2", "2 7 2", "3 - -"]);
    session.expect(&sql("[a.name = c.surname AND town = place]"), &["1 8 1", "2 7 1", "3 - -"]);
    session.expect(&sql("[id + 2 = k]"), &["1 3 1", "2 4 1", "3 5 1"]);
}

#[test]
fn keys_of_any_type_break_ties_and_null_comes_last() {
    let session = people();
    let winner = |key: &str| {
        session.rows(&format!("SELECT b_n FROM PRL_LINK(a, (SELECT {key}, id AS n, name FROM b), compare => [exact(name, m => 0.9)]) WHERE a_id = 1"))
    };
    assert_eq!(winner("id AS person_id"), ["8"]);
    assert_eq!(winner("id AS no_key"), ["9"]);
    assert_eq!(winner("CAST(id + 1 AS TEXT) AS id"), ["9"]);
    assert_eq!(winner("nullif(id, 9) AS id"), ["8"]);
}

#[test]
fn outer_conditions_do_not_reach_the_inputs() {
    let session = people();
    session.expect(&format!("SELECT a_id FROM {} WHERE b_id = 9", link("")), &[]);
    session.expect(&format!("SELECT weight FROM {} WHERE b_name = 'VOSS' LIMIT 1", link("")), &["4.0"]);
    session.expect(&format!("SELECT count(*) FROM {} WHERE (SELECT count(*) FROM b) > 1", link("")), &["4"]);
    // Were it pushed down, the right side would lose rows, and the weight would change.
    let sampled = (0..40)
        .flat_map(|_| session.rows(&format!("SELECT weight FROM {} WHERE random() < 0.5 AND a_id = 2", link(""))));
    let sampled: Vec<String> = sampled.collect();
    assert!((1..40).contains(&sampled.len()) && sampled.iter().all(|weight| weight == "4.0"), "{sampled:?}");
}

#[test]
fn only_if_takes_any_condition() {
    let session = people();
    let matched = |only_if: &str| {
        session.rows(&format!("SELECT b_id FROM {} WHERE a_id = 1", link(&format!(", only_if => {only_if}"))))
    };
    assert_eq!(matched("coalesce(b_name, '') LIKE 'W%'"), ["9"]);
    assert_eq!(matched("b_id > (SELECT max(id) * 2 FROM a)"), ["9"]);
    assert_eq!(matched("\"B_Id\" = 9"), ["9"]);
    assert_eq!(matched("true"), ["8"]);
    assert_eq!(matched("NULL"), ["-"]);
}

#[test]
fn tied_links_are_counted_in_one_warning() {
    let session = people();
    session.rows("SELECT a_id FROM PRL_LINK(a, b, compare => [exact(name, m => 0.9)], lower => 0, upper => 1)");
    session.rows(&format!("SELECT a_id FROM {}", link("")));
    assert!(matches!(&session.messages.warnings.lock().unwrap()[..], [only] if only.starts_with("1 link is tied")));
}

#[test]
fn empty_and_constant_inputs_give_finite_results() {
    let session = people();
    for backend in crate::support::BACKENDS {
        session.use_backend(backend);
        for (left, right, result) in [
            ("(SELECT * FROM a WHERE false)", "b", "0 0 -"),
            ("a", "(SELECT * FROM b WHERE id > 99)", "4 0 -"),
            ("a", "(SELECT NULL AS name FROM b)", "4 4 0.0"),
            ("a", "(SELECT 'wolf' AS name FROM b)", "4 4 0.0"),
        ] {
            let call = format!("PRL_LINK({left}, {right}, compare => [exact(name, m => 0.9)], min_weight => -9)");
            session.expect(&format!("SELECT count(*), count(probability), max(weight) FROM {call}"), &[result]);
        }
    }
}

#[test]
fn errors_name_their_cause_and_what_is_valid() {
    let session = people();
    let exact = "compare => [exact(name, m => 0.9)]";
    for (arguments, words) in [
        ("a, b, compare => [exact(nmae, m => 0.9)]", &["nmae", "left input", "id, name, town"][..]),
        ("a, b, compare => [exact('name', m => 0.9)]", &["without single quotes"]),
        ("a, b, compare => [exact(name, m => 1)]", &["m of exact(name)", "below 1"]),
        ("a, b, compare => [exact(name, mm => 0.9)]", &["mm", "m, u, frequency"]),
        ("a, b, compare => [exakt(name)]", &["exakt", "exact, levenshtein"]),
        ("a, b, compare => []", &["compare is empty"]),
        ("a, b, compare => [exact(id, m => 0.9)]", &["id is the key"]),
        ("a, (SELECT [1] AS name), EXACT", &["name", "right input", "List"]),
        ("a, b, model => 'ekr'", &["surname1", "municipality"]),
        ("a, b, model => 'ekr', EXACT", &["not both"]),
        ("a, nowhere, EXACT", &["nowhere", "a, b"]),
        ("a, 'nowhere.parquet', EXACT", &["nowhere.parquet", "no such file"]),
        ("a, 7, EXACT", &["7 is no input"]),
        ("a, EXACT", &["expected 2"]),
        ("a, b, EXACT, topk => 1", &["topk", "top_k"]),
        ("a, b, EXACT, top_k => 1.5", &["top_k", "'all'"]),
        ("a, b, EXACT, top_k => 1, top_k => 2", &["twice"]),
        ("a, b, EXACT, top_k => 2, one_to_one => true", &["one_to_one", "top_k"]),
        ("a, b, EXACT, lower => 2, upper => 1", &["lower", "upper"]),
        ("a, b, EXACT, lower => 99", &["lower", "give both"]),
        ("a, b, EXACT, prior => 0", &["prior"]),
        ("a, b, EXACT, min_weight => 'low'", &["min_weight", "number"]),
        ("a, b, EXACT, details => 1", &["details", "true or false"]),
        ("a, b, EXACT, block => ['name']", &["names no column"]),
        ("a, b, EXACT, block => [upper(city)]", &["city", "town"]),
        ("a, b, EXACT, block => [count(name)]", &["block: count(name)", "each row"]),
        ("a, b, EXACT, id => nr", &["nr", "id, name"]),
        ("a, b, EXACT, only_if => name = 'x'", &["only_if", "a_name"]),
        ("a, b, EXACT, only_if => a_id + 1", &["only_if must be a condition"]),
    ] {
        session.refuses(&format!("SELECT * FROM PRL_LINK({})", arguments.replace("EXACT", exact)), words);
    }
    session.refuses("SET linkage.device = 'abacus'", &["abacus", "'native'"]);
    session.refuses("SET linkage.search = 'quick'", &["quick", "'exhaustive'"]);
    session.refuses("SET linkage.device_memory = '1K'", &["1K", "'1M'"]);
    session.refuses("SET linkage.speed = '1'", &["speed", "linkage.search"]);
    session.rows("SET linkage.device = 'opencl:99'");
    session.refuses(&format!("SELECT * FROM PRL_LINK(a, b, {exact})"), &["opencl:99", "'opencl:0'"]);
}
