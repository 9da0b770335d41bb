//! The tests of one comparison, grouped by measure, so that a pair is measured once for all its thresholds.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::aliases::Aliases;
use super::contract::{Measure, Value};
use super::prepared::{PreparedValues, ValueList};
use super::similarity_index::{LevelIndex, level_index};
use crate::error::Result;

/// The levels that go by a measure. `exact`, `moved` and `else` do not, and are not among them.
#[derive(Default)]
pub struct LevelTests {
    /// In the order of their first levels.
    groups: Vec<Box<dyn Group>>,
}

impl LevelTests {
    /// Levels must be added in ascending order.
    pub(super) fn add<M: Measure>(&mut self, level: usize, threshold: M::Threshold) {
        let known = self.groups.iter_mut().find_map(|group| (&mut **group as &mut dyn Any).downcast_mut());
        match known {
            Some(MeasureLevels::<M> { levels, thresholds }) => {
                levels.push(level);
                thresholds.push(threshold);
            }
            None => self.groups.push(Box::new(MeasureLevels::<M> { levels: vec![level], thresholds: vec![threshold] })),
        }
    }

    pub(super) fn add_aliases(&mut self, level: usize, aliases: &Arc<Aliases>) {
        self.groups.push(Box::new(AliasLevel { level, aliases: Arc::clone(aliases) }));
    }

    /// The index of a level, if its measure offers one for its threshold.
    pub fn index(&self, level: usize) -> Option<Box<dyn LevelIndex>> {
        self.groups.iter().find_map(|group| group.index(level))
    }

    /// Whether every pair that passes the level `stricter` also passes the level `looser`.
    pub fn covers(&self, looser: usize, stricter: usize) -> bool {
        self.groups.iter().any(|group| group.covers(looser, stricter))
    }

    /// Prepares the values of both sides, unless their caches have them, for testing their pairs.
    pub fn bind(&self, sides: [ValueList<'_>; 2]) -> Result<PairTests> {
        let bind = |group: &dyn Group| Ok((group.span(), group.bind(sides)?));
        Ok(PairTests { groups: self.groups.iter().map(|group| bind(&**group)).collect::<Result<_>>()? })
    }
}

/// [`LevelTests`] for the pairs of two lists of values.
pub struct PairTests {
    /// Each group comes with the range from its first level to its last.
    groups: Vec<(Range<usize>, Box<dyn BoundGroup>)>,
}

impl PairTests {
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// Starts to load what the tests need of these right values.
    pub fn prefetch(&self, codes: &[u32]) {
        self.groups.iter().for_each(|(_, group)| group.prefetch(codes));
    }

    /// Returns the first of these levels that holds for two different values.
    #[inline]
    pub fn first_level(&self, left: Value<'_>, right: Value<'_>, mut levels: Range<usize>) -> Option<usize> {
        let mut first = None;
        for (span, group) in &self.groups {
            if span.start < levels.end
                && levels.start < span.end
                && let Some(level) = group.first_level(left, right, levels.clone())
            {
                // The levels of two measures may alternate, so a later group can still hold an earlier level.
                (first, levels.end) = (Some(level), level);
            }
        }
        first
    }
}

/// [`MeasureLevels`] without its type.
trait Group: Any + Send + Sync {
    fn span(&self) -> Range<usize>;
    fn index(&self, level: usize) -> Option<Box<dyn LevelIndex>>;
    fn covers(&self, looser: usize, stricter: usize) -> bool;
    fn bind(&self, sides: [ValueList<'_>; 2]) -> Result<Box<dyn BoundGroup>>;
}

/// The levels of one measure in ascending order, each with its threshold.
struct MeasureLevels<M: Measure> {
    levels: Vec<usize>,
    thresholds: Vec<M::Threshold>,
}

impl<M: Measure> MeasureLevels<M> {
    fn threshold(&self, level: usize) -> Option<M::Threshold> {
        self.levels.iter().position(|&own| own == level).map(|position| self.thresholds[position])
    }
}

impl<M: Measure> Group for MeasureLevels<M> {
    fn span(&self) -> Range<usize> {
        self.levels[0]..self.levels[self.levels.len() - 1] + 1
    }

    fn index(&self, level: usize) -> Option<Box<dyn LevelIndex>> {
        level_index::<M>(self.threshold(level)?)
    }

    fn covers(&self, looser: usize, stricter: usize) -> bool {
        self.threshold(looser)
            .zip(self.threshold(stricter))
            .is_some_and(|(looser, stricter)| M::covers(looser, stricter))
    }

    fn bind(&self, [left, right]: [ValueList<'_>; 2]) -> Result<Box<dyn BoundGroup>> {
        let tests = Self { levels: self.levels.clone(), thresholds: self.thresholds.clone() };
        Ok(Box::new(BoundLevels { tests, left: left.prepared::<M>()?, right: right.prepared::<M>()? }))
    }
}

/// [`BoundLevels`] without its type.
trait BoundGroup: Send + Sync {
    fn first_level(&self, left: Value<'_>, right: Value<'_>, wanted: Range<usize>) -> Option<usize>;

    fn prefetch(&self, _codes: &[u32]) {}
}

struct BoundLevels<M: Measure> {
    tests: MeasureLevels<M>,
    left: Arc<PreparedValues<M>>,
    right: Arc<PreparedValues<M>>,
}

impl<M: Measure> BoundGroup for BoundLevels<M> {
    fn first_level(&self, left: Value<'_>, right: Value<'_>, wanted: Range<usize>) -> Option<usize> {
        let MeasureLevels { levels, thresholds } = &self.tests;
        let [start, end] =
            [wanted.start, wanted.end].map(|bound| levels.iter().filter(|&&level| level < bound).count());
        let thresholds = thresholds.get(start..end)?;
        let score = M::measure(self.left.operand(left), self.right.operand(right), thresholds);
        thresholds.iter().position(|&threshold| M::passes(score, threshold)).map(|position| levels[start + position])
    }

    fn prefetch(&self, codes: &[u32]) {
        codes.iter().for_each(|&code| self.right.prefetch(code));
    }
}

/// A level that goes by a table. It is a group by itself, and prepares nothing.
#[derive(Clone)]
struct AliasLevel {
    level: usize,
    aliases: Arc<Aliases>,
}

impl Group for AliasLevel {
    fn span(&self) -> Range<usize> {
        self.level..self.level + 1
    }

    fn index(&self, level: usize) -> Option<Box<dyn LevelIndex>> {
        (level == self.level).then(|| Box::new(Arc::clone(&self.aliases)) as _)
    }

    fn covers(&self, _: usize, _: usize) -> bool {
        false
    }

    fn bind(&self, _: [ValueList<'_>; 2]) -> Result<Box<dyn BoundGroup>> {
        Ok(Box::new(self.clone()))
    }
}

impl BoundGroup for AliasLevel {
    fn first_level(&self, left: Value<'_>, right: Value<'_>, wanted: Range<usize>) -> Option<usize> {
        (wanted.contains(&self.level) && self.aliases.relate(left.text(), right.text())).then_some(self.level)
    }
}
