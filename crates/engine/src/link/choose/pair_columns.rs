//! Pairs the columns that go by different names, or are cut up differently.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::candidate::{Candidate, Ground, MIN_KAPPA, Reason, Support, agreement_from, support};
use super::codings::learn_coding;
use super::evidence::{Agreement, Evidence, agreeing_share, chance_share};
use super::profile::Profile;
use super::vocabulary::are_convincing;
use crate::column::Kind;
use crate::link::values::{Expression, InputColumn, Pairing};
use crate::side::Side;
use crate::text::names::NamePart;

/// Below this kappa, two columns may have only their name in common, as when one file has the family name first.
const MAX_KAPPA_OF_NAMESAKES: f64 = 0.2;
/// A second column must explain this share of the pairs that differ in the first, and no fewer pairs than this.
const MIN_EXPLAINED_SHARE: f64 = 0.15;
const MIN_EXPLAINED_PAIRS: f64 = 3.0;
/// It must also agree this many times as often as chance makes it.
const MIN_TIMES_CHANCE: f64 = 10.0;

/// A pairing, and what made it.
pub struct Paired {
    pub pairing: Pairing,
    pub reason: Reason,
}

/// The columns to pair, by their positions in `columns`.
pub struct Unpaired<'a> {
    pub columns: &'a [InputColumn],
    pub same_named: Vec<usize>,
    pub one_sided: [Vec<usize>; 2],
    /// For each side and column, whether it is a running number there.
    pub is_running: [Vec<bool>; 2],
    /// For each side and column, room for the profile of its sample. Most columns are paired without one.
    pub profiles: [Vec<OnceLock<Profile>>; 2],
}

struct Pairer<'a> {
    input: &'a Unpaired<'a>,
    evidence: &'a Evidence,
    paired: Vec<Paired>,
    /// The columns of each side that have no partner yet.
    open: [Vec<usize>; 2],
}

impl Unpaired<'_> {
    /// Returns the pairings, and each side's columns that have none. It drops the sure pairs that prove doubtful.
    ///
    /// Where the inputs share few entities, most sure pairs are relatives or namesakes. The columns in which those
    /// differ must be compared too, or they would be linked. So columns that draw on the same words are then paired
    /// as well, and only the sure pairs that agree in all pairings are kept.
    pub fn pair(&self, evidence: &mut Evidence) -> (Vec<Paired>, [Vec<usize>; 2]) {
        let by_matches = Pairer::new(self, evidence, &[Ground::Matches]);
        if !by_matches.is_in_doubt() {
            return by_matches.finish();
        }
        let both_grounds = [Ground::Matches, Ground::Words];
        let Pairer { paired, open, .. } = Pairer::new(self, evidence, &both_grounds);
        evidence.keep_agreeing(paired.iter().map(|own| &own.pairing));
        if evidence.len() == 0 { (paired, open) } else { Pairer::new(self, evidence, &both_grounds).finish() }
    }

    pub fn by_name(&self) -> Vec<Paired> {
        let pairing = |column| Pairing::new([Expression::Column(column), Expression::Column(column)], self.columns);
        self.same_named.iter().map(|&column| Paired { pairing: pairing(column), reason: Reason::SameName }).collect()
    }
}

impl<'a> Pairer<'a> {
    /// Makes the pairings that need no confirmed pairs. A column that is cut up goes before its parts are taken.
    fn new(input: &'a Unpaired<'a>, evidence: &'a Evidence, grounds: &[Ground]) -> Self {
        let mut pairer = Self { input, evidence, paired: input.by_name(), open: input.one_sided.clone() };
        for side in Side::BOTH {
            grounds.iter().for_each(|&ground| pairer.split_full_names(side, ground));
            for has_day in [true, false] {
                let candidates = side.first([pairer.joined_dates(side, has_day), pairer.open_columns(side.other())]);
                pairer.pair_best(candidates, Ground::Matches);
            }
        }
        let namesakes = pairer.named_alike_below(MAX_KAPPA_OF_NAMESAKES);
        let with_namesakes = |side: Side| pairer.candidates(&[&pairer.open[side][..], &namesakes].concat(), side);
        pairer.pair_best(Side::BOTH.map(with_namesakes), Ground::Matches);
        if grounds.contains(&Ground::Words) {
            pairer.pair_best(Side::BOTH.map(|side| pairer.open_columns(side)), Ground::Words);
        }
        pairer
    }

    fn finish(mut self) -> (Vec<Paired>, [Vec<usize>; 2]) {
        self.learn_codings();
        Side::BOTH.into_iter().for_each(|side| self.add_second_columns(side));
        (self.paired, self.open)
    }

    /// Whether the sure pairs may be mostly no matches, while there are columns left that could tell.
    fn is_in_doubt(&self) -> bool {
        let has_birth_dates = |all: Vec<Candidate<'_>>| all.iter().any(|own| own.vocabulary().may_be_birth_dates());
        let paired = || self.paired.iter().map(|own| &own.pairing);
        let paired_left = || paired().map(|own| self.candidate(own.expressions[Side::Left].clone(), Side::Left));
        self.open.iter().all(|open| !open.is_empty())
            && (!are_convincing(paired(), &self.evidence.samples)
                || (Side::BOTH.into_iter().all(|side| has_birth_dates(self.open_columns(side)))
                    && !has_birth_dates(paired_left().collect())))
    }

