//! The prepared right sides that a session keeps, and which of them go first.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use arrow::array::RecordBatch;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::sql::exec::build_table::BuildTable;
use crate::sql::exec::right_source::RightSource;
use linkage_engine::runtime::Message;

/// Before a new right side is built, older ones go until no more than this many are left, with no more than these bytes.
const MAX_ENTRIES: usize = 7;
const MAX_BYTES: usize = 4 << 30;

/// All that a prepared right side depends on.
pub struct CacheKey {
    /// The operator with its model, the search strategy, and what the operator takes from the left rows.
    pub operator: String,
    pub source: Arc<RightSource>,
    /// The tables that were given as named arguments.
    pub tables: Arc<[RecordBatch]>,
}

pub struct CachedBuild {
    /// It belongs to no query.
    pub table: BuildTable,
    /// Each query that uses the table gets the warnings that building it gave.
    pub warnings: Vec<Message>,
}

/// Sessions may share one, as the connections of a server do.
#[derive(Default)]
pub struct BuildCache {
    /// The one that was used longest ago comes first.
    entries: Mutex<Vec<(CacheKey, Arc<CachedBuild>)>>,
    builders: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

impl BuildCache {
    /// Queries that arrive together take turns, so that the later ones find what the first has built.
    pub(in crate::sql::exec) async fn take_turn(&self, key: &CacheKey) -> OwnedMutexGuard<()> {
        let lock = {
            let mut builders = self.builders.lock();
            builders.retain(|_, lock| lock.strong_count() > 0);
            let known = builders.entry(format!("{} {}", key.operator, key.source.plan())).or_default();
            let lock = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&lock);
            lock
        };
        lock.lock_owned().await
    }

    /// Finds the entry, and drops those that the key shows to be stale.
    pub(in crate::sql::exec) fn get(&self, key: &CacheKey) -> Option<Arc<CachedBuild>> {
        self.drop_where(|known| {
            known.source.is_gone() || (known.source.has_plan_of(&key.source) && !known.source.has_data_of(&key.source))
        });
        let is_wanted = |known: &CacheKey| {
            known.operator == key.operator
                && known.tables == key.tables
                && known.source.has_plan_of(&key.source)
                && known.source.has_data_of(&key.source)
        };
        let mut entries = self.entries.lock();
        let place = entries.iter().position(|(known, _)| is_wanted(known))?;
        entries[place..].rotate_left(1);
        entries.last().map(|(_, build)| Arc::clone(build))
    }

    pub(in crate::sql::exec) fn insert(&self, key: CacheKey, build: CachedBuild) {
        self.entries.lock().push((key, Arc::new(build)));
    }

    pub(in crate::sql::exec) fn make_room(&self) {
        let is_full = || {
            let entries = self.entries.lock();
            let bytes: usize =
                entries.iter().map(|(_, own)| own.table.query.memory.reserved() + own.table.rows.payload.bytes()).sum();
            entries.len() > MAX_ENTRIES || bytes > MAX_BYTES
        };
        while is_full() && self.drop_oldest() {}
    }

    /// Returns whether there was one. Its memory is freed once no query uses it.
    pub(in crate::sql::exec) fn drop_oldest(&self) -> bool {
        let oldest = self.entries.lock().extract_if(.., |_| true).next();
        oldest.is_some()
    }

    /// Keeps only what a later session can use.
    pub fn drop_session_tables(&self) {
        self.drop_where(|known| known.source.needs_session());
    }

    pub(in crate::sql::exec) fn clear(&self) {
        self.drop_where(|_| true);
    }

    /// Freeing an entry calls the memory pool, so that is done outside the lock.
    fn drop_where(&self, is_unwanted: impl Fn(&CacheKey) -> bool) {
        let unwanted: Vec<_> = self.entries.lock().extract_if(.., |(key, _)| is_unwanted(key)).collect();
        drop(unwanted);
    }
}
