//! Scalar functions that make the lists which comparisons take.

use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, ListArray, ListBuilder, StringBuilder, UInt32Array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{cast, is_null, nullif, take};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use linkage_engine::column::{Column, Kind, element_type};

use super::derived::as_columns;
use crate::sql::help::documentation;

pub static FIELD_VALUES: LazyLock<ScalarUDF> =
    LazyLock::new(|| FieldValues(Signature::any(2, Volatility::Immutable)).into());

pub fn functions() -> [ScalarUDF; 2] {
    [FIELD_VALUES.clone(), ListOf(Signature::variadic_any(Volatility::Immutable)).into()]
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct ListOf(Signature);

impl ScalarUDFImpl for ListOf {
    fn name(&self) -> &str {
        "list_of"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn documentation(&self) -> Option<&Documentation> {
        documentation(self.name())
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        match types.iter().find(|own| Kind::of(element_type(own).unwrap_or(own)).is_none()) {
            Some(nested) => plan_err!("list_of takes single values and lists of them, and not the type {nested}"),
            None => Ok(DataType::new_list(DataType::Utf8, true)),
        }
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (columns, rows) = as_columns(&call)?;
        let (listed, mut lists) = (Column::listed(&columns, rows), ListBuilder::new(StringBuilder::new()));
        for list in listed.lists().iter() {
            lists.append_value(list.iter().map(|&value| Some(listed.values().get(value as usize))));
        }
        Ok(ColumnarValue::Array(Arc::new(lists.finish())))
    }
}

/// DataFusion's own access to a field does not reach into lists.
#[derive(Debug, PartialEq, Eq, Hash)]
struct FieldValues(Signature);

/// The type of a field's values. Below any number of lists, they are one list.
pub fn field_type(data_type: &DataType, name: &str) -> Option<DataType> {
    if let DataType::Struct(fields) = data_type {
        return Some(fields.find(name)?.1.data_type().clone());
    }
    let inner = field_type(element_type(data_type)?, name)?;
    Some(DataType::new_list(element_type(&inner).unwrap_or(&inner).clone(), true))
}

fn as_lists(array: &ArrayRef, element: &DataType) -> Result<ListArray> {
    Ok(cast(array, &DataType::new_list(element.clone(), true))?.as_list().clone())
}

fn field_values(array: &ArrayRef, name: &str) -> Result<ArrayRef> {
    let Some(element) = element_type(array.data_type()) else {
        let Some(values) = array.as_struct_opt().and_then(|fields| fields.column_by_name(name)) else {
            return plan_err!("there is no field {name}");
        };
        // A NULL struct may still cover values.
        let has_covered = array.null_count() > 0 && !values.data_type().is_null();
        return Ok(if has_covered { nullif(values, &is_null(array)?)? } else { Arc::clone(values) });
    };
    let outer = as_lists(array, element)?;
    let values = field_values(outer.values(), name)?;
    let inner = element_type(values.data_type()).map(|element| as_lists(&values, element)).transpose()?;
    let places = |lists: &ListArray, row: usize| {
        let ends = &lists.value_offsets()[row..];
        if lists.is_valid(row) { ends[0] as u32..ends[1] as u32 } else { 0..0 }
    };
    let below = |place: u32| inner.as_ref().map_or(place..place + 1, |inner| places(inner, place as usize));
    let of_row = |row: usize| places(&outer, row).flat_map(below);
    let all = UInt32Array::from_iter_values((0..outer.len()).flat_map(of_row));
    let values = take(inner.as_ref().map_or(&values, ListArray::values).as_ref(), &all, None)?;
    let offsets = OffsetBuffer::from_lengths((0..outer.len()).map(|row| of_row(row).count()));
    let field = Arc::new(Field::new_list_field(values.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(field, offsets, values, outer.nulls().cloned())?))
}

fn name_of(value: Option<&ScalarValue>) -> Result<&str> {
    match value.and_then(|value| value.try_as_str().flatten()) {
        Some(name) => Ok(name),
        None => plan_err!("field_values takes the field's name in single quotes"),
    }
}

impl ScalarUDFImpl for FieldValues {
    fn name(&self) -> &str {
        "field_values"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn documentation(&self) -> Option<&Documentation> {
        documentation(self.name())
    }

    fn return_type(&self, _types: &[DataType]) -> Result<DataType> {
        plan_err!("the type of field_values depends on the field's name")
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs) -> Result<FieldRef> {
        let (data_type, name) = (call.arg_fields[0].data_type(), name_of(call.scalar_arguments[1])?);
        match field_type(data_type, name) {
            Some(found) => Ok(Arc::new(Field::new(self.name(), found, true))),
            None => plan_err!("the type {data_type} has no field {name}"),
        }
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let name = if let ColumnarValue::Scalar(name) = &call.args[1] { Some(name) } else { None };
        field_values(&call.args[0].to_array(call.number_rows)?, name_of(name)?).map(ColumnarValue::Array)
    }
}
