//! What leaves as plain strings: the views that DataFusion holds text in, which PyArrow can neither sort nor filter,
//! and the lists and structs that CSV has no type for.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::datatypes::{DataType, Field, FieldRef};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::common::Column;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::dml::CopyTo;
use datafusion::logical_expr::{ColumnarValue, Expr, LogicalPlan, LogicalPlanBuilder, Volatility, cast, create_udf};
use datafusion::optimizer::AnalyzerRule;

/// Returns the field with plain strings and bytes in place of views, at any depth.
pub fn without_views(field: &FieldRef) -> FieldRef {
    Arc::new(Field::clone(field).with_data_type(plain_type(field.data_type())))
}

fn plain_type(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::List(item) => DataType::List(without_views(item)),
        DataType::LargeList(item) => DataType::LargeList(without_views(item)),
        DataType::FixedSizeList(item, len) => DataType::FixedSizeList(without_views(item), *len),
        DataType::Map(entries, is_sorted) => DataType::Map(without_views(entries), *is_sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(without_views).collect()),
        DataType::Dictionary(keys, values) => DataType::Dictionary(keys.clone(), Box::new(plain_type(values))),
        other => other.clone(),
    }
}

/// Turns lists and structs into the text that a table shows for them.
pub fn nested_as_text(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    if !column.data_type().is_nested() {
        return Ok(Arc::clone(column));
    }
    let formatter = ArrayFormatter::try_new(column, &FormatOptions::default().with_display_error(true))?;
    let cell = |row: usize| column.is_valid(row).then(|| formatter.value(row).to_string());
    Ok(Arc::new((0..column.len()).map(cell).collect::<StringArray>()))
}

fn for_arrow(value: Expr, data_type: &DataType) -> Expr {
    cast(value, plain_type(data_type))
}

fn for_csv(value: Expr, data_type: &DataType) -> Expr {
    if !data_type.is_nested() {
        return value;
    }
    let as_text = |values: &[ColumnarValue]| Ok(nested_as_text(&ColumnarValue::values_to_arrays(values)?[0])?.into());
    create_udf("nested_as_text", vec![data_type.clone()], DataType::Utf8, Volatility::Immutable, Arc::new(as_text))
        .call(vec![value])
}

/// Casts what a `COPY` writes. It runs after DataFusion's own rules, which may turn strings into views.
#[derive(Debug)]
pub struct PlainTextInFiles;

impl AnalyzerRule for PlainTextInFiles {
    fn name(&self) -> &str {
        "linkage_plain_text_in_files"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let LogicalPlan::Copy(copy) = plan else { return Ok(plan) };
        let convert = match &*copy.file_type.get_ext() {
            "arrow" => for_arrow,
            "csv" => for_csv,
            // Parquet records Arrow's types too, but keeps those of the last release.
            _ => return Ok(LogicalPlan::Copy(copy)),
        };
        let plain_column = |(column, field): (Column, &FieldRef)| {
            convert(column.clone().into(), field.data_type()).alias_qualified(column.relation, column.name)
        };
        let schema = copy.input.schema();
        let columns = Vec::from_iter(schema.columns().into_iter().zip(schema.fields()).map(plain_column));
        let input = LogicalPlanBuilder::from(copy.input).project(columns)?.build()?;
        Ok(LogicalPlan::Copy(CopyTo { input: Arc::new(input), ..copy }))
    }
}
