//! Limits, damaged and changing inputs, and many queries at once.

use std::io::Read;
use std::process::{Command, Stdio};

use crate::support::{Program, Session};

#[test]
fn limits_are_refused_by_name() {
    let session = Session::after("CREATE TABLE t AS SELECT 1 AS id, repeat('ab', 5001) AS x");
    let fuzzy = "compare => [levenshtein(x, [1], m => [0.8, 0.1, 0.1], u => [0.1, 0.1, 0.8])]";
    session.refuses(&format!("SELECT * FROM PRL_LINK(t, t, {fuzzy})"), &["10002 characters", "left(x"]);
    session.refuses(
        &format!(
            "SELECT * FROM PRL_LINK((SELECT 1 AS id, repeat('a', 10001) AS x), (SELECT 1 AS id, 'a' AS x), {fuzzy})"
        ),
        &["10001 characters"],
    );
    session.refuses("SELECT * FROM NGRAM_MATCH(t, t, on => x, top_k => 1e10)", &["top_k", "1000000000"]);
    session.refuses(&format!("SELECT * FROM PRL_MODEL('{{\"a\": {}}}')", "[".repeat(200_000)), &["recursion limit"]);

    let program = Program::new();
    for (terms, code) in [(1500, 0), (50_000, 1)] {
        std::fs::write(program.folder().join("deep.sql"), format!("SELECT 1{} AS n", " + 1".repeat(terms))).unwrap();
        assert_eq!(program.run(&["-f", "deep.sql"], &[]).code, Some(code));
    }
    let unions =
        |count: usize| vec!["SELECT value AS name FROM t WHERE value > 0 AND value < 2"; count + 1].join(" UNION ALL ");
    let options = session.context.copied_config().options().clone();
    let parse = |count| datafusion_linkage::internal::parse_statements(&unions(count), &options).map(drop);
    assert!(parse(2000).is_ok() && parse(2001).is_err());
}

fn chain(count: usize, link: impl Fn(usize) -> String) -> String {
    (1..count).map(link).collect()
}

#[test]
fn long_chains_of_ctes_and_views_are_refused() {
    let program = Program::new();
    let ctes = |count: usize, step: &str| {
        let links = chain(count, |n| format!(", t{n} AS ({})", step.replace("last", &format!("t{}", n - 1))));
        format!("WITH t0 AS (SELECT 1 AS x){links} SELECT sum(x) AS n FROM t{}", count - 1)
    };
    let views = chain(30, |n| format!("CREATE VIEW t{n} AS SELECT x FROM t{0} UNION ALL SELECT x FROM t{0};", n - 1));
    for (sql, expected) in [
        (ctes(200, "SELECT x + 1 AS x FROM last"), "n\n200\n"),
        (ctes(1900, "SELECT x + 1 AS x FROM last"), "over 100000 tables"),
        (ctes(40, "SELECT x FROM last UNION ALL SELECT x FROM (SELECT x FROM last)"), "over 100000 tables"),
        (ctes(1900, "SELECT a_x AS x FROM NGRAM_MATCH(last, t0, on => x)"), "over 100000 tables"),
        (ctes(50_000, "SELECT 1 AS x"), "more than 2000 operators, joins, UNIONs or CTEs"),
        (format!("CREATE VIEW t0 AS SELECT 1 AS x; {views}"), "over 300000 operators"),
    ] {
        std::fs::write(program.folder().join("long.sql"), sql).unwrap();
        let output = program.run(&["--format", "csv", "-f", "long.sql"], &[]);
        assert!(output.out == expected || (output.code == Some(1) && output.err.contains(expected)), "{}", output.err);
    }
}

#[test]
fn many_threads_fit_under_a_limit_on_the_address_space() {
    let program = Program::with_sample(2000);
    let link = "SELECT count(*) FROM PRL_LINK('sample/reports.parquet', 'sample/registry.parquet', model => 'ekr')";
    let deep = format!("SELECT max(value{}) FROM range(2)", " + value".repeat(599));
    for (sql, expected) in [(link, "400"), (&deep, "600")] {
        let output = Command::new("sh")
            .args([
                "-c",
                "ulimit -v 8000000; exec \"$@\"",
                "sh",
                env!("CARGO_BIN_EXE_linkage"),
                "--format=csv",
                "-c",
                sql,
            ])
            .envs([("TOKIO_WORKER_THREADS", "16"), ("RAYON_NUM_THREADS", "16")])
            .current_dir(program.folder())
            .output()
            .unwrap();
        let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert_eq!(out.lines().last(), Some(expected), "{err}");
    }
}

