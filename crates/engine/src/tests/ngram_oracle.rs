//! Text matching against a nested loop that follows the manual.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use arrow::array::{ListBuilder, StringBuilder};
use fastrand::Rng;

use super::naive_ranking::{Pair, rank};
use super::support::{BACKENDS, Selection, Table, assert_same_rows, device_memory, pick, random_keys, run};
use crate::ngram::{Aggregate, Coefficient, NgramMatch};
use crate::text::{FilterForm, Padding, Tokenizer};

struct Case {
    sides: [Vec<Vec<String>>; 2],
    keys: [Vec<i64>; 2],
    /// Whether the texts are Bloom filters, written in 0 and 1.
    are_filters: bool,
    n: usize,
    coefficient: Coefficient,
    idf: bool,
    aggregate: Aggregate,
    padding: Padding,
    threshold: f64,
    selection: Selection,
}

impl Case {
    fn random(random: &mut Rng) -> Self {
        // The large alphabet has more grams than the filter has bit rows, and long texts need its long counter.
        let alphabet: Vec<char> = pick(random, &["abc", "abcdeж", "abcdefghijklmnopqrstuvwxyz北京"]).chars().collect();
        let (right_rows, most_words) = pick(random, &[(3, 3), (60, 3), (60, 3), (20, 50), (700, 4)]);
        let words: Vec<String> =
            (0..right_rows + 5).map(|_| (0..random.usize(1..8)).map(|_| pick(random, &alphabet)).collect()).collect();
        let word = |random: &mut Rng| words[random.usize(..words.len())].clone();
        let pool: Vec<Vec<String>> =
            (0..right_rows).map(|_| (0..random.usize(..=most_words)).map(|_| word(random)).collect()).collect();
        let text = |random: &mut Rng| {
            let mut words = pool[random.usize(..pool.len())].clone();
            match random.u8(..6) {
                0 => random.shuffle(&mut words),
                1 => words.push(word(random)),
                2 => words.truncate(words.len() * 3 / 4),
                3 => return words.join(" ").to_uppercase(),
                4 => return words.join("-"),
                _ => {}
            }
            words.join(" ")
        };
        let sides = [25, right_rows]
            .map(|rows| (0..rows).map(|_| (0..random.usize(..4)).map(|_| text(random)).collect()).collect());
        Self {
            keys: [random_keys(random, 25), random_keys(random, right_rows)],
            sides,
            are_filters: false,
            n: pick(random, &[1, 2, 3, 3, 4, 5]),
            coefficient: pick(random, &[Coefficient::Dice, Coefficient::Jaccard, Coefficient::Cosine]),
            idf: random.u8(..3) == 0,
            aggregate: pick(random, &[Aggregate::Max, Aggregate::Max, Aggregate::Average]),
            padding: pick(random, &[Padding::Words, Padding::Ends, Padding::None]),
            threshold: pick(random, &[0.05, 0.25, 0.5, 0.6, 0.8, 1.0]),
            selection: Selection::random(random, 7),
        }
    }

    /// The lengths need each of the filter's three counters, and more bit rows than texts get.
    fn of_filters(random: &mut Rng) -> Self {
        let (case, bits) = (Self::random(random), pick(random, &[9, 100, 500, 2100]));
        let rows = case.sides[1].len().min(if bits > 100 { 40 } else { 700 });
        let pool = Vec::from_iter((0..5).map(|_| Vec::from_iter((0..bits).map(|_| random.bool()))));
        let mut filter = || {
            let (like, changes) = (&pool[random.usize(..pool.len())], pick(random, &[0.0, 0.02, 0.2]));
            String::from_iter(
                (0..bits).map(|bit| if bit == 0 || like[bit] != (random.f64() < changes) { '1' } else { '0' }),
            )
        };
        let sides = [25, rows]
            .map(|rows| (0..rows).map(|row| (0..[1, 1, 2, 0][row % 4]).map(|_| filter()).collect()).collect());
        let keys = [case.keys[0].clone(), case.keys[1][..rows].to_vec()];
        Self { sides, keys, are_filters: true, idf: false, ..case }
    }

    fn tables(&self) -> [Table; 2] {
        [0, 1].map(|side| {
            let mut names = ListBuilder::new(StringBuilder::new());
            self.sides[side].iter().for_each(|texts| names.append_value(texts.iter().map(Some)));
            Table { keys: self.keys[side].clone(), columns: vec![Arc::new(names.finish())] }
        })
    }

    fn operator(&self) -> NgramMatch {
        let Self { n, padding, threshold, coefficient, idf, aggregate, .. } = *self;
        let tokenizer = Tokenizer { n, padding, ..Tokenizer::default() };
        NgramMatch {
            tokenizer,
            filters: self.are_filters.then_some([FilterForm::Text; 2]),
            threshold,
            coefficient,
            idf,
            aggregate,
            returns_texts: true,
        }
    }

