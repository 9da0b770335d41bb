//! The program as an unattended job runs it: with JSON messages, strictly, with parameters and on pipes.

use std::io::Write;
use std::process::{Command, Stdio};

use datafusion_linkage::Code;
use serde_json::Value;

use crate::support::Program;

fn messages(program: &Program, sql: &str) -> Vec<Value> {
    let output = program.run(&["--messages", "json", "-c", sql], &[]);
    output.err.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}

#[test]
fn every_code_is_in_the_manual_once() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/pipelines.md")).unwrap();
    let first_cells = Vec::from_iter(page.lines().filter_map(|line| line.split('|').nth(1))).concat();
    for code in Code::ALL {
        assert_eq!(first_cells.matches(&format!("`{code}`")).count(), 1, "{code}");
    }
}

#[test]
fn a_summary_has_the_counts_and_the_expected_errors_of_the_result() {
    let (program, call) = (Program::with_sample(2000), "PRL_LINK('sample/patients.csv', 'sample/deaths.csv')");
    let told = messages(&program, &format!("COPY (SELECT * FROM {call}) TO 'links.parquet'"));
    assert_eq!(Vec::from_iter(told.iter().map(|own| &own["code"])), ["chosen", "compared", "summary"]);
    let sql = "SELECT count(*) AS links, round(sum(1 - probability), 3) AS expected_false_links FROM 'links.parquet' WHERE status = 'link'";
    let expected: Value = serde_json::from_str(&program.succeed(&["--format", "ndjson", "-c", sql])).unwrap();
    assert!(expected.as_object().unwrap().iter().all(|(name, value)| told[2][name] == *value), "{told:?} {expected}");
    assert!(told[2]["rows"] == 400 && told[2]["seconds"].as_f64() >= told[2]["train_seconds"].as_f64());
}

#[test]
fn an_error_has_the_code_of_its_kind() {
    let program = Program::new();
    std::fs::write(program.folder().join("file"), "").unwrap();
    for (sql, code) in [
        ("SELEC 1", "syntax"),
        ("SELECT nothing", "invalid_query"),
        ("SELECT * FROM PRL_LINK('no.csv', 'no.csv')", "cannot_read"),
        ("COPY (SELECT 1) TO 'file/t.csv'", "cannot_write"),
        ("SELECT CAST(x AS INT) FROM (VALUES ('1'), ('a')) t(x)", "invalid_data"),
    ] {
        let told = messages(&program, sql);
        assert!(matches!(&told[..], [only] if only["level"] == "error" && only["code"] == code), "{sql}: {told:?}");
    }
    let wrong = program.run(&["--messages", "json", "--allow", "anything"], &[]);
    assert!(wrong.code == Some(2) && serde_json::from_str::<Value>(&wrong.err).unwrap()["code"] == "usage");
}

#[test]
fn under_strict_a_warning_ends_the_script_and_its_copy_leaves_nothing() {
    let program = Program::new();
    std::fs::write(program.folder().join("short.csv"), "id,name,town\n1,Abel\n2,Berg,Ulm\n").unwrap();
    // The first warning comes as the query is planned, and the second only with its last row.
    let tied = "PRL_LINK((SELECT 'a' AS x), (SELECT * FROM (VALUES ('a'), ('a'), ('b')) t(x)), compare => [exact(x, m => 0.9)], upper => 0)";
    for (source, code) in [("'short.csv'", "short_rows"), (tied, "tied_links")] {
        let (sql, target) =
            (format!("COPY (SELECT * FROM {source}) TO '{code}.csv'; SELECT 'went on'"), format!("{code}.csv"));
        let refused = program.run(&["--strict", "--allow", "bad_keys", "-c", &sql], &[]);
        assert!(refused.code == Some(1) && refused.out.is_empty() && refused.err.contains(code), "{}", refused.err);
        assert!(!program.folder().join(&target).exists());
        assert!(program.succeed(&["--strict", "--allow", code, "-c", &sql]).contains("went on"));
        assert!(program.folder().join(&target).exists());
    }
}

#[test]
fn a_parameter_is_a_text_a_number_or_a_path_and_never_sql() {
    let (program, odd) = (Program::new(), r"x\'; DROP TABLE t; -- ''$n");
    let script = "COPY (SELECT * FROM (VALUES (1, '42'), (2, $odd), (3, '042')) t(id, code)) TO $file; DESCRIBE $file;
        SELECT id + $n, $zip FROM $file WHERE code = $code OR code IN ($odd) ORDER BY id LIMIT $n;
        SELECT count(b_id) FROM NGRAM_MATCH($file, $file, on => code, threshold => $least, padding => $padding)";
    let values =
        [&format!("odd={odd}"), "file=it''s.parquet", "n=2", "code=42", "zip=01234", "least=0.9", "padding=none"];
    let arguments =
        [vec!["--format", "csv", "-c", script], values.iter().flat_map(|value| ["-p", value]).collect()].concat();
    let printed = program.succeed(&arguments);
    assert!(printed.contains("\n3,01234\n4,01234\n") && printed.ends_with("\n3\n"), "{printed}");
    assert!(program.folder().join("it''s.parquet").exists());
    assert!(program.run(&["-c", "SELECT $missing"], &[]).err.contains("-p missing="));
}

#[test]
fn a_pipe_gives_the_result_of_a_file_and_leaves_no_copy() {
    let (program, temporary) = (Program::with_sample(500), tempfile::tempdir().unwrap());
    let link = |left: &str, right: &str| format!("SELECT * FROM PRL_LINK('{left}', '{right}') ORDER BY a_patient_id");
    let read = |name: &str| std::fs::read(program.folder().join("sample").join(name)).unwrap();
    let (named, deaths) = (program.folder().join("pipe"), read("deaths.csv"));
    assert!(Command::new("mkfifo").arg(&named).status().unwrap().success());
    std::thread::spawn(move || std::fs::write(named, deaths).unwrap());

    let mut command = program.command(&["-c", &link("/dev/stdin", "pipe")]);
    let mut child =
        command.env("TMPDIR", temporary.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&read("patients.csv")).unwrap();
    let printed = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(printed, program.succeed(&["-c", &link("sample/patients.csv", "sample/deaths.csv")]));
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn an_error_within_a_nested_call_keeps_its_cause() {
    let sql = "SELECT * FROM PRL_CLUSTER(PRL_UNION((SELECT 1 AS id, 'a' AS x)), ignore => [nothing])";
    assert!(Program::new().run(&["-c", sql], &[]).err.contains("nothing"));
}
