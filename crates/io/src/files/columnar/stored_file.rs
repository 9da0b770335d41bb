//! What the footer of one Parquet or Arrow file says.

use std::sync::Arc;

use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::{ColumnStatistics, Statistics};
use datafusion::datasource::file_format::FileFormat;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectMeta;

use crate::error::{Error, Result};
use crate::files::listing::Listing;

pub struct StoredFile {
    pub meta: ObjectMeta,
    /// The path below the listed folder.
    pub name: String,
    pub schema: SchemaRef,
    pub statistics: Statistics,
}

impl StoredFile {
    pub async fn all_of(listing: &Listing, reader: &dyn FileFormat, session: &dyn Session) -> Result<Vec<Self>> {
        let mut reads = Vec::new();
        for file in &listing.files {
            reads.push(async move {
                Self::read(listing, file, reader, session).await.map_err(|error| {
                    let reason = format!("the file is cut off, damaged or of another format: {}", error.find_root());
                    listing.name_file_in(file, Error::Invalid(reason))
                })
            });
        }
        stream::iter(reads)
            .buffered(session.config_options().execution.meta_fetch_concurrency.get())
            .try_collect()
            .await
    }

    async fn read(
        listing: &Listing,
        meta: &ObjectMeta,
        reader: &dyn FileFormat,
        session: &dyn Session,
    ) -> datafusion::error::Result<Self> {
        // DataFusion trusts a cached footer if size and time are the same, but S3 gives the time only to the second.
        let footers = session.runtime_env().cache_manager.get_file_metadata_cache();
        if footers.get(&meta.location).is_some_and(|cached| cached.meta.e_tag != meta.e_tag) {
            footers.remove(&meta.location);
        }
        let store = &listing.base.store;
        let schema = reader.infer_schema(session, store, std::slice::from_ref(meta)).await?;
        let statistics = reader.infer_stats(session, store, Arc::clone(&schema), meta).await?;
        Ok(Self { meta: meta.clone(), name: listing.name_of(meta).to_owned(), schema, statistics })
    }

    /// Returns the file's columns in their own order and types, and in all else as the table has them.
    pub fn schema_within(&self, table: &Schema) -> SchemaRef {
        let field = |own: &FieldRef| {
            Field::clone(table.field_with_name(own.name()).unwrap_or(own)).with_data_type(own.data_type().clone())
        };
        Arc::new(Schema::new(self.schema.fields().iter().map(field).collect::<Vec<_>>()))
    }

    /// Returns the statistics for reading the file with this schema. Those of a column that is cast are unknown.
    pub fn statistics_for(&self, schema: &Schema) -> Statistics {
        let column = |wanted: &FieldRef| match self.schema.column_with_name(wanted.name()) {
            Some((index, own)) if own.data_type() == wanted.data_type() => {
                self.statistics.column_statistics[index].clone()
            }
            _ => ColumnStatistics::new_unknown(),
        };
        Statistics { column_statistics: schema.fields().iter().map(column).collect(), ..self.statistics }
    }
}
