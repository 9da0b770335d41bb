//! Which workers take part in one kind of job, and how large their jobs are. It is found by timing them.

use crate::error::Result;

/// While one thread's launch runs, another prepares the next one and sends its input.
const MIN_FEEDERS: usize = 2;
/// The native threads take this many jobs each, so that they end at about the same time.
const JOBS_PER_NATIVE_THREAD: f64 = 4.0;
/// A device's last jobs are this many times smaller than its first. Smaller ones would cost more launches than they save.
const SMALLEST_PART: usize = 8;
/// A line-up with devices must be this much faster than the CPU alone, or noise would choose it.
const MIN_GAIN: f64 = 1.1;
/// A device is first timed on one in this many items, so that a slow one wastes little.
const FIRST_PART: usize = 128;

/// The speed of all native threads together, and of each device. A worker without speed sits out.
#[derive(Clone, Debug, PartialEq)]
pub struct LineUp {
    pub native: f64,
    pub devices: Vec<f64>,
}

impl LineUp {
    pub fn native(devices: usize) -> Self {
        Self { native: 1.0, devices: vec![0.0; devices] }
    }

    pub fn only_device(device: usize, devices: usize) -> Self {
        Self { native: 0.0, devices: (0..devices).map(|own| f64::from(own == device)).collect() }
    }

    fn share(&self, speed: f64) -> f64 {
        speed / (self.native + self.devices.iter().sum::<f64>())
    }

    /// The number of threads that feed a device. They also do the host's part of its jobs, so without native threads
    /// they take all cores. A limit of one thread holds for them too, which suits a driver that is not thread-safe.
    pub fn feeders(&self, device: usize, cores: usize) -> usize {
        let wanted = match self.devices[device] {
            0.0 => 0,
            _ if self.native > 0.0 => MIN_FEEDERS,
            speed => MIN_FEEDERS.max((self.share(speed) * cores as f64).ceil() as usize),
        };
        wanted.min(cores)
    }

    pub fn native_job(&self, all_items: usize, cores: usize) -> usize {
        (self.share(self.native) * all_items as f64 / (JOBS_PER_NATIVE_THREAD * cores as f64)).ceil() as usize
    }

    /// A device that works alone gets all items at once, which makes launches large. Beside other workers it gets its
    /// share of those that are open, so that all end at about the same time.
    pub fn device_job(&self, device: usize, [open_items, all_items]: [usize; 2], cores: usize) -> usize {
        let share = self.share(self.devices[device]);
        let items = if share == 1.0 { all_items } else { open_items.max(all_items / SMALLEST_PART) };
        (share * items as f64 / self.feeders(device, cores) as f64).ceil() as usize
    }

    /// Finds the fastest line-up. `time` has a line-up work through that many further items, and returns the seconds
    /// that it took. So no work is lost, and fewer than `items` are used.
    pub fn fastest(items: usize, devices: usize, time: &mut dyn FnMut(&Self, usize) -> Result<f64>) -> Result<Self> {
        let (quarter, mut speed_of) =
            (items / 4, |line_up: &Self, items: usize| time(line_up, items).map(|seconds| items as f64 / seconds));
        let native: f64 = speed_of(&Self::native(devices), quarter)?;
        let mut speeds = Vec::new();
        for alone in (0..devices).map(|device| Self::only_device(device, devices)) {
            let mut part = items.div_ceil(FIRST_PART * devices);
            // The first job compiles and uploads.
            speed_of(&alone, part)?;
            let mut speed = speed_of(&alone, part)?;
            // Small launches make a device look slow, so the parts grow for as long as they are over soon.
            while 4 * part * devices <= quarter && part as f64 / speed < quarter as f64 / native / 2.0 {
                part *= 4;
                speed = speed_of(&alone, part)?;
            }
            speeds.push(if speed >= (MIN_GAIN - 1.0) * native { speed } else { 0.0 });
        }
        let (alone, together) = (Self { native: 0.0, devices: speeds.clone() }, Self { native, devices: speeds });
        let mut timed = vec![(MIN_GAIN * native, Self::native(devices))];
        if alone.devices.iter().any(|&speed| speed > 0.0) {
            // Feeders and native threads share the cores, so the speeds need not add up.
            timed.push((speed_of(&together, quarter)?, together));
            timed.push((speed_of(&alone, items / 8)?, alone));
        }
        Ok(timed
            .into_iter()
            .reduce(|best, own| if own.0 > best.0 { own } else { best })
            .map_or(Self::native(devices), |own| own.1))
    }
}

