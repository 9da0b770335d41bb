//! Whether two names may be forms of one: one begins with the other, they are two edits apart, they share a
//! word, or they sound alike.

use super::contract::{IndexMethod, Measure, Operand, SignatureSink};
use super::edits::Sketch;
use super::token_set::TokenSet;
use crate::side::Side;
use crate::text::{Edits, cologne, edit_distance, for_each_deletion, stable_hash, words};

/// Shorter beginnings and words say little about a name.
pub const MIN_STEM: usize = 3;
/// Two edits can turn most shorter names into each other.
pub const MIN_LENGTH_FOR_TWO_EDITS: usize = 5;

pub struct SimilarName;

pub struct Name {
    sketch: Sketch,
    long_words: TokenSet,
    /// The Kölner Phonetik code. It is empty for a name without Latin letters.
    sound: Box<str>,
}

impl Measure for SimilarName {
    type Prepared = Name;
    type Threshold = ();
    type Score = bool;

    fn prepare(text: &str) -> Name {
        let long_words = TokenSet::new(text, words(text).filter(|word| word.chars().count() >= MIN_STEM));
        Name { sketch: Sketch::of(text), long_words, sound: cologne(text).into() }
    }

    fn heap_bytes(name: &Name) -> usize {
        name.long_words.heap_bytes() + name.sound.len()
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[()]) -> bool {
        let (x, y) = (left.prepared, right.prepared);
        let shorter_length = x.sketch.characters.min(y.sketch.characters);
        let one_begins_the_other = || left.text().starts_with(right.text()) || right.text().starts_with(left.text());
        let is_within_two_edits = || {
            x.sketch.min_edits(&y.sketch) <= 2 && edit_distance(left.text(), right.text(), 2, Edits::Damerau).is_some()
        };
        (!x.sound.is_empty() && x.sound == y.sound)
            || x.long_words.count_shared(&y.long_words, [left.value, right.value]) > 0
            || (shorter_length >= MIN_STEM && one_begins_the_other())
            || (shorter_length >= MIN_LENGTH_FOR_TWO_EDITS && is_within_two_edits())
    }

    fn passes(is_similar: bool, (): ()) -> bool {
        is_similar
    }

    fn index((): ()) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::signatures(signatures))
    }
}

fn signatures(name: Operand<'_, SimilarName>, side: Side, take: &mut SignatureSink<'_>) {
    let (text, Name { sketch, long_words, sound }) = (name.text(), name.prepared);
    if sketch.characters >= MIN_LENGTH_FOR_TWO_EDITS {
        for_each_deletion(text, 2, take);
    }
    if !sound.is_empty() {
        take(stable_hash(sound));
    }
    long_words.hashes().for_each(&mut *take);
    stem_signatures(text, side, take);
}

/// Two texts share one of these if one begins with the other.
pub fn stem_signatures(text: &str, side: Side, take: &mut SignatureSink<'_>) {
    // A whole name must meet the beginnings of the other side's names, and two beginnings must not meet. So the
    // bits of whole names are inverted on the left, and those of beginnings on the right.
    let whole_mask = if side == Side::Left { u64::MAX } else { 0 };
    take(stable_hash(text) ^ whole_mask);
    text.char_indices().skip(MIN_STEM).for_each(|(end, _)| take(stable_hash(&text[..end]) ^ !whole_mask));
}
