//! For some left rows, the right side's values that are near theirs. With these lists a search can
//! look up a typing error like an agreement, instead of assuming one in every row.

use std::sync::Arc;

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::error::Result;
use crate::prl::dictionary::Dictionary;
use crate::prl::left::LeftRows;
use crate::prl::model::TestKind;
use crate::prl::scoring::Scoring;
use crate::run::Cancel;

/// The different values that reach a tight level with one left value, or have moved.
#[derive(Clone)]
pub struct Near {
    /// Ascending codes, each with its weight.
    pub values: Vec<(u32, i32)>,
    pub best_weight: i32,
    /// The most that a different value weighs that is not listed.
    pub loose_weight: i32,
    /// The share of all right rows that hold a listed value.
    pub share: f32,
}

impl Near {
    fn new(values: Vec<(u32, i32)>, loose_weight: i32, dictionary: &Dictionary, right_rows: usize) -> Self {
        let rows: u64 = values.iter().map(|&(code, _)| u64::from(dictionary.count(code))).sum();
        let best_weight = values.iter().map(|&(_, weight)| weight).max().unwrap_or(loose_weight);
        Self { values, best_weight, loose_weight, share: rows as f32 / right_rows as f32 }
    }

    #[inline]
    pub fn weight_of(&self, code: u32) -> Option<i32> {
        self.values.binary_search_by_key(&code, |&(code, _)| code).ok().map(|index| self.values[index].1)
    }
}

#[derive(Default)]
pub struct Neighbourhoods {
    /// For each row, one for each attribute.
    lists: Vec<Option<Arc<Near>>>,
    attributes: usize,
}

impl Neighbourhoods {
    /// A row that is `None` gets no lists. It must not be called from the thread pool.
    pub fn find(scoring: &Scoring, left: &LeftRows, rows: &[Option<u32>], cancel: &Cancel) -> Result<Self> {
        let right = &scoring.right;
        let mut all = Self::default();
        for (attribute, judge) in scoring.judges.iter().enumerate().filter(|(_, judge)| judge.has_neighbours()) {
            let mut place_of: HashMap<u32, usize> = HashMap::new();
            let mut examples = Vec::new();
            let mut place = |row: u32| {
                let value = Some(left.value_index(row, attribute)).filter(|&value| value != 0)?;
                Some((
                    row,
                    *place_of.entry(value).or_insert_with(|| {
                        examples.push(row);
                        examples.len() - 1
                    }),
                ))
            };
            let places: Vec<Option<(u32, usize)>> = rows.iter().map(|&row| place(row?)).collect();
            if examples.is_empty() {
                continue;
            }
            let shared = find_for_values(scoring, left, attribute, &examples, cancel)?;

            let dictionary = &right.dictionaries[attribute];
            let with_moved = |row: u32, near: &Arc<Near>| {
                let mut moved = left.moved_codes(row, attribute).peekable();
                if moved.peek().is_none() {
                    return Arc::clone(near);
                }
                // Sorting is stable, so a moved value's own weight survives.
                let mut values: Vec<(u32, i32)> =
                    moved.map(|code| (code, scoring.verdict(left, row, attribute, code).weight)).collect();
                values.extend(&near.values);
                values.sort_by_key(|&(code, _)| code);
                values.dedup_by_key(|&mut (code, _)| code);
                Arc::new(Near::new(values, judge.loose_weight, dictionary, right.len))
            };
            all.attributes = right.attributes();
            all.lists.resize(rows.len() * all.attributes, None);
            all.lists.par_chunks_mut(all.attributes).zip(places).for_each(|(lists, place)| {
                lists[attribute] = place.map(|(row, place)| with_moved(row, &shared[place]));
            });
        }
        Ok(all)
    }

    /// By attribute, for the row at this place in the list. It may be empty.
    #[inline]
    pub fn of(&self, place: u32) -> &[Option<Arc<Near>>] {
        &self.lists[place as usize * self.attributes..][..self.attributes]
    }
}

/// One list for the value of each example row.
fn find_for_values(
    scoring: &Scoring,
    left: &LeftRows,
    attribute: usize,
    examples: &[u32],
    cancel: &Cancel,
) -> Result<Vec<Arc<Near>>> {
    let (judge, dictionary) = (&scoring.judges[attribute], &scoring.right.dictionaries[attribute]);
    let texts: Vec<&str> = examples.iter().map(|&row| left.value(row, attribute).text).collect();
    let mut candidates = vec![Vec::new(); examples.len()];
    let tests = judge.tight_tests();
    for (index, test) in tests.iter().enumerate().filter(|(_, test)| test.kind != TestKind::Moved) {
        // A looser threshold finds the values of a stricter one too.
        let is_covered =
            tests[index + 1..].iter().any(|later| later.kind == test.kind && later.is_at_least_as_loose_as(test));
        if !is_covered {
            cancel.check()?;
            dictionary.finders.of(*test, dictionary.texts(), &scoring.run, cancel)?.find(
                &texts,
                &mut candidates,
                cancel,
            )?;
        }
    }
    let verify = |(&row, mut codes): (&u32, Vec<u32>)| {
        cancel.check()?;
        codes.sort_unstable();
        codes.dedup();
        let (value, own_code) = (left.value(row, attribute), left.row(row).codes[attribute]);
        let weighed = codes
            .into_iter()
            .filter(|&code| code as i32 != own_code)
            .filter_map(|code| Some((code, judge.tight_weight(value, dictionary.value(code))?)));
        Ok(Arc::new(Near::new(weighed.collect(), judge.loose_weight, dictionary, scoring.right.len)))
    };
    examples.par_iter().zip(candidates).map(verify).collect()
}
