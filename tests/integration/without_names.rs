//! Tokens and Bloom filters. These go through the program, because a secret comes from its environment.

use crate::support::{Output, Program, SECRET};

const OTHER_SECRET: (&str, &str) = ("LINKAGE_SECRET_OTHER", "another secret, also long enough");
const ROWS: &str =
    "(VALUES (1, 'Żak', '2.3.69', '1.85', '007'), (2, NULL, '29.02.68', '-3', '-1')) t(key, name, day, size, n)";

fn run(program: &Program, sql: &str) -> Output {
    program.run(&["--format", "csv", "-c", sql], &[OTHER_SECRET, ("LINKAGE_SECRET_SHORT", "too short")])
}

#[track_caller]
fn rows(program: &Program, sql: &str) -> Vec<String> {
    let output = run(program, sql);
    assert_eq!(output.code, Some(0), "{sql}: {}", output.err);
    output.out.lines().skip(1).map(str::to_owned).collect()
}

#[track_caller]
fn refused(program: &Program, sql: &str, words: &str) {
    let output = run(program, sql);
    assert!(output.code == Some(1) && output.err.contains(words), "{sql}: {}", output.err);
}

fn schema(config: &str, hash: &str) -> String {
    let feature = |name: &str, format: &str, comparison: &str, rest: &str| {
        format!(
            r#"{{"identifier": "{name}", "format": {{{format}}}, "hashing": {{"comparison": {{{comparison}}}, "hash": {{{hash}}}, "strategy": {rest}}}}}"#
        )
    };
    let features = [
        r#"{"identifier": "key", "ignored": true}"#.to_owned(),
        feature(
            "name",
            r#""type": "string""#,
            r#""type": "ngram", "n": 2"#,
            r#"{"bitsPerFeature": 23}, "missingValue": {"sentinel": "", "replaceWith": "x"}"#,
        ),
        feature(
            "day",
            r#""type": "date", "format": "%d.%m.%y""#,
            r#""type": "ngram", "n": 1, "positional": true"#,
            r#"{"bitsPerToken": 2}"#,
        ),
        feature(
            "size",
            r#""type": "string""#,
            r#""type": "numeric", "thresholdDistance": 0.5, "resolution": 1, "fractional_precision": 1"#,
            r#"{"bitsPerFeature": 7}"#,
        ),
        feature("count", r#""type": "integer""#, r#""type": "exact""#, r#"{"bitsPerToken": 35}"#),
    ];
    format!(r#"{{"version": 3, "clkConfig": {{{config}}}, "features": [{}]}}"#, features.join(", "))
}

fn filters(schema: &str, secret: &str) -> String {
    format!("SELECT clk('{schema}', '{secret}', key, name, day, size, n) AS clk FROM {ROWS} ORDER BY key")
}

const PLAIN: [&str; 2] = [r#""l": 256, "kdf": {"type": "HKDF"}"#, r#""type": "blakeHash""#];

/// The filters were recorded from clkhash 0.18.3.
#[test]
fn filters_are_those_of_clkhash() {
    let program = Program::new();
    let folded = r#""l": 128, "xor_folds": 1, "kdf": {"type": "HKDF", "hash": "SHA512", "salt": "c2FsdA==", "info": "aW5mbw==", "keySize": 20}"#;
    let double = [r#""l": 156, "kdf": {"type": "HKDF"}"#, r#""type": "doubleHash", "prevent_singularity": true"#];
    for ([config, hash], expected) in [
        (PLAIN, ["RACgB2gC1woEiDALgRAgBjUCETiJJcEAYZIGfSIAY4A=", "M7iIEQAEMhAHBgDhVOKFUxKogQwIAMAQAoEJGElYAQA="]),
        ([folded, PLAIN[1]], ["gIgci2rFfbmBDAHR4gOgGQ==", "sj8k7kBEENhkFaSsZBjL8A=="]),
        (double, ["EjVyjXdyhFdIJfcKhXQDHVBiVcA=", "EkEEU8UEUOGUWGUfkEFEFFFEEUA="]),
    ] {
        std::fs::write(program.folder().join("schema.json"), schema(config, hash)).unwrap();
        assert_eq!(rows(&program, &filters(&schema(config, hash), "study")), expected);
        assert_eq!(rows(&program, &filters("schema.json", "study")), expected);
    }
}

#[test]
fn what_a_schema_cannot_do_is_refused_by_name() {
    let (program, plain) = (Program::new(), schema(PLAIN[0], PLAIN[1]));
    for (old, new, words) in [
        (r#""version": 3"#, r#""version": 2"#, "version is 2"),
        ("HKDF", "legacy", "legacy"),
        ("256", "250", "power of two"),
        ("256", "1048576", "from 8 to 65536"),
        ("%y", "%j", "%j is not supported"),
        ("%y", "%Y", "day: a value is no date"),
        (r#""type": "exact""#, r#""type": "phonetic""#, "phonetic"),
        (r#""type": "string""#, r#""type": "string", "encoding": "utf-16""#, "utf-16"),
        (r#""type": "string""#, r#""type": "string", "case": "upper""#, "name: a value does not fit its case"),
        (r#"{"identifier": "key", "ignored": true}, "#, "", "a column for each of its features"),
    ] {
        refused(&program, &filters(&plain.replace(old, new), "study"), words);
    }
    let short = run(&program, &filters(&plain, "short"));
    assert!(short.code == Some(0) && short.err.matches("could be guessed").count() == 1, "{}", short.err);
}

#[test]
fn a_token_is_the_hmac_of_a_cleaned_value() {
    let program = Program::new();
    let sql = "SELECT hmac('study', clean(name, 'name')) AS token, 1 FROM (VALUES ('Dr. JÜRGEN'), ('Juergen'), (' ')) t(name)";
    let token = "4f64cdd4c8972bb3cd8386ab93416ec927bae5537c9535f5e6f9064fc3d2a9ac,1";
    assert_eq!(rows(&program, sql), [token, token, ",1"]);

    std::fs::write(program.folder().join("secret.txt"), format!("\u{feff}{SECRET}\r\n")).unwrap();
    let from_file = program
        .run(&["--format=csv", "-c", &sql.replace("study", "kept")], &[("LINKAGE_SECRET_KEPT_FILE", "secret.txt")]);
    assert!(from_file.out.contains(token), "{}", from_file.err);

    refused(&program, "SELECT hmac('nobody', 'x')", "Set LINKAGE_SECRET_NOBODY");
    refused(&program, "SELECT hmac('short', 'x')", "fewer than 16 bytes");
    refused(&program, "SELECT hmac('study_file', 'x')", "given by its name");
    refused(&program, "SELECT hmac(x, x) FROM (VALUES ('study'), ('other')) t(x)", "constant");
    refused(&program, "SELECT clean('x', 'nicely')", "'identifier'");
}

fn encode(program: &Program, table: &str, arguments: &str, target: &str) -> Output {
    let output = run(program, &format!("COPY (SELECT * FROM PRL_ENCODE({table}, {arguments})) TO '{target}'"));
    assert_eq!(output.code, Some(0), "{}", output.err);
    output
}

const SIDES: [&str; 2] = ["'sample/applicants.parquet'", "'sample/residents.parquet'"];

#[test]
fn two_calls_link_without_names_on_both_backends() {
    let program = Program::with_sample(5000);
    for (level, least) in [("record", 0.95), ("field", 0.985)] {
        // One party's columns stand in another order, and it writes its dates in another way.
        let left = format!("(SELECT * EXCLUDE (born, id), to_char(born, '%m/%d/%Y') AS born, id FROM {})", SIDES[0]);
        let arguments = format!("secret => 'study', level => '{level}'");
        let chosen = encode(&program, &left, &arguments, "a.csv").err;
        let recipe = chosen.lines().next().unwrap().trim_start_matches("Chosen: ");
        assert!(
            recipe.contains("text(address), date(born), name(forename), code(postcode), category(sex)"),
            "{recipe}"
        );
        encode(&program, SIDES[1], &format!("secret => 'study', {recipe}"), "b.parquet");

        let links = "(SELECT a_id, b_id, weight FROM PRL_LINK('a.csv', 'b.parquet') WHERE probability >= 0.5)";
        let quality =
            format!("SELECT f1 FROM MATCH_QUALITY({links}, 'sample/true_links.parquet') ORDER BY threshold LIMIT 1");
        let f1: f64 = rows(&program, &quality)[0].parse().unwrap();
        assert!(f1 >= least, "{level}: {f1}");

        rows(&program, "COPY (SELECT * FROM PRL_TRAIN('a.csv', 'b.parquet')) TO 'model.json'");
        let all = |settings: &str, model: &str| {
            rows(
                &program,
                &format!(
                    "{settings} SELECT a_id, b_id, weight, probability FROM PRL_LINK('a.csv', 'b.parquet'{model}) ORDER BY 1"
                ),
            )
        };
        let exhaustive = "SET linkage.device = 'opencl'; SET linkage.search = 'exhaustive';";
        assert_eq!(all("", ""), all(exhaustive, ", model => 'model.json'"), "{level}");
    }
}

#[test]
fn a_few_encoded_rows_link_too() {
    let program = Program::with_sample(100);
    let few = |rows: usize| {
        format!(
            "PRL_ENCODE((SELECT * FROM {} WHERE id < {rows}), secret => 'study', columns => [name(forename), name(surname), date(born)])",
            SIDES[1]
        )
    };
    let sql = format!("SELECT a_id, b_id FROM PRL_LINK({}, {}) WHERE status = 'link' ORDER BY 1", few(5), few(3));
    assert_eq!(rows(&program, &sql), ["1,1", "2,2"]);
}

#[test]
fn filters_that_were_made_differently_are_noticed() {
    let program = Program::with_sample(2000);
    encode(&program, SIDES[0], "secret => 'study'", "a.parquet");
    encode(&program, SIDES[1], "secret => 'other'", "other.parquet");
    refused(&program, "SELECT * FROM PRL_LINK('a.parquet', 'other.parquet')", "different secrets");
    refused(&program, "SELECT * FROM PRL_CLUSTER('a.parquet', previous => 'other.parquet')", "different secrets");
    let without_town = format!("PRL_ENCODE({}, secret => 'study', ignore => [town])", SIDES[1]);
    refused(
        &program,
        &format!("SELECT * FROM NGRAM_MATCH('a.parquet', {without_town}, on => filter, encoded => true)"),
        "different recipes",
    );

    for call in ["PRL_LINK(a, b)", "NGRAM_MATCH(a, b, on => filter = clk, encoded => true)"] {
        let against = |file: &str, value: &str| {
            format!(
                "WITH a AS (SELECT id, filter FROM 'a.parquet'), b AS (SELECT id, {value} AS clk FROM '{file}') SELECT count(b_id) FROM {call}"
            )
        };
        let warns = |file| {
            let output = run(&program, &against(file, "decode(filter, 'base64')"));
            assert_eq!(output.code, Some(0), "{}", output.err);
            output.err.contains("different secrets or schemas")
        };
        assert_eq!(["a.parquet", "other.parquet"].map(warns), [false, true], "{call}");
        refused(&program, &against("a.parquet", "left(filter, 128)"), "768 and 2048 bits");
    }
}

#[test]
fn no_secret_reaches_a_plan_a_message_a_model_or_a_report() {
    let program = Program::with_sample(1000);
    let [left, right] = SIDES.map(|side| format!("PRL_ENCODE({side}, secret => 'study')"));
    let call = format!("PRL_LINK({left}, {right})");
    let mut seen = Vec::new();
    for sql in [
        format!("EXPLAIN VERBOSE SELECT hmac('study', a_filter), hmac('study', 'constant') FROM {call}"),
        format!("EXPLAIN ANALYZE SELECT * FROM {call}"),
        format!("SELECT * FROM PRL_TRAIN({left}, {right})"),
        format!("SELECT * FROM {left}"),
        filters(&schema(PLAIN[0], PLAIN[1]).replace("%y", "%Y"), "study"),
        "SELECT hmac('misplaced', 'x')".to_owned(),
    ] {
        let environment = [("RUST_LOG", "trace"), ("LINKAGE_SECRET_MISPLACED_FILE", SECRET)];
        let Output { out, err, .. } = program.run(&["--messages", "json", "-c", &sql], &environment);
        seen.push(out + &err);
    }
    program.succeed(&["report", "--call", &call, "-o", "report.html"]);
    seen.push(std::fs::read_to_string(program.folder().join("report.html")).unwrap());
    assert!(seen.iter().all(|text| text.len() > 50 && !text.contains(SECRET)), "{seen:?}");
}
