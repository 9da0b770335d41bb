//! What SQL can see of the server's connections. PostgreSQL calls the server's side of one a backend.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::settings::Settings;

#[derive(Debug)]
pub struct Backend {
    pub pid: i32,
    /// A cancel request comes without a login, and must know this key.
    pub secret_key: Vec<u8>,
    pub settings: Mutex<Settings>,
    pub is_active: AtomicBool,
    cancelled: Notify,
    terminated: Notify,
    pub(crate) started: DateTime<Utc>,
    pub(crate) all: Arc<Backends>,
}

impl Backend {
    /// Stops the query that runs now, if there is one.
    pub fn cancel(&self) {
        self.cancelled.notify_waiters();
    }

    pub async fn cancelled(&self) {
        self.cancelled.notified().await;
    }

    /// Takes the connection off the list. The threads of its last query may keep this value alive for a while.
    pub fn close(&self) {
        self.all.0.lock().remove(&self.pid);
    }

    pub(crate) fn terminate(&self) {
        self.terminated.notify_one();
    }

    /// Returns once another connection has asked for the end of this one.
    pub async fn terminated(&self) {
        self.terminated.notified().await;
    }
}

/// The open connections. They all belong to one user, so each may see and stop the others, as in PostgreSQL.
#[derive(Debug, Default)]
pub struct Backends(Mutex<BTreeMap<i32, Weak<Backend>>>);

impl Backends {
    pub fn add(self: &Arc<Self>, pid: i32, secret_key: Vec<u8>, settings: Settings) -> Arc<Backend> {
        let backend = Arc::new(Backend {
            pid,
            secret_key,
            settings: Mutex::new(settings),
            is_active: AtomicBool::new(false),
            cancelled: Notify::new(),
            terminated: Notify::new(),
            started: Utc::now(),
            all: Arc::clone(self),
        });
        self.0.lock().insert(pid, Arc::downgrade(&backend));
        backend
    }

    pub fn find(&self, pid: i32) -> Option<Arc<Backend>> {
        self.0.lock().get(&pid)?.upgrade()
    }

    pub(crate) fn list(&self) -> Vec<Arc<Backend>> {
        self.0.lock().values().filter_map(Weak::upgrade).collect()
    }
}
