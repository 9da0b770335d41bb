//! Every shape of every kernel against the native backend, which the other tests here hold to an oracle.
//! The tests whose names start with `kernel_` are small enough to run under Oclgrind.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use crate::device::opencl::{self, Argument, Constants, Device, DeviceSession, KernelSource};
use crate::device::simd::Simd;
use crate::device::{Dispatcher, JobKind, Worker};
use crate::error::Error;
use crate::runtime::{Listener, LogListener};
use crate::tune::tuner::{CHECKED_K, Tuner};
use crate::tune::workload::{Hits, Size, WORKLOADS, Workload};

const SMALL: Size = Size::Rows(20, 1100);

fn first_device() -> &'static Device {
    opencl::device(None).expect("the tests need an OpenCL device; tests/run installs one")
}

fn native_hits(workload: &Workload, size: Size, simd: Simd, k: usize) -> Hits {
    let hits = workload.bench(size, Dispatcher::with_workers(Some(simd), Vec::new()), None).unwrap().search(k).unwrap();
    assert!(hits.iter().any(|hits| !hits.is_empty()) && hits.iter().any(Vec::is_empty), "{}", workload.kernel.name);
    hits
}

fn assert_equals_native(workload: &Workload, session: DeviceSession, size: Size) {
    let what = format!("{} with {}", workload.kernel.name, session.constants(workload.kernel));
    let bench = workload.bench(size, Dispatcher::with_workers(None, vec![Arc::new(session)]), None).unwrap();
    for k in CHECKED_K {
        assert_eq!(bench.search(k).unwrap(), native_hits(workload, size, Simd::widest(), k), "{what}, k = {k}");
    }
}

#[test]
fn kernel_shapes_for_cpu_and_gpu_equal_native() {
    for workload in &WORKLOADS {
        for cpu in [true, false] {
            let session = DeviceSession::new(first_device(), None);
            session.set_constants(workload.kernel, workload.kernel.shaped_for(cpu));
            assert_equals_native(workload, session, SMALL);
        }
    }
}

#[test]
fn kernel_partitions_equal_native() {
    // Less than the setting allows, so that a small right side does not fit.
    for (workload, bytes) in WORKLOADS.iter().zip([80 << 10, 100 << 10, 20 << 10, 640 << 10, 200 << 10, 640 << 10]) {
        assert_equals_native(workload, DeviceSession::new(first_device(), Some(bytes)), SMALL);
    }
}

#[test]
fn random_constants_equal_native() {
    let mut random = fastrand::Rng::with_seed(3);
    for workload in WORKLOADS.iter().cycle().take(10) {
        let kernel = workload.kernel;
        let mut draw = || {
            let choose = |constants: Constants, constant: &opencl::Constant| {
                constants.with(constant.name, *random.choice(constant.choices).unwrap())
            };
            kernel.constants.iter().fold(kernel.shaped_for(true), choose)
        };
        let session = DeviceSession::new(first_device(), None);
        session.set_constants(
            kernel,
            std::iter::repeat_with(&mut draw).find(|constants| kernel.allows(constants, first_device())).unwrap(),
        );
        assert_equals_native(workload, session, Size::Rows(300, 3000));
    }
}

#[test]
fn every_instruction_set_gives_the_same_hits() {
    for workload in &WORKLOADS {
        let size = Size::Rows(200, 3000);
        for simd in Simd::supported() {
            assert_eq!(
                native_hits(workload, size, simd, 3),
                native_hits(workload, size, Simd::widest(), 3),
                "{simd:?}"
            );
        }
    }
}

#[test]
fn later_launches_reuse_the_buffers_of_earlier_ones() {
    for workload in &WORKLOADS {
        let session = Arc::new(DeviceSession::new(first_device(), None));
        let bench = workload.bench(SMALL, Dispatcher::with_workers(None, vec![Arc::clone(&session)]), None).unwrap();
        let allocations_of = |searches: usize| {
            (0..searches).for_each(|_| drop(bench.search(3).unwrap()));
            session.queues.allocations.swap(0, Relaxed)
        };
        // A buffer may still grow, or a queue be used for the first time, but that cannot happen in every search.
        let (first, later) = (allocations_of(30), allocations_of(30));
        assert!(first > 0 && later < 30, "{}: {first} and {later}", workload.kernel.name);
    }
}

