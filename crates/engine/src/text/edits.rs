//! Small edit distances: deciding them quickly, and finding texts within them.

use super::edit_table::{Edits, full_distance};
use super::positions::Positions;

/// Returns the distance if it is at most `limit`. Knowing the limit spares most pairs the full computation.
pub fn edit_distance(a: &str, b: &str, limit: usize, edits: Edits) -> Option<usize> {
    edit_distance_by(a, b, limit, edits, |a, b| Some(full_distance(a, b, edits)))
}

/// Like [`edit_distance`], with the caller's own full computation, which may give up.
#[inline]
pub fn edit_distance_by(
    a: &str,
    b: &str,
    limit: usize,
    edits: Edits,
    in_full: impl FnOnce(&str, &str) -> Option<usize>,
) -> Option<usize> {
    let same = |(x, y): &(char, char)| x == y;
    let prefix: usize = a.chars().zip(b.chars()).take_while(same).map(|(x, _)| x.len_utf8()).sum();
    let (a, b) = (&a[prefix..], &b[prefix..]);
    let suffix: usize = a.chars().rev().zip(b.chars().rev()).take_while(same).map(|(x, _)| x.len_utf8()).sum();
    let (a, b) = (&a[..a.len() - suffix], &b[..b.len() - suffix]);

    let (a_len, b_len) = (a.chars().count(), b.chars().count());
    let distance = if a_len.min(b_len) == 0 || a_len.max(b_len) == 1 {
        a_len.max(b_len)
    } else if edits == Edits::Damerau && a_len == 2 && a.chars().eq(b.chars().rev()) {
        1
    } else if limit < 2 || a_len.abs_diff(b_len) > limit {
        // Both ends of what is left differ, which no other single edit explains.
        return None;
    } else if limit == 2 && a_len.max(b_len) > 3 {
        // Two edits can act on each other only within three characters. So here one is at each end.
        let is_swap = edits == Edits::Damerau
            && a.chars().take(2).eq([1, 0].map(|place| b.chars().nth(place)).into_iter().flatten());
        let mut first_edits = [(1, 1), (1, 0), (0, 1)].into_iter().chain(is_swap.then_some((2, 2)));
        return first_edits.any(|(x, y)| edit_distance(after(a, x), after(b, y), 1, edits).is_some()).then_some(2);
    } else if Positions::fits(a) && a_len.max(b_len) - common_subsequence(a, b) > limit {
        // One edit of any kind takes at most one character from that subsequence.
        return None;
    } else {
        in_full(a, b)?
    };
    (distance <= limit).then_some(distance)
}

fn after(text: &str, characters: usize) -> &str {
    text.char_indices().nth(characters).map_or("", |(start, _)| &text[start..])
}

/// The length of the longest common subsequence. Each zero bit marks a position of `a` at which it grows.
fn common_subsequence(a: &str, b: &str) -> usize {
    let positions = Positions::of(a);
    let step = |unused: u64, character: char| {
        let matching = unused & positions.get(character);
        unused.wrapping_add(matching) | (unused - matching)
    };
    b.chars().fold(u64::MAX, step).count_zeros() as usize
}

/// Calls `take` with a hash of the text after each way of deleting up to `limit` characters. Texts
/// within `limit` edits of each other share a hash. That still holds for their beginnings, so long
/// texts are cut.
pub fn for_each_deletion(text: &str, limit: usize, take: &mut dyn FnMut(u64)) {
    let (mut hashes, max_len) = (Hashes::default(), if limit < 2 { MAX_HASHED } else { MAX_HASHED / 2 });
    for (slot, character) in hashes.characters.iter_mut().zip(text.chars().take(max_len)) {
        *slot = character.into();
        hashes.len += 1;
    }
    hashes.rests[hashes.len] = (0, 1);
    for start in (0..hashes.len).rev() {
        let (hash, power) = hashes.rests[start + 1];
        hashes.rests[start] =
            (hashes.characters[start].wrapping_mul(power).wrapping_add(hash), power.wrapping_mul(BASE));
    }
    hashes.delete(1, 0, limit, take);
}

const MAX_HASHED: usize = 24;
const BASE: u64 = 0x9E37_79B9_7F4A_7C15;

/// A text's hash is a polynomial in its characters, so that of a beginning and a rest follows from their own.
#[derive(Default)]
struct Hashes {
    characters: [u64; MAX_HASHED],
    len: usize,
    /// For each position, the hash of the rest from there, and the base to the power of its length.
    rests: [(u64, u64); MAX_HASHED + 1],
}

impl Hashes {
    /// `kept` is the hash of what has been kept of the characters before `start`.
    fn delete(&self, mut kept: u64, start: usize, limit: usize, take: &mut dyn FnMut(u64)) {
        let (rest, power) = self.rests[start];
        take(kept.wrapping_mul(power).wrapping_add(rest));
        if limit == 0 {
            return;
        }
        for position in start..self.len {
            self.delete(kept, position + 1, limit - 1, take);
            kept = kept.wrapping_mul(BASE).wrapping_add(self.characters[position]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortcuts_equal_the_full_distances() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let start = "ab".repeat([0, 0, 5, 11][random.usize(..4)]);
            let mut text = || {
                start.clone() + &(0..random.usize(..6)).map(|_| ['a', 'b', 'ç'][random.usize(..3)]).collect::<String>()
            };
            let (a, b) = (text(), text());
            for limit in 0..4 {
                let [damerau, levenshtein] = [strsim::damerau_levenshtein(&a, &b), strsim::levenshtein(&a, &b)]
                    .map(|distance| (distance <= limit).then_some(distance));
                assert_eq!(edit_distance(&a, &b, limit, Edits::Damerau), damerau, "{a} {b}");
                assert_eq!(edit_distance(&a, &b, limit, Edits::Levenshtein), levenshtein, "{a} {b}");
                if damerau.is_some() && limit < 3 {
                    let (mut hashes, mut shares_one) = (Vec::new(), false);
                    for_each_deletion(&a, limit, &mut |hash| hashes.push(hash));
                    for_each_deletion(&b, limit, &mut |hash| shares_one |= hashes.contains(&hash));
                    assert!(shares_one, "{a} {b}");
                }
            }
        }
    }
}
