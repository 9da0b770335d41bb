//! Finds the columns that hold a further value of another, such as a birth name, a second telephone number or aliases.
//! The two are then compared as one list.

use super::best_call::{name_has_word, name_holds};
use super::candidate::Candidate;
use super::cell::Cell;
use super::evidence::{Agreement, Evidence};
use super::paired::{Paired, Reason};
use super::profile::CLEAR_MAJORITY;
use super::separators::is_contact;
use crate::link::values::{Expression, InputColumn, Pairing};
use crate::side::Side;
use crate::text::Derivation;

/// A second column must explain this share of the pairs that differ in the first, and no fewer pairs than this.
const MIN_EXPLAINED_SHARE: f64 = 0.15;
const MIN_EXPLAINED_PAIRS: f64 = 3.0;
/// It must also agree this many times as often as chance makes it.
const MIN_TIMES_CHANCE: f64 = 10.0;
/// Any two of this many pairings of words are tried as the parts of one name.
const MAX_NAME_PARTS: usize = 8;

pub struct SecondColumns<'a> {
    pub columns: &'a [InputColumn],
    pub evidence: &'a Evidence,
    pub paired: &'a mut Vec<Paired>,
    /// The columns of each side that have no partner.
    pub open: &'a mut [Vec<usize>; 2],
}

/// What a second column may be listed with: one pairing, or the whole name that two of them make.
struct First<'a> {
    places: Vec<usize>,
    both: [Candidate<'a>; 2],
    /// The sure pairs that the other pairings confirm, and this one does not.
    unexplained: Vec<usize>,
}

/// An open column, or a pairing with its place.
struct Second<'a> {
    place: Option<usize>,
    sides: Vec<(Side, Candidate<'a>)>,
    /// Where there are no matches to show it, only its name tells aliases from the names of other people.
    is_named_aliases: bool,
}

impl<'a> SecondColumns<'a> {
    pub fn add(&mut self) {
        while let Some((first, second)) = self.best() {
            let mut expressions = first.both.map(|own| own.expression);
            for (side, own) in second.sides {
                self.open[side].retain(|column| !own.expression.columns().contains(column));
                expressions[side] = self.together([expressions[side].clone(), own.expression], side);
            }
            self.paired[first.places[0]] =
                Paired { pairing: Pairing::new(expressions, self.columns), reason: Reason::SecondColumn };
            let (mut places, is_gone) =
                (0.., |place| first.places[1..].contains(&place) || second.place == Some(place));
            self.paired.retain(|_| !places.next().is_some_and(is_gone));
        }
    }

    /// Two columns that are never both filled need no list, such as the names of persons and those of firms.
    fn together(&self, both: [Expression; 2], side: Side) -> Expression {
        let [first, second] = both.each_ref().map(|own| own.evaluate(&self.evidence.samples[side]).into_owned());
        let are_single = !first.is_list()
            && !second.is_list()
            && first.texts().zip(second.texts()).all(|(x, y)| x.is_empty() || y.is_empty());
        let [first, second] = both;
        if are_single { first.derived(Derivation::JoinWords, [second]) } else { first.listed_with(second) }
    }

    fn best(&self) -> Option<(First<'a>, Second<'a>)> {
        let mut seconds = self.seconds();
        let mut firsts = if seconds.is_empty() { Vec::new() } else { self.firsts(&seconds) };
        let all = (0..firsts.len()).flat_map(|first| (0..seconds.len()).map(move |second| (first, second)));
        let supported =
            all.filter_map(|(first, second)| Some((self.support(&firsts[first], &seconds[second])?, first, second)));
        // Of two that are level, a single pairing goes before a whole name.
        let (_, first, second) = supported.min_by(|a, b| b.0.total_cmp(&a.0))?;
        Some((firsts.swap_remove(first), seconds.swap_remove(second)))
    }

