//! What each test means, and beside it the keys that find its pairs.

use super::Value;
use crate::ngram::dice;
use crate::prl::attribute::SEPARATOR;
use crate::prl::model::{Test, TestKind};
use crate::text::{Edits, cologne, date, for_each_deletion, stable_hash, within_edits, words};

const EARTH_RADIUS_KM: f64 = 6371.0;
/// Shorter beginnings and words say little about a name.
const LEAST_STEM: usize = 3;
/// Two edits can turn most shorter names into each other.
const LEAST_LEN_FOR_TWO_EDITS: usize = 5;
/// Lets 1.1 be within 0.1 of 1.
const ROUNDING: f64 = 1.0 + 1e-9;

impl Test {
    /// For two different values. `Moved` is about rows, and so is left to the caller.
    pub fn holds(&self, left: Value<'_>, right: Value<'_>) -> bool {
        let (x, y, count) = (left.text, right.text, self.limit as usize);
        let all_in =
            |x: &str, y: &str| words(x).next().is_some() && words(x).all(|word| words(y).any(|other| other == word));
        match self.kind {
            TestKind::Exact | TestKind::Moved => false,
            TestKind::Else => true,
            TestKind::Levenshtein => within_edits(x, y, count, Edits::Levenshtein),
            TestKind::Damerau => within_edits(x, y, count, Edits::Damerau),
            TestKind::JaroWinkler => strsim::jaro_winkler(x, y) * ROUNDING >= self.limit,
            TestKind::Ngram => dice(left.grams(), right.grams()) >= self.limit,
            TestKind::SimilarName => are_similar_names(x, y),
            TestKind::Prefix | TestKind::AllButLast | TestKind::SameUser => {
                self.stem(x).is_some_and(|stem| self.stem(y) == Some(stem))
            }
            TestKind::SameWords => all_in(x, y) && all_in(y, x),
            TestKind::ContainedWords => all_in(x, y) || all_in(y, x),
            TestKind::SharedWord => words(x).any(|word| words(y).any(|other| other == word)),
            TestKind::DateTypo => {
                let (x, y) = (without_time(x), without_time(y));
                let is_typo = x.chars().count() == y.chars().count()
                    && x.chars().zip(y.chars()).filter(|(a, b)| a != b).count() <= 1;
                is_typo || date::parts(x).is_some_and(|[year, month, day]| date::parts(y) == Some([year, day, month]))
            }
            TestKind::Days | TestKind::Difference => {
                self.position(x).zip(self.position(y)).is_some_and(|(x, y)| (x - y).abs() <= self.limit * ROUNDING)
            }
            TestKind::Kilometres => point(x).zip(point(y)).is_some_and(|(x, y)| {
                let chord = (0..3).map(|axis| (x[axis] - y[axis]).powi(2)).sum::<f64>().sqrt();
                2.0 * EARTH_RADIUS_KM * (chord / 2.0 / EARTH_RADIUS_KM).min(1.0).asin() <= self.limit
            }),
            TestKind::Overlap => {
                x.split(SEPARATOR).filter(|&element| y.split(SEPARATOR).any(|other| other == element)).count() >= count
            }
        }
    }

    /// Whether it holds wherever the other, of the same kind, does.
    pub fn is_at_least_as_loose_as(&self, other: &Self) -> bool {
        match self.kind {
            TestKind::JaroWinkler | TestKind::Ngram | TestKind::Prefix | TestKind::Overlap => self.limit <= other.limit,
            TestKind::AllButLast => self.limit == other.limit,
            _ => self.limit >= other.limit,
        }
    }

    /// Whether [`Self::keys`] works for it.
    pub fn has_keys(&self) -> bool {
        match self.kind {
            TestKind::Levenshtein | TestKind::Damerau => self.limit <= 2.0,
            TestKind::JaroWinkler | TestKind::Ngram | TestKind::Else => false,
            _ => true,
        }
    }

