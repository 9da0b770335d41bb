//! Finds the columns that only repeat others, such as the town of a postcode, or the date and the place of one event.

use super::constants::*;
use super::training_data::TrainingData;
use super::traits::{Personal, Traits};
use crate::link::attribute_set::{AttributeSet, contains, set_of};
use crate::link::index::MISSING;
use crate::link::sample::{Purpose, draw};

/// Lets the comparisons that imply each other share the weight of the one that tells most.
pub fn discount_implied(data: &TrainingData<'_>, all: &mut [Traits]) {
    let implying = find_implying(data, all);
    let bits: Vec<f64> = all.iter().map(|traits| traits.bits.max(NEGLIGIBLE)).collect();
    for (own, traits) in all.iter_mut().enumerate() {
        let is_tied = |&other: &usize| other == own || contains(implying[own], other) || contains(implying[other], own);
        let tied = || (0..bits.len()).filter(is_tied).map(|other| bits[other]);
        traits.part *= tied().fold(0.0, f64::max) / tied().sum::<f64>();
        // What a whole group shares in several columns is a place or an event, however it looks.
        traits.personal = traits.personal.filter(|_| implying[own] == 0);
    }
}

/// For each comparison, those that imply it: nearly all pairs that agree in one of them agree in it too. That must hold
/// both ways, except for a place that looks like a name. Values that few rows share are left aside, because those rows
/// may be one entity's and agree in all.
fn find_implying(data: &TrainingData<'_>, all: &[Traits]) -> Vec<AttributeSet> {
    let rows = draw(&data.hashes.right, Purpose::RandomPairs, SAMPLE_ROWS, |_| true);
    let forms_groups = |&position: &usize| {
        let values = data.inputs.frequencies(position);
        values.chance_of_agreement() * values.present as f64 >= MIN_GROUP_ROWS
    };
    let grouping: Vec<usize> = (0..all.len()).filter(forms_groups).collect();
    let [mut copies, mut with_places] = [(); 2].map(|()| vec![0; all.len()]);
    for (place, &first) in grouping.iter().enumerate() {
        for &second in &grouping[..place] {
            let codes = |&row: &u32| [first, second].map(|own| data.inputs.right.codes.column(own)[row as usize]);
            let [in_first, in_second, in_both] =
                agreeing_pairs(rows.iter().map(codes).filter(|codes| !codes.contains(&MISSING)).collect());
            let are_copies = in_both > MIN_IMPLIED_SHARE * (in_first + in_second - in_both);
            for (own, other, in_other) in [(first, second, in_second), (second, first, in_first)] {
                let is_place = all[own].personal == Some(Personal::Name)
                    && all[other].personal.is_none()
                    && in_both > MIN_IMPLIED_SHARE * in_other;
                copies[own] |= set_of(are_copies.then_some(other));
                with_places[own] |= set_of((are_copies || is_place).then_some(other));
            }
        }
    }
    // The key of an entity with many rows implies its names too. Only a group that holds many persons is a place.
    let unimplied = all.iter().zip(&with_places).filter(|&(_, &implying)| implying == 0).map(|(traits, _)| traits);
    if Traits::identify_a_person(unimplied) { with_places } else { copies }
}

/// The numbers of the pairs of rows that agree in the first column, in the second, and in both.
fn agreeing_pairs(mut codes: Vec<[u32; 2]>) -> [f64; 3] {
    let mut agreeing = |key: fn(&[u32; 2]) -> [u32; 2]| {
        codes.sort_unstable_by_key(key);
        codes.chunk_by(|a, b| key(a) == key(b)).map(|equal| equal.len() * (equal.len() - 1)).sum::<usize>() as f64
    };
    [|&[x, _]: &[u32; 2]| [x, 0], |&[_, y]: &[u32; 2]| [0, y], |&both: &[u32; 2]| both].map(&mut agreeing)
}
