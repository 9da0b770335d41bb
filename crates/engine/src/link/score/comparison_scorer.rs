//! The levels and weights of one comparison.

use std::sync::Arc;

use super::curve::{Curve, Grade};
use super::imported::{ImportInputs, ImportedScorer};
use super::inputs::ScoringInputs;
use super::level_weight::{LevelWeight, ValueWeights};
use super::near_levels::{NearLevels, NearSearch};
use super::value_pairs::{Decider, ListPairs, ValuePairs};
use crate::column::Rows;
use crate::error::Result;
use crate::link::measure::{Aliases, Axis, Cosines, LevelTests, Lists, Tokens, Value, ValueList, level_tests};
use crate::link::model::{Comparison, Frequency, Level, Rarity, Reading, TestKind};
use crate::link::weight;
use crate::runtime::Memory;
use crate::side::Side;
use crate::text::any_date::chance_of_partial;

/// Measuring two texts takes about this many times as long as two dates or numbers.
const TEXT_EFFORT: i32 = 4;
/// Nearly all right texts may reach a lower cosine, as far as their rare tokens tell.
const MIN_TELLING_COSINE: f64 = 0.24;
const COSINE_STEPS: f64 = 128.0;
/// This many rarities fit the cache, and cover all days of a century.
const LISTED_RARITIES: usize = 1 << 16;

pub struct ComparisonScorer {
    inputs: Arc<ScoringInputs>,
    /// The comparison's place in its model.
    position: usize,
    tests: LevelTests,
    /// What a cosine's texts are split into, and each level's limit.
    cosine: Option<(Tokens, Vec<f64>)>,
    curve: Curve,
    /// The curve's levels as scores.
    weights: Vec<i32>,
    /// For each level, the one that weighs most from there on. In a model that was written by hand it may be a looser one.
    heaviest_from: Vec<usize>,
    agreement: Agreement,
    /// The rarities of the first right values, which are mostly the common ones.
    right_rarities: Vec<f32>,
    frequency: Frequency,
    has_partial_dates: bool,
    is_crossed: bool,
    has_lists: bool,
    /// For each level that goes by a distance on the attribute's axis, the greatest distance.
    reaches: Vec<Option<f64>>,
    moved_level: Option<usize>,
    /// The positions of the left columns whose value may stand in this attribute on the right.
    pub moved_from: Vec<usize>,
    pub near: NearLevels,
    pub near_search: NearSearch,
    imported: Option<Arc<dyn ImportedScorer>>,
}

/// How a value's own frequency enters its weight.
enum Agreement {
    /// It replaces `u`. These are the chances of the first and the last level.
    ByChances { m: [f64; 2], u: [f64; 2] },
    /// It is held against a typical share, if there is one, and the curve weighs the difference. `m` is that of `exact`.
    ByRarity { rarity: Option<Rarity>, m: Option<f64> },
}

