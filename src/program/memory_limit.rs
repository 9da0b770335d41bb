//! The flag `-m`.

use crate::sql::parse_bytes;

pub fn parse_memory(text: &str) -> Result<usize, String> {
    parse_bytes(text).filter(|&bytes| bytes > 0).ok_or_else(|| "expected a size such as 4g or 500m".to_owned())
}

/// Restarts the program with settings that make mimalloc return freed memory sooner.
///
/// By default mimalloc keeps freed memory for a second, which adds up to a large part of a memory limit. It reads
/// the settings before `main`, so only a restart can change them. If the restart fails, the program goes on as it is.
#[cfg(unix)]
pub fn restart_with_frugal_allocator(limit: usize) {
    use std::os::unix::process::CommandExt;
    const DELAY: &str = "MIMALLOC_PURGE_DELAY";
    /// Huge pages waste about 0.1 GB. Under a higher limit, their speed is worth that.
    const MIN_LIMIT_FOR_HUGE_PAGES: usize = 1 << 30;
    if let (None, Ok(program)) = (std::env::var_os(DELAY), std::env::current_exe()) {
        let small_pages = (limit < MIN_LIMIT_FOR_HUGE_PAGES).then_some(("MIMALLOC_ALLOW_THP", "0"));
        let _ = std::process::Command::new(program)
            .args(std::env::args_os().skip(1))
            .env(DELAY, "10")
            .envs(small_pages)
            .exec();
    }
}

/// Only Unix can replace a process by another.
#[cfg(not(unix))]
pub fn restart_with_frugal_allocator(_limit: usize) {}
