//! Which versions of which files a statement's rows come from.
//!
//! If two writers read a file and each then replaces it, the first one's rows are lost. So a `COPY` looks whether its
//! target is still as it was read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use datafusion::catalog::TableProvider;
use datafusion::datasource::listing::ListingTable;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionContext;
use linkage_io::files::{FileTable, Listing, Root};
use object_store::ObjectMeta;
use parking_lot::Mutex;

use crate::statement::scans::scanned_tables;

#[derive(Clone, Default)]
pub struct Reads(Vec<Arc<Read>>);

/// A file, folder or glob that is read.
struct Read {
    path: String,
    /// The real path of the file or folder.
    base: PathBuf,
    versions: Mutex<Versions>,
}

/// Files by their real paths.
type Versions = BTreeMap<PathBuf, Version>;

#[derive(PartialEq)]
struct Version(u64, Option<String>);

/// For each of a session's tables in memory, what its rows were read from.
#[derive(Default)]
pub struct StoredReads(Mutex<Vec<(Weak<dyn TableProvider>, Reads)>>);

/// A path that cannot be listed has no files. If the statement needs them, it fails by itself.
async fn list(path: &str, state: &SessionState) -> (Option<PathBuf>, Versions) {
    let Ok(Listing { base, files, .. }) = Listing::of(path, &Root::of(state.config()), state.runtime_env()).await
    else {
        return Default::default();
    };
    let entry = |file: ObjectMeta| (base.real_path(&file.location), Version(file.size, file.e_tag));
    (Some(base.real_path(&base.path)), files.into_iter().map(entry).collect())
}

impl Reads {
    /// Must be called before the plan runs.
    pub async fn of(plan: &LogicalPlan, stored: &StoredReads, state: &SessionState) -> Self {
        let (mut reads, mut paths) = (Vec::new(), Vec::new());
        for table in scanned_tables(plan) {
            paths.extend(table.downcast_ref::<FileTable>().map(|files| files.path.clone()));
            let external = table.downcast_ref::<ListingTable>().into_iter().flat_map(ListingTable::table_paths);
            paths.extend(external.map(ToString::to_string));
            let earlier = stored.0.lock();
            let of_table = earlier.iter().filter(|(known, _)| known.ptr_eq(&Arc::downgrade(&table)));
            reads.extend(of_table.flat_map(|(_, earlier)| earlier.0.iter().cloned()));
        }
        paths.sort();
        paths.dedup();
        for path in paths {
            if let (Some(base), versions) = list(&path, state).await {
                reads.push(Arc::new(Read { path, base, versions: Mutex::new(versions) }));
            }
        }
        reads.sort_by_key(Arc::as_ptr);
        reads.dedup_by_key(|read| Arc::as_ptr(read));
        Self(reads)
    }

    /// Keeps those that writing to the target could change. The target is given by its real path.
    pub fn touching(mut self, target: &Path) -> Self {
        self.0.retain(|read| {
            target.starts_with(&read.base) || read.versions.lock().keys().any(|file| file.starts_with(target))
        });
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a file of the target has changed, come or gone since it was read.
    pub async fn have_changed_at(&self, target: &Path, state: &SessionState) -> bool {
        let is_of_target = |(file, _): &(&PathBuf, &Version)| file.starts_with(target);
        for read in &self.0 {
            let (_, now) = list(&read.path, state).await;
            if !now.iter().filter(is_of_target).eq(read.versions.lock().iter().filter(is_of_target)) {
                return true;
            }
        }
        false
    }

    /// Takes note of the session's own write, so that a table in memory can be written to its source again.
    pub async fn accept_changes_at(&self, target: &Path, state: &SessionState) {
        for read in &self.0 {
            let (_, now) = list(&read.path, state).await;
            let mut versions = read.versions.lock();
            versions.retain(|file, _| !file.starts_with(target));
            versions.extend(now.into_iter().filter(|(file, _)| file.starts_with(target)));
        }
    }
}

impl StoredReads {
    pub fn of(context: &SessionContext) -> Arc<Self> {
        let state = context.state_ref();
        let mut state = state.write();
        let stored = state.config().get_extension().unwrap_or_default();
        state.config_mut().set_extension(Arc::clone(&stored));
        stored
    }

    pub fn add(&self, table: &Arc<dyn TableProvider>, reads: Reads) {
        let mut tables = self.0.lock();
        tables.retain(|(known, _)| known.strong_count() > 0);
        tables.push((Arc::downgrade(table), reads));
    }
}
