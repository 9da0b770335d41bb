//! The pages that show results show what the program prints. A `text` block after a `sql` block is its output.

use std::io::Read;
use std::path::Path;

use crate::support::Program;

const FENCE: &str = "```";
/// A statement whose output separates those of two blocks.
const SEPARATOR: &str = "SELECT 'end of block' AS separator";

#[test]
fn the_results_in_the_manual_are_the_programs() {
    let program = Program::with_sample(50_000);
    for page in ["README.md", "docs/tutorial.md", "docs/weights.md"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
        let written = std::fs::read_to_string(&path).unwrap();
        let actual = with_actual_outputs(&written, &program);
        if std::env::var_os("RECORD_EXAMPLES").is_some() {
            std::fs::write(&path, &actual).unwrap();
            continue;
        }
        let difference = actual.lines().zip(written.lines()).find(|(actual, written)| actual != written);
        assert!(
            actual == written,
            "{page}: {difference:?}; if the change is meant, run the tests with RECORD_EXAMPLES=1"
        );
    }
}

fn with_actual_outputs(page: &str, program: &Program) -> String {
    // Prose and blocks take turns, so a block's output is two places after it.
    let mut parts: Vec<String> = page.split(FENCE).map(str::to_owned).collect();
    let places: Vec<usize> = (1..parts.len()).step_by(2).filter(|&place| parts[place].starts_with("sql\n")).collect();
    assert!(!places.is_empty());
    let arguments: Vec<&str> = places.iter().flat_map(|&place| ["-c", &parts[place][3..], "-c", SEPARATOR]).collect();
    let printed = printed_by(program, &arguments);
    for (place, output) in places.into_iter().zip(printed.split(&program.succeed(&["-c", SEPARATOR]))) {
        match parts.get_mut(place + 2).filter(|block| block.starts_with("text\n")) {
            Some(block) if block.contains("Chosen:") => *block = format!("text\n{output}"),
            // The other blocks leave out the long notice of what was chosen.
            Some(block) => *block = format!("text\n{}", &output[output.find("+-").unwrap_or(0)..]),
            None => assert_eq!(output, "", "the page does not show the output of {}", parts[place]),
        }
    }
    parts.join(FENCE)
}

/// Returns results, notices and warnings in the order in which a terminal shows them.
fn printed_by(program: &Program, arguments: &[&str]) -> String {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut child = program.command(arguments).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    let mut printed = String::new();
    reader.read_to_string(&mut printed).unwrap();
    assert!(child.wait().unwrap().success(), "{printed}");
    printed
}
