//! One schema for files that differ in their columns or types. It must hold every value of every file unchanged.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::type_coercion::binary::binary_numeric_coercion;

use super::stored_file::StoredFile;
use crate::error::{Result, invalid};
use linkage_engine::runtime::{Code, Message};

/// Beyond this, a double cannot hold every integer.
const MAX_EXACT_INTEGER: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Matches columns by their names, and leaves out the partition `keys`.
pub fn common_schema(files: &[StoredFile], keys: &[FieldRef], warnings: &mut Vec<Message>) -> Result<Schema> {
    let stored_fields = |file: &StoredFile| -> Fields {
        file.schema.fields().iter().filter(|field| keys.iter().all(|key| key.name() != field.name())).cloned().collect()
    };
    let mut common = stored_fields(&files[0]);
    for (earlier, file) in files.iter().zip(&files[1..]) {
        if file.schema.fields() == earlier.schema.fields() {
            continue;
        }
        common = match common_fields(&common, &stored_fields(file)) {
            Ok(fields) => fields,
            Err([known, own]) => invalid!(
                "{}: its column {} has the type {}, and an earlier file's has {}",
                file.name,
                own.name(),
                own.data_type(),
                known.data_type()
            ),
        };
    }
    for field in &common {
        check_conversions(field, files, warnings)?;
    }
    Ok(Schema::new(common))
}

/// Looks at the files whose column changes its kind.
fn check_conversions(common: &Field, files: &[StoredFile], warnings: &mut Vec<Message>) -> Result<()> {
    let (name, wanted) = (common.name(), common.data_type());
    for file in files {
        let Some((index, own)) = file.schema.column_with_name(name) else { continue };
        let own = values_of(own.data_type());
        if wanted.is_floating() && matches!(own, DataType::Int64 | DataType::UInt64) && !fits_in_double(file, index) {
            invalid!(
                "{}: its column {name} has whole numbers, and another file's has floating point, which may round them",
                file.name
            );
        }
        if wanted.is_string() && !own.is_string() && !own.is_null() {
            warnings.push(Message::new(
                Code::ColumnType,
                format!("{name} was read as text, because some files have it so. In {} it is {own}", file.name),
            ));
            break;
        }
    }
    Ok(())
}

fn fits_in_double(file: &StoredFile, column: usize) -> bool {
    let column = &file.statistics.column_statistics[column];
    let is_small = |bound: &ScalarValue| bound.to_string().parse().is_ok_and(|own: f64| own.abs() < MAX_EXACT_INTEGER);
    let has_no_value = column.null_count.get_value().is_some() && column.null_count == file.statistics.num_rows;
    has_no_value || [&column.min_value, &column.max_value].iter().all(|bound| bound.get_value().is_some_and(is_small))
}

/// A field that only one side has becomes nullable. The error is the two fields that clash.
fn common_fields(first: &Fields, second: &Fields) -> Result<Fields, [FieldRef; 2]> {
    let nullable = |field: &FieldRef| Arc::new(Field::clone(field).with_nullable(true));
    let shared = first.iter().map(|known| match second.find(known.name()) {
        Some((_, own)) => common_field(known, own).ok_or_else(|| [known, own].map(Arc::clone)),
        None => Ok(nullable(known)),
    });
    shared.chain(second.iter().filter(|own| first.find(own.name()).is_none()).map(nullable).map(Ok)).collect()
}

fn common_field(first: &FieldRef, second: &FieldRef) -> Option<FieldRef> {
    if first == second {
        return Some(Arc::clone(first));
    }
    let data_type = common_type(first.data_type(), second.data_type())?;
    Some(Field::new(first.name(), data_type, first.is_nullable() || second.is_nullable()).into())
}

fn common_type(first: &DataType, second: &DataType) -> Option<DataType> {
    use DataType::{
        BinaryView, Date32, Date64, FixedSizeList, Float64, LargeList, List, Map, Null, Struct, Timestamp, Utf8View,
    };
    if first == second {
        return Some(first.clone());
    }
    Some(match (values_of(first), values_of(second)) {
        (x, y) if x == y => x.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Struct(x), Struct(y)) => Struct(common_fields(x, y).ok()?),
        (Map(x, _), Map(y, _)) => Map(common_field(x, y)?, false),
        (List(x) | LargeList(x) | FixedSizeList(x, _), List(y) | LargeList(y) | FixedSizeList(y, _)) => {
            List(common_field(x, y)?)
        }
        (x, y) if x.is_nested() || y.is_nested() => return None,
        (x, y) if x.is_binary() || y.is_binary() => {
            [x, y].iter().all(|own| own.is_binary() || own.is_string()).then_some(BinaryView)?
        }
        // A column of a CSV file is text in a month in which it is empty, or has a leading zero.
        (x, y) if x.is_string() || y.is_string() => Utf8View,
        // pandas stores whole numbers as floating point if one is missing.
        (x, y) if x.is_floating() || y.is_floating() => {
            [x, y].iter().all(|own| own.is_floating() || own.is_integer()).then_some(Float64)?
        }
        (x, y) if x.is_numeric() && y.is_numeric() => binary_numeric_coercion(x, y)?,
        (Timestamp(x, x_zone), Timestamp(y, y_zone)) => {
            Timestamp(*x.max(y), if x_zone == y_zone { x_zone.clone() } else { Some("+00:00".into()) })
        }
        (Date32 | Date64, Date32 | Date64) => Date64,
        (Date32 | Date64, moment @ Timestamp(..)) | (moment @ Timestamp(..), Date32 | Date64) => moment.clone(),
        _ => return None,
    })
}

fn values_of(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}
