//! The columns that a linkage operator is given.

use arrow::datatypes::DataType;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::domain::Domain;
use crate::column::{Kind, element_type, plain_type};
use crate::link::model::Reading;
use crate::side::Side;

/// A left and a right column or expression that the operator is given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputColumn {
    pub names: [String; 2],
    #[serde(serialize_with = "write_types", deserialize_with = "read_types")]
    pub types: [DataType; 2],
}

fn write_types<S: Serializer>(types: &[DataType; 2], serializer: S) -> Result<S::Ok, S::Error> {
    types.each_ref().map(DataType::to_string).serialize(serializer)
}

fn read_types<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[DataType; 2], D::Error> {
    let [left, right] =
        <[String; 2]>::deserialize(deserializer)?.map(|name| name.parse().map_err(serde::de::Error::custom));
    Ok([left?, right?])
}

impl InputColumn {
    /// The type of the values, or of their elements if they are lists.
    pub fn value_type(&self, side: Side) -> &DataType {
        plain_type(element_type(&self.types[side]).unwrap_or(&self.types[side]))
    }

    pub fn kind(&self, side: Side) -> Kind {
        Kind::of(self.value_type(side)).unwrap_or(Kind::Other)
    }

    pub fn is_list(&self, side: Side) -> bool {
        element_type(&self.types[side]).is_some()
    }

    pub fn has_lists(&self) -> bool {
        Side::BOTH.into_iter().any(|side| self.is_list(side))
    }

    fn either_is(&self, kind: Kind) -> bool {
        self.kind(Side::Left) == kind || self.kind(Side::Right) == kind
    }

    /// When two values are equal, if they are not dates.
    pub(crate) fn plain_domain(&self) -> Domain {
        if self.either_is(Kind::Number) { Domain::Number } else { Domain::Text }
    }

    pub(super) fn holds_dates(&self, reading: Reading) -> bool {
        matches!(reading, Reading::Date | Reading::AnyDate) || (reading == Reading::Plain && self.either_is(Kind::Date))
    }

    /// Whether the side has dates as text. It takes all its values to tell if the day or the month comes first.
    pub fn holds_text_dates(&self, reading: Reading, side: Side) -> bool {
        self.holds_dates(reading) && self.kind(side) == Kind::Text
    }
}
