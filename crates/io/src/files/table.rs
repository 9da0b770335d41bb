//! The table that a quoted path stands for.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::MemTable;
use datafusion::datasource::empty::EmptyTable;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;

use super::decoder::EMPTY_FILE;
use super::format::Format;
use super::listing::{Listing, cannot_read};
use super::root::Root;
use super::{columnar, inferred_table, named_columns, pipes};
use crate::error::{Error, Result, invalid};
use linkage_engine::runtime::{Code, Message};

/// A file, folder or glob. Each scan lists it anew, so that a view sees files that came later.
#[derive(Debug)]
pub struct FileTable {
    /// The path as the user wrote it.
    pub path: String,
    /// If this is present, only these columns are read, as text. The files may then differ in all else, or be none.
    pub only_columns: Option<Vec<String>>,
    root: Root,
    snapshot: Snapshot,
}

/// The files as they were when the path was listed.
#[derive(Debug)]
struct Snapshot {
    table: Arc<dyn TableProvider>,
    warnings: Vec<Message>,
    listing: Listing,
}

impl FileTable {
    /// Lists the files and reads or infers their schema.
    pub async fn open(path: &str, root: Root, session: &dyn Session) -> Result<Self> {
        Self::open_columns(path, None, root, session).await
    }

    pub async fn open_columns(
        path: &str,
        only_columns: Option<Vec<String>>,
        root: Root,
        session: &dyn Session,
    ) -> Result<Self> {
        let snapshot = Snapshot::new(path, only_columns.as_deref(), &root, session).await?;
        Ok(Self { path: path.to_owned(), only_columns, root, snapshot })
    }

    /// Returns the size of each file in bytes. Two machines that see different sizes do not see the same files.
    pub fn sizes(&self) -> Vec<u64> {
        self.snapshot.listing.files.iter().map(|file| file.size).collect()
    }

    /// The files as they were when the path was listed. Each has a name for people, and its place in a store.
    pub fn files(
        &self,
    ) -> impl Iterator<Item = (String, Arc<dyn object_store::ObjectStore>, object_store::path::Path)> {
        let listing = &self.snapshot.listing;
        listing.files.iter().map(|file| {
            let name = listing.name_of(file);
            let name = if name.is_empty() { self.path.clone() } else { format!("{}: {name}", self.path) };
            (name, Arc::clone(&listing.base.store), file.location.clone())
        })
    }

    /// Returns whether the files are Parquet or Arrow, which DataFusion reads itself.
    pub fn is_columnar(&self) -> bool {
        self.snapshot.listing.format().is_ok_and(Format::is_columnar)
    }

    /// Returns warnings about what was guessed or left out when the files were opened.
    pub fn warnings(&self) -> impl Iterator<Item = Message> {
        self.snapshot
            .warnings
            .iter()
            .map(|warning| Message::new(warning.code, format!("'{}': {}", self.path, warning.text)))
    }
}

impl Snapshot {
    async fn new(path: &str, only_columns: Option<&[String]>, root: &Root, session: &dyn Session) -> Result<Self> {
        let open = async {
            let copy = pipes::saved(path, root, session.config())?;
            let listing = Listing::of(copy.as_deref().unwrap_or(path), root, session.runtime_env()).await?;
            match only_columns {
                None => Self::of_all_columns(path, listing, session).await,
                Some(names) => Self::of_named_columns(path, listing, names, session).await,
            }
        };
        open.await.map_err(|error| cannot_read(path, error))
    }

    async fn of_all_columns(path: &str, listing: Listing, session: &dyn Session) -> Result<Self> {
        let (format, listing) = (listing.format()?, listing.without_empty_files());
        let (table, warnings): (Arc<dyn TableProvider>, _) = match format {
            // A result without rows is written as JSON without a byte.
            Format::Json if listing.files.is_empty() => (Arc::new(EmptyTable::new(Schema::empty().into())), Vec::new()),
            _ if listing.files.is_empty() => invalid!("{EMPTY_FILE}"),
            _ if format.is_columnar() => columnar::open(&listing, format, session).await?,
            _ => inferred_table::open(path, &listing, format).await?,
        };
        Ok(Self { table, warnings: [warnings, listing.warnings.clone()].concat(), listing })
    }

    async fn of_named_columns(path: &str, listing: Listing, names: &[String], session: &dyn Session) -> Result<Self> {
        let (listing, schema) = (listing.without_empty_files(), named_columns::schema_of(names));
        let (mut batches, mut warnings) = (Vec::new(), listing.warnings.clone());
        if listing.files.is_empty() && listing.base.local_path(&listing.base.path).is_none() {
            warnings.push(Message::new(
                Code::FilesLeftOut,
                "it holds no files. A bucket does not tell an empty folder from a mistyped one",
            ));
        }
        for file in &listing.files {
            let alone = Listing {
                base: listing.base.clone(),
                files: vec![file.clone()],
                sheet: listing.sheet.clone(),
                warnings: Vec::new(),
            };
            let opened = Self::of_all_columns(path, alone, session).await?;
            let read = named_columns::read(&*opened.table, &schema, session).await;
            batches.extend(read.map_err(|error| listing.name_file_in(file, error))?);
            warnings.extend(opened.warnings);
        }
        Ok(Self { table: Arc::new(MemTable::try_new(schema, vec![batches])?), warnings, listing })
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
        let current = Snapshot::new(&self.path, self.only_columns.as_deref(), &self.root, session).await?.table;
        if current.schema().fields() != self.schema().fields() {
            let changed = format!("the columns of '{}' have changed. Create the view over it again", self.path);
            return Err(Error::Invalid(changed).into());
        }
        current.scan(session, projection, filters, limit).await
    }
}
