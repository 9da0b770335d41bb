//! The spelling of proper names, and the parts of a person's full name.

use super::ascii::transliterate_into;
use super::words::words;

/// These come before a name, and are no part of it.
const TITLES: [&str; 19] = [
    "dame", "dipl", "dr", "dra", "drs", "frau", "herr", "ing", "med", "miss", "mlle", "mme", "mr", "mrs", "ms", "mx",
    "prof", "rev", "sir",
];
/// These join a family name, and registries keep or drop them at will.
const PARTICLES: [&str; 24] = [
    "al", "bin", "da", "das", "de", "del", "della", "dem", "den", "der", "di", "do", "dos", "du", "el", "la", "las",
    "le", "los", "ten", "ter", "van", "von", "zu",
];
/// These follow a family name, and tell a father from his son.
pub const GENERATIONS: [&str; 5] = ["jr", "sr", "ii", "iii", "iv"];

/// Replaces `out` by the spelling that the variants of a name share: words in lower-case ASCII, with one space
/// between them and no title before them.
pub fn spell_into(name: &str, out: &mut String) {
    let mut ascii = String::new();
    transliterate_into(name, &mut ascii);
    ascii.retain(|character| !matches!(character, '\'' | '`'));
    out.clear();
    let mut rest = words(&ascii).peekable();
    while let Some(word) = rest.next() {
        if out.is_empty() && rest.peek().is_some() && TITLES.contains(&word) {
            continue;
        }
        out.extend((!out.is_empty()).then_some(' '));
        // One source writes ü as ue and another as u. At the end of a word, as in Sue, the e stands for itself.
        for (index, letter) in word.char_indices() {
            if letter != 'e' || index + 1 == word.len() || !out.ends_with(['a', 'o', 'u']) {
                out.push(letter);
            }
        }
    }
}

/// The words of a spelled name that are no particles, or all if it has no others.
pub fn main_words(name: &str) -> Vec<&str> {
    let main: Vec<&str> = words(name).filter(|word| !PARTICLES.contains(word)).collect();
    if main.is_empty() { words(name).collect() } else { main }
}

fn is_among(list: &[&str], word: &str) -> bool {
    list.iter().any(|listed| word.trim_matches('.').eq_ignore_ascii_case(listed))
}

pub fn is_generation(word: &str) -> bool {
    is_among(&GENERATIONS, word)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NamePart {
    Given,
    Family,
    /// Such as Jr or III.
    Generation,
}

impl NamePart {
    /// Takes this part of a full name. It is empty if the name has none. Before a comma stands the family name, and
    /// without a comma `family_first` tells where it is.
    pub fn of(self, full_name: &str, family_first: bool) -> String {
        if self == Self::Generation {
            let last_words = full_name.split(',').filter_map(|piece| piece.split_whitespace().next_back());
            let generation = last_words.rev().find(|word| is_generation(word) && *word != full_name.trim());
            return generation.map_or(String::new(), |word| word.trim_matches('.').to_lowercase());
        }
        let without_generations = |text| {
            let mut words: Vec<&str> = str::split_whitespace(text).collect();
            while words.pop_if(|word| is_generation(word)).is_some() {}
            words
        };
        let without_titles = |words: &[&str]| words.iter().take_while(|word| is_among(&TITLES, word)).count();
        let mut pieces = full_name.split(',').map(without_generations);
        let (first, rest) = (pieces.next().unwrap_or_default(), pieces.flatten().collect::<Vec<&str>>());
        let first = &first[without_titles(&first).min(first.len().saturating_sub(1))..];
        let is_particle = |word: &&&str| is_among(&PARTICLES, word);
        let (given, family) = if !rest.is_empty() || first.len() < 2 {
            (&rest[without_titles(&rest)..], first)
        } else if family_first {
            // A particle in front needs a name to join and a given name after that. Otherwise it is a name, as Le is.
            let (family, given) = first.split_at(1 + first[..first.len() - 2].iter().take_while(is_particle).count());
            (given, family)
        } else {
            first.split_at(first.len() - 1 - first[1..first.len() - 1].iter().rev().take_while(is_particle).count())
        };
        if self == Self::Given { given } else { family }.join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(name: &str) -> String {
        let mut out = String::new();
        spell_into(name, &mut out);
        out
    }

    #[test]
    fn variants_of_a_name_share_a_spelling() {
        for variants in [
            &["Müller-Lüdke", "MUELLER LUEDKE", "Muller\u{a0}Ludke", "Prof. Dr. Müller - Lüdke"][..],
            &["Søren", "Soeren", "Ｓｏｒｅｎ"],
            &["O'Brien", "O’Brien", "OBrien"],
            &["St. Paul", "st paul"],
        ] {
            assert!(variants.iter().all(|name| spelled(name) == spelled(variants[0])), "{variants:?}");
        }
        assert_eq!(["Herr", "Joe", "Ed Eck", "?"].map(spelled), ["herr", "joe", "ed eck", ""]);
    }

    #[test]
    fn a_full_name_is_split_at_its_comma_or_by_the_order() {
        for (name, family_first, given, family) in [
            ("de la Cruz, Dr. Ana María", false, "Ana María", "de la Cruz"),
            ("Dr. Ana María de la Cruz", false, "Ana María", "de la Cruz"),
            ("de la Cruz Ana María", true, "Ana María", "de la Cruz"),
            ("Tom Lund, Jr.", false, "Tom", "Lund"),
            ("Le Anh", true, "Anh", "Le"),
            ("Al Roth", false, "Al", "Roth"),
            ("Lund", true, "", "Lund"),
            (" , ", false, "", ""),
        ] {
            assert_eq!([NamePart::Given, NamePart::Family].map(|part| part.of(name, family_first)), [given, family]);
        }
    }
}