impl ComparisonScorer {
    /// `comparison` is number `position` of its model. It must have its weights, or the `u` of the levels between its
    /// first and its last. An imported comparison counts frequencies over `left` too, if that is given.
    pub fn new(
        comparison: &Comparison,
        position: usize,
        inputs: &Arc<ScoringInputs>,
        left: Option<&Rows>,
        memory: &Memory,
    ) -> Result<Self> {
        let (levels, last) = (&comparison.levels, comparison.levels.len() - 1);
        let exact_u = levels[0].u.unwrap_or_else(|| inputs.frequencies(position).chance_of_agreement());
        let m = |level: usize| levels[level].m.unwrap_or(0.5);
        let u = |level: usize| levels[level].u.unwrap_or(if level == 0 { exact_u } else { 1.0 - exact_u });
        let (curve, agreement) = match Curve::of(comparison) {
            Some(curve) => (curve, Agreement::ByRarity { rarity: comparison.rarity, m: levels[0].m }),
            None => (
                Curve { levels: (0..=last).map(|level| (m(level) / u(level)).log2()).collect(), rarity_factor: 0.0 },
                Agreement::ByChances { m: [m(0), m(last)], u: [u(0), u(last)] },
            ),
        };
        let weights: Vec<i32> = curve.levels.iter().copied().map(weight::of_bits).collect();
        let heaviest_from = |first: usize| (first..=last).max_by(|&a, &b| curve.levels[a].total_cmp(&curve.levels[b]));
        let heaviest_from = (0..=last).filter_map(heaviest_from).collect();
        let spelled = |pair: &[String; 2]| pair.each_ref().map(|alias| inputs.attributes[position].spelled(alias));
        let aliases = Arc::new(Aliases::new(comparison.aliases.iter().map(spelled)));
        let tests = level_tests(levels.iter().map(|level| level.test), &aliases);

        let (attribute, whole_values) = (&inputs.attributes[position], inputs.right.values(position));
        let lists = attribute.has_lists().then(|| Lists::of(whole_values, attribute.name(Side::Right))).transpose()?;
        let right_values = lists.as_ref().map_or(whole_values, |lists| lists.elements());
        let expected_values = |level: usize| u(level) * right_values.texts.len() as f64;
        let column_named = |name: &String| inputs.columns.iter().position(|column| column.names[Side::Left] == *name);
        let import = |definition: &String| import(definition, position, inputs, left, memory);
        let axis = attribute.axis;
        let reach = |level: &Level| (axis.is_some() && Axis::of(level.test) == axis).then_some(level.test.limit);
        let near = NearLevels::choose(comparison, &tests, &weights, expected_values);
        let moved_level = levels.iter().position(|level| level.test.kind == TestKind::Moved);
        let imported = comparison.imported.as_ref().map(import).transpose()?;
        let near_search = match (&imported, comparison.cosine_tokens()) {
            (Some(imported), _) => imported.near_search(),
            // Nearly every text shares trigrams with a left one.
            (_, Some(Tokens::Trigrams)) => NearSearch::Slow,
            _ if near.end > 1 => NearSearch::by(levels[near.end - 1].test, right_values.texts),
            (_, tokens) if tokens.is_some() || moved_level.is_some() || lists.is_some() => NearSearch::Quick,
            _ => NearSearch::Useless,
        };
        let mut scorer = Self {
            inputs: Arc::clone(inputs),
            position,
            near,
            near_search,
            tests,
            cosine: comparison.cosine_tokens().map(|tokens| (tokens, comparison.cosine_limits())),
            curve,
            weights,
            heaviest_from,
            agreement,
            right_rarities: Vec::new(),
            frequency: comparison.frequency,
            has_partial_dates: comparison.reading == Reading::AnyDate,
            is_crossed: attribute.is_crossed(),
            has_lists: lists.is_some(),
            reaches: levels.iter().map(reach).collect(),
            moved_level,
            moved_from: comparison.moved_from.iter().filter_map(column_named).collect(),
            imported,
        };
        if comparison.rarity.is_some() && scorer.has_inner_levels() {
            let codes = 0..right_values.texts.len().min(LISTED_RARITIES) as u32;
            scorer.right_rarities = codes.map(|code| scorer.right_rarity(right_values.get(code))).collect();
        }
        // Preparing the right values now makes a lack of memory show before the first row has been returned.
        if !scorer.is_imported() {
            scorer.bind([whole_values; 2], &[], memory)?;
        }
        Ok(scorer)
    }

    /// Whether different values have more than one level, so that a kernel's weight for them is only a bound.
    pub fn is_fuzzy(&self) -> bool {
        self.has_inner_levels() || self.has_lists
    }

    fn has_inner_levels(&self) -> bool {
        self.weights.len() > 2 || self.is_imported()
    }

    pub fn is_imported(&self) -> bool {
        self.imported.is_some()
    }

