//! Invented words, and typing errors in them.

use fastrand::Rng;

const ONSETS: [&str; 24] = [
    "b", "m", "sch", "h", "k", "l", "r", "w", "f", "n", "t", "g", "d", "s", "p", "br", "st", "kr", "j", "v", "z", "gr",
    "fr", "kl",
];
const VOWELS: [&str; 9] = ["a", "e", "i", "o", "u", "ei", "au", "ü", "ie"];
const CODAS: [&str; 10] = ["l", "n", "r", "ll", "nd", "s", "ck", "rt", "m", "ß"];

/// Returns the random generator for one item, such as a row or a name. The same `kind` and `number` always give
/// the same sequence.
pub fn seeded_rng(kind: u64, number: usize) -> Rng {
    Rng::with_seed(Rng::with_seed(kind << 48 ^ number as u64).u64(..))
}

/// Draws a rank below `count`. Low ranks are more common, and a smaller `flatness` favours them more.
pub fn skewed_rank(random: &mut Rng, count: usize, flatness: f64) -> usize {
    let rank = flatness * ((count as f64 / flatness + 1.0).powf(random.f64()) - 1.0);
    (rank as usize).min(count - 1)
}

pub fn pick<'a>(random: &mut Rng, words: &[&'a str]) -> &'a str {
    words[random.usize(..words.len())]
}

/// Invents the word of this kind and rank. Rare words are longer.
pub fn word(kind: u64, rank: usize, endings: &[&str]) -> String {
    let random = &mut seeded_rng(kind, rank);
    let mut word = String::new();
    let syllables = if rank < 1000 { 1 } else { 2 };
    for _ in 0..syllables {
        word.extend([pick(random, &ONSETS), pick(random, &VOWELS)]);
    }
    word.extend([pick(random, &CODAS), pick(random, endings)]);
    word[..1].to_uppercase() + &word[1..]
}

/// Inserts, drops, replaces or swaps a letter after the first.
pub fn mistype(random: &mut Rng, word: &str) -> String {
    let mut letters: Vec<char> = word.chars().collect();
    if letters.len() < 3 {
        return word.to_owned();
    }
    let (place, letter) = (random.usize(1..letters.len() - 1), random.lowercase());
    match random.u8(..4) {
        0 => letters.insert(place, letter),
        1 => drop(letters.remove(place)),
        2 => letters[place] = letter,
        _ => letters.swap(place, place + 1),
    }
    letters.into_iter().collect()
}
