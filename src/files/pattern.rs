//! Finds the glob pattern in a path.

/// Windows marks a path that it should not interpret with this.
const VERBATIM_PREFIX: &str = r"\\?\";

/// Splits a path before its first part that has a wildcard. Parts end at a slash and at the system's `separator`, and
/// the pattern has only slashes.
pub fn split_pattern(path: &str, separator: char) -> Option<(&str, String)> {
    let rest = path.strip_prefix(VERBATIM_PREFIX).unwrap_or(path);
    let wildcard = path.len() - rest.len() + rest.find(['*', '?', '['])?;
    let (folder, pattern) = path.split_at(path[..wildcard].rfind(['/', separator]).map_or(0, |end| end + 1));
    Some((if folder.is_empty() { "." } else { folder }, pattern.replace(separator, "/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backslash_ends_a_part_only_where_it_is_the_separator() {
        let split = |folder, pattern: &str| Some((folder, pattern.to_owned()));
        assert_eq!(split_pattern(r"C:\data\20*\*.csv", '\\'), split(r"C:\data\", "20*/*.csv"));
        assert_eq!(split_pattern(r"\\?\C:\data/a?.csv", '\\'), split(r"\\?\C:\data/", "a?.csv"));
        assert_eq!(split_pattern(r"\\?\C:\a.csv", '\\'), None);
        assert_eq!(split_pattern(r"a\*.csv", '/'), split(".", r"a\*.csv"));
    }
}