    fn grams(&self, normalised: &str) -> BTreeSet<Vec<char>> {
        if self.are_filters {
            return normalised.match_indices('1').map(|(bit, _)| bit.to_string().chars().collect()).collect();
        }
        let pad = " ".repeat(self.n - 1);
        let pieces = match self.padding {
            Padding::Words => normalised.split(' ').map(|word| format!("{pad}{word} ")).collect(),
            Padding::Ends => vec![format!("{pad}{normalised}{pad}")],
            _ => vec![normalised.to_owned()],
        };
        let windows =
            |piece: Vec<char>| piece.windows(self.n.min(piece.len())).map(<[char]>::to_vec).collect::<Vec<_>>();
        pieces.iter().flat_map(|piece| windows(piece.chars().collect())).collect()
    }

    fn expected(&self) -> Vec<String> {
        let normalise = |text: &str| text.to_lowercase().replace('-', " ");
        let distinct: BTreeSet<String> =
            self.sides.iter().flatten().flatten().filter(|text| !text.is_empty()).map(|text| normalise(text)).collect();
        let mut holders: HashMap<Vec<char>, (usize, f64)> = HashMap::new();
        for gram in distinct.iter().flat_map(|text| self.grams(text)) {
            let number = holders.len();
            holders.entry(gram).or_insert((number, 0.0)).1 += 1.0;
        }
        // Each gram's IDF weight is rounded to 1/4096.
        let weighted = |gram: Vec<char>| {
            let (number, holders) = holders[&gram];
            let idf = 1.0 + ((1.0 + distinct.len() as f64) / (1.0 + holders)).ln();
            (number, if self.idf { (idf * idf * 4096.0).round() as u128 } else { 1 })
        };
        let with_grams = |texts: &'_ Vec<String>| -> Vec<(String, BTreeSet<(usize, u128)>)> {
            let texts = texts.iter().filter(|text| !text.is_empty());
            texts.map(|text| (text.clone(), self.grams(&normalise(text)).into_iter().map(weighted).collect())).collect()
        };
        let [left, right] = self.sides.each_ref().map(|rows| rows.iter().map(with_grams).collect::<Vec<_>>());
        let similarity = |x: &BTreeSet<(usize, u128)>, y: &BTreeSet<(usize, u128)>| {
            let both: u128 = x.intersection(y).map(|gram| gram.1).sum();
            let [x, y] = [x, y].map(|set| set.iter().map(|gram| gram.1).sum::<u128>());
            match self.coefficient {
                Coefficient::Dice => 2.0 * both as f64 / (x + y) as f64,
                Coefficient::Jaccard => both as f64 / (x + y - both) as f64,
                _ => both as f64 / ((x * y) as f64).sqrt(),
            }
        };
        // Equal fractions may differ in their last bits here.
        let settled = |similarity: f64| (similarity * 1e12).round() / 1e12;

        let (mut pairs, mut best_texts) = (Vec::new(), HashMap::new());
        for (l, r) in (0..left.len())
            .flat_map(|l| (0..right.len()).map(move |r| (l, r)))
            .filter(|(l, r)| (l + r) % self.selection.modulus == 0)
        {
            let all: Vec<_> =
                left[l].iter().flat_map(|x| right[r].iter().map(|y| (similarity(&x.1, &y.1), &x.0, &y.0))).collect();
            let Some(&best) =
                all.iter().reduce(|best, other| if settled(other.0) > settled(best.0) { other } else { best })
            else {
                continue;
            };
            let value = settled(if self.aggregate == Aggregate::Max {
                best.0
            } else {
                all.iter().map(|pair| pair.0).sum::<f64>() / all.len() as f64
            });
            let is_same_as_written = value == 1.0 && all.iter().any(|(_, x, y)| x.to_lowercase() == y.to_lowercase());
            pairs.extend((value >= self.threshold).then_some(Pair {
                left: l,
                right: r,
                score: (value, is_same_as_written),
            }));
            best_texts.insert((l, r), (best.1, best.2));
        }
        let ranked = rank(pairs, [&self.keys[0], &self.keys[1]], self.selection.top_k, self.selection.one_to_one);
        let unmatched = (0..left.len()).filter(|&row| ranked.iter().all(|(pair, ..)| pair.left != row));
        let mut rows: Vec<String> = unmatched.map(|row| format!("{row} - - - - - -")).collect();
        for (Pair { left, right, score }, rank, tied) in ranked {
            let (x, y) = best_texts[&(left, right)];
            rows.push(format!("{left} {right} {} {rank} {tied} {x} {y}", (score.0 * 999_983.0) as i64));
        }
        rows.sort();
        rows
    }
}

#[test]
fn every_backend_equals_a_nested_loop() {
    for seed in 0..150 {
        let random = &mut Rng::with_seed(seed);
        let case = if seed < 120 { Case::random(random) } else { Case::of_filters(random) };
        let (tables, expected) = (case.tables(), case.expected());
        for backend in BACKENDS {
            let answer = run(&case.operator(), tables.each_ref(), case.selection, backend, device_memory(random));
            let found = answer.spelled(&["similarity", "match_rank", "tied", "matched_a", "matched_b"], 999_983.0);
            assert_same_rows(&found, &expected, &format!("seed {seed}, {backend:?}"));
        }
    }
}
