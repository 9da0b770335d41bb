//! Finds the right values that may reach a comparison's strict levels with a left value, by their requirements.

use linkage_engine::column::Strings;
use linkage_engine::error::Result;
use linkage_engine::link::imported::{CloseTexts, NearSearch, is_worth_listing};
use linkage_engine::runtime::{Cancel, Memory};
use linkage_engine::side::Side;
use rayon::prelude::*;

use crate::cell::Cell;
use crate::comparison::Condition;
use crate::requirement::{Closeness, Requirement};

/// A condition that this many right values satisfy by themselves would make every list too long.
const MAX_VALUES_ALWAYS_LISTED: usize = 100;

pub struct NearIndex {
    /// For each condition, whether all right values that satisfy it are found.
    pub is_listed: Vec<bool>,
    pub search: NearSearch,
    /// The right values that satisfy a listed condition with any left value, as NULL does.
    always: Vec<u32>,
    /// Each index comes with the places of its condition, and of its requirement there.
    indexes: Vec<([usize; 2], CloseTexts)>,
}

fn closeness(conditions: &[Condition], [condition, place]: [usize; 2]) -> Option<&Closeness> {
    if let Requirement::Close(own) = &conditions[condition].requirements.as_ref()?[place] { Some(own) } else { None }
}

impl NearIndex {
    /// `can_differ` tells whether a condition can hold for two different values.
    pub fn new(
        conditions: &[Condition],
        can_differ: impl Fn(&Condition) -> bool,
        right: &[Vec<Cell>],
        memory: &Memory,
    ) -> Result<Self> {
        let mut near =
            Self { is_listed: Vec::new(), search: NearSearch::Useless, always: Vec::new(), indexes: Vec::new() };
        let mut wanted: Vec<([usize; 2], &Closeness)> = Vec::new();
        for (position, condition) in conditions.iter().enumerate() {
            // A gap is often the only value that weighs more than the last level.
            let is_wanted = |next: &Condition| {
                condition.level.is_none()
                    || is_worth_listing(condition.u * right.len() as f64, [condition.bits, next.bits])
            };
            let is_wanted = can_differ(condition) && conditions.get(position + 1).is_some_and(is_wanted);
            let always = condition.requirements.as_ref().filter(|_| is_wanted).map(|all| satisfying(all, right));
            let always = always.filter(|values| values.len() <= MAX_VALUES_ALWAYS_LISTED);
            near.is_listed.push(always.is_some());
            let Some(always) = always else { continue };
            near.always.extend(always);
            near.search = NearSearch::Quick;
            let places = (0..condition.requirements.as_ref().map_or(0, Vec::len)).map(|place| [position, place]);
            for (at, own) in places.filter_map(|at| Some((at, closeness(conditions, at)?))) {
                wanted.retain(|(_, earlier)| !covers(own, earlier));
                wanted.push((at, own));
            }
        }
        for (at, own) in wanted {
            let texts = written(own, Side::Right, right.par_iter().map(Vec::as_slice));
            near.search = near.search.max(NearSearch::by(own.test, &texts));
            match CloseTexts::new(own.test, texts, memory)? {
                Some(index) => near.indexes.push((at, index)),
                None => near.is_listed.fill(false),
            }
        }
        Ok(near)
    }

    /// Lists the right values for each left one. A value may come twice.
    pub fn find(&self, conditions: &[Condition], left: &[&[Cell]], cancel: &Cancel) -> Result<Vec<Vec<u32>>> {
        let mut found = vec![self.always.clone(); left.len()];
        for (own, index) in self.indexes.iter().filter_map(|(at, index)| Some((closeness(conditions, *at)?, index))) {
            let close = index.find(written(own, Side::Left, left.par_iter().copied()), cancel)?;
            found.iter_mut().zip(close).for_each(|(all, close)| all.extend(close));
        }
        Ok(found)
    }
}

/// Whether every pair that passes `stricter` passes `looser` too.
fn covers(looser: &Closeness, stricter: &Closeness) -> bool {
    let (x, y) = (looser.test, stricter.test);
    (&looser.sql, looser.form, x.kind) == (&stricter.sql, stricter.form, y.kind)
        && if x.kind.limit_is_minimum() { x.limit <= y.limit } else { x.limit >= y.limit }
}

/// Whether a row of this side passes one of the requirements, whatever the other side holds.
pub fn passes_alone(requirements: &[Requirement], wanted: Side, row: &[Cell]) -> bool {
    requirements.iter().any(
        |own| matches!(own, Requirement::OneSided { side, condition } if *side == wanted && condition.holds([row; 2])),
    )
}

/// The first right value is no row's, and is left out.
fn satisfying(requirements: &[Requirement], right: &[Vec<Cell>]) -> Vec<u32> {
    let passes = |&code: &u32| passes_alone(requirements, Side::Right, &right[code as usize]);
    (1..right.len() as u32).into_par_iter().filter(passes).collect()
}

/// A value that passes with no other is written as an empty text. That can only find more.
fn written<'a>(closeness: &Closeness, side: Side, rows: impl IndexedParallelIterator<Item = &'a [Cell]>) -> Strings {
    let write = |row| closeness.form.write(&closeness.operands[side].of_row(row)).unwrap_or_default();
    let mut texts = Strings::default();
    rows.map(write).collect::<Vec<String>>().iter().for_each(|text| _ = texts.push(text));
    texts
}
