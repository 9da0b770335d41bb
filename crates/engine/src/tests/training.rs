//! Training on rows that were generated with known chances.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::Schema;
use fastrand::Rng;

use super::support::Table;
use crate::context::QueryContext;
use crate::link::imported::no_importer;
use crate::link::model::{ComparisonCall, Model, file};
use crate::link::{LinkOptions, Train};
use crate::operator::{BuildInputs, Operator};
use crate::runtime::{Cancel, Memory};

/// For each column, the number of its values, and how often a match has the same value, one with a typing error,
/// or another.
const COLUMNS: [(u64, [f64; 3]); 5] = [
    (3000, [0.70, 0.20, 0.10]),
    (1000, [0.90, 0.04, 0.06]),
    (500, [0.60, 0.10, 0.30]),
    (200, [0.80, 0.15, 0.05]),
    (20, [0.95, 0.02, 0.03]),
];
const PEOPLE: usize = 3000;
/// This many of the people have a second row.
const MATCHES: usize = 1500;
/// Three standard errors of a share that is counted among the matches.
const TOLERANCE: f64 = 0.04;

type Row = [u64; COLUMNS.len()];

/// Values come in families of this many, which differ in their last letter. So non-matches show typing errors too,
/// as real names do. Otherwise a typing error would weigh more than agreement, which training does not allow.
const FAMILY: u64 = 4;

fn spell(value: u64) -> String {
    let letters = &mut Rng::with_seed(value / FAMILY);
    (0..8).map(|_| letters.lowercase()).collect::<String>() + &(value % FAMILY).to_string()
}

fn people(random: &mut Rng, count: usize) -> Vec<Row> {
    (0..count).map(|_| COLUMNS.map(|(values, _)| random.u64(..values))).collect()
}

fn second_row(random: &mut Rng, first: &Row) -> Row {
    std::array::from_fn(|column| match (COLUMNS[column], random.f64()) {
        ((_, [same, ..]), draw) if draw < same => first[column],
        ((_, [same, typo, _]), draw) if draw < same + typo => {
            first[column] / FAMILY * FAMILY + (first[column] + random.u64(1..FAMILY)) % FAMILY
        }
        ((values, _), _) => random.u64(..values),
    })
}

fn train(left: &[Row], right: &[Row], is_self_join: bool) -> Model {
    let [left, right] = [left, right].map(|rows| {
        let column = |index: usize| {
            Arc::new(StringArray::from_iter_values(rows.iter().map(|row| spell(row[index])))) as ArrayRef
        };
        Table::of((0..COLUMNS.len()).map(column).collect())
    });
    let call =
        |index| ComparisonCall { thresholds: Some(vec![1.0]), ..ComparisonCall::new("damerau", &format!("c{index}")) };
    let comparisons = (0..COLUMNS.len()).map(|index| call(index).comparison().unwrap()).collect();
    let model = Model { comparisons, ..Model::default() };
    let options = LinkOptions { is_self_join, columns: left.input_columns(), model, ..LinkOptions::default() };
    let operator = Train::new(options, no_importer);
    let inputs = BuildInputs { right: right.rows(), left: Some(&left.rows()), tables: &[], cancel: &Cancel::default() };
    let result = operator.build(inputs, &Arc::new(QueryContext::native(Memory::default()))).unwrap();

    // The result is read back as a saved model would be.
    let row = RecordBatch::try_new(Arc::new(Schema::new(operator.added_fields())), result.summary().unwrap().to_vec());
    let mut writer = arrow::json::LineDelimitedWriter::new(Vec::new());
    writer.write(&row.unwrap()).unwrap();
    file::read(&String::from_utf8(writer.into_inner()).unwrap(), &3.into()).unwrap()
}

fn assert_recovers_the_chances(model: &Model, prior: f64) {
    for (comparison, (_, known)) in model.comparisons.iter().zip(COLUMNS) {
        let learned: Vec<f64> = comparison.levels.iter().map(|level| level.m.unwrap()).collect();
        let is_close = learned.iter().zip(known).all(|(learned, known)| (learned - known).abs() < TOLERANCE);
        assert!(is_close, "{}: learned {learned:?}, generated with {known:?}", comparison.field);
        assert!(comparison.implied_by.is_empty(), "{}: the columns are independent", comparison.field);
    }
    assert!((model.prior.unwrap() / prior - 1.0).abs() < 0.05, "the prior is {:?}, and not {prior}", model.prior);
}

#[test]
fn expectation_maximisation_recovers_m_across_two_tables() {
    let random = &mut Rng::with_seed(1);
    let (right, mut left) = (people(random, PEOPLE), people(random, 1000));
    left.extend(right[..MATCHES].iter().map(|row| second_row(random, row)));
    let model = train(&left, &right, false);
    assert_recovers_the_chances(&model, MATCHES as f64 / (left.len() * right.len()) as f64);
    for (comparison, (values, _)) in model.comparisons.iter().zip(COLUMNS) {
        // A right value also agrees with itself.
        let (u, known) = (comparison.levels[0].u.unwrap(), 1.0 / values as f64 + 1.0 / PEOPLE as f64);
        assert!((u / known - 1.0).abs() < 0.1, "{}: u is {u}, and not {known}", comparison.field);
    }
}

#[test]
fn expectation_maximisation_recovers_m_within_one_table() {
    let random = &mut Rng::with_seed(2);
    let mut rows = people(random, PEOPLE);
    rows.extend(rows.clone()[..MATCHES].iter().map(|row| second_row(random, row)));
    assert_recovers_the_chances(&train(&rows, &rows, true), (2 * MATCHES) as f64 / rows.len().pow(2) as f64);
}

#[test]
fn the_order_of_the_rows_does_not_change_the_model() {
    let random = &mut Rng::with_seed(3);
    let mut right = people(random, 1000);
    let mut left: Vec<Row> = right[..800].iter().map(|row| second_row(random, row)).collect();
    let model = train(&left, &right, false);
    random.shuffle(&mut left);
    random.shuffle(&mut right);
    assert_eq!(format!("{:?}", train(&left, &right, false)), format!("{model:?}"));
}