    /// If the test holds, a key of the right value is among those that the left value seeks.
    pub fn keys(&self, text: &str, is_seeking: bool, take: &mut dyn FnMut(u64)) {
        let width = self.limit * 1.001 + 1e-6;
        let cells = |position: f64| {
            let cell = (position / width).floor() as i64;
            cell.saturating_sub(is_seeking.into())..=cell.saturating_add(is_seeking.into())
        };
        match self.kind {
            TestKind::Levenshtein | TestKind::Damerau => for_each_deletion(text, self.limit as usize, take),
            TestKind::SimilarName => {
                if text.chars().count() >= LEAST_LEN_FOR_TWO_EDITS {
                    for_each_deletion(text, 2, take);
                }
                Some(cologne(text))
                    .filter(|code| !code.is_empty())
                    .into_iter()
                    .for_each(|code| take(stable_hash(&code)));
                long_words(text).map(stable_hash).for_each(&mut *take);
                // One text begins with the whole of the other. Inverted keys are those of the longer right one.
                let (as_whole, as_beginning) = if is_seeking { (u64::MAX, 0) } else { (0, u64::MAX) };
                take(stable_hash(text) ^ as_whole);
                text.char_indices()
                    .skip(LEAST_STEM)
                    .for_each(|(end, _)| take(stable_hash(&text[..end]) ^ as_beginning));
            }
            TestKind::Prefix | TestKind::AllButLast | TestKind::SameUser => {
                self.stem(text).into_iter().for_each(|stem| take(stable_hash(stem)))
            }
            TestKind::SameWords => words(text).map(stable_hash).min().into_iter().for_each(take),
            TestKind::ContainedWords | TestKind::SharedWord => words(text).map(stable_hash).for_each(take),
            TestKind::DateTypo => {
                for_each_deletion(without_time(text), 1, take);
                if let Some([year, month, day]) = date::parts(text) {
                    take(stable_hash(&[year, month.min(day), month.max(day)].concat()));
                }
            }
            TestKind::Days | TestKind::Difference => {
                self.position(text).into_iter().flat_map(cells).for_each(|cell| take(cell as u64))
            }
            TestKind::Kilometres => {
                // A chord is never longer than its arc.
                for [x, y, z] in point(text).into_iter().map(|point| point.map(cells)) {
                    for (x, y) in x.flat_map(|x| y.clone().map(move |y| (x, y))) {
                        z.clone().for_each(|z| {
                            take(x.wrapping_mul(1 << 42).wrapping_add(y.wrapping_mul(1 << 21)).wrapping_add(z) as u64)
                        });
                    }
                }
            }
            TestKind::Overlap => text.split(SEPARATOR).map(stable_hash).for_each(take),
            TestKind::Exact | TestKind::Moved | TestKind::JaroWinkler | TestKind::Ngram | TestKind::Else => {}
        }
    }

    /// The part of a value that must be equal.
    fn stem<'a>(&self, text: &'a str) -> Option<&'a str> {
        match self.kind {
            TestKind::Prefix => prefix(text, self.limit as usize),
            TestKind::AllButLast => prefix(text, text.chars().count().checked_sub(self.limit as usize)?),
            _ => text.split_once('@').map(|(user, _)| user),
        }
        .filter(|stem| !stem.is_empty())
    }

    /// The number or the day that a value is.
    pub fn position(&self, text: &str) -> Option<f64> {
        match self.kind {
            TestKind::Days => date::day_number(text).map(|day| day as f64),
            _ => text.parse().ok().filter(|number: &f64| number.is_finite()),
        }
    }
}

fn prefix(text: &str, characters: usize) -> Option<&str> {
    text.char_indices().map(|(index, _)| index).chain([text.len()]).nth(characters).map(|end| &text[..end])
}

fn long_words(text: &str) -> impl Iterator<Item = &str> {
    words(text).filter(|word| word.chars().count() >= LEAST_STEM)
}

fn are_similar_names(x: &str, y: &str) -> bool {
    let least_len = x.chars().count().min(y.chars().count());
    (least_len >= LEAST_STEM && (x.starts_with(y) || y.starts_with(x)))
        || (least_len >= LEAST_LEN_FOR_TWO_EDITS && within_edits(x, y, 2, Edits::Damerau))
        || long_words(x).any(|word| long_words(y).any(|other| other == word))
        || Some(cologne(x)).is_some_and(|code| !code.is_empty() && code == cologne(y))
}

fn without_time(text: &str) -> &str {
    if date::parts(text).is_some() { &text[..10] } else { text }
}

/// In kilometres from the earth's centre.
fn point(text: &str) -> Option<[f64; 3]> {
    let (latitude, longitude) = text.split_once(SEPARATOR)?;
    let (latitude, longitude) =
        (latitude.parse::<f64>().ok()?.to_radians(), longitude.parse::<f64>().ok()?.to_radians());
    let point = [latitude.cos() * longitude.cos(), latitude.cos() * longitude.sin(), latitude.sin()]
        .map(|axis| axis * EARTH_RADIUS_KM);
    point.iter().all(|axis| axis.is_finite()).then_some(point)
}
