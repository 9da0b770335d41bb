//! The `linkage` program as users run it.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use crate::support::Program;

const LINK: &str = "SELECT count(b_id) AS n, sum(b_id) AS ids FROM PRL_LINK('sample/reports.parquet', 'sample/registry.parquet', model => 'ekr')";
const MATCH: &str = "SELECT count(b_id) AS n, sum(b_id) AS ids FROM NGRAM_MATCH('sample/shops.parquet', 'sample/vendors.parquet', on => name = title)";
/// It has 4 * 10^12 pairs to score.
const ENDLESS: &str = "CREATE TABLE t AS SELECT * FROM range(2000000); SELECT count(*) FROM PRL_LINK(t, t, compare => [exact(value, m => 0.9)])";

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

/// util-linux's `script` gives the program a terminal.
#[cfg(target_os = "linux")]
#[test]
fn the_shell_takes_several_lines_shows_progress_and_survives_ctrl_c() {
    let program = Program::new();
    let shell = format!("stty cols 200; exec {}", env!("CARGO_BIN_EXE_linkage"));
    let mut command = Command::new("timeout");
    command.args(["60", "script", "-qec", &shell, "/dev/null"]).env("HOME", program.folder()).env("TERM", "xterm");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keyboard, mut screen) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).bytes());
    for (keys, awaited) in [
        ("", &["linkage> "][..]),
        ("SELECT 'a;\r", &["-> "]),
        ("b' AS text, 6 * 7;\r", &["| 42 ", "1 row in", "linkage> "]),
        ("SET linkage.search = 'exhaustive'; SET linkage.device = 'opencl';\r", &["Done in", "linkage> "]),
        (&format!("{ENDLESS};\r"), &["matching", "left"]),
        ("\x03", &["Cancelled.", "linkage> "]),
        ("SELECT nothing;\r", &["Error", "linkage> "]),
        ("\x1b[A", &["SELECT nothing;"]),
        ("\x03", &["linkage> "]),
        ("\\q\r", &[]),
    ] {
        keyboard.write_all(keys.as_bytes()).unwrap();
        for text in awaited {
            let mut seen = Vec::new();
            while !seen.ends_with(text.as_bytes()) {
                seen.push(
                    screen
                        .next()
                        .unwrap_or_else(|| panic!("no {text:?} in {:?}", String::from_utf8_lossy(&seen)))
                        .unwrap(),
                );
            }
        }
    }
    assert!(child.wait().unwrap().success());
    assert!(std::fs::read_to_string(program.folder().join(".linkage_history")).unwrap().contains("6 * 7"));
}
