//! Splits a person's full name that both sides hold in one column. As one text, the name of a spouse looks like a
//! misspelling, and the learner would have no forename by which to notice households.

use super::vocabulary::Vocabulary;
use crate::column::Rows;
use crate::link::values::{Expression, Pairing};
use crate::side::Side;
use crate::text::names::NamePart;

/// Either part of a name varies at least as much as this many equally common words. A legal form does not.
const MIN_SPREAD: f64 = 20.0;

/// Returns the left and the right expression for each part, if the parts look like given and family names.
pub fn split_on_both_sides(pairing: &Pairing, samples: &[Rows; 2]) -> Option<[[Expression; 2]; 2]> {
    let [Expression::Column(left), Expression::Column(right)] = pairing.expressions else { return None };
    let [left, right] = Side::BOTH.map(|side| {
        let column = [left, right][side];
        let parts = |family_first: bool| {
            [NamePart::Given, NamePart::Family].map(|part| {
                let expression = Expression::NamePart { column, part, family_first };
                (Vocabulary::of(&expression, &samples[side]), expression)
            })
        };
        // There are more family names than given ones, which shows the order.
        let (usual, turned) = (parts(false), parts(true));
        if turned[1].0.distinct_share > usual[1].0.distinct_share { turned } else { usual }
    });
    // Where the order changes from row to row, both parts draw on the same words.
    let are_names = |[(given, _), (family, _)]: &[(Vocabulary, Expression); 2]| {
        given.spread().min(family.spread()) >= MIN_SPREAD && given.likeness(family).is_none()
    };
    let correspond = left.iter().zip(&right).all(|((left, _), (right, _))| left.likeness(right).is_some());
    (are_names(&left) && are_names(&right) && correspond)
        .then(|| [0, 1].map(|part| [&left, &right].map(|own| own[part].1.clone())))
}
