//! The tests that a model's levels can name, and the measure behind each.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::aliases::Aliases;
use super::all_but_last::AllButLast;
use super::bloom::Bloom;
use super::date_typo::DateTypo;
use super::days::Days;
use super::difference::Difference;
use super::edits::{Damerau, Levenshtein};
use super::email_user::EmailUser;
use super::jaro_winkler::JaroWinkler;
use super::kilometres::Kilometres;
use super::level_tests::LevelTests;
use super::name::SimilarName;
use super::ngram::Ngram;
use super::overlap::Overlap;
use super::partial_date::PartialDate;
use super::prefix::Prefix;
use super::proper_name::{Likeness, ProperName};
use super::token_vectors::Tokens;
use super::words::{SharedWords, WordMatch};
use crate::error::{Result, invalid};

/// What a pair of values must satisfy to reach a level.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Test {
    pub kind: TestKind,
    /// The threshold, which model files call `limit`. It is zero for the kinds that have none.
    pub limit: f64,
}

/// Saved models name these, so the meaning of each is fixed for good. docs/models.md states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(strum::EnumIter))]
pub enum TestKind {
    Exact,
    Levenshtein,
    Damerau,
    JaroWinkler,
    Ngram,
    Moved,
    SimilarName,
    Prefix,
    AllButLast,
    SameWords,
    ContainedWords,
    SharedWord,
    DateTypo,
    Days,
    Difference,
    SameUser,
    Kilometres,
    Overlap,
    GramCosine,
    WordCosine,
    NameVariant,
    SimilarWord,
    PartialDate,
    Alias,
    Bloom,
    Else,
}

/// What the `limit` of a test is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Limit {
    Absent,
    MaxCount,
    MinCount,
    MaxDistance,
    MinSimilarity,
}

/// Adds a level with this number and limit to a comparison's tests.
type AddLevel = fn(&mut LevelTests, usize, f64);

impl TestKind {
    fn definition(self) -> (Limit, AddLevel) {
        use Limit::{Absent, MaxCount, MaxDistance, MinCount, MinSimilarity};
        match self {
            // These three go by codes and by other columns, so the scorer decides them without a measure.
            Self::Exact | Self::Moved | Self::Else => (Absent, |_, _, _| ()),
            // A cosine weighs by degrees, so the scorer measures it itself.
            Self::GramCosine | Self::WordCosine => (MinSimilarity, |_, _, _| ()),
            // This one needs its table, and so `level_tests` adds it.
            Self::Alias => (Absent, |_, _, _| ()),
            Self::Levenshtein => (MaxCount, |tests, level, limit| tests.add::<Levenshtein>(level, limit as usize)),
            Self::Damerau => (MaxCount, |tests, level, limit| tests.add::<Damerau>(level, limit as usize)),
            Self::JaroWinkler => (MinSimilarity, LevelTests::add::<JaroWinkler>),
            Self::Ngram => (MinSimilarity, LevelTests::add::<Ngram>),
            Self::Bloom => (MinSimilarity, LevelTests::add::<Bloom>),
            Self::SimilarName => (Absent, |tests, level, _| tests.add::<SimilarName>(level, ())),
            Self::NameVariant => (Absent, |tests, level, _| tests.add::<ProperName>(level, Likeness::Variant)),
            Self::SimilarWord => (Absent, |tests, level, _| tests.add::<ProperName>(level, Likeness::Similar)),
            Self::PartialDate => (MinCount, |tests, level, limit| tests.add::<PartialDate>(level, limit as usize)),
            Self::Prefix => (MinCount, |tests, level, limit| tests.add::<Prefix>(level, limit as usize)),
            Self::AllButLast => (MaxCount, |tests, level, limit| tests.add::<AllButLast>(level, limit as usize)),
            Self::SameWords => (Absent, |tests, level, _| tests.add::<SharedWords>(level, WordMatch::Same)),
            Self::ContainedWords => (Absent, |tests, level, _| tests.add::<SharedWords>(level, WordMatch::Contained)),
            Self::SharedWord => (Absent, |tests, level, _| tests.add::<SharedWords>(level, WordMatch::Shared)),
            Self::DateTypo => (Absent, |tests, level, _| tests.add::<DateTypo>(level, ())),
            Self::Days => (MaxDistance, LevelTests::add::<Days>),
            Self::Difference => (MaxDistance, LevelTests::add::<Difference>),
            Self::SameUser => (Absent, |tests, level, _| tests.add::<EmailUser>(level, ())),
            Self::Kilometres => (MaxDistance, LevelTests::add::<Kilometres>),
            Self::Overlap => (MinCount, |tests, level, limit| tests.add::<Overlap>(level, limit as usize)),
        }
    }

    /// What the texts are split into, if this test goes by a cosine.
    pub fn cosine_tokens(self) -> Option<Tokens> {
        match self {
            Self::GramCosine => Some(Tokens::Trigrams),
            Self::WordCosine => Some(Tokens::Words),
            _ => None,
        }
    }

    /// Whether model format 1 has this test.
    pub fn is_in_format_1(self) -> bool {
        use TestKind::{Alias, GramCosine, NameVariant, PartialDate, SimilarWord, WordCosine};
        !matches!(self, GramCosine | WordCosine | NameVariant | SimilarWord | PartialDate | Alias)
    }

    pub fn has_limit(self) -> bool {
        self.definition().0 != Limit::Absent
    }

    /// Whether a pair must reach the limit, and not stay within it.
    pub fn limit_is_minimum(self) -> bool {
        matches!(self.definition().0, Limit::MinCount | Limit::MinSimilarity)
    }

    pub fn with_limit(self, limit: f64) -> Result<Test> {
        let (is_valid, valid) = match self.definition().0 {
            Limit::Absent => (true, ""),
            Limit::MinSimilarity => (limit > 0.0 && limit <= 1.0, "above 0 and at most 1"),
            Limit::MaxDistance => (limit >= 0.0 && limit.is_finite(), "at least 0"),
            Limit::MaxCount | Limit::MinCount => (limit >= 1.0 && limit.fract() == 0.0, "a whole number from 1"),
        };
        if !is_valid {
            invalid!("a threshold here must be {valid}, but one is {limit}");
        }
        Ok(Test { kind: self, limit })
    }
}

/// Groups the tests of a comparison's levels, which are numbered in this order.
pub fn level_tests(tests: impl IntoIterator<Item = Test>, aliases: &Arc<Aliases>) -> LevelTests {
    let mut grouped = LevelTests::default();
    for (level, Test { kind, limit }) in tests.into_iter().enumerate() {
        match kind.definition() {
            _ if kind == TestKind::Alias => grouped.add_aliases(level, aliases),
            (_, add_level) => add_level(&mut grouped, level, limit),
        }
    }
    grouped
}
