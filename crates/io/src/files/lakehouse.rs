//! Refuses the tables of Delta Lake, Hudi and Iceberg. Their Parquet files also hold rows that were deleted or
//! replaced, and only their logs tell which.

use std::collections::BTreeSet;

use futures::{StreamExt, future};
use object_store::ObjectMeta;
use object_store::path::Path;

use super::location::Location;
use crate::error::{Result, invalid};

struct TableFormat {
    name: &'static str,
    /// The folder of its log, at the top of a table.
    log_folder: &'static str,
    /// What the name of a file in that folder must contain, where the folder's own name is a common one.
    log_file: &'static str,
    /// The folder at the top of a table that holds its data, if there is one.
    data_folder: Option<&'static str>,
}

const TABLE_FORMATS: [TableFormat; 3] = [
    TableFormat { name: "Delta", log_folder: "_delta_log", log_file: "", data_folder: None },
    TableFormat { name: "Hudi", log_folder: ".hoodie", log_file: "", data_folder: None },
    TableFormat { name: "Iceberg", log_folder: "metadata", log_file: ".metadata.json", data_folder: Some("data") },
];

impl TableFormat {
    /// Returns the top of the table, if the file is part of its log.
    fn table_of(&self, file: &ObjectMeta) -> Option<Path> {
        let folder = file.location.parent()?;
        let is_log = folder.filename()? == self.log_folder && file.location.filename()?.contains(self.log_file);
        folder.parent().filter(|_| is_log)
    }

    fn holds_any(&self, table: &Path, files: &[&ObjectMeta]) -> bool {
        let data = self.data_folder.into_iter().fold(table.clone(), Path::join);
        files.iter().any(|file| file.location.prefix_matches(&data))
    }

    /// A folder that cannot be listed counts as none, because a user may have access to only a part of a bucket.
    async fn has_table_at(&self, base: &Location, table: &Path) -> bool {
        let log = base.store.list(Some(&table.clone().join(self.log_folder)));
        log.any(|file| future::ready(file.is_ok_and(|file| self.table_of(&file).is_some()))).await
    }
}

/// Fails if one of the `parquet` files belongs to such a table. `listed` is all that was found in the folder `base`,
/// with the hidden files. The table may also begin above that folder, as when the path names one partition.
pub async fn refuse_lakehouse_tables(base: &Location, listed: &[ObjectMeta], parquet: &[&ObjectMeta]) -> Result<()> {
    let mut checks = Vec::new();
    for format in &TABLE_FORMATS {
        let above = std::iter::successors(Some(base.path.clone()), Path::parent);
        let tables: BTreeSet<Path> = listed.iter().filter_map(|file| format.table_of(file)).chain(above).collect();
        for table in tables.into_iter().filter(|table| format.holds_any(table, parquet)) {
            checks.push(async move { format.has_table_at(base, &table).await.then_some(format.name) });
        }
    }
    let Some(name) = future::join_all(checks).await.into_iter().flatten().next() else { return Ok(()) };
    invalid!(
        "its files belong to a table of {name}, so they may hold rows that were deleted or replaced. Read it with a \
         program that knows {name}, and save its rows as Parquet or pass them in from Python"
    )
}
