//! Finds the columns that only repeat each other, such as the date, the place and the name of one event.

use super::constants::*;
use super::training_data::TrainingData;
use crate::link::index::MISSING;
use crate::link::sample::{Purpose, draw};

/// For each of these comparisons, the number of those that divide the right rows into the same groups, itself included.
/// Values that few rows share are left aside, because those rows may be one entity's and agree in all.
pub fn count_copies(data: &TrainingData<'_>, comparisons: usize) -> Vec<usize> {
    let rows = draw(&data.hashes.right, Purpose::RandomPairs, SAMPLE_ROWS, |_| true);
    let forms_groups = |&position: &usize| {
        let values = data.inputs.frequencies(position);
        values.chance_of_agreement() * values.present as f64 >= MIN_GROUP_ROWS
    };
    let grouping: Vec<usize> = (0..comparisons).filter(forms_groups).collect();
    let mut copies = vec![1; comparisons];
    for (place, &first) in grouping.iter().enumerate() {
        for &second in &grouping[..place] {
            let codes = |&row: &u32| [first, second].map(|own| data.inputs.right.codes.column(own)[row as usize]);
            if agree_together(rows.iter().map(codes).filter(|codes| !codes.contains(&MISSING)).collect()) {
                copies[first] += 1;
                copies[second] += 1;
            }
        }
    }
    copies
}

/// Whether nearly all pairs of rows that agree in one of the two columns agree in the other too.
fn agree_together(mut codes: Vec<[u32; 2]>) -> bool {
    let mut agreeing = |key: fn(&[u32; 2]) -> [u32; 2]| {
        codes.sort_unstable_by_key(key);
        codes.chunk_by(|a, b| key(a) == key(b)).map(|equal| equal.len() * (equal.len() - 1)).sum::<usize>() as f64
    };
    let [first, second, both] =
        [|&[x, _]: &[u32; 2]| [x, 0], |&[_, y]: &[u32; 2]| [0, y], |&both: &[u32; 2]| both].map(&mut agreeing);
    both > MIN_AGREEMENT_OF_COPIES * (first + second - both)
}
