//! The interactive shell. util-linux's `script` gives the program a terminal.
#![cfg(target_os = "linux")]

use std::io::{BufReader, Read, Write};
use std::process::{Command, Stdio};

use crate::support::Program;

/// It has 4 * 10^12 pairs to score.
const ENDLESS: &str = "CREATE TABLE t AS SELECT * FROM range(2000000); SELECT count(*) FROM PRL_LINK(t, t, compare => [exact(value, m => 0.9)])";
const PROMPT: &str = "linkage> ";

/// Types each step's keys, and waits for its texts in their order. Returns all that the shell wrote.
fn converse(program: &Program, width: usize, steps: &[(&str, &[&str])]) -> String {
    let shell = format!("stty cols {width} rows 100; exec {}", env!("CARGO_BIN_EXE_linkage"));
    let mut command = Command::new("timeout");
    command.args(["60", "script", "-qec", &shell, "/dev/null"]).env("HOME", program.folder()).env("TERM", "xterm");
    let mut child = command.current_dir(program.folder()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keyboard, mut screen) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).bytes());
    let mut seen = Vec::new();
    for (keys, awaited) in [&[("", &[PROMPT][..])], steps, &[("\\q\r", &[])]].concat() {
        keyboard.write_all(keys.as_bytes()).unwrap();
        for text in awaited {
            let start = seen.len();
            while !seen[start..].ends_with(text.as_bytes()) {
                let byte = screen
                    .next()
                    .unwrap_or_else(|| panic!("no {text:?} in {:?}", String::from_utf8_lossy(&seen[start..])));
                seen.push(byte.unwrap());
            }
        }
    }
    assert!(child.wait().unwrap().success());
    String::from_utf8(seen).unwrap()
}

#[test]
fn it_takes_several_lines_shows_progress_and_survives_ctrl_c() {
    let program = Program::new();
    converse(
        &program,
        200,
        &[
            ("SELECT 'a;\r", &["-> "]),
            ("b' AS text, 6 * 7;\r", &["| 42 ", "1 row in", PROMPT]),
            ("SET linkage.search = 'exhaustive'; SET linkage.device = 'opencl';\r", &["Done in", PROMPT]),
            (&format!("{ENDLESS};\r"), &["matching", "left"]),
            ("\x03", &["Cancelled.", PROMPT]),
            ("SELECT nothing;\r", &["Error", PROMPT]),
            ("\x1b[A", &["SELECT nothing;"]),
            ("\x03", &[PROMPT]),
        ],
    );
    assert!(std::fs::read_to_string(program.folder().join(".linkage_history")).unwrap().contains("6 * 7"));
}

#[test]
fn tab_completes_functions_arguments_tables_columns_and_files() {
    let program = Program::new();
    std::fs::write(program.folder().join("visitors.csv"), "id,Family Name\n1,Abel\n").unwrap();
    converse(
        &program,
        200,
        &[
            ("CREATE TABLE people (id INT, surname TEXT) AS VALUES (1, 'Abel');\r", &["Done in", PROMPT]),
            ("SELECT colog\tsurn\t) FROM peo\t;\r", &["| 015 ", "1 row in", PROMPT]),
            ("SELECT count(*) FROM prl_li\tpeo\t, people, compa\t[exa\tsurn\t, m => 0.9)])\r", &["-> "]),
            ("WHERE a_surn\t = 'Abel';\r", &["1 row in", PROMPT]),
            ("SELECT * FROM 'visi\t' ORDER BY fam\t;\r", &["| Abel ", "1 row in", PROMPT]),
        ],
    );
    let history = std::fs::read_to_string(program.folder().join(".linkage_history")).unwrap();
    assert!(history.contains("PRL_LINK(people, people, compare => [exact(surname,"), "{history}");
    assert!(history.contains("'visitors.csv' ORDER BY \"family name\""), "{history}");
}

#[test]
fn results_fit_the_terminal_unless_each_row_is_a_list() {
    let wide = "SELECT 1 AS first, repeat('x', 90) AS a, repeat('y', 90) AS b, repeat('z', 90) AS c, 2 AS weight, 3 AS last;\r";
    let screen = converse(
        &Program::new(),
        60,
        &[
            (wide, &["| first |", "| weight |", "columns are shown", PROMPT]),
            ("SELECT repeat('界', 90) AS a;\r", &["界…", "Long texts are cut", PROMPT]),
            ("\\x\r", &["as a list", PROMPT]),
            (wide, &["first  | 1", &format!("b      | {}", "y".repeat(90)), "last   | 3", PROMPT]),
        ],
    );
    let borders: Vec<_> = screen.lines().filter(|line| line.starts_with("+-")).collect();
    assert!(!borders.is_empty() && borders.iter().all(|line| line.trim_end().len() <= 60), "{screen}");
}

#[test]
fn commands_list_the_users_tables_and_explain_every_argument() {
    let functions = [
        "PRL_LINK",
        "PRL_DEDUPE",
        "PRL_CLUSTER",
        "PRL_TRAIN",
        "PRL_BLOCKS",
        "PRL_QUESTIONS",
        "PRL_REVIEW",
        "MATCH_QUALITY",
        "ngram_match",
    ];
    let questions = functions.map(|name| format!("\\h {name}\r"));
    let mut steps: Vec<(&str, &[&str])> = vec![
        ("CREATE VIEW people AS SELECT 1 AS id;\r", &["Done in", PROMPT]),
        ("\\d\r", &["| people | view |", "1 row in", PROMPT]),
        ("\\d people\r", &["| id ", PROMPT]),
        ("\\h\r", &["PRL_LINK", "cologne", PROMPT]),
        ("\\h lower\r", &["lower(str)", PROMPT]),
        ("\\h nothing\r", &["no help on nothing", PROMPT]),
    ];
    steps.extend(questions.iter().map(|keys| (keys.as_str(), &["name => value", "The manual has more", PROMPT][..])));
    let screen = converse(&Program::new(), 200, &steps);
    assert!(screen.contains("  top_k            the most matches"));
    let is_bare_name = |line: &&str| line.starts_with("  ") && line.split_whitespace().count() == 1;
    assert_eq!(screen.lines().find(is_bare_name), None);
}

#[test]
fn a_wide_pair_shows_both_sides_of_what_was_compared() {
    let sql = "SELECT * FROM PRL_LINK('sample/applicants.parquet', 'sample/residents.parquet', compare => [exact(town), exact(born)]) LIMIT 2;\r";
    let shown = ["| a_id ", "| a_born ", "| a_town ", "| b_id ", "| b_born ", "| b_town ", "| status ", PROMPT];
    assert!(!converse(&Program::with_sample(500), 130, &[(sql, &shown)]).contains("a_address"));
}
