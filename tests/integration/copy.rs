//! `COPY` is all or nothing, and neither loses nor doubles rows.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::Program;

const REPLACE: &str = "OPTIONS (mode 'replace')";
const APPEND: &str = "OPTIONS (mode 'append')";

/// The last line of what the statements print.
fn value(program: &Program, sql: &str) -> String {
    program.succeed(&["--format", "csv", "-c", sql]).lines().last().unwrap_or_default().to_owned()
}

#[track_caller]
fn refuses(program: &Program, sql: &str, words: &str) {
    let output = program.run(&["-c", sql], &[]);
    assert!(output.code == Some(1) && output.err.contains(words), "{sql}: {}", output.err);
}

fn names(program: &Program) -> Vec<String> {
    let mut names: Vec<_> =
        program.folder().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_copy_to_a_folder_is_all_or_nothing() {
    let program = Program::new();
    let copy = |query: &str| {
        program
            .run(&["-c", &format!("COPY ({query}) TO 'out/' STORED AS CSV PARTITIONED BY (part) {REPLACE}")], &[])
            .code
    };
    let count = || program.succeed(&["--format", "csv", "-c", "SELECT count(*) AS n FROM 'out'"]);
    let failing = "SELECT value % 3 AS part, 1 / (90000 - value) AS x FROM range(99999)";
    assert_eq!((copy(failing), names(&program).len()), (Some(1), 0));
    assert_eq!((copy("SELECT value % 3 AS part, value AS x FROM range(10)"), count()), (Some(0), "n\n10\n".to_owned()));
    assert_eq!((copy(failing), count()), (Some(1), "n\n10\n".to_owned()));
}

#[test]
fn a_copy_lands_in_a_folder_whose_name_looks_like_a_glob() {
    let program = Program::new();
    program.succeed(&["-c", "COPY (SELECT 1 AS a) TO 'Study [2024] #1%/out.csv'"]);
    assert_eq!(std::fs::read_to_string(program.folder().join("Study [2024] #1%/out.csv")).unwrap(), "a\n1\n");
}

/// A limit on the size of files fails a write as a full disk does.
#[test]
fn a_full_disk_keeps_the_previous_file() {
    let program = Program::new();
    for name in ["out.csv", "out.parquet"] {
        std::fs::write(program.folder().join(name), "previous").unwrap();
        let output = Command::new("sh")
            .args(["-c", "trap '' XFSZ; ulimit -f 16; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_linkage"), "-c"])
            .arg(format!("COPY (SELECT random() FROM range(500000)) TO '{name}'"))
            .current_dir(program.folder())
            .output()
            .unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && error.contains(&format!("cannot write '{name}'")), "{error}");
        assert_eq!(std::fs::read_to_string(program.folder().join(name)).unwrap(), "previous");
    }
    assert_eq!(names(&program), ["out.csv", "out.parquet"]);
}

#[test]
fn a_signal_ends_a_copy_and_leaves_only_the_previous_file() {
    let program = Program::new();
    std::fs::write(program.folder().join("out.csv"), "previous").unwrap();
    for signal in ["-INT", "-TERM", "-HUP"] {
        let mut child = program
            .command(&["-c", "COPY (SELECT * FROM range(999999999999) WHERE value % 99999 = 0) TO 'out.csv'"])
            .spawn()
            .unwrap();
        let start = Instant::now();
        while names(&program).len() == 1 {
            assert!(start.elapsed() < Duration::from_secs(60), "the copy never started");
            std::thread::sleep(Duration::from_millis(20));
        }
        Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert_eq!(names(&program), ["out.csv"]);
        assert_eq!(std::fs::read_to_string(program.folder().join("out.csv")).unwrap(), "previous");
    }
}

#[test]
fn a_folder_that_holds_data_needs_a_mode() {
    let program = Program::new();
    for (folder, how) in [("plain/", ""), ("bare", ""), ("parts.v1", "PARTITIONED BY (part)")] {
        let copy = |rows: usize, mode: &str| {
            format!(
                "COPY (SELECT value AS x, value AS part FROM range({rows})) TO '{folder}' STORED AS PARQUET {how} {mode}"
            )
        };
        let count_after = |sql: String| value(&program, &format!("{sql}; SELECT count(*) FROM '{folder}'"));
        assert_eq!(count_after(copy(5, "")), "5");
        std::fs::write(program.folder().join(folder).join("README.txt"), "notes").unwrap();
        refuses(&program, &copy(5, ""), "holds data already");
        refuses(&program, &format!("EXPLAIN ANALYZE {}", copy(5, "")), "holds data already");
        assert_eq!(count_after(copy(3, APPEND)), "8");
        assert_eq!(count_after(copy(2, REPLACE)), "2");
        assert!(program.folder().join(folder).join("README.txt").exists());
    }
    assert!(!program.folder().join("parts.v1/part=4").exists());
    refuses(&program, &format!("COPY (SELECT 1) TO 'plain/' STORED AS CSV {REPLACE}"), "of another format");
    refuses(&program, &format!("COPY (SELECT 1) TO 'one.csv' {APPEND}"), "only a folder");
    refuses(&program, "COPY (SELECT 1) TO 'plain/' STORED AS CSV OPTIONS (mode 'add')", "'append' or 'replace'");

    std::fs::create_dir(program.folder().join("outer")).unwrap();
    std::os::unix::fs::symlink("../plain", program.folder().join("outer/linked")).unwrap();
    refuses(&program, &format!("COPY (SELECT 1) TO 'outer' STORED AS PARQUET {REPLACE}"), "linked folder");
    assert_eq!(value(&program, "SELECT count(*) FROM 'plain'"), "2");
}