    fn candidate(&self, expression: Expression, side: Side) -> Candidate<'a> {
        Candidate::new(expression, side, self.evidence)
    }

    fn seconds(&self) -> Vec<Second<'a>> {
        let is_named_aliases = |column: usize| {
            let column = &self.columns[column];
            name_holds(column, &["alias", "othername", "altname", "alternat", "knownas"])
                || name_has_word(column, &["aka", "akas"])
        };
        let open = Side::BOTH.into_iter().flat_map(|side| self.open[side].iter().map(move |&column| (side, column)));
        let open = open.map(|(side, column)| Second {
            place: None,
            sides: vec![(side, self.candidate(Expression::Column(column), side))],
            is_named_aliases: is_named_aliases(column),
        });
        // Swapped names and the two lines of an address are no alternatives, and each of them tells more.
        let paired = self.paired.iter().enumerate().filter_map(|(place, own)| {
            let [Some(left), Some(right)] = own.pairing.expressions.each_ref().map(Expression::as_column) else {
                return None;
            };
            let texts = || self.evidence.pairs[Side::Left].columns[left].texts().filter(|text| !text.is_empty());
            let are_contacts =
                texts().filter(|text| is_contact(text)).count() as f64 > CLEAR_MAJORITY * texts().count() as f64;
            let is_named_aliases = is_named_aliases(left) || is_named_aliases(right);
            let of_side = |side: Side| (side, self.candidate(own.pairing.expressions[side].clone(), side));
            (are_contacts || is_named_aliases).then(|| Second {
                place: Some(place),
                sides: Side::BOTH.map(of_side).into(),
                is_named_aliases,
            })
        });
        open.chain(paired).filter(|second| !second.sides[0].1.vocabulary().is_of_dates()).collect()
    }

    fn firsts(&self, seconds: &[Second<'_>]) -> Vec<First<'a>> {
        let outcomes: Vec<_> = self.paired.iter().map(|own| self.evidence.outcomes(&own.pairing)).collect();
        let first = |places: Vec<usize>, expressions: [Expression; 2]| {
            let [left, right] = expressions;
            let both = [self.candidate(left, Side::Left), self.candidate(right, Side::Right)];
            let ignored: Vec<usize> = seconds.iter().filter_map(|second| second.place).chain(places.clone()).collect();
            let mut unexplained = self.evidence.confirmed(&outcomes, &ignored);
            unexplained
                .retain(|&pair| both[Side::Left].cells[pair].agrees(&both[Side::Right].cells[pair]) != Some(true));
            First { places, both, unexplained }
        };
        let expressions = |place: usize| self.paired[place].pairing.expressions.clone();
        let mut firsts: Vec<First<'a>> =
            (0..self.paired.len()).map(|place| first(vec![place], expressions(place))).collect();
        if seconds.iter().any(|second| second.sides[0].1.vocabulary().is_of_full_names()) {
            let vocabulary = |place: usize| firsts[place].both[Side::Left].vocabulary();
            let is_list = |place: usize| self.paired[place].pairing.column.has_lists();
            let mut parts: Vec<usize> =
                (0..firsts.len()).filter(|&own| vocabulary(own).is_of_name_parts() && !is_list(own)).collect();
            // There are more family names than given ones, which shows the order.
            parts.sort_by(|&a, &b| vocabulary(b).distinct_share.total_cmp(&vocabulary(a).distinct_share));
            parts.truncate(MAX_NAME_PARTS);
            for (index, &family) in parts.iter().enumerate() {
                for &given in &parts[index + 1..] {
                    let whole = |side: Side| whole_name([given, family].map(|place| expressions(place)[side].clone()));
                    firsts.push(first(vec![given, family], Side::BOTH.map(whole)));
                }
            }
        }
        firsts
    }

    /// Evidence from matches counts in words, and so comes before a likeness of vocabularies, which is at most 1.
    fn support(&self, first: &First<'_>, second: &Second<'_>) -> Option<f64> {
        if second.place.is_some_and(|place| first.places.contains(&place)) {
            return None;
        }
        let of_side = |(side, own): &(Side, Candidate<'_>)| {
            let partner = &first.both[side.other()];
            let cells = [&own.cells[..], &partner.cells];
            let Agreement { pairs, share, .. } = Agreement::of(cells, &first.unexplained, Cell::agrees);
            let explains = share >= MIN_EXPLAINED_SHARE
                && (share * pairs as f64).round() >= MIN_EXPLAINED_PAIRS
                && share
                    >= MIN_TIMES_CHANCE
                        * Agreement::of(cells, &Vec::from_iter(0..self.evidence.len()), Cell::agrees).chance;
            if explains {
                Some(first.unexplained.iter().map(|&pair| cells[0][pair].shared_words(&cells[1][pair])).sum::<usize>()
                    as f64)
            } else {
                second.is_named_aliases.then(|| own.vocabulary().cosine(partner.vocabulary())).flatten()
            }
        };
        second.sides.iter().filter_map(of_side).max_by(f64::total_cmp)
    }
}

fn whole_name([given, family]: [Expression; 2]) -> Expression {
    match (given.arguments().first(), family.arguments().first()) {
        (Some(whole), Some(same)) if whole == same => whole.clone(),
        _ => given.derived(Derivation::JoinWords, [family]),
    }
}
