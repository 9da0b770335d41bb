//! Finds the columns of Bloom filters. Their texts mean nothing, so they take no part in the rest of the choice.

use super::best_call::call;
use super::inputs::Inference;
use crate::column::Rows;
use crate::link::model::ComparisonCall;
use crate::link::values::{Expression, InputColumn, Pairing};
use crate::side::Side;
use crate::text::{FilterForm, FilterProfile};

/// The levels stand at these shares of the way from the similarity of strangers up to 1.
const LEVELS_OF_FIELDS: &[f64] = &[0.8, 0.65, 0.5, 0.35];
/// A lone filter holds the whole row, so its levels must rank the candidates by themselves.
const LEVELS_OF_ROWS: &[f64] =
    &[0.9, 0.8, 0.75, 0.7, 0.675, 0.65, 0.625, 0.6, 0.575, 0.55, 0.525, 0.5, 0.475, 0.45, 0.4, 0.35, 0.3, 0.2];
/// These few values already show that most columns hold no filters.
const FIRST_VALUES: usize = 8;
const MIN_CHARACTERS: usize = 40;

/// Takes the columns of filters out of those that are to be paired, and returns their comparisons.
pub fn take_filters(
    inference: &mut Inference,
    columns: &[InputColumn],
    sides: [&Rows; 2],
) -> Vec<(ComparisonCall, Pairing)> {
    let profile = |position: usize, side: Side| profile_of(sides[side], position, &columns[position], side);
    let mut found: Vec<([usize; 2], FilterProfile)> = Vec::new();
    inference.same_named.retain(|&own| {
        let right = profile(own, Side::Left).and_then(|_| profile(own, Side::Right));
        right.map(|right| found.push(([own; 2], right))).is_none()
    });
    // Nothing shows which filter goes with which, unless each side has just one that goes by another name.
    let [mut left, mut right] = Side::BOTH.map(|side| {
        Vec::from_iter(inference.one_sided[side].iter().filter_map(|&own| Some((own, profile(own, side)?))))
    });
    if let (Some((x, _)), Some((y, profile)), true) = (left.pop(), right.pop(), left.is_empty() && right.is_empty()) {
        Side::BOTH.into_iter().for_each(|side| inference.one_sided[side].retain(|&own| own != [x, y][side]));
        found.push(([x, y], profile));
    }
    let levels = if found.len() == 1 { LEVELS_OF_ROWS } else { LEVELS_OF_FIELDS };
    let call = |(positions, right): ([usize; 2], FilterProfile)| {
        let chance = right.chance_similarity();
        let mut limits =
            Vec::from_iter(levels.iter().map(|share| ((chance + share * (1.0 - chance)) * 200.0).round() / 200.0));
        limits.dedup();
        let pairing = Pairing::new(positions.map(Expression::Column), columns);
        (call("bloom", &pairing, &limits), pairing)
    };
    found.into_iter().map(call).collect()
}

fn profile_of(rows: &Rows, position: usize, column: &InputColumn, side: Side) -> Option<FilterProfile> {
    let (values, form) = (rows.columns[position].values(), FilterForm::of(&column.types[side]));
    // A hash in hexadecimal is valid base64 too.
    let is_hash = |text: &str| {
        form == FilterForm::Text && text.bytes().all(|own| own.is_ascii_hexdigit()) && text.contains(|own| own > '1')
    };
    let may_be_filter = |text: &str| text.len() >= MIN_CHARACTERS && form.bytes(text).is_some() && !is_hash(text);
    if !values.iter().filter(|text| !text.trim().is_empty()).take(FIRST_VALUES).any(may_be_filter) {
        return None;
    }
    FilterProfile::of(values.map(|text, out| form.spell(text, out)).iter(), "")
        .ok()
        .filter(FilterProfile::is_convincing)
}
