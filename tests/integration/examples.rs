//! Runs every file of `sql-examples/`.

use std::path::Path;

use crate::support::Program;

#[test]
fn every_example_prints_its_recorded_output_on_both_backends() {
    let program = Program::with_sample(50_000);
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = std::fs::read_dir(root.join("sql-examples")).unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<_> = files.filter(|path| path.extension().is_some_and(|ending| ending == "sql")).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let recorded = root.join("tests/expected").join(example.file_name().unwrap()).with_extension("txt");
        for device in ["native", "opencl"] {
            let printed =
                program.succeed(&["-c", &format!("SET linkage.device = '{device}'"), "-f", example.to_str().unwrap()]);
            if std::env::var_os("RECORD_EXAMPLES").is_some() {
                std::fs::write(&recorded, &printed).unwrap();
            }
            let hint = "if the change is meant, run the tests with RECORD_EXAMPLES=1";
            assert_eq!(
                printed,
                std::fs::read_to_string(&recorded).unwrap(),
                "{} on {device}; {hint}",
                example.display()
            );
        }
    }
}
