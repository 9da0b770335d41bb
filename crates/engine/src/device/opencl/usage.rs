//! What a query has asked of its devices.

use std::time::Duration;

#[derive(Clone, Copy, Default)]
pub struct DeviceUsage {
    pub launches: usize,
    /// From each launch to its end, as the host sees it.
    pub kernel_time: Duration,
    pub bytes_sent: usize,
}

impl DeviceUsage {
    pub fn add(&mut self, other: Self) {
        self.launches += other.launches;
        self.kernel_time += other.kernel_time;
        self.bytes_sent += other.bytes_sent;
    }
}
