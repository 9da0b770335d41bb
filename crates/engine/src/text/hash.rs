//! The hash that decides which rows a sample holds.

/// The same in every run, unlike the hash of a table.
pub fn stable_hash(text: &str) -> u64 {
    use std::hash::BuildHasher;
    foldhash::quality::FixedState::default().hash_one(text)
}
