//! The Arrow types that can be matched.

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

/// What an Arrow type means for matching.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Text,
    Number,
    /// Dates and timestamps.
    Date,
    /// Times, booleans and bytes, in their usual spelling.
    Other,
}

impl Kind {
    /// Returns `None` for a nested type.
    pub fn of(data_type: &DataType) -> Option<Self> {
        match plain_type(data_type) {
            DataType::Null | DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Some(Self::Text),
            DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => Some(Self::Date),
            other if other.is_numeric() => Some(Self::Number),
            other if other.is_nested() => None,
            _ => Some(Self::Other),
        }
    }
}

/// The type of the values behind a dictionary or runs.
pub fn plain_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => plain_type(values),
        DataType::RunEndEncoded(_, values) => plain_type(values.data_type()),
        other => other,
    }
}

/// The type of a list's elements.
pub fn element_type(data_type: &DataType) -> Option<&DataType> {
    match data_type {
        DataType::List(element)
        | DataType::LargeList(element)
        | DataType::ListView(element)
        | DataType::LargeListView(element)
        | DataType::FixedSizeList(element, _) => Some(element.data_type()),
        _ => None,
    }
}

/// Whether the type is text or a list of texts.
pub fn holds_text(data_type: &DataType) -> bool {
    Kind::of(element_type(data_type).unwrap_or(data_type)) == Some(Kind::Text)
}
