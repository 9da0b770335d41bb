//! Quoted paths as tables. DataFusion reads Parquet and Arrow. Text files and spreadsheets carry no
//! types, so they are surveyed from end to end before a query is planned over them.

mod bytes;
mod columnar;
mod delimited;
mod format;
mod grid;
mod header;
mod json;
mod location;
#[cfg(feature = "s3")]
pub mod s3;
mod sheet;
mod surveyed;
mod typing;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;

use self::format::Format;
pub use self::format::table_name;
use self::location::Listing;
pub use self::location::{Root, is_hidden};
#[cfg(feature = "fuzzing")]
pub use self::surveyed::read_in_memory;
use crate::error::{Error, Result};

/// A file, folder or glob. Each scan lists it anew, so that a view sees files that came later.
#[derive(Debug)]
pub struct FileTable {
    /// As the user wrote it.
    pub path: String,
    root: Root,
    opened: Opened,
}

#[derive(Debug)]
struct Opened {
    table: Arc<dyn TableProvider>,
    warnings: Vec<String>,
    sizes: Vec<u64>,
    is_columnar: bool,
}

impl FileTable {
    /// Lists the files and learns their columns.
    pub async fn open(path: &str, root: Root, session: &dyn Session) -> Result<Self> {
        Ok(Self { opened: Opened::new(path, &root, session).await?, path: path.to_owned(), root })
    }

    /// Of each file. Two machines that see other sizes do not see the same files.
    pub fn sizes(&self) -> &[u64] {
        &self.opened.sizes
    }

    /// Returns whether the files are Parquet or Arrow, which DataFusion reads itself.
    pub fn is_columnar(&self) -> bool {
        self.opened.is_columnar
    }

    /// What was guessed or left out.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.opened.warnings.iter().map(|warning| format!("'{}': {warning}", self.path))
    }
}

impl Opened {
    async fn new(path: &str, root: &Root, session: &dyn Session) -> Result<Self> {
        let open = async {
            let listing = Listing::of(path, root, session).await?;
            let is_columnar = matches!(listing.format, Format::Parquet | Format::Arrow);
            let (table, warnings) = if is_columnar {
                (columnar::open(&listing, session).await?, Vec::new())
            } else {
                surveyed::open(path, &listing).await?
            };
            let sizes = listing.files.iter().map(|file| file.size).collect();
            Ok(Self { table, warnings: [warnings, listing.warnings].concat(), sizes, is_columnar })
        };
        open.await.map_err(|error| cannot_read(path, error))
    }
}

fn cannot_read(path: &str, error: Error) -> Error {
    match error {
        Error::Cancelled | Error::Memory(_) => error,
        _ => Error::Invalid(format!("cannot read '{path}': {error}")),
    }
}

#[async_trait]
impl TableProvider for FileTable {
    fn schema(&self) -> SchemaRef {
        self.opened.table.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion::error::Result<Vec<TableProviderFilterPushDown>> {
        self.opened.table.supports_filters_pushdown(filters)
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let now = Opened::new(&self.path, &self.root, session).await?.table;
        if now.schema().fields() != self.schema().fields() {
            let changed = format!("the columns of '{}' have changed. Create the view over it again", self.path);
            return Err(Error::Invalid(changed).into());
        }
        now.scan(session, projection, filters, limit).await
    }
}
