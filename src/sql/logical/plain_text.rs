//! Text leaves as plain strings. DataFusion holds it in views, which PyArrow can neither sort nor filter.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Column;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::dml::CopyTo;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast};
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

/// Casts what a `COPY` writes. It runs after DataFusion's own rules, which may turn strings into views.
#[derive(Debug)]
pub struct PlainTextInFiles;

impl AnalyzerRule for PlainTextInFiles {
    fn name(&self) -> &str {
        "linkage_plain_text_in_files"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        match plan {
            // Parquet records Arrow's types too, but keeps those of the last release. Other formats have no such types.
            LogicalPlan::Copy(copy) if copy.file_type.get_ext() == "arrow" => {
                let plain_column = |column: Column, field: &FieldRef| {
                    cast(Expr::from(column.clone()), plain_type(field.data_type()))
                        .alias_qualified(column.relation, column.name)
                };
                let schema = copy.input.schema();
                let columns = schema.columns().into_iter().zip(schema.fields());
                let columns: Vec<Expr> = columns.map(|(column, field)| plain_column(column, field)).collect();
                let input = LogicalPlanBuilder::from(copy.input).project(columns)?.build()?;
                Ok(LogicalPlan::Copy(CopyTo { input: Arc::new(input), ..copy }))
            }
            other => Ok(other),
        }
    }
}
