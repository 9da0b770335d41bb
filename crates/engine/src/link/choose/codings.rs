//! Learns how two codings of one category correspond, such as m and w against 1 and 2.

use std::collections::BTreeMap;

use super::evidence::{Agreement, Evidence};
use crate::link::values::Expression;
use crate::side::Side;

/// A code is translated if this many pairs, and this share of those that have it, show the same partner.
const MIN_PAIRS_OF_CODE: usize = 2;
const MIN_MAJORITY: f64 = 2.0 / 3.0;
/// A coding is fitted to the pairs, so it must do better than columns that agree as they are.
const MIN_KAPPA: f64 = 0.8;
/// One side may spell a category in this many ways. With more, its column holds something else that only implies it.
const MAX_SPELLINGS: usize = 3;
/// A model's expression must stay within the length that its parser takes.
const MAX_BYTES: usize = 7000;

/// Returns the two columns with one of them recoded, and how well they then agree in the `confirmed` sure pairs.
pub fn learn_coding(
    evidence: &Evidence,
    confirmed: &[usize],
    columns: [usize; 2],
) -> Option<(Agreement, [Expression; 2])> {
    let texts = Side::BOTH.map(|side| Vec::from_iter(evidence.pairs[side].columns[columns[side]].texts()));
    let pairs = confirmed.iter().map(|&pair| Side::BOTH.map(|side| texts[side][pair]));
    let pairs: Vec<[&str; 2]> = pairs.filter(|pair| pair.iter().all(|text| !text.trim().is_empty())).collect();
    let partners = Side::BOTH.map(|side| {
        let mut partners: BTreeMap<&str, BTreeMap<&str, usize>> = BTreeMap::new();
        pairs
            .iter()
            .for_each(|pair| *partners.entry(pair[side]).or_default().entry(pair[side.other()]).or_default() += 1);
        partners
    });
    // The side with more codes is translated, since several of its codes may mean the same.
    let from = if partners[Side::Left].len() > partners[Side::Right].len() { Side::Left } else { Side::Right };
    let (mut codes, mut translated, mut agreeing, mut chance) = (Vec::new(), 0, 0, 0.0);
    for (&code, counts) in &partners[from] {
        let (all, (&partner, &count)) = (counts.values().sum::<usize>(), counts.iter().max_by_key(|own| own.1)?);
        if count >= MIN_PAIRS_OF_CODE && count as f64 >= MIN_MAJORITY * all as f64 {
            codes.push([code, partner].map(str::to_owned));
            // The first pair of each code only suggests its partner, and the others test it.
            (translated, agreeing) = (translated + all - 1, agreeing + count - 1);
            chance += ((all - 1) * partners[from.other()][partner].values().sum::<usize>()) as f64 / pairs.len() as f64;
        }
    }
    let per_pair = |count: f64| count / translated.max(1) as f64;
    let agreement = Agreement { pairs: translated, share: per_pair(agreeing as f64), chance: per_pair(chance) };
    let bytes: usize =
        codes.iter().flatten().map(|text| text.len() + text.matches('\'').count() + " WHEN ''".len()).sum();
    // Words that both sides use mean the same on both. If m goes with w and w with m, the pairs are spouses.
    let is_shared_word = |code: &str| code.contains(char::is_alphabetic) && partners[from.other()].contains_key(code);
    let is_coding = agreement.kappa() >= MIN_KAPPA
        && agreement.is_beyond_doubt()
        && codes.iter().any(|[code, partner]| code != partner)
        && !codes.iter().all(|[code, _]| is_shared_word(code))
        && 2 * (translated + codes.len()) > pairs.len()
        && codes.len() <= MAX_SPELLINGS * partners[from.other()].len()
        && bytes <= MAX_BYTES;
    let both = [
        Expression::Recoded(Box::new(Expression::Column(columns[from])), codes),
        Expression::Column(columns[from.other()]),
    ];
    is_coding.then(|| (agreement, from.first(both)))
}
