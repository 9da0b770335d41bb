//! One table of the catalog, for queries to scan.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, new_null_array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{MemTable, Session, TableProvider};
use datafusion::common::ScalarValue;
use datafusion::datasource::TableType;
use datafusion::error::Result;
use datafusion::logical_expr::Expr;
use datafusion::physical_plan::ExecutionPlan;
use postgres_types::Type;

use super::live;
use super::relation::{Attribute, Relation};
use crate::backend::Backend;
use crate::values::{NO_MODIFIER, Zone, arrow_type, strict_cast};

#[derive(Debug)]
pub struct CatalogTable {
    pub(super) relation: Relation,
    rows: RecordBatch,
}

impl CatalogTable {
    pub(super) fn new(relation: &Relation, given: Option<&RecordBatch>) -> Result<Self> {
        let field = |column: &Attribute| {
            // A type that plans do not have, such as `pg_node_tree`, is held as its text.
            let data_type = arrow_type(&column.pg_type, NO_MODIFIER, &Zone::utc()).unwrap_or(match column.pg_type {
                Type::ACLITEM_ARRAY => DataType::new_list(DataType::Utf8, true),
                _ => DataType::Utf8,
            });
            Field::new(&column.name, data_type, true)
        };
        let schema = Schema::new(relation.columns.iter().map(field).collect::<Vec<_>>());
        let mut table = Self { relation: relation.clone(), rows: RecordBatch::new_empty(Arc::new(schema)) };
        if let Some(given) = given {
            table.rows = table.completed(given)?;
        }
        Ok(table)
    }

    /// Takes the table's columns from the given ones by name. One that is not given is NULL, or else, if it must have a
    /// value, false, zero or empty.
    fn completed(&self, given: &RecordBatch) -> Result<RecordBatch> {
        let (schema, rows) = (self.rows.schema(), given.num_rows());
        let column = |(declared, field): (&Attribute, &Arc<Field>)| -> Result<ArrayRef> {
            match given.column_by_name(field.name()) {
                Some(values) => strict_cast(values, field.data_type()),
                None if declared.is_required => ScalarValue::new_default(field.data_type())?.to_array_of_size(rows),
                None => Ok(new_null_array(field.data_type(), rows)),
            }
        };
        let columns = self.relation.columns.iter().zip(schema.fields()).map(column).collect::<Result<_>>()?;
        Ok(RecordBatch::try_new(schema, columns)?)
    }

    pub fn column_type(&self, name: &str) -> Option<Type> {
        self.relation.columns.iter().find(|column| column.name == name).map(|column| column.pg_type.clone())
    }
}

#[async_trait]
impl TableProvider for CatalogTable {
    fn schema(&self) -> SchemaRef {
        self.rows.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let backend = session.config().get_extension::<Backend>();
        let rows = match backend.and_then(|backend| live::rows(&self.relation.name, &backend, session.config_options()))
        {
            Some(given) => self.completed(&given?)?,
            None => self.rows.clone(),
        };
        MemTable::try_new(self.schema(), vec![vec![rows]])?.scan(session, projection, filters, limit).await
    }
}