    /// The place in `paired` where a column is paired by its name.
    fn paired_by_name(&self, column: usize) -> Option<usize> {
        self.paired.iter().position(|own| own.reason == Reason::SameName && own.pairing.position() == Some(column))
    }

    /// Lists the columns that are paired by their name, and agree less than this.
    fn named_alike_below(&self, kappa: f64) -> Vec<usize> {
        let is_below = |&column: &usize| {
            let both = Side::BOTH.map(|side| self.candidate(Expression::Column(column), side));
            self.paired_by_name(column).is_some() && agreement_from(kappa, both.each_ref()).is_none()
        };
        self.input.same_named.iter().copied().filter(is_below).collect()
    }

    /// Whether no column of these expressions is paired by its values yet.
    fn are_free(&self, expressions: [&Expression; 2]) -> bool {
        let is_free =
            |side: Side, column: usize| self.open[side].contains(&column) || self.paired_by_name(column).is_some();
        Side::BOTH.into_iter().all(|side| expressions[side].columns().iter().all(|&column| is_free(side, column)))
    }

    /// A pairing by values undoes those by name that have one of its columns.
    fn add(&mut self, expressions: [Expression; 2], reason: Reason) {
        for side in Side::BOTH {
            for &column in expressions[side].columns() {
                if let Some(place) = self.paired_by_name(column) {
                    self.paired.remove(place);
                    self.open[side.other()].push(column);
                }
                self.open[side].retain(|&own| own != column);
            }
        }
        self.paired.push(Paired { pairing: Pairing::new(expressions, self.input.columns), reason });
    }

    fn profile(&self, side: Side, column: usize) -> &Profile {
        let known = &self.input.profiles[side][column];
        // Profiling uses the thread pool, so it must not run while the cell is locked.
        known.get().unwrap_or_else(|| {
            let profile = Profile::of(&[&self.evidence.samples[side].columns[column]]);
            known.get_or_init(|| profile)
        })
    }

