//! Keeps prepared right sides between queries, for as long as their rows stay the same and the memory can be spared.

mod entries;
mod pool;

pub use self::entries::{BuildCache, CacheKey, CachedBuild};
pub use self::pool::{cache_of, install_cache};
