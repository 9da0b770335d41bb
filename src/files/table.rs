//! The table that a quoted path stands for.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;

use super::format::Format;
use super::listing::{Listing, cannot_read};
use super::root::Root;
use super::{columnar, inferred_table};
use crate::error::{Error, Result};

/// A file, folder or glob. Each scan lists it anew, so that a view sees files that came later.
#[derive(Debug)]
pub struct FileTable {
    /// The path as the user wrote it.
    pub path: String,
    root: Root,
    snapshot: Snapshot,
}

/// The files as they were when the path was listed.
#[derive(Debug)]
struct Snapshot {
    table: Arc<dyn TableProvider>,
    warnings: Vec<String>,
    listing: Listing,
    is_columnar: bool,
}

impl FileTable {
    /// Lists the files and reads or infers their schema.
    pub async fn open(path: &str, root: Root, session: &dyn Session) -> Result<Self> {
        Ok(Self { snapshot: Snapshot::new(path, &root, session).await?, path: path.to_owned(), root })
    }

    /// Returns the size of each file in bytes. Two machines that see different sizes do not see the same files.
    pub fn sizes(&self) -> Vec<u64> {
        self.snapshot.listing.files.iter().map(|file| file.size).collect()
    }

    /// The files as they were when the path was listed. Each has a name for people, and its place in a store.
    #[cfg(feature = "report")]
    pub(crate) fn files(
        &self,
    ) -> impl Iterator<Item = (String, Arc<dyn object_store::ObjectStore>, object_store::path::Path)> {
        let listing = &self.snapshot.listing;
        listing.files.iter().map(|file| {
            let name = listing.name_of(file);
            let name = if name.is_empty() { self.path.clone() } else { format!("{}: {name}", self.path) };
            (name, Arc::clone(&listing.store), file.location.clone())
        })
    }

    /// Returns whether the files are Parquet or Arrow, which DataFusion reads itself.
    pub fn is_columnar(&self) -> bool {
        self.snapshot.is_columnar
    }

    /// Returns warnings about what was guessed or left out when the files were opened.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.snapshot.warnings.iter().map(|warning| format!("'{}': {warning}", self.path))
    }
}

impl Snapshot {
    async fn new(path: &str, root: &Root, session: &dyn Session) -> Result<Self> {
        let open = async {
            let listing = Listing::of(path, root, session).await?;
            let is_columnar = matches!(listing.format, Format::Parquet | Format::Arrow);
            let (table, warnings) = if is_columnar {
                (columnar::open(&listing, session).await?, Vec::new())
            } else {
                inferred_table::open(path, &listing).await?
            };
            Ok(Self { table, warnings: [warnings, listing.warnings.clone()].concat(), listing, is_columnar })
        };
        open.await.map_err(|error| cannot_read(path, error))
    }
}

#[async_trait]
impl TableProvider for FileTable {
    fn schema(&self) -> SchemaRef {
        self.snapshot.table.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion::error::Result<Vec<TableProviderFilterPushDown>> {
        self.snapshot.table.supports_filters_pushdown(filters)
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let current = Snapshot::new(&self.path, &self.root, session).await?.table;
        if current.schema().fields() != self.schema().fields() {
            let changed = format!("the columns of '{}' have changed. Create the view over it again", self.path);
            return Err(Error::Invalid(changed).into());
        }
        current.scan(session, projection, filters, limit).await
    }
}
