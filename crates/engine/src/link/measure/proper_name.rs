//! Whether two proper names are variants of one, or have a word that is alike. The names are compared word by word,
//! so that each of several forenames counts, and particles do not.

use rphonetic::DoubleMetaphone;

use super::contract::{IndexMethod, Measure, Operand, SignatureSink};
use super::edits::Sketch;
use super::name::{MIN_LENGTH_FOR_TWO_EDITS, MIN_STEM, stem_signatures};
use crate::side::Side;
use crate::text::names::main_words;
use crate::text::{Edits, edit_distance, for_each_deletion, stable_hash};

/// Every word meets every other, so only this many count. No name has more.
const MAX_WORDS: usize = 8;
/// A longer word is no name, and has no sound.
const MAX_SOUNDED_BYTES: usize = 40;

pub struct ProperName;

/// How two names relate, from the closest to the farthest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// They are one edit apart, or differ only in spaces, or only in particles and in the order of their words.
    Variant,
    /// A word of one begins a word of the other, is few edits from it, or sounds like it.
    Similar,
    Different,
}

pub struct Name {
    sketch: Sketch,
    /// The name without its spaces comes first. If that differs from its main words, they follow in sorted order.
    words: Box<[Word]>,
}

struct Word {
    text: Box<str>,
    sketch: Sketch,
    /// Hashes of the two Double Metaphone codes, which cover the English, Germanic, Slavic and Romance readings.
    sounds: Option<[u64; 2]>,
}

impl Word {
    fn new(text: &str) -> Self {
        let has_sound = text.len() <= MAX_SOUNDED_BYTES && text.bytes().all(|byte| byte.is_ascii_lowercase());
        let codes = has_sound.then(|| DoubleMetaphone::new(Some(MAX_SOUNDED_BYTES)).double_metaphone(text));
        let sounds = codes.map(|codes| [codes.primary(), codes.alternate()].map(|code| stable_hash(&code)));
        Self { text: text.into(), sketch: Sketch::of(text), sounds }
    }

    fn allowed_edits(characters: usize) -> usize {
        usize::from(characters >= MIN_STEM) + usize::from(characters >= MIN_LENGTH_FOR_TWO_EDITS)
    }

    fn is_like(&self, other: &Self) -> bool {
        let lengths = [self, other].map(|word| word.sketch.characters);
        let (shorter, longer) = (lengths[0].min(lengths[1]), lengths[0].max(lengths[1]));
        let sounds_alike = self.sounds.zip(other.sounds).is_some_and(|(x, y)| x.iter().any(|code| y.contains(code)));
        // A sound code drops the vowels and merges consonants. Without a limit on the edits, Elke would be Olga.
        let limit = Self::allowed_edits(shorter).max(if sounds_alike { longer / 2 } else { 0 });
        let min_edits = self.sketch.min_edits(&other.sketch);
        let may_begin = shorter >= MIN_STEM && min_edits == longer - shorter;
        (may_begin && (self.text.starts_with(&*other.text) || other.text.starts_with(&*self.text)))
            || (min_edits <= limit && edit_distance(&self.text, &other.text, limit, Edits::Damerau).is_some())
    }
}

impl Name {
    fn main_words(&self) -> impl Iterator<Item = &str> {
        self.words[usize::from(self.words.len() > 1)..].iter().map(|word| &*word.text)
    }

    fn compared_words(&self) -> impl Iterator<Item = &Word> {
        self.words.iter().take(1 + MAX_WORDS)
    }
}

impl Measure for ProperName {
    type Prepared = Name;
    type Threshold = Likeness;
    type Score = Likeness;

    fn prepare(text: &str) -> Name {
        let (joined, mut words) = (text.replace(' ', ""), main_words(text));
        words.sort_unstable();
        words.retain(|word| *word != joined);
        Name { sketch: Sketch::of(text), words: [&joined[..]].into_iter().chain(words).map(Word::new).collect() }
    }

    fn heap_bytes(name: &Name) -> usize {
        name.words.iter().map(|word| size_of::<Word>() + word.text.len()).sum()
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, wanted: &[Likeness]) -> Likeness {
        let (x, y) = (left.prepared, right.prepared);
        let has_several_words = x.words.len() + y.words.len() > 2;
        if (x.sketch.min_edits(&y.sketch) <= 1 && edit_distance(left.text(), right.text(), 1, Edits::Damerau).is_some())
            || (has_several_words && (x.words[0].text == y.words[0].text || x.main_words().eq(y.main_words())))
        {
            Likeness::Variant
        } else if wanted.contains(&Likeness::Similar)
            && x.compared_words().any(|own| y.compared_words().any(|other| own.is_like(other)))
        {
            Likeness::Similar
        } else {
            Likeness::Different
        }
    }

    fn passes(found: Likeness, wanted: Likeness) -> bool {
        found <= wanted
    }

    fn index(wanted: Likeness) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::signatures(move |name, side, take| signatures(name, wanted, side, take)))
    }

    fn covers(looser: Likeness, stricter: Likeness) -> bool {
        looser >= stricter
    }
}

fn signatures(name: Operand<'_, ProperName>, wanted: Likeness, side: Side, take: &mut SignatureSink<'_>) {
    let joined = &name.prepared.words[0];
    // For a name of one word, the loop below gives these too.
    if wanted == Likeness::Variant || *joined.text != *name.text() || Word::allowed_edits(joined.sketch.characters) == 0
    {
        for_each_deletion(name.text(), 1, take);
        for_each_deletion(&joined.text, 0, take);
    }
    take(name.prepared.main_words().map(stable_hash).fold(0, u64::wrapping_add));
    for word in name.prepared.compared_words().filter(|_| wanted == Likeness::Similar) {
        for_each_deletion(&word.text, Word::allowed_edits(word.sketch.characters), take);
        word.sounds.into_iter().flatten().for_each(&mut *take);
        stem_signatures(&word.text, side, take);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Double Metaphone looks several letters ahead and behind, also at the ends of a word.
    #[test]
    fn any_letters_have_a_sound() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let word: String = (0..random.usize(..7)).map(|_| random.lowercase()).collect();
            assert!(Word::new(&word).sounds.is_some(), "{word}");
        }
    }
}