/// PoCL aborts the process if it is given such launches at the same time.
#[test]
fn threads_can_launch_one_kernel_on_ever_wider_grids() {
    let source = "kernel void spin(global volatile uint *sum) { for (uint i = 0; i < 5000; i++) *sum += i; }";
    let kernel = KernelSource { name: "spin", source, constants: &[], supports: |_| true };
    let width = AtomicUsize::new(1);
    let launch_many = || {
        let session = DeviceSession::new(first_device(), None);
        let program = session.program(&kernel, session.constants(&kernel))?;
        let mut queue = session.queues.take()?;
        (0..50).try_for_each(|_| {
            queue.launch(&program, "spin", &[Argument::Scratch(4)], ([width.fetch_add(1, Relaxed), 1], [1, 1]))
        })
    };
    std::thread::scope(|scope| {
        for thread in [(); 4].map(|()| scope.spawn(launch_many)) {
            thread.join().unwrap().unwrap();
        }
    });
}

/// The work is a wait on one kind of worker, and nothing on the other.
#[test]
fn auto_judges_a_device_for_each_kind_of_job() {
    let dispatcher = Dispatcher::trying(vec![Arc::new(DeviceSession::new(first_device(), None))]);
    let items: Vec<usize> = (0..128).collect();
    let items_on_device = |name: &'static str, waits: [u64; 2], seconds_to_come: f64| {
        let work = |worker: Worker<'_>, items: &[usize]| {
            let is_device = matches!(worker, Worker::OpenCl(_));
            std::thread::sleep(Duration::from_millis(waits[usize::from(is_device)] * items.len() as u64));
            Ok(items.iter().map(|&item| (item, is_device)).collect())
        };
        let kind = JobKind { name, max_native_items: 8, max_device_items: usize::MAX };
        let done = dispatcher.dispatch(kind, Some(seconds_to_come), &LogListener, &items, &work).unwrap();
        assert!(done.iter().map(|(item, _)| item).eq(&items));
        done.iter().filter(|(_, is_device)| *is_device).count()
    };
    let three_runs = |name, waits, seconds_to_come| [(); 3].map(|()| items_on_device(name, waits, seconds_to_come));
    assert_eq!(three_runs("soon over", [1, 0], 1.0), [0; 3]);
    assert!(matches!(three_runs("slow on the device", [0, 200], 1e9), [0, 1..=4, 0]));
    assert!(matches!(three_runs("fast on the device", [10, 0], 1e9), [0, (1..), (100..)]));
    assert_eq!(items_on_device("slow on the device", [0, 200], 1e9), 0);
}

#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl Listener for Warnings {
    fn warning(&self, message: &str) {
        self.0.lock().push(message.to_owned());
    }
}

#[test]
fn the_others_take_over_from_a_device_that_fails_in_mid_query() {
    for workload in &WORKLOADS {
        let size = Size::Rows(600, 3000);
        let expected = native_hits(workload, size, Simd::widest(), 3);
        let sessions = [(); 2].map(|()| Arc::new(DeviceSession::new(first_device(), None)));
        sessions[0].queues.launches_until_failure.store(2, Relaxed);
        let warnings = Arc::new(Warnings::default());
        let dispatcher = Dispatcher::with_workers(Some(Simd::widest()), sessions.to_vec());
        let bench = workload.bench(size, dispatcher, Some(warnings.clone())).unwrap();
        // The native threads may take all jobs of one search before the device has had its share.
        for _ in (0..1000).take_while(|_| sessions[0].is_working()) {
            assert_eq!(bench.search(3).unwrap(), expected);
        }
        assert_eq!(bench.search(3).unwrap(), expected);
        assert!(
            matches!(&warnings.0.lock()[..], [only] if only.contains("injected failure")),
            "{:?}",
            warnings.0.lock()
        );
        assert!(sessions[1].is_working());
    }
}

#[test]
fn a_device_asked_for_by_name_reports_its_failure() {
    let session = Arc::new(DeviceSession::new(first_device(), None));
    session.queues.launches_until_failure.store(1, Relaxed);
    let bench = WORKLOADS[0].bench(SMALL, Dispatcher::with_workers(None, vec![session]), None).unwrap();
    assert!(matches!(bench.search(1), Err(Error::Device(reason)) if reason.contains("injected failure")));
}

#[test]
fn the_tuner_rejects_candidates_that_fail_or_are_wrong() {
    let mut tuner = Tuner::new(first_device(), &WORKLOADS[0], SMALL, Duration::ZERO).unwrap();
    let defaults = tuner.workload.kernel.defaults(first_device());
    assert!(tuner.measure(&defaults.clone().with("VECTOR", 7), None).unwrap_err().to_string().contains("build"));
    assert_eq!(tuner.search().1, Some(defaults));

    tuner.expected[1].swap(0, 19);
    let (tuning, winner) = tuner.search();
    assert_eq!((winner, tuning.tried, tuning.failed), (None, 1, 1));
    assert!(tuning.summary.contains("differs"));
}
