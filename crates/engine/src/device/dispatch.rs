//! Chooses the workers of a query, and feeds them all from one queue.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, RwLock};

use super::job_queue::JobQueue;
use super::opencl::{self, DeviceSession};
use super::simd::Simd;
use crate::error::{Error, Result};
use crate::runtime::Listener;

/// The setting `linkage.device`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    #[default]
    Auto,
    Native,
    OpenCl(Option<usize>),
    Hybrid,
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Native => f.write_str("native"),
            Self::OpenCl(None) => f.write_str("opencl"),
            Self::OpenCl(Some(index)) => write!(f, "opencl:{index}"),
            Self::Hybrid => f.write_str("hybrid"),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Worker<'a> {
    Native(Simd),
    OpenCl(&'a DeviceSession),
}

/// Starting a driver and compiling takes about two seconds, so `'auto'` tries the devices only
/// when the CPU alone would need this many more.
const WORTH_A_DRIVER_SECONDS: f64 = 8.0;
/// A native job's state should stay in the L2 cache.
const MAX_NATIVE_ITEMS: usize = 512;
/// A device needs large jobs to hide the cost of its launches.
const MAX_DEVICE_ITEMS: usize = 8192;
const MIN_TRIAL_ITEMS: usize = 32;

pub struct Dispatcher {
    device_memory: Option<usize>,
    /// A trial locks this for writing, so that no other partition disturbs its timing.
    workers: RwLock<Workers>,
    used: Mutex<BTreeSet<String>>,
}

#[derive(Default)]
struct Workers {
    native: Option<Simd>,
    devices: Vec<Arc<DeviceSession>>,
    /// Whether the CPU takes over from a device that fails.
    falls_back: bool,
    /// Whether the devices are still to be timed against the CPU, once a query turns out to be long.
    awaits_trial: bool,
}

impl Dispatcher {
    pub fn new(choice: DeviceChoice, device_memory: Option<usize>) -> Result<Self> {
        let open = |device| Arc::new(DeviceSession::new(device, device_memory));
        let workers = match choice {
            DeviceChoice::Auto => Workers { native: Some(Simd::widest()), awaits_trial: true, ..Workers::default() },
            DeviceChoice::Native => Workers { native: Some(Simd::widest()), ..Workers::default() },
            DeviceChoice::OpenCl(index) => {
                Workers { devices: vec![open(opencl::device(index)?)], ..Workers::default() }
            }
            DeviceChoice::Hybrid => Workers {
                native: Some(Simd::widest()),
                devices: opencl::devices().iter().map(open).collect(),
                falls_back: true,
                awaits_trial: false,
            },
        };
        Ok(Self { device_memory, workers: RwLock::new(workers), used: Mutex::default() })
    }

    pub fn native() -> Self {
        Self::with_workers(Some(Simd::widest()), Vec::new())
    }

    /// A dispatcher for workers that the caller has set up.
    pub fn with_workers(native: Option<Simd>, devices: Vec<Arc<DeviceSession>>) -> Self {
        let workers = Workers { native, devices, falls_back: native.is_some(), awaits_trial: false };
        Self { device_memory: None, workers: RwLock::new(workers), used: Mutex::default() }
    }

    /// Names the workers that have done a job. Before the first job, it names those that stand ready.
    pub fn describe(&self) -> String {
        let mut names: Vec<String> = self.used.lock().iter().cloned().collect();
        if names.is_empty() {
            let workers = self.workers.read();
            names.extend(workers.native.map(|_| "native".to_owned()));
            names.extend(workers.devices.iter().map(|session| session.device().id()));
        }
        names.join("+")
    }

    /// Calls `work` for ranges of the items, and returns one result for each item, in order. A range may be
    /// given to a second worker after the first has failed. `seconds_to_come` is the query's remaining time.
    pub fn dispatch<I: Sync, T: Send>(
        &self,
        seconds_to_come: Option<f64>,
        listener: &dyn Listener,
        items: &[I],
        work: &Work<'_, I, T>,
    ) -> Result<Vec<T>> {
        let is_long = seconds_to_come.is_some_and(|seconds| seconds > WORTH_A_DRIVER_SECONDS);
        if self.workers.read().awaits_trial && items.len() >= MIN_TRIAL_ITEMS && is_long {
            let mut workers = self.workers.write();
            if workers.awaits_trial {
                *workers = self.choose_by_trial(listener, items, work)?;
            }
        }
        self.share_out(&self.workers.read(), listener, items, work)
    }

