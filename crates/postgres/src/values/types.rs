//! Maps between PostgreSQL's types, their names, and Arrow's types.

use std::collections::HashMap;
use std::sync::LazyLock;

use arrow::datatypes::{DataType, TimeUnit};
use arrow_pg::datatypes::into_pg_type;
use datafusion::sql::sqlparser::ast;
use postgres_types::{Kind, Type};
use regex::Regex;

use super::interval::INTERVAL;
use super::zone::Zone;

/// A type's modifier holds its length, or its precision and scale, as `pg_attribute.atttypmod` does.
pub const NO_MODIFIER: i32 = -1;
const MODIFIER_OFFSET: i32 = 4;

/// PostgreSQL counts microseconds. DataFusion's nanoseconds would end in the year 2262.
pub const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
/// Arrow has no decimal without a fixed scale.
pub const UNCONSTRAINED_NUMERIC: DataType = DataType::Decimal128(38, 10);

/// The names that SQL has for types, beside those in `pg_type`. PostgreSQL prints the first one of each type.
const SQL_NAMES: [(&str, Type); 26] = [
    ("boolean", Type::BOOL),
    ("smallint", Type::INT2),
    ("integer", Type::INT4),
    ("int", Type::INT4),
    ("cardinal_number", Type::INT4),
    ("bigint", Type::INT8),
    ("real", Type::FLOAT4),
    ("double precision", Type::FLOAT8),
    ("double", Type::FLOAT8),
    ("float", Type::FLOAT8),
    ("numeric", Type::NUMERIC),
    ("decimal", Type::NUMERIC),
    ("\"char\"", Type::CHAR),
    ("character", Type::BPCHAR),
    ("char", Type::BPCHAR),
    ("character varying", Type::VARCHAR),
    ("char varying", Type::VARCHAR),
    ("character_data", Type::VARCHAR),
    ("yes_or_no", Type::VARCHAR),
    ("name", Type::NAME),
    ("sql_identifier", Type::NAME),
    ("time without time zone", Type::TIME),
    ("time with time zone", Type::TIMETZ),
    ("timestamp without time zone", Type::TIMESTAMP),
    ("timestamp with time zone", Type::TIMESTAMPTZ),
    ("bit varying", Type::VARBIT),
];

/// PostgreSQL's built-in types, by their names in `pg_type`.
static BUILT_IN: LazyLock<HashMap<String, Type>> =
    LazyLock::new(|| (0..10_000).filter_map(Type::from_oid).map(|known| (known.name().to_owned(), known)).collect());

pub fn built_in(name: &str) -> Option<Type> {
    BUILT_IN.get(name).cloned()
}

pub fn array_of(element: &Type) -> Option<Type> {
    built_in(&format!("_{}", element.name()))
}

pub fn element_of(array: &Type) -> Option<Type> {
    if let Kind::Array(element) = array.kind() { Some(element.clone()) } else { None }
}

/// Returns whether values of the type are oids that are written as names.
pub fn is_name_of_oid(pg_type: &Type) -> bool {
    matches!(
        *pg_type,
        Type::REGCLASS | Type::REGTYPE | Type::REGPROC | Type::REGPROCEDURE | Type::REGNAMESPACE | Type::REGROLE
    )
}

/// Reads a type as SQL writes it, such as `pg_catalog.int4[]` or `numeric(10, 2)`, and returns it with its modifier.
pub fn parse_type(text: &str) -> Option<(Type, i32)> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let form = r#"^(?:"?(?:pg_catalog|information_schema)"?\.)?([^(\[]+)(?:\((\d{1,4})(?:, ?(\d{1,4}))?\))?([^\[]*)(\[.*)?$"#;
        Regex::new(form).expect("the expression is valid")
    });
    let text = text.trim().to_lowercase();
    let parts = FORM.captures(&text)?;
    let name = format!("{}{}", parts[1].trim_end(), &parts[4]);
    let sql_name = SQL_NAMES.into_iter().find(|(known, _)| *known == name);
    let pg_type = sql_name.map(|(_, known)| known).or_else(|| built_in(name.trim_matches('"')))?;
    let [size, scale] = [2, 3].map(|group| parts.get(group).and_then(|digits| digits.as_str().parse::<i32>().ok()));
    let (pg_type, modifier) = match (pg_type, size) {
        (Type::FLOAT8, Some(..=24)) => (Type::FLOAT4, NO_MODIFIER),
        (Type::NUMERIC, Some(precision)) => (Type::NUMERIC, numeric_modifier(precision, scale.unwrap_or(0))),
        (Type::BPCHAR, None) if !name.contains("bpchar") => (Type::BPCHAR, 1 + MODIFIER_OFFSET),
        (text @ (Type::BPCHAR | Type::VARCHAR), Some(length)) => (text, length + MODIFIER_OFFSET),
        (moment @ (Type::TIMESTAMP | Type::TIMESTAMPTZ), Some(digits)) => (moment, digits),
        (other, _) => (other, NO_MODIFIER),
    };
    Some((if parts.get(5).is_some() { array_of(&pg_type)? } else { pg_type }, modifier))
}

