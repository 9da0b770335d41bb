//! Parquet and Arrow files. DataFusion reads them, and this module makes one table of files that differ.

mod common_schema;
mod partitions;
mod stored_file;
mod table;
mod unmarked_text;

use std::sync::Arc;

use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::file_format::arrow::ArrowFormat;
use datafusion::datasource::file_format::parquet::ParquetFormat;

use self::common_schema::common_schema;
use self::partitions::partition_keys;
use self::stored_file::StoredFile;
use self::table::{ColumnarTable, FileRun};
use self::unmarked_text::with_text_columns;
use super::format::Format;
use super::listing::Listing;
use crate::error::Result;
use linkage_engine::runtime::Message;

/// Returns the table, and the warnings about its columns.
pub async fn open(
    listing: &Listing,
    format: Format,
    session: &dyn Session,
) -> Result<(Arc<dyn TableProvider>, Vec<Message>)> {
    let reader = reader_of(format, session);
    let files = StoredFile::all_of(listing, &*reader, session).await?;
    let (keys, mut warnings) = (partition_keys(&files), Vec::new());
    let stored = Arc::new(common_schema(&files, &keys, &mut warnings)?);
    let runs = match format {
        // DataFusion finds the columns of a Parquet file by their names, but those of an Arrow file by their positions.
        Format::Arrow => {
            let are_alike = |a: &StoredFile, b: &StoredFile| {
                a.schema.fields() == b.schema.fields() && a.meta.location.extension() == b.meta.location.extension()
            };
            files.chunk_by(are_alike).map(|run| FileRun::new(run, run[0].schema_within(&stored), &keys)).collect()
        }
        _ => vec![FileRun::new(&files, Arc::clone(&stored), &keys)],
    };
    let mut table = ColumnarTable::new(reader, listing.base.store_url.clone(), &stored, &keys, runs);
    if format == Format::Parquet {
        table.schema = with_text_columns(&table.first_file(), session).await?;
    }
    Ok((Arc::new(table), warnings))
}

fn reader_of(format: Format, session: &dyn Session) -> Arc<dyn FileFormat> {
    if format == Format::Arrow {
        return Arc::new(ArrowFormat);
    }
    let mut options = session.default_table_options().parquet;
    // In nanoseconds, Spark's and Hive's timestamps would wrap around outside the years 1677 to 2262.
    options.global.coerce_int96.get_or_insert_with(|| "us".to_owned());
    Arc::new(ParquetFormat::new().with_options(options))
}
