//! Chooses the workers of a query, and feeds them all from one queue.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, RwLock};

use super::opencl::{self, Session};
use super::queue::JobQueue;
use super::simd::Simd;
use crate::error::{Error, Result};
use crate::run::Run;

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
    OpenCl(&'a Session),
}

/// Starting a driver and compiling takes about two seconds, so `'auto'` tries the devices only
/// when the CPU alone would need this many more.
const WORTH_A_DRIVER_SECONDS: f64 = 8.0;
/// A native job's state should stay in the L2 cache.
const MOST_NATIVE_ITEMS: usize = 512;
/// A device needs large jobs to hide the cost of its launches.
const MOST_DEVICE_ITEMS: usize = 8192;
const LEAST_TRIAL_ITEMS: usize = 32;

pub struct Dispatcher {
    device_memory: Option<usize>,
    /// Trials lock it for writing, so that no other partition disturbs their clock.
    crew: RwLock<Crew>,
    used: Mutex<BTreeSet<String>>,
}

#[derive(Default)]
struct Crew {
    native: Option<Simd>,
    devices: Vec<Arc<Session>>,
    /// Whether the CPU takes over from a device that fails.
    forgiving: bool,
    awaits_trial: bool,
}

impl Dispatcher {
    pub fn new(choice: DeviceChoice, device_memory: Option<usize>) -> Result<Self> {
        let open = |device| Arc::new(Session::new(device, device_memory));
        let crew = match choice {
            DeviceChoice::Auto => Crew { native: Some(Simd::widest()), awaits_trial: true, ..Crew::default() },
            DeviceChoice::Native => Crew { native: Some(Simd::widest()), ..Crew::default() },
            DeviceChoice::OpenCl(index) => Crew { devices: vec![open(opencl::device(index)?)], ..Crew::default() },
            DeviceChoice::Hybrid => Crew {
                native: Some(Simd::widest()),
                devices: opencl::devices().iter().map(open).collect(),
                forgiving: true,
                awaits_trial: false,
            },
        };
        Ok(Self { device_memory, crew: RwLock::new(crew), used: Mutex::default() })
    }

    /// A dispatcher for workers that the caller has set up.
    pub fn with_workers(native: Option<Simd>, devices: Vec<Arc<Session>>) -> Self {
        let crew = Crew { native, devices, forgiving: native.is_some(), awaits_trial: false };
        Self { device_memory: None, crew: RwLock::new(crew), used: Mutex::default() }
    }

    /// The workers that have done a job, or else those that stand ready.
    pub fn describe(&self) -> String {
        let mut names: Vec<String> = self.used.lock().iter().cloned().collect();
        if names.is_empty() {
            let crew = self.crew.read();
            names.extend(crew.native.map(|_| "native".to_owned()));
            names.extend(crew.devices.iter().map(|session| session.device().id()));
        }
        names.join("+")
    }

    /// Calls `work` for runs of the items, and returns one result for each item, in order. A run
    /// may be given to a second worker after the first has failed.
    pub fn dispatch<I: Sync, T: Send>(
        &self,
        run: &Run,
        items: &[I],
        work: impl Fn(Worker<'_>, &[I]) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let work: &Work<'_, I, T> = &work;
        let is_long = || run.seconds_to_come().is_some_and(|seconds| seconds > WORTH_A_DRIVER_SECONDS);
        if self.crew.read().awaits_trial && items.len() >= LEAST_TRIAL_ITEMS && is_long() {
            let mut crew = self.crew.write();
            if crew.awaits_trial {
                *crew = self.hold_trial(run, items, work)?;
            }
        }
        self.share_out(&self.crew.read(), run, items, work)
    }

    /// Times the CPU and each device on the same items, and keeps those that help.
    fn hold_trial<I: Sync, T: Send>(&self, run: &Run, items: &[I], work: &Work<'_, I, T>) -> Result<Crew> {
        let mut chosen = Crew { native: Some(Simd::widest()), forgiving: true, ..Crew::default() };
        if opencl::devices().is_empty() {
            return Ok(chosen);
        }
        let time = |crew: &Crew, items: &[I]| {
            let start = Instant::now();
            self.share_out(crew, run, items, work).map(|_| start.elapsed().as_secs_f64())
        };
        let items = &items[..items.len() / 2];
        let native_seconds = time(&chosen, items)?;
        let mut best_on_cpu = (0.9 * native_seconds, None);
        for device in opencl::devices() {
            let session = Arc::new(Session::new(device, self.device_memory));
            let alone = Crew { devices: vec![Arc::clone(&session)], ..Crew::default() };
            // The first call compiles and uploads.
            match time(&alone, &items[..items.len().div_ceil(8)]).and_then(|_| time(&alone, items)) {
                // A CPU driver runs on the same cores as the native code, so only one of them can help.
                Ok(seconds) if device.is_cpu && seconds < best_on_cpu.0 => best_on_cpu = (seconds, Some(session)),
                Ok(seconds) if !device.is_cpu && seconds < 4.0 * native_seconds => chosen.devices.push(session),
                Ok(_) => {}
                Err(Error::Device(reason)) => run.listener.warning(&format!("{reason}; it is not used")),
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
        crew: &Crew,
        run: &Run,
        items: &[I],
        work: &Work<'_, I, T>,
    ) -> Result<Vec<T>> {
        let queue = JobQueue::new(items.len());
        let threads = rayon::current_num_threads();
        let native_items = items.len().div_ceil(4 * threads).min(MOST_NATIVE_ITEMS);
        let simd = crew.native.unwrap_or_else(Simd::widest);
        let serve_natively = || {
            while let Some(job) = queue.take(native_items) {
                queue.complete(&job, work(Worker::Native(simd), &items[job.clone()]));
                self.note_use("native".to_owned());
            }
        };
        let serve = |session: &Session, most_items: usize| {
            while let Some(job) = session.is_working().then(|| queue.take(most_items)).flatten() {
                match work(Worker::OpenCl(session), &items[job.clone()]) {
                    Err(Error::Device(reason)) if crew.forgiving => {
                        queue.give_back(job);
                        if session.retire() {
                            run.listener.warning(&format!("{reason}; the other workers take over its jobs"));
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
        match &crew.devices[..] {
            // The host's share of the work needs all cores too.
            [only] if crew.native.is_none() => {
                on_all_threads(&|| serve(only, items.len().div_ceil(threads).min(MOST_DEVICE_ITEMS)))
            }
            devices => std::thread::scope(|scope| {
                for session in devices.iter().filter(|session| session.is_working()) {
                    // Beside the native threads a CPU driver is no faster than they are.
                    let parts = if session.device().is_cpu { 4 * threads } else { 2 * devices.len() + 2 };
                    scope.spawn(move || serve(session, items.len().div_ceil(parts).min(MOST_DEVICE_ITEMS)));
                }
                if crew.native.is_some() {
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
