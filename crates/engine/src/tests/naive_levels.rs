//! What each test means according to the manual, worked out from the two texts alone, and random values for it.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use fastrand::Rng;
use rphonetic::DoubleMetaphone;

use super::support::pick;
use crate::link::measure::SEPARATOR;
use crate::link::model::{Test, TestKind};
use crate::text::{FilterForm, cologne};

/// The table of every comparison that has one. The first and the last word are aliases only through the second.
pub const ALIASES: [[&str; 2]; 4] = [["ak", "mam"], ["mam", "kaka"], ["ak mam", "mk"], ["ka", "mm"]];
/// The random values have no other particle.
const PARTICLE: &str = "de";

/// Whether a test holds for two different values in their canonical spelling.
pub fn holds(Test { kind, limit }: Test, x: &str, y: &str) -> bool {
    let (count, both) = (limit as usize, [x, y]);
    let characters = || both.map(|text| text.chars().collect::<Vec<char>>());
    let word_sets = || both.map(|text| words(text).collect::<BTreeSet<&str>>());
    let is_within = |[x, y]: [Option<f64>; 2]| x.zip(y).is_some_and(|(x, y)| (x - y).abs() <= limit + 1e-9);
    match kind {
        TestKind::Exact | TestKind::Moved => false,
        TestKind::Else => true,
        TestKind::GramCosine | TestKind::WordCosine => unreachable!("a cosine depends on the other values too"),
        TestKind::Levenshtein => strsim::levenshtein(x, y) <= count,
        TestKind::Damerau => strsim::damerau_levenshtein(x, y) <= count,
        TestKind::JaroWinkler => strsim::jaro_winkler(x, y) >= limit - 1e-10,
        TestKind::Ngram => {
            let [x, y] = both.map(trigrams);
            (2 * x.intersection(&y).count()) as f64 / (x.len() + y.len()) as f64 >= limit
        }
        TestKind::Bloom => {
            let [x, y] = both.map(|text| {
                let bytes = FilterForm::Text.bytes(text).unwrap_or_default();
                BTreeSet::from_iter((0..8 * bytes.len()).filter(|bit| bytes[bit / 8] >> (bit % 8) & 1 == 1))
            });
            (2 * x.intersection(&y).count()) as f64 / (x.len() + y.len()) as f64 >= limit
        }
        TestKind::SimilarName => {
            let (shorter, [x_words, y_words]) = (x.chars().count().min(y.chars().count()), word_sets());
            (shorter >= 3 && (x.starts_with(y) || y.starts_with(x)))
                || x_words.intersection(&y_words).any(|word| word.chars().count() >= 3)
                || (!cologne(x).is_empty() && cologne(x) == cologne(y))
                || (shorter >= 5 && strsim::damerau_levenshtein(x, y) <= 2)
        }
        TestKind::NameVariant => {
            strsim::damerau_levenshtein(x, y) <= 1
                || x.replace(' ', "") == y.replace(' ', "")
                || (words(x).next().is_some() && main_words(x) == main_words(y))
        }
        TestKind::SimilarWord => {
            let [x_words, y_words] = both.map(|text| [vec![text.replace(' ', "")], main_words(text)].concat());
            holds(Test { kind: TestKind::NameVariant, limit }, x, y)
                || x_words.iter().any(|x| y_words.iter().any(|y| are_similar_words(x, y)))
        }
        TestKind::Alias => {
            let is_listed = |x: &str, y: &str| ALIASES.contains(&[x, y]) || ALIASES.contains(&[y, x]);
            let [x, y] = both.map(|text| words(text).collect::<Vec<&str>>());
            (x != y && x.len() == y.len() && x.iter().zip(&y).all(|(x, y)| x == y || is_listed(x, y)))
                || is_listed(&x.join(" "), &y.join(" "))
        }
        TestKind::PartialDate => {
            let [x, y] = both.map(parts_without_century);
            x.len().min(y.len()) >= count && (x.starts_with(&y) || y.starts_with(&x))
        }
        TestKind::Prefix => matches!(characters(), [x, y] if x.len().min(y.len()) >= count && x[..count] == y[..count]),
        TestKind::AllButLast => {
            let [x, y] = characters();
            x.len().min(y.len()) > count && x[..x.len() - count] == y[..y.len() - count]
        }
        TestKind::SameWords => matches!(word_sets(), [x, y] if !x.is_empty() && x == y),
        TestKind::ContainedWords => {
            matches!(word_sets(), [x, y] if !x.is_disjoint(&y) && (x.is_subset(&y) || y.is_subset(&x)))
        }
        TestKind::SharedWord => matches!(word_sets(), [x, y] if !x.is_disjoint(&y)),
        TestKind::DateTypo => {
            let [x, y] = both.map(|text| if date_parts(text).is_some() { &text[..10] } else { text });
            let differences = x.chars().zip(y.chars()).filter(|(x, y)| x != y).count();
            (x.chars().count() == y.chars().count() && differences <= 1)
                || date_parts(x).is_some_and(|[year, month, day]| date_parts(y) == Some([year, day, month]))
        }
        TestKind::Days => is_within(both.map(days_since_1970)),
        TestKind::Difference => is_within(both.map(|text| text.parse().ok().filter(|number: &f64| number.is_finite()))),
        TestKind::SameUser => {
            matches!(both.map(|text| text.split_once('@')), [Some((x, _)), Some((y, _))] if x == y && !x.is_empty())
        }
        TestKind::Kilometres => haversine_km(x, y).is_some_and(|distance| distance <= limit),
        TestKind::Overlap => {
            let [x, y] = both.map(|text| text.split(SEPARATOR).collect::<BTreeSet<&str>>());
            x.intersection(&y).count() >= count
        }
    }
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn main_words(name: &str) -> Vec<String> {
    let has_others = words(name).any(|word| word != PARTICLE);
    let mut main: Vec<String> =
        words(name).filter(|&word| word != PARTICLE || !has_others).map(str::to_owned).collect();
    main.sort();
    main
}

fn are_similar_words(x: &str, y: &str) -> bool {
    let (lengths, edits) = ([x, y].map(|word| word.chars().count()), strsim::damerau_levenshtein(x, y));
    let (shorter, longer) = (lengths[0].min(lengths[1]), lengths[0].max(lengths[1]));
    let sounds = |word: &str| {
        let has_sound = word.chars().all(|letter| letter.is_ascii_lowercase());
        let codes = has_sound.then(|| DoubleMetaphone::new(Some(99)).double_metaphone(word));
        codes.iter().flat_map(|codes| [codes.primary(), codes.alternate()]).collect::<BTreeSet<String>>()
    };
    edits == 0
        || (shorter >= 3 && (edits == 1 || x.starts_with(y) || y.starts_with(x)))
        || (shorter >= 5 && edits == 2)
        || (2 * edits <= longer && !sounds(x).is_disjoint(&sounds(y)))
}

fn parts_without_century(date: &str) -> Vec<&str> {
    let shape = date.replace(|character: char| character.is_ascii_digit(), "0");
    if ["0000", "0000-00", "0000-00-00"].contains(&&shape[..]) { date[2..].split('-').collect() } else { Vec::new() }
}

/// The random values have no accent but that of `é`.
pub fn trigrams(text: &str) -> BTreeSet<[char; 3]> {
    let padded = words(text).map(|word| format!("  {} ", word.replace('é', "e")).chars().collect::<Vec<char>>());
    padded.flat_map(|word| word.windows(3).map(|gram| [gram[0], gram[1], gram[2]]).collect::<Vec<_>>()).collect()
}

fn date_parts(text: &str) -> Option<[u32; 3]> {
    let parts = text.get(..10)?.split('-').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>()?;
    parts.try_into().ok()
}

/// An impossible day, such as 31 April, runs over into the next month.
fn days_since_1970(text: &str) -> Option<f64> {
    let [year, month, day] = date_parts(text)?;
    let first = NaiveDate::from_ymd_opt(year as i32, month, 1)?;
    Some((first - NaiveDate::default()).num_days() as f64 + f64::from(day))
}

fn haversine_km(x: &str, y: &str) -> Option<f64> {
    let radians = |text: &str| {
        let (latitude, longitude) = text.split_once(SEPARATOR)?;
        Some([latitude.parse::<f64>().ok()?, longitude.parse().ok()?].map(f64::to_radians))
    };
    let (x, y) = (radians(x)?, radians(y)?);
    let haversine = |angle: f64| (angle / 2.0).sin().powi(2);
    Some(2.0 * 6371.0 * (haversine(x[0] - y[0]) + x[0].cos() * y[0].cos() * haversine(x[1] - y[1])).sqrt().asin())
}

// The values are drawn from few choices, so that many pairs of them are close.

pub fn random_word(random: &mut Rng) -> String {
    (0..random.usize(2..7)).map(|_| pick(random, &['a', 'k', 'm', 'é', '@'])).collect()
}

pub fn random_phrase(random: &mut Rng) -> String {
    let word = |random: &mut Rng| {
        if random.bool() { random_word(random) } else { pick(random, &["ak", "mam", "kaka", PARTICLE]).to_owned() }
    };
    (0..random.usize(1..4)).map(|_| word(random)).collect::<Vec<_>>().join(" ")
}

pub fn random_date(random: &mut Rng) -> String {
    let time = pick(random, &["", "", "", "t10:30"]);
    let (year, day) = (pick(random, &[1900, 1900, 1900, 2000]) + random.u16(60..75), pick(random, &[1, 2, 3, 4, 31]));
    let date = format!("{year}-{:02}-{day:02}{time}", random.u8(1..5));
    if random.u8(..5) == 0 { date[..pick(random, &[4, 7])].to_owned() } else { date }
}

pub fn random_number(random: &mut Rng) -> String {
    (f64::from(random.i32(-40..40)) / pick(random, &[2.0, 10.0])).to_string()
}