#[test]
fn queries_at_once_give_what_they_give_alone() {
    let program = Program::with_sample(5000);
    let file = |name: &str| format!("'{}/sample/{name}.parquet'", program.folder().display());
    let queries = [
        format!("SELECT a_id, b_id, weight FROM PRL_LINK({}, {}, model => 'ekr')", file("reports"), file("registry")),
        format!(
            "SELECT a_id, b_id, weight FROM PRL_LINK({}, {}, one_to_one => true)",
            file("reports"),
            file("registry")
        ),
        format!(
            "SELECT a_id, b_id, similarity FROM NGRAM_MATCH({}, {}, on => names)",
            file("mouse_anatomy"),
            file("human_anatomy")
        ),
    ];
    let sessions = ["native", "opencl"].map(|device| Session::after(&format!("SET linkage.device = '{device}'")));
    let alone = queries.each_ref().map(|sql| sessions[0].sorted_rows(sql));
    std::thread::scope(|scope| {
        for index in 0..18 {
            let (session, sql, alone) = (&sessions[index % 2], &queries[index % 3], &alone[index % 3]);
            scope.spawn(move || assert_eq!(session.sorted_rows(sql), *alone));
        }
    });
}

#[test]
fn a_driver_that_cannot_build_the_kernel_says_so() {
    let sql =
        "SET linkage.device = 'opencl'; SELECT * FROM NGRAM_MATCH((SELECT 'abc' AS x), (SELECT 'abc' AS x), on => x)";
    let output = Program::new().run(&["-c", sql], &[("POCL_EXTRA_BUILD_FLAGS", "-Dcapacity=(")]);
    assert!(
        output.code == Some(1) && output.err.contains("opencl:0") && output.err.contains("build"),
        "{}",
        output.err
    );
}

#[test]
fn damage_within_a_parquet_file_is_named() {
    let program = Program::with_sample(1000);
    let mut content = std::fs::read(program.folder().join("sample/reports.parquet")).unwrap();
    content[4..400].fill(0xff);
    std::fs::write(program.folder().join("damaged.parquet"), content).unwrap();
    let output = program.run(&["-c", "CREATE VIEW v AS SELECT * FROM 'damaged.parquet'; SELECT * FROM v"], &[]);
    assert!(output.code == Some(1) && output.err.contains("cannot read 'damaged.parquet'"), "{}", output.err);
}

#[test]
fn a_full_temporary_folder_is_named() {
    let program = Program::with_sample(40_000);
    let link = "SELECT count(b_id) FROM PRL_LINK('sample/reports.parquet', 'sample/registry.parquet', model => 'ekr')";
    let sort =
        "SET datafusion.execution.sort_spill_reservation_bytes = 999999; SELECT * FROM range(3000000) ORDER BY -value";
    for (memory, sql) in [("4m", link), ("12m", sort), ("1g", "COPY (SELECT * FROM range(99999)) TO 'out.xlsx'")] {
        let output = Command::new("sh")
            .args([
                "-c",
                "trap '' XFSZ; ulimit -f 16; exec \"$@\"",
                "sh",
                env!("CARGO_BIN_EXE_linkage"),
                "-m",
                memory,
                "-c",
                sql,
            ])
            .current_dir(program.folder())
            .env("TMPDIR", program.folder())
            .output()
            .unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            error.contains(&format!("the temporary folder '{}' is full", program.folder().display())),
            "{sql}: {error}"
        );
    }
}

#[test]
fn a_parquet_file_that_is_replaced_while_it_is_read_is_an_error() {
    let program = Program::new();
    let write = |name: &str, first: usize| {
        let rows = format!("SELECT * FROM range({first}, {})", first + 300_000);
        program.succeed(&[
            "-c",
            &format!("COPY ({rows}) TO '{name}' OPTIONS (max_row_group_size 9999, compression uncompressed)"),
        ]);
    };
    write("t.parquet", 0);
    write("other.parquet", 1);
    // The full pipe holds the query up halfway through the file.
    let mut command = program.command(&["--format", "csv", "-c", "SELECT * FROM 't.parquet'"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 99]).unwrap();
    std::fs::rename(program.folder().join("other.parquet"), program.folder().join("t.parquet")).unwrap();
    let output = child.wait_with_output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && error.contains("'t.parquet': the file changed"), "{error}");
}
