//! The columns that folders such as `year=2020` add to the files in them.

use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::ScalarValue;
use percent_encoding::percent_decode_str;

use super::stored_file::StoredFile;

/// Hive and Spark name the folder of NULL like this.
const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";

fn keys_and_values(file: &StoredFile) -> impl Iterator<Item = (&str, &str)> {
    let folders = file.name.rsplit_once('/').map_or("", |(folders, _)| folders);
    folders.split('/').filter_map(|folder| folder.split_once('='))
}

/// A key that every file holds as a column too, as Polars writes it, is read from the files, where it has its type.
pub fn partition_keys(files: &[StoredFile]) -> Vec<FieldRef> {
    let mut keys: Vec<&str> = Vec::new();
    for (key, _) in files.iter().flat_map(keys_and_values) {
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    keys.retain(|key| files.iter().any(|file| file.schema.column_with_name(key).is_none()));
    keys.into_iter().map(|key| Field::new(key, DataType::Utf8, true).into()).collect()
}

pub fn partition_value(file: &StoredFile, key: &str) -> ScalarValue {
    let value = keys_and_values(file).find(|&(own, value)| own == key && value != NULL_FOLDER);
    ScalarValue::Utf8(value.map(|(_, value)| percent_decode_str(value).decode_utf8().unwrap_or(value.into()).into()))
}