    fn candidate(&self, expression: Expression, side: Side) -> Candidate<'a> {
        Candidate::new(expression, side, self.evidence)
    }

    fn candidates(&self, columns: &[usize], side: Side) -> Vec<Candidate<'a>> {
        columns.iter().map(|&column| self.candidate(Expression::Column(column), side)).collect()
    }

    fn open_columns(&self, side: Side) -> Vec<Candidate<'a>> {
        self.candidates(&self.open[side], side)
    }

    fn open_with(&self, side: Side, is_wanted: fn(&Profile) -> bool) -> Vec<usize> {
        self.open[side].iter().copied().filter(|&column| is_wanted(self.profile(side, column))).collect()
    }

    /// Pairs the candidates from the best supported down, as long as both are free.
    fn pair_best(&mut self, [left, right]: [Vec<Candidate<'a>>; 2], ground: Ground) {
        let is_running = |own: &Candidate<'_>, side: Side| self.input.is_running[side][own.expression.columns()[0]];
        let mut found: Vec<(Support, [&Expression; 2])> = (left.par_iter())
            .flat_map_iter(|left| right.iter().map(move |right| [left, right]))
            .filter(|&[left, right]| !is_running(left, Side::Left) || !is_running(right, Side::Right))
            .filter_map(|both| Some((support(both, ground)?, both.map(|own| &own.expression))))
            .collect();
        found.sort_by(|a, b| b.0.strength.total_cmp(&a.0.strength));
        for (Support { reason, .. }, both) in found {
            if self.are_free(both) {
                self.add(both.map(Expression::clone), reason);
            }
        }
    }

    /// Every way to make a date of this side's open columns, if the other side has an open date.
    fn joined_dates(&self, side: Side, has_day: bool) -> Vec<Candidate<'a>> {
        if self.open_with(side.other(), Profile::may_hold_dates).is_empty() {
            return Vec::new();
        }
        let mut dates = vec![Vec::new()];
        for holds_part in
            &[Profile::holds_years, Profile::may_hold_months, Profile::may_hold_days][..2 + usize::from(has_day)]
        {
            let columns = self.open_with(side, *holds_part);
            dates = dates.iter().flat_map(|date| columns.iter().map(|&part| [&date[..], &[part]].concat())).collect();
        }
        dates.into_iter().map(|parts| self.candidate(Expression::Date(parts), side)).collect()
    }

    /// Splits a full name on this side if each of its parts goes with a shorter column on the other.
    fn split_full_names(&mut self, side: Side, ground: Ground) {
        for column in [&self.open[side][..], &self.input.same_named].concat() {
            // Both sides may have a column `name`, and mean different things by it.
            let namesake = self.paired_by_name(column).map(|_| column);
            let mut others: Vec<usize> = self.open[side.other()].iter().copied().chain(namesake).collect();
            if others.len() < 2
                || self.input.columns[column].kind(side) != Kind::Text
                || !(namesake.is_some() || self.open[side].contains(&column))
                || !self.profile(side, column).may_hold_full_names()
            {
                continue;
            }
            let mean_words = self.profile(side, column).mean_words;
            others.retain(|&other| self.profile(side.other(), other).mean_words < mean_words - 0.5);
            let others = self.candidates(&others, side.other());
            // Names of two words agree in either order. There are more family names than given ones.
            let quality = |[given, family]: &[(Support, [Expression; 2]); 2]| {
                let families = self.profile(side.other(), family.1[side.other()].columns()[0]).distinct;
                ((given.0.strength + family.0.strength).to_bits(), families)
            };
            let splits = [true, false].map(|family_first| self.split(column, side, family_first, &others, ground));
            let best = splits.into_iter().flatten().max_by_key(quality);
            best.into_iter().flatten().for_each(|(support, both)| self.add(both, support.reason));
        }
    }

    /// Finds a column of its own among `others` for each part of a name.
    fn split(
        &self,
        column: usize,
        side: Side,
        family_first: bool,
        others: &[Candidate<'_>],
        ground: Ground,
    ) -> Option<[(Support, [Expression; 2]); 2]> {
        let [given, family] = [NamePart::Given, NamePart::Family].map(|part| {
            let own = self.candidate(Expression::NamePart { column, part, family_first }, side);
            let with = |other: &Candidate<'_>| {
                let both = side.first([&own, other]);
                Some((support(both, ground)?, both.map(|candidate| candidate.expression.clone())))
            };
            others.iter().filter_map(with).max_by(|a, b| a.0.strength.total_cmp(&b.0.strength))
        });
        let parts = [given?, family?];
        (parts[0].1[side.other()] != parts[1].1[side.other()]).then_some(parts)
    }

    /// Recodes one side of a pair of categories, whether they have one name or no partner yet.
    fn learn_codings(&mut self) {
        let mut namesakes = self.named_alike_below(MIN_KAPPA);
        namesakes.retain(|&column| Side::BOTH.iter().all(|&side| self.profile(side, column).may_hold_codes()));
        let [left, right] = Side::BOTH.map(|side| self.open_with(side, Profile::may_hold_codes));
        let open = left.iter().flat_map(|&left| right.iter().map(move |&right| [left, right]));
        let tried: Vec<[usize; 2]> = namesakes.iter().map(|&column| [column; 2]).chain(open).collect();
        if tried.is_empty() {
            return;
        }

        // Two codings of one name disagree in every pair, so such a pairing confirms none.
        let doubtful: Vec<usize> = namesakes.iter().filter_map(|&column| self.paired_by_name(column)).collect();
        let outcomes: Vec<_> = self.paired.iter().map(|own| self.evidence.outcomes(&own.pairing)).collect();
        let confirmed = self.evidence.confirmed(&outcomes, &doubtful);
        let mut found: Vec<(Agreement, [Expression; 2])> =
            tried.into_par_iter().filter_map(|columns| learn_coding(self.evidence, &confirmed, columns)).collect();
        found.sort_by(|a, b| b.0.kappa().total_cmp(&a.0.kappa()));
        for (agreement, both) in found {
            if self.are_free(both.each_ref()) {
                self.add(both, Reason::Agreement(agreement.share));
            }
        }
    }

    /// Adds the open columns that often hold what a paired one lacks, such as a birth name or a second number.
    fn add_second_columns(&mut self, side: Side) {
        let mut seconds = self.open_columns(side);
        seconds.retain(|own| !own.vocabulary().is_of_dates());
        if seconds.is_empty() {
            return;
        }
        let outcomes: Vec<_> = self.paired.iter().map(|own| self.evidence.outcomes(&own.pairing)).collect();
        for first in 0..outcomes.len() {
            let mut unexplained = self.evidence.confirmed(&outcomes, &[first]);
            unexplained.retain(|&pair| outcomes[first][pair] != Some(true));
            let partner = self.candidate(self.paired[first].pairing.expressions[side.other()].clone(), side.other());
            let explains = |second: &mut Candidate<'_>| {
                let cells = [&second.cells[..], &partner.cells];
                let (pairs, share) = agreeing_share(cells, &unexplained);
                share >= MIN_EXPLAINED_SHARE
                    && (share * pairs as f64).round() >= MIN_EXPLAINED_PAIRS
                    && share >= MIN_TIMES_CHANCE * chance_share(cells, &Vec::from_iter(0..self.evidence.len()))
            };
            for Candidate { expression, .. } in seconds.extract_if(.., explains) {
                self.open[side].retain(|column| !expression.columns().contains(column));
                let pairing = Pairing::new(side.first([expression, partner.expression.clone()]), self.input.columns);
                self.paired.push(Paired { pairing, reason: Reason::SecondColumn(side) });
            }
        }
    }
}
