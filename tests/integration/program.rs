//! The `linkage` program as users run it.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::Program;

const LINK: &str = "SELECT count(b_id) AS n, sum(b_id) AS ids FROM PRL_LINK('sample/reports.parquet', 'sample/registry.parquet', model => 'ekr')";
const MATCH: &str = "SELECT count(b_id) AS n, sum(b_id) AS ids FROM NGRAM_MATCH('sample/shops.parquet', 'sample/vendors.parquet', on => name = title)";

#[test]
fn statements_run_in_the_order_given_and_print_in_each_format() {
    let program = Program::new();
    std::fs::write(
        program.folder().join("insert.sql"),
        "\u{feff}-- a comment; with a semicolon\nINSERT INTO t VALUES (NULL, 'c;d');",
    )
    .unwrap();
    let print = |format: &str| {
        let create = "CREATE TABLE t (n INT, s TEXT) AS VALUES (1, 'a,b')";
        program.succeed(&[
            "-c",
            create,
            "-f",
            "insert.sql",
            "-c",
            "SELECT n, s, [n] AS l FROM t ORDER BY n",
            "--format",
            format,
        ])
    };
    assert_eq!(print("csv"), "count\n1\nn,s,l\n1,\"a,b\",[1]\n,c;d,[]\n");
    assert!(print("tsv").ends_with("n\ts\tl\n1\ta,b\t[1]\n\tc;d\t[]\n"));
    assert!(print("ndjson").ends_with("{\"n\":1,\"s\":\"a,b\",\"l\":[1]}\n{\"n\":null,\"s\":\"c;d\",\"l\":[null]}\n"));
    assert!(
        print("json").ends_with("[\n{\"n\":1,\"s\":\"a,b\",\"l\":[1]},\n{\"n\":null,\"s\":\"c;d\",\"l\":[null]}\n]\n")
    );
    assert!(print("table").contains("| 1 | a,b | [1] |"));
    assert_eq!(program.succeed(&["-c", "SELECT 1 AS n WHERE false", "--format", "csv"]), "n\n");
    assert_eq!(program.succeed(&["-c", "SELECT 1 AS n WHERE false", "--format", "json"]), "[]\n");
}

#[test]
fn an_error_stops_the_run_and_names_its_cause() {
    let program = Program::with_sample(20_000);
    std::fs::write(program.folder().join("cut.parquet"), b"PAR1 and no more").unwrap();
    std::fs::write(program.folder().join("notes.doc"), b"text").unwrap();
    for (arguments, word) in [
        (&["-c", "SELECT * FROM 'absent.parquet'", "-c", "SELECT 1"][..], "absent.parquet"),
        (&["-c", "SELECT * FROM 'cut.parquet'"], "cut.parquet"),
        (&["-c", "SELECT * FROM 'notes.doc'"], ".parquet"),
        (&["-f", "absent.sql"], "absent.sql"),
        (&["-c", "SELEC 1"], "SELEC"),
        (&["-m", "lots", "-c", "SELECT 1"], "4g"),
        (&["-m", "10k", "-c", LINK], "-m"),
    ] {
        let output = program.run(arguments, &[]);
        assert!(
            output.code != Some(0) && output.out.is_empty() && output.err.contains(word),
            "{arguments:?}: {}",
            output.err
        );
    }
}

#[test]
fn a_failed_copy_keeps_the_previous_file_and_leaves_nothing_behind() {
    let program = Program::new();
    program.succeed(&["-c", "COPY (SELECT 1 AS n) TO 'out/n.parquet'"]);
    let output =
        program.run(&["-c", "COPY (SELECT 1 / (value - 90000) AS n FROM range(100000)) TO 'out/n.parquet'"], &[]);
    assert_eq!(output.code, Some(1));
    assert_eq!(program.succeed(&["-c", "SELECT * FROM 'out/n.parquet'", "--format", "csv"]), "n\n1\n");
    assert_eq!(std::fs::read_dir(program.folder().join("out")).unwrap().count(), 1);
    program.succeed(&["-c", "COPY (SELECT 1 AS n WHERE false) TO 'out/n.parquet'", "-c", "DESCRIBE 'out/n.parquet'"]);
}

