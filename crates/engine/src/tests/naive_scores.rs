//! The weight of each pair of rows according to the manual. It shares no code with the scorer.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::naive_levels::{holds, trigrams, words};
use super::random_links::{LIST, Row, WORD};
use crate::link::measure::SEPARATOR;
use crate::link::model::{Comparison, Frequency, Model, Reading, TestKind};

pub fn score_of(bits: f64) -> i64 {
    (bits * 65536.0).round() as i64
}

/// The distinct values that a comparison reads from a row: one, or one for each element of a list.
fn values(comparison: &Comparison, row: &Row) -> BTreeSet<String> {
    let columns = comparison.columns.iter().map(|names| names[0][1..].parse::<usize>().unwrap());
    let is_list = |&column: &usize| {
        comparison.reading != Reading::List && (column == LIST || comparison.cleaning.split.is_some())
    };
    let Some((column, list)) = columns.filter(is_list).find_map(|column| Some((column, row[column].as_ref()?))) else {
        return value(comparison, row).into_iter().collect();
    };
    let with_element = |element: &str| {
        let mut row = row.clone();
        row[column] = Some(element.to_owned()).filter(|element| !element.is_empty());
        value(comparison, &row)
    };
    list.split(' ').filter_map(with_element).collect()
}

fn value(comparison: &Comparison, row: &Row) -> Option<String> {
    let cells = || comparison.columns.iter().map(|names| row[names[0][1..].parse::<usize>().unwrap()].clone());
    let parts: Vec<String> = match comparison.reading {
        Reading::List => cells().next()??.split(' ').map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect(),
        Reading::Parts if cells().any(|cell| cell.is_some()) => cells().map(Option::unwrap_or_default).collect(),
        Reading::AnyDate => vec![cells().next()??.chars().take(10).collect()],
        Reading::Numbers => {
            cells().flatten().flat_map(|cell| numbers(&cell)).collect::<BTreeSet<_>>().into_iter().collect()
        }
        _ => cells().collect::<Option<_>>()?,
    };
    (!parts.is_empty()).then(|| parts.join(&SEPARATOR.to_string()))
}

fn numbers(text: &str) -> Vec<String> {
    let digits = text.split(|character: char| !character.is_ascii_digit()).filter_map(|run| run.parse::<u64>().ok());
    let letters = text.split(|character: char| !character.is_alphabetic()).filter(|run| run.chars().count() == 1);
    digits.map(|number| number.to_string()).chain(letters.map(str::to_owned)).collect()
}

fn tokens(kind: TestKind, text: &str) -> BTreeSet<String> {
    match kind {
        TestKind::WordCosine => words(text).map(str::to_owned).collect(),
        _ => trigrams(&text.replace(['-', '.'], "")).into_iter().map(String::from_iter).collect(),
    }
}

/// The level, the closeness, the rarity and the weight of two values. The greatest is the best pair of two lists.
type Outcome = (Reverse<usize>, f64, f64, f64);

/// One comparison, with what it counts on the right side.
struct Weigher<'a> {
    comparison: &'a Comparison,
    /// Each distinct right value has its number of rows here, and its tokens if the comparison goes by a cosine.
    values: BTreeMap<String, (f64, BTreeSet<String>)>,
    present: f64,
    values_with_token: BTreeMap<String, f64>,
}

impl<'a> Weigher<'a> {
    fn new(comparison: &'a Comparison, right: &[BTreeSet<String>]) -> Self {
        let present = right.iter().filter(|values| !values.is_empty()).count() as f64;
        let mut weigher = Self { comparison, values: BTreeMap::new(), present, values_with_token: BTreeMap::new() };
        for value in right.iter().flatten() {
            let tokens = weigher.tokens(value);
            weigher.values.entry(value.clone()).or_insert((0.0, tokens)).0 += 1.0;
        }
        for token in weigher.values.values().flat_map(|(_, tokens)| tokens) {
            *weigher.values_with_token.entry(token.clone()).or_default() += 1.0;
        }
        weigher
    }

    fn cosine_kind(&self) -> Option<TestKind> {
        let mut kinds = self.comparison.levels.iter().map(|level| level.test.kind);
        kinds.find(|kind| matches!(kind, TestKind::GramCosine | TestKind::WordCosine))
    }

    fn tokens(&self, text: &str) -> BTreeSet<String> {
        self.cosine_kind().map_or(BTreeSet::new(), |kind| tokens(kind, text))
    }

    fn share(&self, value: &str) -> f64 {
        let counted = self.values.get(value).map_or(1.0 / (self.present + 1.0), |(rows, _)| rows / self.present);
        let learned = self.comparison.rarity.and_then(|rarity| Some((rarity.rows? as f64, rarity.typical_share)));
        let counted = learned.filter(|(rows, _)| *rows > self.present).map_or(counted, |(rows, typical_share)| {
            let (holders, lacking) = (counted * self.present, 1.0 - self.present / rows);
            (holders - lacking * holders.min(2.0) + lacking) / (self.present + lacking / typical_share)
        });
        match (self.comparison.reading, value.len()) {
            (Reading::AnyDate, 4) => counted.max(1.0 / 80.0),
            (Reading::AnyDate, 7) => counted.max(1.0 / 960.0),
            _ => counted,
        }
    }

