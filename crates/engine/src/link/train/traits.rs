//! What one comparison can tell, as far as that shows before any match is known.

use super::constants::*;
use super::training_data::TrainingData;
use crate::link::index::Dictionary;
use crate::link::model::{Comparison, Model, TestKind};
use crate::link::score::Grade;
use crate::text::{date, names, words};

#[derive(Clone)]
pub struct Traits {
    /// How alike two values are at each level, from 1 for `exact` down to 0 for `else`.
    pub similarities: Vec<f64>,
    /// The level for values that only start alike, if there is one.
    pub initial_level: Option<usize>,
    /// The mean similarity of strangers.
    pub chance_similarity: f64,
    /// The surprise of agreement, up to what it takes to name a right row. A whole row names a person in any table.
    pub bits: f64,
    /// Comparisons that read the same column tell much the same, so each gets only this part of its weight. One over
    /// the root of their number lies halfway between their being independent and their being copies. Columns that imply
    /// each other share the weight of the one that tells most.
    pub part: f64,
    pub is_text: bool,
    /// Whether this is a Bloom filter of all columns, and nothing else is compared.
    pub is_whole_row: bool,
    /// Whether `agree_in` names the column, so that rows which differ in it are different entities.
    pub is_identifier: bool,
    pub personal: Option<Personal>,
}

/// The values that a person keeps, and that tell the members of a family apart. They are known by their look alone.
#[derive(Clone, Copy, PartialEq)]
pub enum Personal {
    Name,
    BirthDate,
    /// The rest tell relatives apart too, and are not trusted to name anybody. A short text may be a double name.
    ShortText,
    BirthYear,
    /// These two look like nothing else, and count whatever the other columns are.
    Generation,
    Initial,
}

impl Traits {
    /// The model must have every `u`.
    pub fn of(data: &TrainingData<'_>, model: &Model, position: usize) -> Self {
        let comparison = &model.comparisons[position];
        let u: Vec<f64> = comparison.levels.iter().map(|level| level.u.unwrap_or(0.5)).collect();
        let chance = chance_of_row_filter(data, model, position);
        let similarities = similarities(comparison, &u, chance);
        let readers = |names| model.comparisons.iter().filter(|other| other.columns.contains(names)).count();
        // A name that is compared with two columns, such as a surname and a birth name, need not agree with both.
        let is_first_reader = !model.comparisons[..position].iter().any(|other| other.shares_a_column_with(comparison));
        Self {
            chance_similarity: similarities.iter().zip(&u).map(|(similarity, u)| similarity * u).sum(),
            similarities,
            initial_level: comparison.levels.iter().position(|level| level.test.kind == TestKind::Prefix),
            bits: (-u[0].log2()).min(data.naming_bits()).max(if chance.is_some() {
                MIN_PERSONAL_BITS
            } else {
                f64::MIN
            }),
            part: 1.0 / (comparison.columns.iter().map(readers).max().unwrap_or(1) as f64).sqrt(),
            is_text: is_text(comparison) || chance.is_some(),
            is_whole_row: chance.is_some(),
            is_identifier: matches!(&comparison.columns[..], [[name, _]] if data.identifiers.contains(name)),
            personal: Personal::of(comparison, data.inputs.frequencies(position)).filter(|_| is_first_reader),
        }
    }

    /// A town or a brand looks like a name too, so names count only where together they can identify a person.
    pub fn doubt_lone_names(all: &mut [Self]) {
        if !Self::identify_a_person(all.iter()) {
            all.iter_mut().for_each(|traits| {
                _ = traits.personal.take_if(|kind| !matches!(kind, Personal::Generation | Personal::Initial))
            });
        }
    }

    /// Whether these comparisons together tell one person from all others.
    pub fn identify_a_person<'a>(some: impl Iterator<Item = &'a Self>) -> bool {
        some.filter(|traits| traits.is_name_or_birth_date()).map(|traits| traits.bits).sum::<f64>() >= MIN_PERSONAL_BITS
    }

    pub fn is_name_or_birth_date(&self) -> bool {
        matches!(self.personal, Some(Personal::Name | Personal::BirthDate))
    }

    #[inline]
    pub fn similarity(&self, Grade { level, closeness, .. }: Grade) -> f64 {
        let [own, stricter] = [level, level.saturating_sub(1)].map(|level| self.similarities[usize::from(level)]);
        own + f64::from(closeness) * (stricter - own)
    }
}

