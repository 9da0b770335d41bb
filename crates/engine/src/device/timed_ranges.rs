//! Cuts long work into launches of a bounded time.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::error::Result;

/// Ranges grow until one takes this long, so that a launch stays under about 100 ms: a display
/// driver kills long ones, and a cancelled query has to wait for it.
const RANGE_TIME: Duration = Duration::from_millis(20);

/// Calls `work` for consecutive ranges of `0..end`, while it returns `true`.
pub fn in_timed_ranges(end: usize, mut len: usize, mut work: impl FnMut(Range<usize>) -> Result<bool>) -> Result<()> {
    let mut start = 0;
    while start < end {
        let began = Instant::now();
        if !work(start..end.min(start + len))? {
            break;
        }
        start += len;
        if began.elapsed() < RANGE_TIME {
            len *= 4;
        } else if began.elapsed() > 8 * RANGE_TIME {
            len = len.div_ceil(2);
        }
    }
    Ok(())
}