#[test]
fn a_closed_pipe_is_quiet() {
    let program = Program::new();
    let mut command = program.command(&["-c", "SELECT * FROM range(100000000)", "--format", "csv"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "value");
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn without_a_driver_it_runs_natively_and_says_how_to_get_one() {
    let program = Program::with_sample(2000);
    std::fs::create_dir(program.folder().join("no_drivers")).unwrap();
    let no_driver = [("OCL_ICD_VENDORS", "./no_drivers/")];
    assert!(program.succeed(&["devices"]).contains("opencl:0"));
    assert!(program.run(&["devices"], &no_driver).out.contains("apt install pocl-opencl-icd"));
    for device in ["auto", "hybrid"] {
        assert_eq!(
            program.run(&["-c", &format!("SET linkage.device = '{device}'"), "-c", LINK], &no_driver).out,
            program.succeed(&["-c", LINK])
        );
    }
    assert!(
        program.run(&["-c", "SET linkage.device = 'opencl'", "-c", LINK], &no_driver).err.contains("no OpenCL device")
    );
    assert_eq!(program.run(&["tune"], &no_driver).code, Some(1));
    assert_eq!(program.run(&["devices", "--check"], &no_driver).code, Some(1));
}

const KERNELS: [&str; 5] = ["prl_scan", "prl_candidates", "prl_sieve", "ngram_filter", "ngram_merge"];

#[test]
fn checking_the_devices_names_each_kernel_and_fails_if_one_does() {
    let program = Program::new();
    let report = program.succeed(&["devices", "--check"]);
    let is_equal = |kernel: &&str| report.lines().any(|line| line.contains(kernel) && line.ends_with("x  equal"));
    assert!(KERNELS.iter().all(is_equal), "{report}");
    let broken = program.run(&["devices", "--check"], &[BROKEN_COMPILER]);
    assert!(broken.code == Some(1) && !broken.out.contains("x  equal"), "{}", broken.out);
}

const BROKEN_COMPILER: (&str, &str) = ("POCL_EXTRA_BUILD_FLAGS", "-Dcapacity=(");

#[test]
fn hybrid_feeds_several_devices_and_survives_those_that_cannot_build() {
    let program = Program::with_sample(100_000);
    let two_devices = ("POCL_DEVICES", "pthread pthread");
    let hybrid = "SET linkage.device = 'hybrid'";
    for sql in [LINK, MATCH] {
        let expected = program.succeed(&["-c", sql]);
        assert_eq!(program.run(&["-c", hybrid, "-c", sql], &[two_devices]).out, expected);
        let plan = program.run(&["-c", hybrid, "-c", &format!("EXPLAIN ANALYZE {sql}")], &[two_devices]).out;
        assert!(plan.contains("device=native+opencl:0+opencl:1"), "{plan}");

        let output = program.run(&["-c", hybrid, "-c", sql], &[two_devices, BROKEN_COMPILER]);
        assert!(output.out == expected && output.err.contains("take over"), "{}", output.err);
    }
}

#[test]
fn tuned_constants_are_cached_and_a_damaged_cache_is_ignored() {
    let program = Program::with_sample(2000);
    let on_opencl = ["-c", "SET linkage.device = 'opencl'", "-c", LINK, "-c", MATCH];
    let expected = program.succeed(&on_opencl);
    let report = program.succeed(&["tune", "--seconds", "0"]);
    assert!(KERNELS.iter().all(|kernel| report.contains(kernel)), "{report}");
    let files: Vec<_> =
        std::fs::read_dir(program.folder().join("cache")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() >= KERNELS.len());
    assert_eq!(program.succeed(&on_opencl), expected);
    for damage in ["{\"VECTOR\": 1", "{\"VECTOR\": 3, \"GROUP_ITEMS\": 0, \"QUERIES_PER_ITEM\": 1}"] {
        files.iter().for_each(|file| std::fs::write(file, damage).unwrap());
        assert_eq!(program.succeed(&on_opencl), expected);
    }
}

#[test]
fn a_newcomers_slips_get_advice_that_works() {
    let program = Program::new();
    std::fs::create_dir(program.folder().join("data")).unwrap();
    std::fs::write(program.folder().join("data/my-people.csv"), "id,n\n1,Anna\n").unwrap();
    std::fs::write(program.folder().join("people.csv"), "id,n\n1,Anna\n").unwrap();
    for (sql, advice) in [
        ("SELECT * FROM people.csv", "single quotes: 'people.csv'"),
        ("SELECT * FROM data/my-people.csv", "single quotes: 'data/my-people.csv'"),
        ("DESCRIBE people.csv", "single quotes: 'people.csv'"),
        ("SELECT * FROM PRL_LINK(people.csv, 'people.csv')", "single quotes: 'people.csv'"),
        ("SELECT * FROM PRL_DEDUPE(data/my-people.csv)", "single quotes: 'data/my-people.csv'"),
        ("SELECT * FROM PRL_LNK('people.csv', 'people.csv')", "Did you mean PRL_LINK?"),
        ("SELECT * FROM ngram_mtach('people.csv', 'people.csv', on => n)", "Did you mean NGRAM_MATCH?"),
        ("SELECT PRL_LINK('people.csv', 'people.csv')", "SELECT * FROM PRL_LINK("),
        ("PRL_CLUSTER('people.csv')", "SELECT * FROM PRL_CLUSTER("),
        ("SELECT * FROM PRL_DEDUPE('people.csv', compare => ['n'])", "such as name(n)"),
        ("SELECT * FROM PRL_DEDUPE('people.csv', compare => ['name(n)'])", "without quotes: name(n)"),
    ] {
        let output = program.run(&["-c", sql], &[]);
        assert!(output.code == Some(1) && output.err.contains(advice), "{sql}: {}", output.err);
    }
    program
        .succeed(&["-c", "SELECT * FROM PRL_LINK('people.csv', 'data/my-people.csv', compare => [name(n, m => 0.9)])"]);
    assert_eq!(program.succeed(&["-c", "FROM 'people.csv'", "--format", "csv"]), "id,n\n1,Anna\n");
}

#[test]
fn only_the_table_format_rounds_scores() {
    let program = Program::new();
    let sql = "SELECT 1 / 3.0 AS weight, 1 / 3.0 AS probability, [{weight: 2 / 3.0}] AS details, 1 / 8.0 AS price";
    assert!(program.succeed(&["-c", sql]).contains("| 0.33   | 0.3333      | [{weight: 0.67}] | 0.125 |"));
    assert!(program.succeed(&["-c", sql, "--format", "csv"]).contains("0.3333333333333333,0.3333333333333333,"));
}

#[test]
fn show_functions_lists_ours() {
    let listed = Program::new().succeed(&["-c", "SHOW FUNCTIONS", "--format", "csv"]);
    for name in ["prl_link", "prl_cluster", "match_quality", "ngram_similarity", "given_names", "most_common"] {
        assert!(listed.lines().any(|line| line.starts_with(&format!("{name},"))), "{name}");
    }
    assert!(listed.contains("sound alike in German"));
    let some = Program::new().succeed(&["-c", "SHOW FUNCTIONS LIKE 'ngram%'", "--format", "csv"]);
    let names: Vec<_> = some.lines().skip(1).filter_map(|line| line.split(',').next()).collect();
    assert_eq!(names, ["ngram_match", "ngram_match", "ngram_similarity"]);
}