impl Personal {
    /// A Bloom filter does not show what it holds. `PRL_ENCODE` starts its name with that, and others may hint at it.
    fn by_name(column: &str) -> Option<Self> {
        let column = column.to_lowercase();
        let holds = |hints: &[&str]| hints.iter().any(|hint| column.contains(hint));
        match words(&column).next()? {
            "place" | "text" | "code" | "category" => None,
            "name" => Some(Self::Name),
            "date" => Some(Self::BirthDate),
            _ if holds(&["name"]) => Some(Self::Name),
            _ => holds(&["birth", "born", "dob", "geburt"]).then_some(Self::BirthDate),
        }
    }

    fn of(comparison: &Comparison, values: &Dictionary) -> Option<Self> {
        let mostly = |is: fn(&str) -> bool| {
            2 * values.counted().filter(|(text, _)| is(text)).map(|(_, rows)| rows).sum::<usize>() > values.present
        };
        let is_short_name = |text: &str| words(text).nth(2).is_none() && !text.contains(char::is_numeric);
        let is_letter =
            |text: &str| matches!(text.as_bytes(), [letter] | [letter, b'.'] if letter.is_ascii_alphabetic());
        let is_spread = comparison.levels.last().is_some_and(|last| last.u >= Some(MIN_FAR_APART_U));
        if comparison.has_test(TestKind::Bloom) {
            Self::by_name(&comparison.field)
        } else if values.len() <= names::GENERATIONS.len() * 2 && mostly(names::is_generation) {
            Some(Self::Generation)
        } else if values.len() > MIN_INITIALS && mostly(is_letter) {
            Some(Self::Initial)
        } else if comparison.is_of_names() {
            Some(Self::Name)
        } else if is_text(comparison) {
            mostly(is_short_name).then_some(Self::ShortText)
        } else if comparison.has_test(TestKind::DateTypo) {
            is_spread.then_some(Self::BirthDate)
        } else {
            (comparison.has_test(TestKind::Difference) && is_spread && mostly(date::is_year)).then_some(Self::BirthYear)
        }
    }
}

/// The similarity of strangers, if the model has nothing but one Bloom filter.
fn chance_of_row_filter(data: &TrainingData<'_>, model: &Model, position: usize) -> Option<f64> {
    let [only] = &model.comparisons[..] else { return None };
    let profile =
        only.has_test(TestKind::Bloom).then(|| data.inputs.right.values(position).filter_profile(&only.field))?;
    Some(profile.ok()?.chance_similarity())
}

fn is_text(comparison: &Comparison) -> bool {
    comparison.has_test(TestKind::GramCosine) || comparison.has_test(TestKind::Ngram)
}

/// A cosine is a similarity already, and so is what the filters of whole rows share beyond chance. Any other level goes by its part of the surprise of agreement.
fn similarities(comparison: &Comparison, u: &[f64], chance_of_row_filter: Option<f64>) -> Vec<f64> {
    if let Some(chance) = chance_of_row_filter {
        let beyond_chance = |limit: f64| ((limit - chance) / (1.0 - chance)).clamp(0.0, 1.0);
        return comparison.cosine_limits().into_iter().map(beyond_chance).collect();
    }
    if comparison.cosine_tokens().is_some() {
        return comparison.cosine_limits().into_iter().map(|limit| limit.min(1.0)).collect();
    }
    let of_level = |level: usize| match comparison.levels[level].test.kind {
        TestKind::Exact => 1.0,
        TestKind::Prefix | TestKind::Else => 0.0,
        _ => (u[..=level].iter().sum::<f64>().ln() / u[0].ln()).clamp(0.0, 1.0).powf(SIMILARITY_POWER),
    };
    (0..u.len()).map(of_level).collect()
}
