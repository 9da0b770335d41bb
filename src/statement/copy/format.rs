//! Lets the name of a `COPY`'s target choose how it is written, by the endings that choose how a file is read.

use datafusion::sql::parser::{CopyToStatement, Statement};
use datafusion::sql::sqlparser::ast::Value;
use linkage_io::files::{Format, compression_of, table_name};

/// Fills in the format, the delimiter and the compression, unless the statement gives them.
pub fn name_format(statement: &mut Statement) {
    let copy = match statement {
        Statement::CopyTo(copy) => copy,
        Statement::Explain(explain) => return name_format(&mut explain.statement),
        _ => return,
    };
    let Some((format, stem)) = Format::of(&copy.target).zip(table_name(&copy.target)) else { return };
    let ending = copy.target[stem.len()..].split('.').nth(1).unwrap_or_default().to_lowercase();
    let stored_as = match (format, &*ending) {
        // DataFusion writes no Arrow streams, and we write no macros.
        (_, "arrows" | "xlsm") => return,
        (Format::Parquet, _) => "parquet",
        (Format::Arrow, _) => "arrow",
        (Format::Delimited, _) => "csv",
        (Format::Json, _) => "json",
        (Format::Sheet, _) => "xlsx",
    };
    if copy.stored_as.is_none() {
        copy.stored_as = Some(stored_as.to_owned());
        match &*ending {
            "tsv" | "tab" => set_unless_given(copy, "delimiter", "\t"),
            "psv" => set_unless_given(copy, "delimiter", "|"),
            _ => {}
        }
    }
    let compression = compression_of(&copy.target);
    if compression.is_compressed() {
        set_unless_given(copy, "compression", &compression.get_variant().to_string());
    }
}

/// Of two options with one name, the later stands.
fn set_unless_given(copy: &mut CopyToStatement, option: &str, value: &str) {
    copy.options.insert(0, (option.to_owned(), Value::SingleQuotedString(value.to_owned())));
}
