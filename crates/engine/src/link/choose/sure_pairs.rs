//! Finds rows that very likely describe one entity, without knowing which columns belong together.
//!
//! A row counts as the set of its words. Its best partner is the one with which it shares the most information,
//! and the pair is sure if that is far more than the row shares with others.

use hashbrown::HashMap;
use rayon::prelude::*;

use super::cell::Cell;
use crate::column::{Groups, Rows};
use crate::link::model::Normalize;
use crate::side::Side;

/// A row's candidate of this rank shows what chance gives it. Those in between may be duplicates or relatives.
const CHANCE_RANK: usize = 5;
/// Chance gives such a lead to about one row in sixty.
const MIN_LEAD_BITS: f32 = 8.0;
/// A row's words find candidates from the rarest on, until they have led to this many rows. Its commoner words count
/// only for this many of the best.
const MAX_FOUND_ROWS: usize = 2000;
const SHORTLIST: usize = 16;

/// Returns the sure pairs of rows, from the surest down. Only the words in `columns` count. In a self-join, the left
/// rows must be the first of the right rows.
pub fn sure_pairs(
    samples: &[Rows; 2],
    columns: &[Vec<usize>; 2],
    bridge: Option<Normalize>,
    is_self_join: bool,
) -> Vec<[u32; 2]> {
    let mut numbers: HashMap<u64, u32> = HashMap::new();
    let [left, right] = Side::BOTH.map(|side| words_of_rows(&samples[side], &columns[side], bridge, &mut numbers));
    let (rows_of_word, right_len) = (right.inverted(numbers.len()), samples[Side::Right].len);

    let bits_of = |holders: &[u32]| (right_len as f32 / holders.len() as f32).log2();
    let best_partner = |bits: &mut Vec<f32>, row: u32| {
        let mut holders: Vec<&[u32]> =
            left.get(row as usize).iter().map(|&word| rows_of_word.get(word as usize)).collect();
        holders.sort_unstable_by_key(|holders| (holders.len(), *holders));
        let mut found_rows = 0;
        let is_rare = |holders: &&&[u32]| {
            found_rows += holders.len();
            found_rows <= MAX_FOUND_ROWS && holders.len() <= right_len / 2
        };
        let (rare, common) = holders.split_at(holders.iter().take_while(is_rare).count());
        for holders in rare {
            let own = bits_of(holders);
            holders.iter().for_each(|&other| bits[other as usize] += own);
        }
        if is_self_join {
            bits[row as usize] = 0.0;
        }
        let by_bits = |a: &(f32, u32), b: &(f32, u32)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
        let mut best = [(0.0, 0); SHORTLIST];
        for &other in rare.iter().copied().flatten() {
            // A row that holds several of the words has no bits left when it comes again.
            let own = (std::mem::take(&mut bits[other as usize]), other);
            if own > best[SHORTLIST - 1] && own.0 > 0.0 {
                let place = best.partition_point(|&better| better > own);
                best[place..].rotate_right(1);
                best[place] = own;
            }
        }
        // Common words must count too, or rows with a common name would find their true partner less often than others
        // do, and the name would look like a placeholder.
        let (unlisted_bits, mut by_chance) = (best[SHORTLIST - 1].0, 0.0);
        for holders in common {
            let sharing = best.iter_mut().filter(|(bits, other)| *bits > 0.0 && holders.binary_search(other).is_ok());
            sharing.for_each(|(bits, _)| *bits += bits_of(holders));
            // Some row that just missed the shortlist will have this word.
            by_chance = f32::max(by_chance, unlisted_bits + bits_of(holders));
        }
        best.sort_unstable_by(by_bits);
        let lead = best[0].0 - best[CHANCE_RANK - 1].0.max(by_chance);
        (lead >= MIN_LEAD_BITS).then_some((lead, [row, best[0].1]))
    };
    let rows = (0..samples[Side::Left].len as u32).into_par_iter().with_min_len(256);
    let mut pairs: Vec<(f32, [u32; 2])> = rows.map_init(|| vec![0.0; right_len], best_partner).flatten_iter().collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    // A right row counts once, or one that resembles many rows would pass for many matches. In a self-join, two rows
    // mostly find each other.
    let mut is_taken = vec![false; right_len];
    let is_first = |&[left, right]: &[u32; 2]| {
        let is_first = !std::mem::replace(&mut is_taken[right as usize], true);
        if is_self_join && is_first {
            is_taken[left as usize] = true;
        }
        is_first
    };
    pairs.into_iter().map(|(_, pair)| pair).filter(is_first).collect()
}

/// Lists the distinct words of each row, and numbers those that are new.
fn words_of_rows(rows: &Rows, columns: &[usize], bridge: Option<Normalize>, numbers: &mut HashMap<u64, u32>) -> Groups {
    let read = |&column: &usize| (Cell::of_values(&rows.columns[column], bridge), rows.columns[column].lists());
    let columns: Vec<(Vec<Cell>, Groups)> = columns.par_iter().with_max_len(1).map(read).collect();
    let mut number = |word: &u64| {
        let next = numbers.len() as u32;
        *numbers.entry(*word).or_insert(next)
    };
    let numbered = |(cells, values): (Vec<Cell>, Groups)| {
        let mut words = Groups::default();
        cells.iter().for_each(|cell| words.push(cell.words.iter().map(&mut number)));
        (words, values)
    };
    let columns: Vec<(Groups, Groups)> = columns.into_iter().map(numbered).collect();
    let (mut all, mut own) = (Groups::default(), Vec::new());
    for row in 0..rows.len {
        for (words, values) in &columns {
            values.get(row).iter().for_each(|&value| own.extend_from_slice(words.get(value as usize)));
        }
        own.sort_unstable();
        own.dedup();
        all.push(own.drain(..));
    }
    all
}
