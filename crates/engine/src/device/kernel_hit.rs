//! What every kernel gives back.

use crate::error::Result;

/// A pair that a kernel reports. `kernels/report.cl` writes the same layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct KernelHit {
    /// The position in the list of queries that the kernel was given.
    pub query: u32,
    pub right: u32,
    /// A linkage kernel's score, or a text kernel's overlap.
    pub value: i32,
}

/// Takes a kernel's hits, a bounded number at a time.
pub type Sink<'a> = dyn FnMut(&[KernelHit]) -> Result<()> + 'a;

/// Native kernels pass their hits to the sink when they have this many.
pub const SINK_AT: usize = 1 << 14;