#[test]
fn every_writer_that_succeeds_has_its_row_in_the_target() {
    let program = Program::new();
    std::os::unix::fs::symlink("t.parquet", program.folder().join("link.parquet")).unwrap();
    let in_folder = format!("'t/' STORED AS PARQUET {REPLACE}");
    for (source, target) in [("'t.parquet'", "'t.parquet'"), ("'link.parquet'", "'t.parquet'"), ("'t'", &in_folder)] {
        for _ in 0..4 {
            value(&program, &format!("COPY (SELECT value AS id FROM range(20000)) TO {target}"));
            let add = |id: i32| {
                let sql = format!("COPY (SELECT id FROM {source} UNION ALL SELECT {id}) TO {target}");
                program.command(&["-c", &sql]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
            };
            let succeeded = [-1, -2, -3].map(add).map(|mut writer| writer.wait().unwrap().success());
            let succeeded = succeeded.into_iter().filter(|&has_succeeded| has_succeeded).count();
            assert!(succeeded > 0);
            assert_eq!(value(&program, &format!("SELECT count(*) - 20000 FROM {source}")), succeeded.to_string());
        }
    }
    assert_eq!(names(&program), ["link.parquet", "t", "t.parquet"]);
}

#[test]
fn a_table_in_memory_is_not_written_over_a_newer_version_of_its_source() {
    let program = Program::new();
    value(&program, "COPY (SELECT 1 AS id) TO 't.csv'");
    let load = "CREATE TABLE old AS SELECT * FROM 't.csv'; CREATE TABLE new AS SELECT id + 1 AS id FROM old";
    assert_eq!(
        value(&program, &format!("{load}; COPY new TO 't.csv'; COPY new TO 't.csv'; SELECT * FROM 't.csv'")),
        "2"
    );

    // The full pipe holds the script up before its COPY.
    let script = format!("{load}; SELECT * FROM range(999999); COPY new TO 't.csv'");
    let mut command = program.command(&["--format", "csv", "-c", &script]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 99]).unwrap();
    value(&program, "COPY (SELECT 7 AS id) TO 't.csv'");
    let output = child.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("'t.csv': it has changed since the query read it"));
    assert_eq!((output.status.code(), &*value(&program, "SELECT * FROM 't.csv'")), (Some(1), "7"));
}

#[test]
fn the_ending_of_a_name_says_how_to_write_it() {
    let program = Program::new();
    for name in ["t.jsonl", "t.ndjson", "t.JSONL.gz", "t.tsv", "t.psv", "t.csv.zst", "t.txt", "t.pq", "t.feather"] {
        let sql = format!("COPY (SELECT 7 AS id, 'Wolf' AS name) TO '{name}'; SELECT id, name FROM '{name}'");
        assert_eq!(value(&program, &sql), "7,Wolf", "{name}");
    }
    assert_eq!(std::fs::read_to_string(program.folder().join("t.tsv")).unwrap(), "id\tname\n7\tWolf\n");
    for name in ["none.json", "none.jsonl.gz"] {
        let sql = format!(
            "COPY (SELECT 1 AS a WHERE false) TO '{name}'; SELECT * FROM '{name}'; SELECT count(*) FROM '{name}'"
        );
        assert_eq!(value(&program, &sql), "0");
    }
}

#[test]
fn a_delimited_file_gets_lists_and_structs_as_the_text_that_is_printed() {
    let program = Program::new();
    let query = "SELECT value AS id, CASE WHEN value = 1 THEN [{level: 'exact', weight: 1.5}] END AS details, \
        [7, 8] AS constant FROM range(3) ORDER BY id DESC";
    let expected =
        "id,details,constant\n2,,\"[7, 8]\"\n1,\"[{level: exact, weight: 1.5}]\",\"[7, 8]\"\n0,,\"[7, 8]\"\n";
    assert_eq!(program.succeed(&["--format", "csv", "-c", query]), expected);
    for name in ["t.csv", "t.tsv.gz"] {
        program.succeed(&["-c", &format!("COPY ({query}) TO '{name}'")]);
        assert_eq!(program.succeed(&["--format", "csv", "-c", &format!("SELECT * FROM '{name}'")]), expected);
    }
}
