//! Builds the parts of a FROM clause.

use sqlparser::ast::{ObjectName, TableAlias, TableFactor};

/// A table by its name, without arguments, hints or a sample.
pub fn plain_table(name: ObjectName, alias: Option<TableAlias>) -> TableFactor {
    TableFactor::Table {
        name,
        alias,
        args: None,
        with_hints: Vec::new(),
        version: None,
        with_ordinality: false,
        partitions: Vec::new(),
        json_path: None,
        sample: None,
        index_hints: Vec::new(),
    }
}