#[cfg(test)]
mod tests {
    use super::super::job_queue::JobQueue;
    use super::*;

    const CORES: usize = 16;
    const ITEMS: usize = 200_000;
    const MAX_NATIVE_ITEMS: usize = 512;

    /// A machine with one device. Times are in units of one item on all cores.
    struct Simulated {
        /// How many times as fast as all cores the device is.
        speedup: f64,
        /// What a job costs the device, however small it is.
        launch: f64,
        /// What the first job costs on top of that.
        start_up: f64,
    }

    impl Simulated {
        /// The time until a line-up has done these items. Whichever thread is free first takes the next job.
        fn time(&mut self, line_up: &LineUp, items: usize) -> f64 {
            let (queue, feeders) = (JobQueue::<()>::new(items), line_up.feeders(0, CORES));
            let (mut free_at, mut device_free_at) = (vec![0.0f64; feeders], 0.0f64);
            free_at.extend([0.0; CORES].into_iter().filter(|_| line_up.native > 0.0));
            while queue.has_jobs() {
                let (thread, now) = free_at.iter_mut().enumerate().min_by(|a, b| a.1.total_cmp(b.1)).unwrap();
                if thread < feeders {
                    let job = queue.take(|open| line_up.device_job(0, [open, items], CORES)).unwrap();
                    let busy = std::mem::take(&mut self.start_up) + self.launch + job.len() as f64 / self.speedup;
                    device_free_at = device_free_at.max(*now) + busy;
                    *now = device_free_at;
                } else {
                    let job = queue.take(|_| line_up.native_job(items, CORES).min(MAX_NATIVE_ITEMS)).unwrap();
                    *now += (job.len() * CORES) as f64;
                }
            }
            free_at.into_iter().fold(0.0, f64::max)
        }

        /// Returns the winner's speed against the cores alone, and the same for the trial.
        fn gains(mut self) -> (LineUp, [f64; 2]) {
            let (start_up, mut trial_items, mut trial_time) = (self.start_up, 0, 0.0);
            let mut time = |line_up: &LineUp, items: usize| {
                let time = self.time(line_up, items);
                (trial_items, trial_time) = (trial_items + items, trial_time + time);
                Ok(time)
            };
            let winner = LineUp::fastest(ITEMS, 1, &mut time).unwrap();
            assert!(trial_items <= ITEMS);
            let gains = [ITEMS as f64 / self.time(&winner, ITEMS), trial_items as f64 / (trial_time - start_up)];
            (winner, gains)
        }
    }

    #[test]
    fn a_fast_device_gives_nearly_its_speed() {
        for (speedup, launch) in [(1.0, 0.0), (1.0, 500.0), (5.0, 100.0), (50.0, 0.0), (50.0, 20.0)] {
            let (_, [gain, _]) = Simulated { speedup, launch, start_up: 1e6 }.gains();
            assert!(gain >= 0.9 * (speedup + 1.0), "{gain} from a device that is {speedup} times as fast");
        }
    }

    #[test]
    fn a_slow_device_sits_out_after_a_short_trial() {
        for (speedup, launch) in [(0.09, 0.0), (0.05, 100.0), (1.0, 2000.0)] {
            let (winner, [_, in_trial]) = Simulated { speedup, launch, start_up: 1e6 }.gains();
            assert_eq!(winner, LineUp::native(1), "{speedup}");
            assert!(in_trial > 0.25, "{in_trial} while trying a device that is {speedup} times as fast");
        }
    }
}
