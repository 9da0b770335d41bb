//! Times candidate constants one after another, and keeps the fastest that give the right result.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::workload::{Bench, Hits, Size, WORKLOADS, Workload};
use crate::device::Dispatcher;
use crate::device::opencl::{self, Constants, Device, DeviceSession, tuning_cache};
use crate::error::{Error, Result};

/// A candidate must be this much faster to win, or noise would pick the winner.
const MIN_GAIN: f64 = 1.04;
const TIMED_RUNS: usize = 3;

/// What tuning one kernel on one device gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// The device, as in [`DeviceInfo::id`](crate::device::DeviceInfo::id).
    pub device: String,
    /// The kernel's name.
    pub kernel: &'static str,
    /// The time of a sample job with the default constants, unless they failed.
    pub untuned: Option<Duration>,
    /// Its time with the winner, unless every candidate failed.
    pub tuned: Option<Duration>,
    /// The winner's constants, or else why the last candidate failed.
    pub summary: String,
    /// The candidates that were tried.
    pub tried: usize,
    /// Those among them that failed to build or to run, or gave a wrong result.
    pub failed: usize,
}

pub fn tune(budget: Duration, report: &mut dyn FnMut(&Tuning)) -> Result<()> {
    let start = Instant::now();
    let jobs: Vec<(&Device, &Workload)> =
        opencl::devices().iter().flat_map(|device| WORKLOADS.iter().map(move |workload| (device, workload))).collect();
    for (index, &(device, workload)) in jobs.iter().enumerate() {
        // What one kernel leaves of its share goes to the rest.
        let share = budget.saturating_sub(start.elapsed()) / (jobs.len() - index) as u32;
        let (tuning, winner) = Tuner::new(device, workload, Size::for_device(device), share)?.search();
        if let Some(winner) = winner {
            let stored = tuning_cache::store(device, workload.kernel, &winner);
            stored.map_err(|error| Error::Invalid(format!("cannot save the tuned constants: {error}")))?;
        }
        report(&tuning);
    }
    Ok(())
}

pub struct Tuner {
    pub workload: &'static Workload,
    session: Arc<DeviceSession>,
    bench: Bench,
    /// The native backend's hits for each of [`CHECKED_K`].
    pub expected: [Hits; 2],
    pub native_time: Duration,
    start: Instant,
    budget: Duration,
}

/// Some kernels are compiled differently for the best hit and for several. The first is timed.
pub const CHECKED_K: [usize; 2] = [1, 3];

impl Tuner {
    pub fn new(device: &'static Device, workload: &'static Workload, size: Size, budget: Duration) -> Result<Self> {
        let start = Instant::now();
        let native = workload.bench(size, Dispatcher::native(), None)?;
        let expected = [native.search(CHECKED_K[0])?, native.search(CHECKED_K[1])?];
        let began = Instant::now();
        let native_time = native.search(CHECKED_K[0]).map(|_| began.elapsed())?;
        let session = Arc::new(DeviceSession::new(device, None));
        let bench = workload.bench(size, Dispatcher::with_workers(None, vec![Arc::clone(&session)]), None)?;
        Ok(Self { workload, session, bench, expected, native_time, start, budget })
    }

    /// Changes one constant at a time, from the best so far, until none helps or the time is up.
    pub fn search(&self) -> (Tuning, Option<Constants>) {
        let (kernel, device) = (self.workload.kernel, self.session.device());
        let mut tuning = Tuning {
            device: device.id(),
            kernel: kernel.name,
            untuned: None,
            tuned: None,
            summary: String::new(),
            tried: 0,
            failed: 0,
        };
        let (mut winner, mut seen) = (None::<Constants>, BTreeSet::new());
        let mut slowest = Duration::ZERO;
        loop {
            let centre = winner.clone().unwrap_or_else(|| kernel.defaults(device));
            let shapes = [kernel.defaults(device), kernel.shaped_for(!device.is_cpu)];
            let is_new = |constants: &Constants| kernel.allows(constants, device) && !seen.contains(constants);
            let next = [shapes[0].clone()].into_iter().chain(kernel.neighbours(&centre)).chain(shapes).find(is_new);
            let has_time = seen.is_empty() || self.start.elapsed() + slowest < self.budget;
            let (Some(candidate), true) = (next, has_time) else { break };
            seen.insert(candidate.clone());

            let began = Instant::now();
            match self.measure(&candidate, tuning.tuned) {
                Ok(Some(time)) => {
                    if tuning.tried == 0 {
                        tuning.untuned = Some(time);
                    }
                    (tuning.tuned, tuning.summary, winner) = (Some(time), candidate.to_string(), Some(candidate));
                }
                Ok(None) => {}
                Err(error) => {
                    tuning.failed += 1;
                    if winner.is_none() {
                        tuning.summary = error.to_string();
                    }
                }
            }
            tuning.tried += 1;
            slowest = slowest.max(began.elapsed());
        }
        (tuning, winner)
    }

    /// The candidate's time, if it is right and beats the best so far.
    pub fn measure(&self, candidate: &Constants, best: Option<Duration>) -> Result<Option<Duration>> {
        self.session.set_constants(self.workload.kernel, candidate.clone());
        let time = self.time(best)?;
        let wins = best.is_none_or(|best| time.mul_f64(MIN_GAIN) < best);
        wins.then(|| self.verified(1).map(|_| time)).transpose()
    }

    /// The time of the constants that are in use, if they are right.
    pub fn check(&self) -> Result<Duration> {
        self.verified(1).and_then(|_| self.time(None))
    }

    /// The shortest of a few runs. It gives up early if they are far behind the best.
    fn time(&self, best: Option<Duration>) -> Result<Duration> {
        // The first run compiles.
        let mut time = self.verified(0)?;
        for _ in 0..TIMED_RUNS {
            time = time.min(self.verified(0)?);
            if best.is_some_and(|best| time > 2 * best) {
                break;
            }
        }
        Ok(time)
    }

    /// Times one search for the k at this place in [`CHECKED_K`].
    fn verified(&self, place: usize) -> Result<Duration> {
        let began = Instant::now();
        let hits = self.bench.search(CHECKED_K[place])?;
        let time = began.elapsed();
        if hits == self.expected[place] {
            Ok(time)
        } else {
            Err(Error::Device("its result differs from the native backend's".to_owned()))
        }
    }
}