/// Returns the type that a cast names, if PostgreSQL has it.
pub fn written_type(data_type: &ast::DataType) -> Option<Type> {
    parse_type(&data_type.to_string()).map(|(pg_type, _)| pg_type)
}

/// Writes a type as `format_type` does.
pub fn type_name(pg_type: &Type, modifier: i32) -> String {
    if let Some(element) = element_of(pg_type).filter(|_| pg_type.name().starts_with('_')) {
        return format!("{}[]", type_name(&element, modifier));
    }
    let name = SQL_NAMES.into_iter().find(|(_, known)| known == pg_type).map_or(pg_type.name(), |(name, _)| name);
    match (pg_type, max_length(modifier)) {
        (&Type::NUMERIC, Some(both)) => format!("{name}({},{})", both >> 16, both & 0xffff),
        (&Type::BPCHAR | &Type::VARCHAR, Some(length)) => format!("{name}({length})"),
        (&Type::TIMESTAMP | &Type::TIMESTAMPTZ, _) if modifier >= 0 => name.replacen(' ', &format!("({modifier}) "), 1),
        _ => name.to_owned(),
    }
}

fn numeric_modifier(precision: i32, scale: i32) -> i32 {
    (precision << 16 | scale) + MODIFIER_OFFSET
}

/// Returns the most characters that the modifier of a text type allows.
pub fn max_length(modifier: i32) -> Option<usize> {
    usize::try_from(modifier.checked_sub(MODIFIER_OFFSET)?).ok()
}

pub fn type_modifier(data_type: &DataType) -> i32 {
    match sent_type(data_type) {
        Some(DataType::Decimal128(precision, scale)) => numeric_modifier(precision.into(), scale.into()),
        _ => NO_MODIFIER,
    }
}

/// Returns the type in which a plan holds values of PostgreSQL's type, or `None` if plans have no such values.
pub fn arrow_type(pg_type: &Type, modifier: i32, zone: &Zone) -> Option<DataType> {
    Some(match *pg_type {
        Type::BOOL => DataType::Boolean,
        Type::INT2 => DataType::Int16,
        Type::INT4 | Type::OID | Type::XID => DataType::Int32,
        _ if is_name_of_oid(pg_type) => DataType::Int32,
        Type::INT8 => DataType::Int64,
        Type::FLOAT4 => DataType::Float32,
        Type::FLOAT8 => DataType::Float64,
        Type::NUMERIC => match max_length(modifier) {
            Some(both) => DataType::Decimal128(
                u8::try_from(both >> 16).ok().filter(|digits| (1..=38).contains(digits))?,
                i8::try_from(both & 0xffff).ok()?,
            ),
            None => UNCONSTRAINED_NUMERIC,
        },
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::CHAR | Type::UNKNOWN => DataType::Utf8,
        Type::BYTEA => DataType::Binary,
        Type::DATE => DataType::Date32,
        Type::TIME => DataType::Time64(TimeUnit::Microsecond),
        Type::TIMESTAMP if modifier <= 6 => TIMESTAMP,
        Type::TIMESTAMPTZ if modifier <= 6 => zone.timestamp_type(),
        Type::INTERVAL => INTERVAL,
        _ => DataType::new_list(arrow_type(&element_of(pg_type)?, modifier, zone)?, true),
    })
}

/// Returns the type to which a column is cast before it is sent, or `None` if it is sent as JSON.
pub fn sent_type(data_type: &DataType) -> Option<DataType> {
    match data_type {
        DataType::Dictionary(_, values) => sent_type(values),
        DataType::Float16 => Some(DataType::Float32),
        DataType::List(item) if !item.data_type().is_nested() => {
            Some(DataType::new_list(sent_type(item.data_type())?, true))
        }
        nested if nested.is_nested() => None,
        DataType::Null | DataType::Utf8View | DataType::LargeUtf8 => Some(DataType::Utf8),
        known if into_pg_type(known).is_ok() => Some(known.clone()),
        _ => Some(DataType::Utf8),
    }
}

pub fn pg_type_of(data_type: &DataType) -> Type {
    sent_type(data_type).and_then(|sent| into_pg_type(&sent).ok()).unwrap_or(Type::JSON)
}
