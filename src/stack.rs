//! The stack sizes of threads.
//!
//! DataFusion recurses through a statement's syntax tree and plans, so a long one needs a large stack. Only the used part
//! of a stack takes memory, but all of it counts towards `ulimit -v`, and some threads exist once for each core.

use std::pin::pin;

/// Enough for any statement that people write by hand.
pub const STACK_BYTES: usize = 8 << 20;
/// Enough for any statement within the limits.
pub const LARGE_STACK_BYTES: usize = 256 << 20;
/// What one level of a plan or expression can take, also in a build without optimisation.
const BYTES_PER_LEVEL: usize = 128 << 10;

/// The stack for threads that run a plan of this depth.
pub fn stack_bytes_for(levels: usize) -> usize {
    (levels * BYTES_PER_LEVEL).clamp(STACK_BYTES, LARGE_STACK_BYTES)
}

/// Lends this thread a large stack, for work on a statement whose depth is not known.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(LARGE_STACK_BYTES, work)
}

/// Does as `on_large_stack` whenever the future runs. While it waits, it holds no stack.
pub async fn polled_on_large_stack<T>(work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    std::future::poll_fn(|context| on_large_stack(|| work.as_mut().poll(context))).await
}
