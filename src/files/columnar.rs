//! Parquet and Arrow files, which DataFusion reads.

use std::sync::Arc;

use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::file_format::arrow::ArrowFormat;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::{ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl};
use datafusion::execution::cache::TableScopedPath;

use super::format::Format;
use super::listing::Listing;
use super::unmarked_text::{UnmarkedText, text_columns};
use crate::error::{Error, Result, invalid};

pub async fn open(listing: &Listing, session: &dyn Session) -> Result<Arc<dyn TableProvider>> {
    let format: Arc<dyn FileFormat> = match listing.format {
        Format::Arrow => Arc::new(ArrowFormat),
        _ => {
            let mut options = session.default_table_options().parquet;
            // In nanoseconds, Spark's and Hive's timestamps would wrap around outside the years 1677 to 2262.
            options.global.coerce_int96.get_or_insert_with(|| "us".to_owned());
            Arc::new(ParquetFormat::new().with_options(options))
        }
    };
    let schema = match format.infer_schema(session, &listing.store, &listing.files).await {
        Ok(schema) => schema,
        Err(error_of_all) => {
            // The error names no file, so each one is tried alone to find the one at fault.
            for file in &listing.files {
                if let Err(error) = format.infer_schema(session, &listing.store, std::slice::from_ref(file)).await {
                    let reason = format!("the file is cut off, damaged or of another format: {}", error.find_root());
                    return Err(listing.name_file_in(file, Error::Invalid(reason)));
                }
            }
            return Err(error_of_all.into());
        }
    };
    let options = ListingOptions::new(format).with_file_extension("");
    let first_file = ListingTableConfig::new(listing.url_of(&listing.files[0])?).with_listing_options(options.clone());
    let text_columns = match listing.format {
        Format::Arrow => Vec::new(),
        _ => text_columns(&ListingTable::try_new(first_file.with_schema(Arc::clone(&schema)))?, session).await?,
    };
    let config = if listing.files.iter().any(|file| is_partitioned(&listing.name_of(file))) {
        partitioned_config(listing, options, session).await?
    } else {
        let urls = listing.files.iter().map(|file| listing.url_of(file)).collect::<Result<_>>()?;
        ListingTableConfig::new_with_multi_paths(urls).with_listing_options(options)
    };
    let table = Arc::new(ListingTable::try_new(config.with_schema(schema))?);
    Ok(if text_columns.is_empty() { table } else { Arc::new(UnmarkedText::new(table, &text_columns)) })
}

fn is_partitioned(name: &str) -> bool {
    name.rsplit_once('/').is_some_and(|(folders, _)| folders.contains('='))
}

/// Configures a table over the whole folder, because folders such as `year=2020`
/// become columns only if DataFusion lists the files itself.
async fn partitioned_config(
    listing: &Listing,
    options: ListingOptions,
    session: &dyn Session,
) -> Result<ListingTableConfig> {
    let folder = ListingTableUrl::parse(format!("{}/", listing.base.as_str().trim_end_matches('/')))?;
    if let Some(listed_earlier) = session.runtime_env().cache_manager.get_list_files_cache() {
        listed_earlier.remove(&TableScopedPath { table: None, path: folder.prefix().clone() });
    }
    let ending = format!(".{}", listing.files[0].location.extension().unwrap_or_default());
    let listed = folder.list_all_files(session, &*listing.store, &ending).await?;
    if futures::StreamExt::count(listed).await != listing.files.len() {
        invalid!("its folders are partitions, so it must be read whole, and hold nothing hidden that ends in {ending}");
    }
    let config = ListingTableConfig::new(folder).with_listing_options(options.with_file_extension(ending));
    Ok(config.infer_partitions_from_path(session).await?)
}
