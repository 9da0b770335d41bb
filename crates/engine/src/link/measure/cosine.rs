//! The cosine of two texts' token vectors, and the search for the right values that are closest to a left one.
//!
//! Unlike a [`Measure`](super::contract::Measure), it needs counts from the whole right side, and its score is used
//! as it is and not only held against thresholds.

use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::contract::ROUNDING;
use super::postings::{Postings, Tally, Threshold};
use super::prepared::{MeasureCache, ValueList};
use super::token_vectors::{TokenVectors, Tokens, Vocabulary};
use crate::error::Result;
use crate::runtime::Cancel;

/// Up to twice this many right values are listed for a left one. More would tighten the bound on the others only a little.
const NEAREST_VALUES: usize = 64;
/// A left value's tokens are looked up from the rarest on, until they have led to this many right values. The tokens
/// that are left over loosen the bound instead.
const MAX_POSTINGS: usize = 100_000;
/// Where all values from some cosine on are wanted, tokens are looked up until those left over give at most this part of
/// its square. Fewer tokens would leave more values to be measured.
const UNREAD_PART: f64 = 0.5;
/// More values than this are not listed, however many are wanted.
const MAX_LISTED_VALUES: usize = 2000;
/// Each job has an array of sums as long as the right values, so it takes many left values.
const VALUES_PER_JOB: usize = 64;

/// Measures the pairs of some left values and the right values.
pub struct Cosines {
    vocabulary: Arc<Vocabulary>,
    left: Arc<TokenVectors>,
    right: Arc<TokenVectors>,
}

/// The right values that are closest to one left value.
#[derive(Clone)]
pub struct Nearest {
    /// Their codes in ascending order, each with its cosine.
    pub values: Vec<(u32, f64)>,
    /// No other right value that can matter has a higher cosine than this.
    pub bound: f64,
}

/// A left value whose nearest values are looked for.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub index: u32,
    /// This is present if only the values above this cosine can matter.
    pub above: Option<f64>,
    /// Only the values of the right rows from this one on can matter.
    pub first_row: u32,
}

/// The nearest values that have been found so far, for left values that are searched often.
type Found = (Tokens, Mutex<HashMap<u32, Nearest>>);

