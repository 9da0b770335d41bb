//! Chooses the workers of a query for each kind of job, and feeds them all from one queue.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::{Mutex, RwLock};

use super::job_queue::JobQueue;
use super::line_up::LineUp;
use super::opencl::{self, DeviceSession, DeviceUsage};
use super::simd::Simd;
use crate::error::{Error, Result};
use crate::runtime::{Code, Listener};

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

/// Jobs that spend their time in the same way, so that a worker's speed at one tells its speed at the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct JobKind {
    pub name: &'static str,
    /// A native job gets no more items than this, so that its state stays in the cache.
    pub max_native_items: usize,
    /// More would give a device no larger launches, and only take its memory.
    pub max_device_items: usize,
}

/// Starting a driver and compiling takes about two seconds, so `'auto'` tries the devices only on a kind of job for
/// which the CPU alone would need this many more.
const WORTH_A_DRIVER_SECONDS: f64 = 8.0;
const MIN_TRIAL_ITEMS: usize = 128;
/// A device that lost on few items may win on this many times as many.
const GROWTH_FOR_NEW_TRIAL: usize = 8;
/// Without a trial, a CPU driver beside the native threads is taken to have this share of their speed.
const CPU_DRIVER_SPEED: f64 = 0.25;

pub struct Dispatcher {
    native: Option<Simd>,
    /// Under `'auto'` they are opened for the first trial.
    devices: OnceLock<Vec<Arc<DeviceSession>>>,
    device_memory: Option<usize>,
    /// Without this, each kind of job gets its line-up by a trial.
    fixed: Option<LineUp>,
    kinds: Mutex<HashMap<JobKind, History>>,
    /// A trial locks this for writing, so that no other partition disturbs its timing.
    undisturbed: RwLock<()>,
    used: Mutex<BTreeSet<String>>,
}

#[derive(Default)]
struct History {
    seconds: f64,
    /// The winner of the last trial, and the number of items that the trial had.
    winner: Option<(LineUp, usize)>,
}

impl Dispatcher {
    pub fn new(choice: DeviceChoice, device_memory: Option<usize>) -> Result<Self> {
        let open = |device| Arc::new(DeviceSession::new(device, device_memory));
        Ok(match choice {
            DeviceChoice::Auto => Self { devices: OnceLock::new(), device_memory, fixed: None, ..Self::native() },
            DeviceChoice::Native => Self::native(),
            DeviceChoice::OpenCl(index) => Self::with_workers(None, vec![open(opencl::device(index)?)]),
            DeviceChoice::Hybrid => {
                Self::with_workers(Some(Simd::widest()), opencl::devices().iter().map(open).collect())
            }
        })
    }

    pub fn native() -> Self {
        Self::with_workers(Some(Simd::widest()), Vec::new())
    }

    /// A dispatcher that always uses all these workers. The native one takes over from a device that fails.
    pub fn with_workers(native: Option<Simd>, devices: Vec<Arc<DeviceSession>>) -> Self {
        let speed = |session: &Arc<DeviceSession>| if session.device().is_cpu { CPU_DRIVER_SPEED } else { 1.0 };
        Self {
            native,
            fixed: Some(LineUp { native: native.is_some().into(), devices: devices.iter().map(speed).collect() }),
            devices: devices.into(),
            device_memory: None,
            kinds: Mutex::default(),
            undisturbed: RwLock::default(),
            used: Mutex::default(),
        }
    }

    /// Like `'auto'`, with these devices to try.
    #[cfg(test)]
    pub fn trying(devices: Vec<Arc<DeviceSession>>) -> Self {
        Self { fixed: None, ..Self::with_workers(Some(Simd::widest()), devices) }
    }

    /// Names the workers that have done a job. Before the first job, it names those that stand ready.
    pub fn describe(&self) -> String {
        let mut names: Vec<String> = self.used.lock().iter().cloned().collect();
        if names.is_empty() {
            names.extend(self.native.map(|_| "native".to_owned()));
            names.extend(self.sessions().iter().map(|session| session.device().id()));
        }
        names.join("+")
    }

    /// What the devices have done since the last call.
    pub fn take_usage(&self) -> DeviceUsage {
        let mut all = DeviceUsage::default();
        self.sessions().iter().for_each(|session| all.add(std::mem::take(&mut session.queues.usage.lock())));
        all
    }

    pub fn drop_unused_buffers(&self) {
        self.sessions().iter().for_each(|session| session.drop_unused_buffers());
    }

    fn sessions(&self) -> &[Arc<DeviceSession>] {
        self.devices.get().map_or(&[], Vec::as_slice)
    }

