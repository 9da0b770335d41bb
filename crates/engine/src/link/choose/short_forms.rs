//! Learns which words the sure pairs abbreviate, such as N for North.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::Evidence;
use crate::link::values::{Domain, Pairing, Values};
use crate::side::Side;
use crate::text::words;

/// A word and its short form must stand for each other in this many pairs, and in this share of those in which the
/// short one could stand for any word.
const MIN_PAIRS: usize = 4;
const MIN_MAJORITY: f64 = 0.6;
/// A rarer word may be personal, and a saved model would hold it.
const MIN_SHARE: f64 = 0.01;
/// A word that lacks fewer letters is mistyped.
const MIN_DROPPED_LETTERS: usize = 2;
/// Longer texts have so many words that some fit by chance.
const MAX_UNEQUAL_WORDS: usize = 6;

/// Returns each long word with its short form, in alphabetical order. A single letter is one only in texts that have
/// numbers, as addresses do. Elsewhere it is an initial, and stands for many names.
pub fn learn_short_forms(evidence: &Evidence, pairing: &Pairing, has_numbers: bool) -> Vec<[String; 2]> {
    let columns = Side::BOTH.map(|side| pairing.expressions[side].evaluate(&evidence.pairs[side]));
    if columns.iter().any(|column| column.is_list()) {
        return Vec::new();
    }
    let values = columns.map(|column| Values::read(&column, Domain::Text));
    let (mut together, mut abbreviating) = (BTreeMap::<[&str; 2], usize>::new(), BTreeMap::<&str, usize>::new());
    for pair in 0..evidence.len() {
        let [Some(left), Some(right)] = values.each_ref().map(|own| own.of_row(pair)) else { continue };
        let both = [left, right].map(|text| BTreeSet::from_iter(words(text)));
        let only = Side::BOTH.map(|side| Vec::from_iter(both[side].difference(&both[side.other()]).copied()));
        for side in Side::BOTH.into_iter().filter(|_| only.iter().all(|own| own.len() <= MAX_UNEQUAL_WORDS)) {
            for &short in only[side].iter().filter(|short| has_numbers || short.chars().count() > 1) {
                let longs = || only[side.other()].iter().filter(|long| abbreviates(short, long));
                *abbreviating.entry(short).or_default() += usize::from(longs().next().is_some());
                longs().for_each(|&long| *together.entry([long, short]).or_default() += 1);
            }
        }
    }
    let least = MIN_PAIRS.max((MIN_SHARE * evidence.len() as f64) as usize);
    together.retain(|[_, short], pairs| *pairs >= least && *pairs as f64 >= MIN_MAJORITY * abbreviating[short] as f64);
    // A word gets its shortest form, and so do its other forms: Avenue and Ave both become Av.
    let mut short_of: BTreeMap<&str, &str> = BTreeMap::new();
    for &[long, short] in together.keys() {
        let shortest = together.keys().filter(|own| own[0] == long).map(|own| own[1]).min_by_key(|own| own.len());
        short_of.extend([long, short].into_iter().zip([shortest.unwrap_or(short); 2]).filter(|(from, to)| from != to));
    }
    short_of.into_iter().map(|(long, short)| [long, short].map(str::to_owned)).collect()
}

/// Whether the short word starts as the long one does, and has some of its letters in their order.
fn abbreviates(short: &str, long: &str) -> bool {
    let mut letters = long.chars();
    short.chars().count() + MIN_DROPPED_LETTERS <= long.chars().count()
        && long.chars().all(char::is_alphabetic)
        && short.chars().next() == long.chars().next()
        && short.chars().all(|letter| letters.any(|own| own == letter))
}