    fn cosine(&self, x: &BTreeSet<String>, y: &BTreeSet<String>) -> f64 {
        let square = |token: &String| {
            let holders = self.values_with_token.get(token).copied().unwrap_or(0.0);
            (16.0 * (((self.values.len() as f64 + 1.0) / (holders + 1.0)).ln() + 1.0).powi(2)).round()
        };
        let [x_square, y_square] = [x, y].map(|tokens| tokens.iter().map(square).sum::<f64>());
        x.intersection(y).map(square).sum::<f64>() / (x_square * y_square).sqrt().max(1.0)
    }

    fn level_bits(&self, level: usize) -> f64 {
        let level = &self.comparison.levels[level];
        level.weight.unwrap_or((level.m.unwrap() / level.u.unwrap()).log2())
    }

    /// What the commoner of two values adds by its rarity. The scorer holds that in 32 bits.
    fn rarity_bits(&self, x: &str, y: &str) -> f64 {
        let share = self.share(x).max(self.share(y));
        self.comparison
            .rarity
            .map_or(0.0, |rarity| rarity.factor * f64::from((rarity.typical_share / share).log2() as f32))
    }

    fn agreement_u(&self, x: &str) -> f64 {
        let exact = &self.comparison.levels[0];
        if self.comparison.frequency == Frequency::Off { exact.u.unwrap() } else { self.share(x) }.min(exact.m.unwrap())
    }

    fn equal(&self, x: &str) -> Outcome {
        let bits = match self.comparison.levels[0].weight {
            Some(bits) => (bits + self.rarity_bits(x, x)).max(bits.min(0.0)),
            None => (self.comparison.levels[0].m.unwrap() / self.agreement_u(x)).log2(),
        };
        (Reverse(0), 0.0, self.rarity_bits(x, x), bits)
    }

    fn different(&self, (x, x_tokens): (&str, &BTreeSet<String>), y: &str, has_moved: bool) -> Outcome {
        let (levels, last) = (&self.comparison.levels, self.comparison.levels.len() - 1);
        let alike = |bits: f64| (bits + self.rarity_bits(x, y).min(0.0)).max(bits.min(self.level_bits(last)));
        let has_aliases = levels[1].test.kind == TestKind::Alias;
        if self.cosine_kind().is_some() && !(has_aliases && holds(levels[1].test, x, y)) {
            let cosine = self.cosine(x_tokens, &self.values[y].1);
            let first = 1 + usize::from(has_aliases);
            let limit = |level: usize| if level < first { 1.0 } else { levels[level].test.limit };
            let level = (first..=last).find(|&level| cosine >= limit(level)).unwrap();
            let way =
                if cosine == limit(level) { 0.0 } else { (cosine - limit(level)) / (limit(level - 1) - limit(level)) };
            let way = f64::from(way as f32);
            let bits = self.level_bits(level) + way * (self.level_bits(level - 1) - self.level_bits(level));
            return (Reverse(level), way, if cosine > 0.0 { self.rarity_bits(x, y) } else { 0.0 }, alike(bits));
        }
        let level = levels
            .iter()
            .position(|level| (has_moved && level.test.kind == TestKind::Moved) || holds(level.test, x, y));
        let (m, u) = (levels[last].m.unwrap(), levels[last].u.unwrap());
        let level = level.unwrap();
        let bits = match self.comparison.frequency {
            _ if last > 1 || levels[0].weight.is_some() => alike(self.level_bits(level)),
            Frequency::Both => (m / (1.0 - self.agreement_u(x))).log2(),
            // Without levels in between, disagreement never speaks for a match.
            _ => (m / u.max(m)).log2(),
        };
        (Reverse(level), 0.0, if level < last { self.rarity_bits(x, y) } else { 0.0 }, bits)
    }
}

/// One comparison's score for each left row and each right row.
fn comparison_scores(comparison: &Comparison, left: &[Row], right: &[Row]) -> Vec<Vec<i64>> {
    let right_values: Vec<BTreeSet<String>> = right.iter().map(|row| values(comparison, row)).collect();
    let weigher = Weigher::new(comparison, &right_values);
    let of_row = |row: &Row| {
        let own: Vec<_> = values(comparison, row).into_iter().map(|x| (weigher.tokens(&x), x)).collect();
        let outcome = |(tokens, x): &(_, String), y: &String| {
            if y == x { weigher.equal(x) } else { weigher.different((x, tokens), y, row[WORD].as_ref() == Some(y)) }
        };
        let score = |others: &BTreeSet<String>| {
            let all = own.iter().flat_map(|x| others.iter().map(move |y| outcome(x, y)));
            all.max_by(|a, b| a.partial_cmp(b).unwrap()).map_or(0, |(.., bits)| score_of(bits))
        };
        right_values.iter().map(score).collect()
    };
    left.iter().map(of_row).collect()
}

/// The score of each left row with each right row.
pub fn pair_scores(model: &Model, left: &[Row], right: &[Row]) -> Vec<Vec<i64>> {
    let own: Vec<_> = model.comparisons.iter().map(|comparison| comparison_scores(comparison, left, right)).collect();
    let after_implications = |index: usize, l: usize, r: usize| {
        let mut score = own[index][l][r];
        for implication in &model.comparisons[index].implied_by {
            let source: usize = implication.field[1..].parse().unwrap();
            let (implied, implying, keeps) = (own[index][l][r], own[source][l][r], score_of(implication.keeps));
            if source != index && implying > 0 && implied > keeps {
                score = score.min((implied - implying).max(keeps));
            }
        }
        score
    };
    let total = |l: usize, r: usize| (0..own.len()).map(|index| after_implications(index, l, r)).sum();
    (0..left.len()).map(|l| (0..right.len()).map(|r| total(l, r)).collect()).collect()
}
