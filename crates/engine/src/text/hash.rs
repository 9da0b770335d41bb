//! The hash that decides which rows a sample holds.

/// XXH3 has a specified output, so a model is learned from the same sample in every run, version and machine.
#[inline]
pub fn stable_hash(text: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::stable_hash;

    #[test]
    fn the_hash_is_xxh3() {
        assert_eq!(stable_hash(""), 0x2D06_8005_38D3_94C2);
        assert_eq!(stable_hash("abc"), 0x78AF_5F94_892F_3950);
    }
}
