//! Keeps correlated columns from counting twice.
//!
//! Strangers who share a postcode also share the city, and those who share an address often share the
//! surname. Adding up such weights overrates neighbours, until learning settles on "same household"
//! instead of "same person". So what one column implies about another is found here, and taken out.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::training_data::TrainingData;
use crate::error::Result;
use crate::link::model::Model;
use crate::link::sample::{Purpose, priority};

/// Fewer pairs of strangers show nothing for sure.
const MIN_PAIRS: usize = 30;
/// One column implies another if it makes this share of strangers close there.
const MIN_SHARE: f64 = 0.5;
/// An implication that is worth fewer bits than this is noise.
const MIN_BITS: f64 = 0.75;
/// A level that holds for more strangers than this is a disagreement.
const COMMON_LEVEL: f64 = 0.02;

/// Strangers who agree in the comparison `source` are mostly close in `implied` too.
#[derive(Clone, Copy, Debug)]
pub struct Implied {
    pub source: usize,
    pub implied: usize,
    /// The bits that closeness in `implied` is still worth then.
    pub keeps: f64,
}

/// Pairs of right rows that agree on one attribute, and are different people.
struct Strangers {
    /// For each pair, the level of each comparison.
    levels: Vec<Vec<Option<usize>>>,
    /// The share of the rows that have such a partner.
    coverage: f64,
}

impl Strangers {
    /// The share of the pairs whose level in a comparison is at most `level`.
    fn share(&self, attribute: usize, level: usize) -> f64 {
        let levels = || self.levels.iter().filter_map(|levels| levels[attribute]);
        let count = levels().count();
        if count < MIN_PAIRS { 0.0 } else { levels().filter(|&found| found <= level).count() as f64 / count as f64 }
    }
}

/// Finds the implications between the `learned` comparisons. The model must have every `u`.
pub fn find_implications(data: &TrainingData<'_>, model: &Model, learned: &[usize]) -> Result<Vec<Implied>> {
    let count = model.comparisons.len();
    let agreeing: Vec<Agreeing> = (0..count).into_par_iter().map(|attribute| Agreeing::draw(data, attribute)).collect();
    let right =
        data.sample_of_right(agreeing.iter().flat_map(|own| own.pairs.as_flattened()).copied().collect(), model)?;
    let grade = right.scorer.grades_among_right_rows(&data.context.memory)?;
    let levels_of = |rows: [u32; 2]| {
        let places = rows.map(|row| right.place(row));
        let level = |attribute| data.cancel.check().ok().and_then(|()| grade(attribute, places));
        (0..count).map(|attribute| Some(level(attribute)?.level.into())).collect()
    };
    let strangers: Vec<Strangers> = agreeing.par_iter().map(|own| own.strangers(&levels_of, model)).collect();
    data.cancel.check()?;

    // This gives the bits that closeness in `other` is still worth once `source` agrees, if `source` implies it.
    // A few shared values, such as a recurring title, say little about all the others, so the coverage counts too.
    let bits_left = |source: usize, other: usize| {
        let (strangers, mut usual) = (&strangers[source], 0.0);
        model.comparisons[other].levels.iter().enumerate().find_map(|(level, chances)| {
            usual += chances.u.unwrap_or(1.0);
            let share = strangers.share(other, level);
            (share >= MIN_SHARE && (share * strangers.coverage / usual).log2() >= MIN_BITS)
                .then(|| (1.0 / (share * strangers.coverage)).log2())
        })
    };
    let mut finest_first = learned.to_vec();
    finest_first.sort_by(|&a, &b| {
        model.comparisons[a].levels[0].u.partial_cmp(&model.comparisons[b].levels[0].u).unwrap_or(Ordering::Equal)
    });
    let mut found = Vec::new();
    for (place, &finer) in finest_first.iter().enumerate() {
        // What two comparisons of one column have in common is dealt with by sharing out their weight.
        let is_apart = |&&other: &&usize| !model.comparisons[finer].shares_a_column_with(&model.comparisons[other]);
        for &coarser in finest_first[place + 1..].iter().filter(is_apart) {
            let either_way = [(finer, coarser), (coarser, finer)].into_iter();
            let implication = |(source, implied)| Some(Implied { source, implied, keeps: bits_left(source, implied)? });
            found.extend(either_way.filter_map(implication).take(1));
        }
    }
    Ok(found)
}

/// Pairs of right rows that agree on one attribute.
struct Agreeing {
    pairs: Vec<[u32; 2]>,
    /// The number of rows for which a partner was looked for.
    rows: usize,
}

impl Agreeing {
    fn draw(data: &TrainingData<'_>, attribute: usize) -> Self {
        let (right, hashes) = (&data.inputs.right.codes, &data.hashes.right);
        let codes = right.column(attribute);
        let rows = data.right_rows_with(attribute);
        // For each sampled value, the two rows with the smallest priorities are kept. One may be the sampled row itself.
        let (mut partners, mut place_of_code) = (Vec::new(), vec![None; right.dictionaries[attribute].len()]);
        for &row in &rows {
            place_of_code[codes[row as usize] as usize] = Some(partners.len() as u16);
            partners.push([(u64::MAX, row); 2]);
        }
        for (row, &code) in (0..).zip(codes) {
            if let Some(place) = place_of_code[code as usize] {
                let (own, two) =
                    ((priority(hashes[row as usize], Purpose::Partners), row), &mut partners[usize::from(place)]);
                if own < two[1] {
                    *two = [own.min(two[0]), own.max(two[0])];
                }
            }
        }
        let pair = |&row: &u32| {
            let two = partners[usize::from(place_of_code[codes[row as usize] as usize]?)];
            Some([row, two.iter().find(|partner| partner.1 != row)?.1])
        };
        Self { pairs: rows.iter().filter_map(pair).collect(), rows: rows.len() }
    }

    /// Keeps the pairs that look like different people. If most look like one person, the rest probably are too, and
    /// none is kept.
    fn strangers(&self, levels_of: &impl Fn([u32; 2]) -> Vec<Option<usize>>, model: &Model) -> Strangers {
        let count = model.comparisons.len();
        let mut levels: Vec<Vec<Option<usize>>> = self.pairs.iter().copied().map(levels_of).collect();

        let differs = |levels: &[Option<usize>], other: usize| {
            levels[other]
                .is_some_and(|level| level > 0 && model.comparisons[other].levels[level].u > Some(COMMON_LEVEL))
        };
        // Errors strike any column, but the people of one household all differ in the same name. Other columns tell
        // less, because the rows of one person may well differ in their dates and titles.
        let names = (0..count).filter(|&other| model.comparisons[other].is_of_names());
        match names.max_by_key(|&name| levels.iter().filter(|levels| differs(levels, name)).count()) {
            Some(name) => levels.retain(|levels| differs(levels, name)),
            None => {
                let min_differences = if count <= 3 { 1 } else { (count / 3).clamp(2, 3) };
                levels.retain(|levels| (0..count).filter(|&other| differs(levels, other)).count() >= min_differences);
            }
        }
        if 2 * levels.len() < self.pairs.len() {
            levels.clear();
        }
        Strangers { coverage: levels.len() as f64 / self.rows.max(1) as f64, levels }
    }
}
