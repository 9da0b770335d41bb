//! Pairs the columns that go by different names, or are cut up differently.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::candidate::{Candidate, Ground, MIN_KAPPA, Support, agreement_from, support};
use super::cell::Cell;
use super::codings::learn_coding;
use super::evidence::{Agreement, Evidence};
use super::forms::{Form, Shape, best_form};
use super::paired::{Paired, Reason};
use super::profile::Profile;
use super::second_columns::SecondColumns;
use super::vocabulary::are_convincing;
use crate::column::Kind;
use crate::link::values::{Expression, InputColumn, Pairing};
use crate::side::Side;
use crate::text::Derivation;
use crate::text::names::NamePart;

/// Below this kappa, two columns may have only their name in common, as when one file has the family name first.
const MAX_KAPPA_OF_NAMESAKES: f64 = 0.2;
/// A column is a part of a line if the line holds it this often, beyond chance, and it is shorter by this factor.
const MIN_KAPPA_OF_PARTS: f64 = 0.6;
const MAX_PART_LENGTH: f64 = 0.85;
/// Derived values are tried for at most this many pairs of open columns. Wider inputs have mostly measurements.
const MAX_PAIRS_FOR_FORMS: usize = 2500;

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

    /// Each column goes with itself, but may hold its values in two forms, or share them with another.
    pub fn within_one_table(&self, evidence: &Evidence) -> (Vec<Paired>, [Vec<usize>; 2]) {
        let mut pairer = Pairer { input: self, evidence, paired: self.by_name(), open: Default::default() };
        pairer.add_forms();
        pairer.with_second_columns()
    }

    fn by_name(&self) -> Vec<Paired> {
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
            pairer.join_parts(side);
            for has_day in [true, false] {
                let candidates = side.first([pairer.joined_dates(side, has_day), pairer.open_columns(side.other())]);
                pairer.pair_best(candidates, Ground::Matches);
            }
        }
        let namesakes = pairer.named_alike_below(MAX_KAPPA_OF_NAMESAKES);
        let with_namesakes = |side: Side| pairer.candidates(&[&pairer.open[side][..], &namesakes].concat(), side);
        pairer.pair_best(Side::BOTH.map(with_namesakes), Ground::Matches);
        pairer.add_forms();
        if grounds.contains(&Ground::Words) {
            pairer.pair_best(Side::BOTH.map(|side| pairer.open_columns(side)), Ground::Words);
        }
        pairer
    }

    fn finish(mut self) -> (Vec<Paired>, [Vec<usize>; 2]) {
        self.learn_codings();
        self.with_second_columns()
    }

    fn with_second_columns(mut self) -> (Vec<Paired>, [Vec<usize>; 2]) {
        let (columns, evidence) = (self.input.columns, self.evidence);
        SecondColumns { columns, evidence, paired: &mut self.paired, open: &mut self.open }.add();
        (self.paired, self.open)
    }

    /// Whether the sure pairs may be mostly no matches, while there are columns left that could tell.
    fn is_in_doubt(&self) -> bool {
        let has_birth_dates = |all: Vec<Candidate<'_>>| all.iter().any(|own| own.vocabulary().may_be_birth_dates());
        let paired = || self.paired.iter().map(|own| &own.pairing);
        let paired_left = || paired().map(|own| self.candidate(own.expressions[Side::Left].clone(), Side::Left));
        self.open.iter().all(|open| !open.is_empty())
            && (!are_convincing(paired(), self.evidence)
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
            for column in expressions[side].columns() {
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
        self.open[side]
            .iter()
            .copied()
            .filter(|&column| !self.input.columns[column].is_list(side) && is_wanted(self.profile(side, column)))
            .collect()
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
        let joined = |parts: Vec<usize>| {
            let parts = parts.into_iter().map(Expression::Column).chain((!has_day).then(|| Expression::constant("")));
            self.candidate(Expression::Derived(Derivation::JoinDate, parts.collect()), side)
        };
        dates.into_iter().map(joined).collect()
    }

    /// The columns of the other side into which this text may be cut up there, if it is free and there are several.
    fn possible_parts(&self, column: usize, side: Side) -> Option<Vec<usize>> {
        // Both sides may have a column `name`, and mean different things by it.
        let namesake = self.paired_by_name(column).map(|_| column);
        let others = self.open[side.other()].iter().copied().chain(namesake);
        let others: Vec<usize> = others.filter(|&other| !self.input.columns[other].is_list(side.other())).collect();
        let is_free = namesake.is_some() || self.open[side].contains(&column);
        (is_free && others.len() > 1 && self.input.columns[column].kind(side) == Kind::Text).then_some(others)
    }

    /// Joins the columns of the other side that a line on this side holds, such as the parts of an address.
    fn join_parts(&mut self, side: Side) {
        let all = Vec::from_iter(0..self.evidence.len());
        let holds = |line: &Cell, part: &Cell| {
            line.equals(part)?;
            Some(
                2 * line.shared_words(part) >= part.words.len()
                    || line.elements().any(|own| own.key.contains(&part.key)),
            )
        };
        let is_part = |line: &Candidate<'_>, part: &Candidate<'_>| {
            let agreement = Agreement::of([&line.cells, &part.cells], &all, holds);
            agreement.kappa() >= MIN_KAPPA_OF_PARTS && agreement.is_beyond_doubt()
        };
        let length = |own: &Candidate<'_>| {
            let lengths = || own.cells.iter().map(|cell| cell.key.len()).filter(|&length| length > 0);
            lengths().sum::<usize>() as f64 / lengths().count() as f64
        };
        let others = self.candidates(&[&self.open[side.other()][..], &self.input.same_named].concat(), side.other());
        for column in [&self.open[side][..], &self.input.same_named].concat() {
            let Some(free) = self.possible_parts(column, side) else { continue };
            let line = self.candidate(Expression::Column(column), side);
            let is_free = |own: &&Candidate<'_>| own.expression.as_column().is_some_and(|own| free.contains(&own));
            let mut parts: Vec<&Candidate<'_>> =
                others.iter().filter(is_free).filter(|part| is_part(&line, part)).collect();
            let is_too_long = |part: &&Candidate<'_>| length(part) > MAX_PART_LENGTH * length(&line);
            if parts.len() < 2 || parts.iter().any(is_too_long) || line.vocabulary().is_of_dates() {
                continue;
            }
            parts.sort_by_cached_key(|part| {
                let starts = line.cells.iter().zip(&part.cells).filter(|(_, part)| !part.key.is_empty());
                let starts: Vec<usize> = starts.filter_map(|(line, part)| line.key.find(&part.key)).collect();
                starts.iter().sum::<usize>() / starts.len().max(1)
            });
            let joined =
                Expression::Derived(Derivation::JoinWords, parts.iter().map(|part| part.expression.clone()).collect());
            let share =
                Agreement::of([&line.cells, &self.evidence.cells(&joined, side.other())], &all, Cell::agrees).share;
            self.add(side.first([line.expression, joined]), Reason::Agreement(share));
        }
    }

    /// Puts a derived form in the place of a pairing that needs one, and pairs open columns by theirs.
    fn add_forms(&mut self) {
        let shape = |expression: &Expression, side: Side| Shape::of(self.candidate(expression.clone(), side));
        let paired: Vec<[Shape<'_>; 2]> = self
            .paired
            .par_iter()
            .map(|own| Side::BOTH.map(|side| shape(&own.pairing.expressions[side], side)))
            .collect();
        let has_few_open = self.open.iter().map(Vec::len).product::<usize>() <= MAX_PAIRS_FOR_FORMS;
        // A column whose partner is mostly empty may take a second one, as a year of birth does with an age.
        let mut free = Side::BOTH.map(|side| {
            let underused = paired.iter().filter(|both| both[side].mostly_meets_gaps(&both[side.other()]));
            let underused = underused.filter_map(|both| both[side].candidate.expression.as_column());
            Vec::from_iter(self.open[side].iter().copied().chain(underused))
        });
        let open = Side::BOTH.map(|side| {
            let columns = free[side].iter().filter(|&&column| has_few_open && !self.input.is_running[side][column]);
            Vec::from_iter(columns.map(|&column| shape(&Expression::Column(column), side)))
        });
        let dates = Side::BOTH.map(|side| {
            let all = paired.iter().map(|both| &both[side]).chain(&open[side]);
            all.filter(|own| own.holds_years()).map(|own| own.candidate.expression.clone()).collect()
        });
        let reason = |form: &Form| form.days.map_or(Reason::Agreement(form.agreement.share), Reason::Close);
        for (own, [left, right]) in self.paired.iter_mut().zip(&paired) {
            // Years and partial dates are compared by their distance as it is.
            let is_new = |form: &Form| form.days.is_some() || !(left.holds_years() && right.holds_years());
            if let Some(form) = best_form([left, right], &dates, self.evidence).filter(is_new) {
                *own = Paired { reason: reason(&form), pairing: Pairing::new(form.expressions, self.input.columns) };
            }
        }
        let all =
            open[Side::Left].par_iter().flat_map_iter(|left| open[Side::Right].iter().map(move |right| [left, right]));
        let with_columns = |both: [&Shape<'_>; 2]| {
            Some((best_form(both, &dates, self.evidence)?, both.map(|own| own.candidate.expression.clone())))
        };
        let mut found: Vec<(Form, [Expression; 2])> = all.filter_map(with_columns).collect();
        found.sort_by(|a, b| b.0.agreement.bits().total_cmp(&a.0.agreement.bits()));
        for (form, columns) in found {
            let is_free = |side: Side| columns[side].as_column().is_some_and(|own| free[side].contains(&own));
            if Side::BOTH.into_iter().all(is_free) {
                // The date on which an age was taken is used up too, but keeps whatever partner it has.
                for side in Side::BOTH {
                    let used = form.expressions[side].columns();
                    free[side].retain(|own| !used.contains(own));
                    self.open[side].retain(|own| !used.contains(own));
                }
                let reason = reason(&form);
                self.paired.push(Paired { pairing: Pairing::new(form.expressions, self.input.columns), reason });
            }
        }
    }

    /// Splits a full name on this side if each of its parts goes with a shorter column on the other.
    fn split_full_names(&mut self, side: Side, ground: Ground) {
        for column in [&self.open[side][..], &self.input.same_named].concat() {
            let Some(mut others) = self.possible_parts(column, side) else { continue };
            if self.input.columns[column].is_list(side) || !self.profile(side, column).may_hold_full_names() {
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
            let own = self.candidate(Expression::Column(column).name_part(part, family_first), side);
            let ground =
                if (ground, part) == (Ground::Matches, NamePart::Given) { Ground::SomeMatches } else { ground };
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
        namesakes.retain(|&column| !self.input.columns[column].has_lists());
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
}
