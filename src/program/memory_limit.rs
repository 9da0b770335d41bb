//! The flag `-m`.

use crate::sql::parse_bytes;

pub fn parse_memory(text: &str) -> Result<usize, String> {
    parse_bytes(text).filter(|&bytes| bytes > 0).ok_or_else(|| "expected a size such as 4g or 500m".to_owned())
}

/// Restarts the program with a setting that makes mimalloc return freed memory sooner.
///
/// By default mimalloc keeps freed memory for a second, which adds up to a large part of a memory limit. It reads
/// the setting before `main`, so only a restart can change it. If the restart fails, the program goes on as it is.
#[cfg(unix)]
pub fn restart_with_short_purge_delay() {
    use std::os::unix::process::CommandExt;
    const DELAY: &str = "MIMALLOC_PURGE_DELAY";
    if let (None, Ok(program)) = (std::env::var_os(DELAY), std::env::current_exe()) {
        let _ = std::process::Command::new(program).args(std::env::args_os().skip(1)).env(DELAY, "10").exec();
    }
}

/// Only Unix can replace a process by another.
#[cfg(not(unix))]
pub fn restart_with_short_purge_delay() {}
