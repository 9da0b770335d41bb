//! Splits a person's full name that both sides hold in one column. As one text, the name of a spouse looks like a
//! misspelling, and the learner would have no forename by which to notice households.

use hashbrown::HashMap;

use super::evidence::Evidence;
use super::profile::spread;
use super::vocabulary::Vocabulary;
use crate::column::Column;
use crate::link::values::{Expression, Pairing};
use crate::side::Side;
use crate::text::names::NamePart;
use crate::text::{Derivation, words};

/// Either part of a name varies at least as much as this many equally common words. A legal form does not.
const MIN_SPREAD: f64 = 20.0;
/// A column holds firms too if at least this share of its names, and twice as many as that spread, seem to be theirs.
const MIN_SHARE_OF_FIRMS: f64 = 0.02;

/// Suffixes are compared if this share of the names on both sides has one.
const MIN_SHARE_WITH_SUFFIX: f64 = 0.01;

/// Returns the expressions for the suffixes such as Jr, if these names have several. In the whole name, the suffix that
/// tells a father from his son looks like a misspelling.
pub fn suffixes_on_both_sides(pairing: &Pairing, evidence: &Evidence) -> Option<[Expression; 2]> {
    let samples = &evidence.samples;
    let [left, right] = Side::BOTH.map(|side| {
        let name = match &pairing.expressions[side] {
            column @ Expression::Column(_) => column,
            Expression::Derived(Derivation::Name(NamePart::Family), arguments) => &arguments[0],
            _ => return None,
        };
        let expression = name.clone().name_part(NamePart::Generation, false);
        let suffixes = expression.evaluate(&samples[side]);
        let counted = || suffixes.counted().filter(|&(suffix, rows)| !suffix.is_empty() && rows > 0);
        let are_common =
            counted().map(|(_, rows)| rows).sum::<usize>() as f64 >= MIN_SHARE_WITH_SUFFIX * samples[side].len as f64;
        let are_of_persons = ["jr", "sr"].iter().all(|wanted| counted().any(|(suffix, _)| suffix == *wanted));
        (are_common && are_of_persons).then_some(expression)
    });
    Some([left?, right?])
}

/// Returns the left and the right expression for the initial and for the family name, if a side has names such as J. Lund.
pub fn split_after_initial(pairing: &Pairing, evidence: &Evidence) -> Option<[[Expression; 2]; 2]> {
    let part = |side: Side, part: NamePart, family_first: bool| {
        pairing.expressions[side].clone().name_part(part, family_first)
    };
    let has_initials = |side: Side, family_first: bool| {
        Vocabulary::of(&part(side, NamePart::Given, family_first), side, evidence).is_of_initials()
    };
    let family_first =
        [false, true].into_iter().find(|&order| Side::BOTH.into_iter().any(|side| has_initials(side, order)))?;
    let families = Side::BOTH.map(|side| part(side, NamePart::Family, family_first));
    let [left, right] = Side::BOTH.map(|side| Vocabulary::of(&families[side], side, evidence));
    let initials = Side::BOTH.map(|side| part(side, NamePart::Given, family_first).derived(Derivation::Initial, []));
    (left.spread() >= MIN_SPREAD && left.likeness(&right).is_some()).then_some([initials, families])
}

/// Returns the left and the right expression for each part, if the parts look like given and family names.
pub fn split_on_both_sides(pairing: &Pairing, evidence: &Evidence) -> Option<[[Expression; 2]; 2]> {
    let [Expression::Column(left), Expression::Column(right)] = pairing.expressions else { return None };
    if Side::BOTH.into_iter().any(|side| holds_firms(&evidence.samples[side].columns[[left, right][side]])) {
        return None;
    }
    let [left, right] = Side::BOTH.map(|side| {
        let column = [left, right][side];
        let parts = |family_first: bool| {
            [NamePart::Given, NamePart::Family].map(|part| {
                let expression = Expression::Column(column).name_part(part, family_first);
                (Vocabulary::of(&expression, side, evidence), expression)
            })
        };
        // There are more family names than given ones, which shows the order.
        let (usual, turned) = (parts(false), parts(true));
        if turned[1].0.distinct_share > usual[1].0.distinct_share { turned } else { usual }
    });
    // Where the order changes from row to row, both parts draw on the same words.
    let are_names = |[(given, _), (family, _)]: &[(Vocabulary, Expression); 2]| {
        given.spread().min(family.spread()) >= MIN_SPREAD && given.likeness(family).is_none()
    };
    let correspond = left.iter().zip(&right).all(|((left, _), (right, _))| left.likeness(right).is_some());
    (are_names(&left) && are_names(&right) && correspond)
        .then(|| [0, 1].map(|part| [&left, &right].map(|own| own[part].1.clone())))
}

/// Whether the longer names end in few words, as those of firms do in their legal forms. Split as a person's name, each
/// would have that form for its family name, and all firms of one form would be alike.
fn holds_firms(names: &Column) -> bool {
    let mut endings: HashMap<String, usize> = HashMap::new();
    for (name, rows) in names.counted().filter(|(name, _)| words(name).nth(2).is_some()) {
        let ending = NamePart::Family.of(name, false).to_lowercase();
        // An initial may stand last too.
        if ending.chars().filter(|own| own.is_alphabetic()).count() > 1 {
            *endings.entry(ending).or_default() += rows;
        }
    }
    let rows = endings.values().sum::<usize>() as f64;
    rows >= (MIN_SHARE_OF_FIRMS * names.len() as f64).max(2.0 * MIN_SPREAD)
        && spread(endings.values().copied()) < MIN_SPREAD
}
