//! The Jaro-Winkler similarity. It equals that of `strsim` to the last bit, and takes only linear time.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::positions::Positions;

/// Up to this many equal characters at the start raise the similarity, each by this share of what it lacks.
pub const MAX_PREFIX: usize = 4;
const PREFIX_SCALE: f64 = 0.1;
/// They do so only above this Jaro similarity.
const MIN_RAISED: f64 = 0.7;

pub fn jaro_winkler(a: &str, b: &str) -> f64 {
    let similarity = jaro(a, b);
    if similarity <= MIN_RAISED {
        return similarity;
    }
    let prefix = a.chars().zip(b.chars()).take(MAX_PREFIX).take_while(|(x, y)| x == y).count();
    similarity + PREFIX_SCALE * prefix as f64 * (1.0 - similarity)
}

pub fn jaro(a: &str, b: &str) -> f64 {
    if a.is_empty() || b.is_empty() {
        return f64::from(a == b);
    } else if !Positions::fits(a) || !Positions::fits(b) {
        return jaro_of_long(a, b);
    }
    if a.is_ascii() { jaro_of(a.bytes().map(char::from), a.len(), b) } else { jaro_of(a.chars(), a.chars().count(), b) }
}

#[inline(always)]
fn jaro_of(a: impl Iterator<Item = char>, a_len: usize, b: &str) -> f64 {
    let positions = Positions::of(b);
    let reach = (a_len.max(positions.len) / 2).saturating_sub(1);
    // For each match, in the order of `a`, these are the positions at which `b` has its character.
    let (mut matched, mut matches) = ([0; u64::BITS as usize + 1], 0);
    let (mut window, mut in_b) = ((2u64 << reach) - 1, 0u64);
    for (index, character) in a.enumerate() {
        matched[matches] = positions.get(character);
        let free = matched[matches] & window & !in_b;
        in_b |= free & free.wrapping_neg();
        matches += usize::from(free != 0);
        window = window << 1 | u64::from(index < reach);
    }
    let mut out_of_order = 0;
    for same in &matched[..matches] {
        out_of_order += usize::from(same & in_b & in_b.wrapping_neg() == 0);
        in_b &= in_b - 1;
    }
    similarity_of(matches, out_of_order, [a_len, positions.len])
}

fn jaro_of_long(a: &str, b: &str) -> f64 {
    let b: Vec<char> = b.chars().collect();
    let mut unmatched: HashMap<char, VecDeque<usize>> = HashMap::new();
    b.iter().enumerate().for_each(|(position, &character)| unmatched.entry(character).or_default().push_back(position));
    let a_len = a.chars().count();
    let reach = (a_len.max(b.len()) / 2).saturating_sub(1);
    let take_match = |(index, character): (usize, char)| {
        let positions = unmatched.get_mut(&character)?;
        while positions.pop_front_if(|position| *position + reach < index).is_some() {}
        positions.pop_front_if(|position| *position <= index + reach)
    };
    let matched: Vec<usize> = a.chars().enumerate().filter_map(take_match).collect();
    let mut in_order_of_b = matched.clone();
    in_order_of_b.sort_unstable();
    let out_of_order = matched.iter().zip(in_order_of_b).filter(|&(&x, y)| b[x] != b[y]).count();
    similarity_of(matched.len(), out_of_order, [a_len, b.len()])
}

#[inline(always)]
fn similarity_of(matches: usize, out_of_order: usize, [a_len, b_len]: [usize; 2]) -> f64 {
    if matches == 0 {
        return 0.0;
    }
    let [matches, in_order] = [matches, matches - out_of_order / 2].map(|count| count as f64);
    (matches / a_len as f64 + matches / b_len as f64 + in_order / matches) / 3.0
}

/// The fewest characters that texts of these lengths must share to reach a similarity, if `prefix` characters at their
/// start are equal. At best, all shared characters match, and are in order.
pub fn min_shared_for_jaro_winkler(similarity: f64, [a, b]: [usize; 2], prefix: usize) -> usize {
    /// This is far more than rounding can add to a similarity.
    const MARGIN: f64 = 1e-6;
    let raise = PREFIX_SCALE * prefix as f64;
    let jaro = ((similarity - raise) / (1.0 - raise)).max(similarity.min(MIN_RAISED)) - MARGIN;
    ((3.0 * jaro - 1.0) * a as f64 * b as f64 / (a + b).max(1) as f64).ceil() as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_similarity_is_that_of_strsim_and_needs_the_shared_characters() {
        let random = &mut fastrand::Rng::with_seed(1);
        for round in 0..20_000 {
            let (most, letters) = ([4, 12, 90][round % 3], &['a', 'b', 'c', 'd', 'é'][..4 + round % 2]);
            let mut text = || (0..random.usize(..most)).map(|_| *random.choice(letters).unwrap()).collect::<String>();
            let (a, b) = (text(), text());
            let similarity = jaro_winkler(&a, &b);
            assert_eq!(similarity, strsim::jaro_winkler(&a, &b), "{a} {b}");

            let shared: usize = letters.iter().map(|&own| a.matches(own).count().min(b.matches(own).count())).sum();
            let prefix = a.chars().zip(b.chars()).take(MAX_PREFIX).take_while(|(x, y)| x == y).count();
            let lengths = [&a, &b].map(|text| text.chars().count());
            assert!(shared >= min_shared_for_jaro_winkler(similarity, lengths, prefix), "{a} {b}");
        }
    }
}