impl Cosines {
    /// `counted` lists the distinct values of the whole right side, of which `right` may be a part. Their tokens are
    /// counted once, and kept in `whole`.
    pub fn bind<'a>(
        kind: Tokens,
        [left, right]: [ValueList<'_>; 2],
        counted: impl Iterator<Item = &'a str>,
        whole: &MeasureCache,
    ) -> Result<Self> {
        let count = || Vocabulary::count(kind, &counted.collect::<Vec<_>>(), &whole.memory);
        let vocabulary = whole.get_or_build(|known: &Vocabulary| known.tokens == kind, count)?;
        let vectors = |values: ValueList<'_>| {
            let build = || TokenVectors::of(values.texts, &vocabulary, &values.cache.memory);
            values.cache.get_or_build(|known: &TokenVectors| known.kind == kind, build)
        };
        Ok(Self { left: vectors(left)?, right: vectors(right)?, vocabulary })
    }

    /// The cosine of a left value, given by its index, and a right value, given by its code.
    #[inline]
    pub fn of(&self, left: u32, right: u32) -> f64 {
        let (x, y) = (self.left.tokens.get(left as usize), self.right.tokens.get(right as usize));
        let (mut x_position, mut y_position, mut shared) = (0, 0, 0);
        while let (Some(&a), Some(&b)) = (x.get(x_position), y.get(y_position)) {
            shared += u64::from(a == b) * u64::from(self.vocabulary.squares[a as usize]);
            x_position += usize::from(a <= b);
            y_position += usize::from(b <= a);
        }
        cosine(shared, self.left.sketches[left as usize].square, self.right.sketches[right as usize].square)
    }

    /// A cosine that [`Self::of`] does not exceed. It does not read the right value's tokens.
    #[inline]
    pub fn at_most(&self, left: u32, right: u32) -> f64 {
        let sketch = &self.right.sketches[right as usize];
        let square =
            |&token: &u32| u64::from(sketch.may_hold(token)) * u64::from(self.vocabulary.squares[token as usize]);
        let shared: u64 = self.left.tokens.get(left as usize).iter().map(square).sum();
        cosine(shared.min(sketch.square), self.left.sketches[left as usize].square, sketch.square)
    }

    /// Returns the nearest values of each of the `wanted` left values, of which a search takes `k` at most. The first
    /// call builds an index, and keeps it in the right side's cache. `right_codes` is as for [`Postings::build`].
    pub fn nearest(
        &self,
        [left, right]: [ValueList<'_>; 2],
        right_codes: &[u32],
        wanted: &[Wanted],
        k: usize,
        cancel: &Cancel,
    ) -> Result<Vec<Nearest>> {
        let kind = self.right.kind;
        let build = || Postings::build(&self.right, self.vocabulary.squares.len(), right_codes, &right.cache.memory);
        let postings = right.cache.get_or_build(|known: &Postings| known.kind == kind, build)?;
        // A segment gets its share of the work, so that all segments together do as much as the whole would.
        let budget = MAX_POSTINGS.min(MAX_POSTINGS * right.texts.len() / self.vocabulary.values.max(1));
        let find = |wanted: &[Wanted]| -> Result<Vec<Nearest>> {
            let one = |tally: &mut Tally, &left: &Wanted| {
                cancel.check().map(|()| self.nearest_to(left, k, &postings, tally, budget))
            };
            wanted.par_iter().with_min_len(VALUES_PER_JOB).map_init(|| Tally::new(right.texts.len()), one).collect()
        };
        // Which cosines matter depends on the model.
        if !left.cache.is_searched_often || wanted.iter().any(|own| own.above.is_some() || own.first_row > 0) {
            return find(wanted);
        }
        let found = left.cache.get_or_build(|(known, _): &Found| *known == kind, || Ok((kind, Mutex::default())))?;
        let new: Vec<Wanted> = wanted.iter().copied().filter(|own| !found.1.lock().contains_key(&own.index)).collect();
        let (lists, mut found) = (find(&new)?, found.1.lock());
        found.extend(new.iter().map(|own| own.index).zip(lists));
        Ok(wanted.iter().map(|own| found[&own.index].clone()).collect())
    }

    fn nearest_to(
        &self,
        Wanted { index, above, first_row }: Wanted,
        k: usize,
        postings: &Postings,
        tally: &mut Tally,
        budget: usize,
    ) -> Nearest {
        let (tokens, left_square) = (self.left.tokens.get(index as usize), self.left.sketches[index as usize].square);
        let (mut unread_square, mut read_postings) = (self.vocabulary.sum_of_squares(tokens), 0);
        let is_read = |&&token: &&u32| {
            let with_it = read_postings + postings.holders(token);
            let is_read = match above {
                Some(least) => unread_square as f64 > UNREAD_PART * least * least * left_square as f64,
                None => with_it <= budget,
            };
            if is_read {
                (read_postings, unread_square) =
                    (with_it, unread_square - u64::from(self.vocabulary.squares[token as usize]));
            }
            is_read
        };
        let (read, unread) = tokens.split_at(tokens.iter().take_while(is_read).count());

        // At best a value also holds all the unread tokens. An unseen one at best holds nothing else.
        let mut bound = cosine(unread_square, left_square, unread_square).max(above.unwrap_or(0.0));
        let (measures_each, most) = match above {
            Some(_) => (true, k.clamp(NEAREST_VALUES, MAX_LISTED_VALUES)),
            None => (false, NEAREST_VALUES),
        };
        let square_of = |&token: &u32| self.vocabulary.squares[token as usize];
        let threshold = |bound: f64| Threshold::new(bound, left_square, unread_square);
        let mut values: Vec<(u32, f64)> = Vec::new();
        let weighted = read.iter().map(|token| (*token, square_of(token)));
        tally.for_each_sum(postings, weighted, first_row, threshold(bound), |code, sum| {
            let right_square = self.right.sketches[code as usize].square;
            let further = if measures_each {
                // The unread tokens are the commonest, so they stand last.
                let held = self.right.tokens.get(code as usize).iter().rev();
                let common = held.take_while(|&token| unread.first().is_some_and(|first| token >= first));
                common.filter(|token| unread.contains(token)).map(|token| u64::from(square_of(token))).sum()
            } else {
                unread_square
            };
            let own = cosine((u64::from(sum) + further).min(right_square), left_square, right_square);
            values.extend((own > bound).then_some((code, own)));
            if values.len() > 2 * most {
                bound = values.select_nth_unstable_by(most, |a, b| b.1.total_cmp(&a.1)).1.1;
                values.truncate(most);
            }
            threshold(bound)
        });
        if unread_square > 0 && !measures_each {
            values.iter_mut().for_each(|(code, cosine)| *cosine = self.of(index, *code));
        }
        values.retain(|&(_, cosine)| cosine > bound);
        values.sort_unstable_by_key(|&(code, _)| code);
        Nearest { values, bound: bound * ROUNDING }
    }
}

#[inline]
fn cosine(shared: u64, left_square: u64, right_square: u64) -> f64 {
    if shared == 0 { 0.0 } else { shared as f64 / (left_square as f64 * right_square as f64).sqrt() }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::column::Column;
    use crate::runtime::Memory;

    #[test]
    fn no_unlisted_value_is_above_the_bound_whatever_the_budget() {
        let random = &mut Rng::with_seed(1);
        let mut column = |rows: usize| {
            let text =
                |_| Some((0..random.usize(1..16)).map(|_| char::from(*random.choice(b"abcde  ").unwrap())).collect());
            Column::of::<String>((0..rows).map(text))
        };
        let (left, right) = (column(40), column(400));
        let caches = [(); 2].map(|()| MeasureCache::new(&Memory::default()));
        let sides = [(&left, &caches[0]), (&right, &caches[1])];
        let sides = sides.map(|(column, cache)| ValueList { texts: column.values(), cache });
        let cosines = Cosines::bind(Tokens::Trigrams, sides, right.values().iter(), &caches[1]).unwrap();
        let codes = Vec::from_iter(right.entries());
        let postings =
            Postings::build(&cosines.right, cosines.vocabulary.squares.len(), &codes, &Memory::default()).unwrap();
        let mut tally = Tally::new(right.values().len());
        let cases = [(0, None), (30, None), (300, None), (9999, None), (0, Some(0.05)), (0, Some(0.4)), (0, Some(0.9))];
        for (index, (budget, above)) in
            (0..left.values().len() as u32).flat_map(|index| cases.map(|case| (index, case)))
        {
            let first_row = if random.bool() { 0 } else { random.u32(..=codes.len() as u32) };
            let Nearest { values, bound } =
                cosines.nearest_to(Wanted { index, above, first_row }, 1, &postings, &mut tally, budget);
            for &code in &codes[first_row as usize..] {
                assert!(cosines.of(index, code) <= cosines.at_most(index, code));
                match values.iter().find(|listed| listed.0 == code) {
                    Some(&(_, listed)) => assert_eq!(listed, cosines.of(index, code)),
                    None => assert!(cosines.of(index, code) <= bound),
                }
            }
        }
    }
}