    /// Calls `work` for ranges of the items, and returns one result for each item, in order. A range may be
    /// given to a second worker after the first has failed. `seconds_to_come` is the query's remaining time.
    pub fn dispatch<I: Sync, T: Send>(
        &self,
        kind: JobKind,
        seconds_to_come: Option<f64>,
        listener: &dyn Listener,
        items: &[I],
        work: &Work<'_, I, T>,
    ) -> Result<Vec<T>> {
        let share_out = |line_up: &LineUp, items: &[I]| self.share_out(line_up, kind, listener, items, work);
        if let Some(line_up) = &self.fixed {
            return share_out(line_up, items);
        }
        let (mut results, mut rest) = (Vec::new(), items);
        if self.wants_trial(kind, seconds_to_come, items.len()) {
            let _alone = self.undisturbed.write();
            if self.wants_trial(kind, seconds_to_come, items.len()) {
                let winner = LineUp::fastest(items.len(), self.sessions().len(), &mut |line_up, len| {
                    let (start, part) = (Instant::now(), rest.split_off(..len.min(rest.len())).unwrap_or_default());
                    results.extend(share_out(line_up, part)?);
                    Ok(start.elapsed().as_secs_f64())
                })?;
                self.kinds.lock().entry(kind).or_default().winner = Some((winner, items.len()));
            }
        }
        let (_shared, start) = (self.undisturbed.read(), Instant::now());
        let winner = self.kinds.lock().get(&kind).and_then(|history| history.winner.clone());
        results.extend(share_out(&winner.map_or(LineUp::native(0), |(line_up, _)| line_up), rest)?);
        self.kinds.lock().entry(kind).or_default().seconds += start.elapsed().as_secs_f64();
        Ok(results)
    }

    fn wants_trial(&self, kind: JobKind, seconds_to_come: Option<f64>, items: usize) -> bool {
        let kinds = self.kinds.lock();
        let (Some(history), Some(seconds_to_come)) = (kinds.get(&kind), seconds_to_come) else { return false };
        let share = history.seconds / kinds.values().map(|history| history.seconds).sum::<f64>();
        let min_items = history.winner.as_ref().map_or(MIN_TRIAL_ITEMS, |(_, tried)| GROWTH_FOR_NEW_TRIAL * tried);
        // A CPU driver runs on the same cores as the native code, and is no faster.
        let open_all = || {
            let others = opencl::devices().iter().filter(|device| !device.is_cpu);
            others.map(|device| Arc::new(DeviceSession::new(device, self.device_memory))).collect()
        };
        share * seconds_to_come > WORTH_A_DRIVER_SECONDS
            && items >= min_items
            && !self.devices.get_or_init(open_all).is_empty()
    }

    fn share_out<I: Sync, T: Send>(
        &self,
        line_up: &LineUp,
        kind: JobKind,
        listener: &dyn Listener,
        items: &[I],
        work: &Work<'_, I, T>,
    ) -> Result<Vec<T>> {
        let (queue, cores) = (JobQueue::new(items.len()), rayon::current_num_threads());
        let serve_natively = |line_up: &LineUp, simd: Simd| {
            let job_items = line_up.native_job(items.len(), cores).min(kind.max_native_items);
            let serve = || {
                while let Some(job) = queue.take(|_| job_items) {
                    queue.complete(&job, work(Worker::Native(simd), &items[job.clone()]));
                    self.note_use("native".to_owned());
                }
            };
            rayon::scope(|scope| (0..cores).for_each(|_| scope.spawn(|_| serve())));
        };
        let feed = |device: usize| {
            let session = &self.sessions()[device];
            let job_items =
                |open: usize| line_up.device_job(device, [open, items.len()], cores).min(kind.max_device_items);
            while let Some(job) = session.is_working().then(|| queue.take(job_items)).flatten() {
                match work(Worker::OpenCl(session), &items[job.clone()]) {
                    Err(Error::Device(reason)) if self.native.is_some() => {
                        queue.give_back(job);
                        if session.retire() {
                            listener
                                .tell(Code::DeviceFailed, &format!("{reason}; the other workers take over its jobs"));
                        }
                    }
                    result => {
                        queue.complete(&job, result);
                        self.note_use(session.device().id());
                    }
                }
            }
        };
        // Feeders mostly wait for their device, so they do not take the pool's threads.
        std::thread::scope(|scope| {
            let feeders_of = |device| std::iter::repeat_n(device, line_up.feeders(device, cores).min(items.len()));
            let devices = (0..line_up.devices.len()).flat_map(feeders_of);
            let feeders: Vec<_> = devices.map(|device| scope.spawn(move || feed(device))).collect();
            if let Some(simd) = self.native.filter(|_| line_up.native > 0.0) {
                serve_natively(line_up, simd);
            }
            // The scope would detach them, and glibc before 2.43 can crash when it detaches a thread that is ending.
            let ends: Vec<_> = feeders.into_iter().map(|feeder| feeder.join()).collect();
            if let Some(panic) = ends.into_iter().find_map(Result::err) {
                std::panic::resume_unwind(panic);
            }
        });
        if let Some(simd) = self.native.filter(|_| queue.has_jobs()) {
            serve_natively(&LineUp::native(0), simd);
        }
        queue.into_results()
    }

    fn note_use(&self, name: String) {
        self.used.lock().insert(name);
    }
}

type Work<'a, I, T> = dyn Fn(Worker<'_>, &[I]) -> Result<Vec<T>> + Sync + 'a;