    /// Times the CPU and each device on the same items, and keeps those that help.
    fn choose_by_trial<I: Sync, T: Send>(
        &self,
        listener: &dyn Listener,
        items: &[I],
        work: &Work<'_, I, T>,
    ) -> Result<Workers> {
        let mut chosen = Workers { native: Some(Simd::widest()), falls_back: true, ..Workers::default() };
        if opencl::devices().is_empty() {
            return Ok(chosen);
        }
        let time = |workers: &Workers, items: &[I]| {
            let start = Instant::now();
            self.share_out(workers, listener, items, work).map(|_| start.elapsed().as_secs_f64())
        };
        let items = &items[..items.len() / 2];
        let native_seconds = time(&chosen, items)?;
        let mut best_on_cpu = (0.9 * native_seconds, None);
        for device in opencl::devices() {
            let session = Arc::new(DeviceSession::new(device, self.device_memory));
            let alone = Workers { devices: vec![Arc::clone(&session)], ..Workers::default() };
            // The first call compiles and uploads.
            match time(&alone, &items[..items.len().div_ceil(8)]).and_then(|_| time(&alone, items)) {
                // A CPU driver runs on the same cores as the native code, so only one of them can help.
                Ok(seconds) if device.is_cpu && seconds < best_on_cpu.0 => best_on_cpu = (seconds, Some(session)),
                Ok(seconds) if !device.is_cpu && seconds < 4.0 * native_seconds => chosen.devices.push(session),
                Ok(_) => {}
                Err(Error::Device(reason)) => listener.warning(&format!("{reason}; it is not used")),
                Err(other) => return Err(other),
            }
        }
        chosen.native = chosen.native.filter(|_| best_on_cpu.1.is_none());
        chosen.devices.extend(best_on_cpu.1);
        self.used.lock().retain(|name| name == "native");
        Ok(chosen)
    }

    fn share_out<I: Sync, T: Send>(
        &self,
        workers: &Workers,
        listener: &dyn Listener,
        items: &[I],
        work: &Work<'_, I, T>,
    ) -> Result<Vec<T>> {
        let queue = JobQueue::new(items.len());
        let threads = rayon::current_num_threads();
        let native_items = items.len().div_ceil(4 * threads).min(MAX_NATIVE_ITEMS);
        let simd = workers.native.unwrap_or_else(Simd::widest);
        let serve_natively = || {
            while let Some(job) = queue.take(native_items) {
                queue.complete(&job, work(Worker::Native(simd), &items[job.clone()]));
                self.note_use("native".to_owned());
            }
        };
        let serve = |session: &DeviceSession, max_items: usize| {
            while let Some(job) = session.is_working().then(|| queue.take(max_items)).flatten() {
                match work(Worker::OpenCl(session), &items[job.clone()]) {
                    Err(Error::Device(reason)) if workers.falls_back => {
                        queue.give_back(job);
                        if session.retire() {
                            listener.warning(&format!("{reason}; the other workers take over its jobs"));
                        }
                    }
                    result => {
                        queue.complete(&job, result);
                        self.note_use(session.device().id());
                    }
                }
            }
        };
        let on_all_threads =
            |task: &(dyn Fn() + Sync)| rayon::scope(|scope| (0..threads).for_each(|_| scope.spawn(|_| task())));
        match &workers.devices[..] {
            // The host's share of the work needs all cores too.
            [only] if workers.native.is_none() => {
                on_all_threads(&|| serve(only, items.len().div_ceil(threads).min(MAX_DEVICE_ITEMS)))
            }
            devices => std::thread::scope(|scope| {
                for session in devices.iter().filter(|session| session.is_working()) {
                    // Beside the native threads a CPU driver is no faster than they are.
                    let parts = if session.device().is_cpu { 4 * threads } else { 2 * devices.len() + 2 };
                    scope.spawn(move || serve(session, items.len().div_ceil(parts).min(MAX_DEVICE_ITEMS)));
                }
                if workers.native.is_some() {
                    on_all_threads(&serve_natively);
                }
            }),
        }
        if queue.has_jobs() {
            on_all_threads(&serve_natively);
        }
        queue.into_results()
    }

    fn note_use(&self, name: String) {
        self.used.lock().insert(name);
    }
}

type Work<'a, I, T> = dyn Fn(Worker<'_>, &[I]) -> Result<Vec<T>> + Sync + 'a;