    /// Whether a pair of values has the same weight whichever of them is on the left.
    pub fn is_symmetric(&self) -> bool {
        self.has_inner_levels() && !self.is_imported() && self.moved_level.is_none() && !self.is_crossed
    }

    /// What most pairs lose against their bound when this comparison is decided, for the time that this takes.
    pub fn loss_per_effort(&self) -> i32 {
        let loss = self.near.far_weight - self.weights[self.weights.len() - 1];
        if self.reaches.iter().any(Option::is_some) { loss } else { loss / TEXT_EFFORT }
    }

    /// Lists the levels from this one on, each with its weight, and with its reach if it goes by the axis.
    pub fn levels_from(&self, first: usize) -> impl Iterator<Item = (i32, Option<f64>)> {
        self.weights.iter().copied().zip(self.reaches.iter().copied()).skip(first)
    }

    /// Gets ready to decide the pairs of these left and right values. `shares` has each left value's counted share
    /// of the right side. It may be empty if only levels will be asked for.
    pub fn bind(&self, sides: [ValueList<'_>; 2], shares: &[f64], memory: &Memory) -> Result<ValuePairs> {
        if !self.has_lists {
            return self.bind_single(sides, shares, memory);
        }
        let name = |side: Side| self.inputs.attributes[self.position].name(side);
        let lists =
            [Lists::of(sides[Side::Left], name(Side::Left))?, Lists::of(sides[Side::Right], name(Side::Right))?];
        let ([left, right], counts_rarity) = (lists.each_ref().map(|lists| lists.elements()), !shares.is_empty());
        let share = |index: u32| self.inputs.share(self.position, left.get(index), None);
        let shares: Vec<f64> = (0..left.texts.len() as u32).map(share).collect();
        let elements = self.bind_single([left, right], if counts_rarity { &shares } else { &[] }, memory)?;
        let codes = left.texts.iter().map(|text| lists[Side::Right].find(text).unwrap_or(0)).collect();
        let decider = Decider::Lists(Box::new(ListPairs { lists, elements, codes, shares }));
        Ok(ValuePairs { decider, rarities: Vec::new() })
    }

    fn bind_single(&self, sides: [ValueList<'_>; 2], shares: &[f64], memory: &Memory) -> Result<ValuePairs> {
        let left = sides[Side::Left];
        let decider = match (&self.imported, &self.cosine) {
            (Some(imported), _) => Decider::Imported(Arc::clone(imported).bind(left.texts, memory)?),
            (None, Some((tokens, _))) => {
                let held = self.inputs.frequencies(self.position).counted().filter(|&(_, rows)| rows > 0);
                let cosines = Cosines::bind(
                    *tokens,
                    sides,
                    held.map(|(text, _)| text),
                    &self.inputs.counts.caches[self.position],
                )?;
                Decider::Cosines(cosines, self.tests.bind(sides)?)
            }
            (None, None) => Decider::Tests(self.tests.bind(sides)?),
        };
        let rarities = (0..).zip(shares).map_while(|(index, &share)| self.rarity(left.get(index), share)).collect();
        Ok(ValuePairs { decider, rarities })
    }

    /// The chance that a non-match has this value, whose counted share of the right side is `share`.
    #[inline]
    fn chance_of_agreement(&self, value: Value<'_>, share: f64) -> f64 {
        // Few rows may give only a year, but as many people share it as share any other.
        let share = if self.has_partial_dates { share.max(chance_of_partial(value.text())) } else { share };
        self.inputs.given_frequencies[self.position].get(value).map_or(share, |given| given.u)
    }

    #[inline]
    fn rarity(&self, value: Value<'_>, share: f64) -> Option<f32> {
        let Agreement::ByRarity { rarity: Some(rarity), .. } = self.agreement else { return None };
        let share = rarity.share_among(share, self.inputs.frequencies(self.position).present);
        Some((rarity.typical_share / self.chance_of_agreement(value, share)).log2() as f32)
    }

    /// Weighs a left value whose counted share of the right side is `share`.
    pub fn value_weights(&self, pairs: &ValuePairs, value: Value<'_>, share: f64) -> ValueWeights {
        if let Some(pairs) = pairs.imported() {
            return pairs.value_weights(value.index);
        } else if let Some(lists) = pairs.lists() {
            let all = lists.of_left(value).map(|element| self.element_weights(lists, element));
            let differ = all.map(|own| own.agree.max(own.differ)).max().unwrap_or(0);
            return ValueWeights { agree: self.best_agreement(lists, value).1, differ };
        }
        let given_m = self.inputs.given_frequencies[self.position].get(value).and_then(|given| given.m);
        let best_different = || self.bound(pairs, value, f64::INFINITY);
        match self.agreement {
            Agreement::ByRarity { m, .. } => {
                // A given m moves the weights by as much as it would move the ratios of the chances.
                let [agree, differ] = given_m
                    .zip(m)
                    .map_or([0; 2], |(given, m)| [weight::of_ratio(given, m), weight::of_ratio(1.0 - given, 1.0 - m)]);
                ValueWeights {
                    agree: agree + self.weigh(self.grade_of_agreement(pairs, value)),
                    differ: if self.has_inner_levels() { best_different() } else { differ + self.weights[1] },
                }
            }
            Agreement::ByChances { m, u: [exact_u, other_u] } => {
                let [m, other_m] = given_m.map_or(m, |m| [m, 1.0 - m]);
                let u = if self.frequency == Frequency::Off { exact_u } else { self.chance_of_agreement(value, share) };
                let differ = match self.frequency {
                    _ if self.has_inner_levels() => best_different(),
                    Frequency::Both => weight::of_ratio(other_m, 1.0 - u.min(m)),
                    _ => weight::of_ratio(other_m, other_u.max(other_m)),
                };
                ValueWeights { agree: weight::of_ratio(m, u.min(m)), differ }
            }
        }
    }

    /// What agreeing on a value would weigh at another share of the right side, if that follows from the share alone.
    pub fn agreement_at(&self, pairs: &ValuePairs, value: Value<'_>, share: f64) -> Option<i32> {
        match self.agreement {
            _ if self.has_lists || self.is_imported() => None,
            Agreement::ByRarity { .. } => {
                Some(self.weigh(Grade { rarity: self.rarity(value, share)?, ..Grade::at(0) }))
            }
            Agreement::ByChances { .. } => Some(self.value_weights(pairs, value, share).agree),
        }
    }

    pub fn element_weights(&self, lists: &ListPairs, element: Value<'_>) -> ValueWeights {
        self.value_weights(&lists.elements, element, lists.shares[element.index as usize])
    }

    /// The grade and the weight of two lists.
    fn best_pair(&self, lists: &ListPairs, values: [Value<'_>; 2]) -> (Grade, i32) {
        let outcome = |pair @ [left, _]: [Value<'_>; 2]| {
            if lists.are_equal(pair) {
                self.agreement(lists, left)
            } else if self.has_inner_levels() {
                let grade = self.grade(&lists.elements, pair, 1, false);
                (grade, self.weigh(grade))
            } else {
                (Grade::at(1), self.element_weights(lists, left).differ)
            }
        };
        best(lists.of(values).map(outcome))
    }

    /// The grade and the weight of a list with itself.
    fn best_agreement(&self, lists: &ListPairs, value: Value<'_>) -> (Grade, i32) {
        best(lists.of_left(value).map(|element| self.agreement(lists, element)))
    }

    fn agreement(&self, lists: &ListPairs, element: Value<'_>) -> (Grade, i32) {
        (self.grade_of_agreement(&lists.elements, element), self.element_weights(lists, element).agree)
    }

    /// The most that a left element weighs with a right one that is neither equal nor near.
    pub fn far_weight(&self, lists: &ListPairs, element: Value<'_>, of_levels: i32) -> i32 {
        if self.has_inner_levels() { of_levels } else { self.element_weights(lists, element).differ }
    }

    /// The most that a left value weighs with a different one. If the comparison goes by a cosine, only the values
    /// up to `max_cosine` count, and an alias counts as more than any cosine.
    pub fn bound(&self, pairs: &ValuePairs, left: Value<'_>, max_cosine: f64) -> i32 {
        let best = self.cosine.as_ref().map_or(Grade::at(1), |(_, limits)| Grade::of_cosine(max_cosine, limits));
        let bits = |grade: Grade| self.curve.bits(Grade { rarity: pairs.rarity(left), ..grade });
        weight::of_bits(bits(best).max(bits(Grade::at(self.heaviest_from[usize::from(best.level)]))))
    }

    /// A cosine up to which a left value weighs less than this, if there is one that rules out most right values.
    pub fn cosine_short_of(&self, pairs: &ValuePairs, left: Value<'_>, weight: i64) -> Option<f64> {
        let falls_short = |step: &u32| i64::from(self.bound(pairs, left, f64::from(*step + 1) / COSINE_STEPS)) < weight;
        let steps: [u32; COSINE_STEPS as usize] = std::array::from_fn(|step| step as u32);
        let cosine = (steps.partition_point(falls_short) as f64 - 0.5) / COSINE_STEPS;
        (cosine >= MIN_TELLING_COSINE).then_some(cosine)
    }

    /// The most that two different values weigh, if that is much quicker to tell than their weight.
    #[inline]
    pub fn sketched_bound<'a>(&self, pairs: &ValuePairs, values: impl FnOnce() -> [Value<'a>; 2]) -> Option<i32> {
        let lists = pairs.lists();
        let of_single = lists.map_or(pairs, |lists| &lists.elements);
        let Decider::Cosines(cosines, aliases) = &of_single.decider else { return None };
        let most =
            |[left, right]: [Value<'_>; 2]| self.bound(of_single, left, cosines.at_most(left.index, right.index));
        match lists {
            _ if !aliases.is_empty() => None,
            None => Some(most(values())),
            // Equal elements weigh by their frequency, which no cosine bounds.
            Some(lists) => lists
                .of(values())
                .try_fold(i32::MIN, |best, pair| (!lists.are_equal(pair)).then(|| best.max(most(pair)))),
        }
    }

    pub fn grade_of_agreement(&self, pairs: &ValuePairs, value: Value<'_>) -> Grade {
        let of_single = || Grade { rarity: pairs.rarity(value), ..Grade::at(0) };
        pairs.lists().map_or_else(of_single, |lists| self.best_agreement(lists, value).0)
    }

    /// Grades two different values. The levels before `first_level` are known not to hold. An imported comparison
    /// has no grades, and always gives the last level.
    #[inline]
    pub fn grade(&self, pairs: &ValuePairs, values: [Value<'_>; 2], first_level: usize, has_moved: bool) -> Grade {
        let ([left, right], last) = (values, self.weights.len() - 1);
        match &pairs.decider {
            Decider::Cosines(cosines, _) => self.grade_of_cosine(pairs, values, cosines.of(left.index, right.index)),
            Decider::Tests(tests) => {
                let otherwise = self.moved_level.filter(|_| has_moved).unwrap_or(last);
                match tests.first_level(left, right, first_level..otherwise).unwrap_or(otherwise) {
                    level if level == last => Grade::at(last),
                    level => self.with_rarity(Grade::at(level), pairs, values),
                }
            }
            Decider::Imported(_) => Grade::at(last),
            Decider::Lists(lists) => self.best_pair(lists, values).0,
        }
    }

    /// Grades two different values if they reach a near level.
    pub fn near_grade(&self, pairs: &ValuePairs, values: [Value<'_>; 2]) -> Option<Grade> {
        let (Decider::Tests(tests) | Decider::Cosines(_, tests)) = &pairs.decider else { return None };
        let level = tests.first_level(values[Side::Left], values[Side::Right], 1..self.near.end)?;
        Some(self.with_rarity(Grade::at(level), pairs, values))
    }

    #[inline]
    pub fn grade_of_cosine(&self, pairs: &ValuePairs, values: [Value<'_>; 2], cosine: f64) -> Grade {
        if let Some(alias) = self.near_grade(pairs, values) {
            return alias;
        }
        let grade = self.cosine.as_ref().map_or(Grade::at(1), |(_, limits)| Grade::of_cosine(cosine, limits));
        if cosine == 0.0 { grade } else { self.with_rarity(grade, pairs, values) }
    }

    #[inline]
    fn with_rarity(&self, grade: Grade, pairs: &ValuePairs, [left, right]: [Value<'_>; 2]) -> Grade {
        if pairs.rarities.is_empty() {
            return grade;
        }
        let listed = self.right_rarities.get(right.index as usize).copied();
        Grade { rarity: pairs.rarity(left).min(listed.unwrap_or_else(|| self.right_rarity(right))), ..grade }
    }

    #[inline]
    fn right_rarity(&self, right: Value<'_>) -> f32 {
        self.rarity(right, self.inputs.share(self.position, right, Some(right.index))).unwrap_or(0.0)
    }

    #[inline]
    pub fn weigh(&self, grade: Grade) -> i32 {
        if grade.closeness == 0.0 && grade.counted_rarity() == 0.0 {
            self.weights[usize::from(grade.level)]
        } else {
            weight::of_bits(self.curve.bits(grade))
        }
    }

    /// Decides the level of two different values, or of any two if the comparison is imported. The levels before
    /// `first_level` are known not to hold.
    #[inline]
    pub fn decide(
        &self,
        pairs: &ValuePairs,
        values: [Value<'_>; 2],
        first_level: usize,
        has_moved: bool,
    ) -> LevelWeight {
        let (grade, weight) = match &pairs.decider {
            Decider::Imported(pairs) => return pairs.decide(values[Side::Left].index, values[Side::Right].index),
            Decider::Lists(lists) => self.best_pair(lists, values),
            _ => {
                let grade = self.grade(pairs, values, first_level, has_moved);
                (grade, self.weigh(grade))
            }
        };
        LevelWeight { level: Some(grade.level.into()), weight }
    }
}

/// The strictest level wins, and within it the closest and then the rarest pair. Weights only break ties, so that the
/// best pair stays the same while they are being learned.
fn best(outcomes: impl Iterator<Item = (Grade, i32)>) -> (Grade, i32) {
    let order = |(a, a_weight): &(Grade, i32), (b, b_weight): &(Grade, i32)| {
        let by_grade = b.level.cmp(&a.level).then(a.closeness.total_cmp(&b.closeness));
        by_grade.then(a.rarity.total_cmp(&b.rarity)).then(a_weight.cmp(b_weight))
    };
    outcomes.max_by(order).unwrap_or_default()
}

fn import(
    definition: &str,
    position: usize,
    inputs: &ScoringInputs,
    left: Option<&Rows>,
    memory: &Memory,
) -> Result<Arc<dyn ImportedScorer>> {
    let attribute = &inputs.attributes[position];
    let left_column = left.map(|rows| attribute.column(rows, Side::Left).0);
    let left_counts = left_column.iter().flat_map(|column| column.counted()).collect();
    let import_inputs = ImportInputs {
        types: Side::BOTH.map(|side| attribute.columns.iter().map(|(_, column)| column.value_type(side)).collect()),
        right_values: inputs.right.values(position).texts,
        counts: [left_counts, inputs.frequencies(position).counted().collect()],
        memory,
    };
    (inputs.importer)(definition, import_inputs)
}
