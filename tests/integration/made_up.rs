//! Made-up people, and errors in their rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use fastrand::Rng;

use crate::support::Session;

/// The entity that a row describes, and its cells. An empty cell is a gap.
pub type Row = (usize, Vec<String>);

/// Registers a table with the columns `id`, `entity`, `c0`, `c1` and so on.
pub fn add_table(session: &Session, name: &str, rows: &[Row]) {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..rows.len() as i64));
    let entities: ArrayRef = Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.0 as i64)));
    let mut columns = vec![("id".to_owned(), ids), ("entity".to_owned(), entities)];
    for index in 0..rows[0].1.len() {
        columns
            .push((format!("c{index}"), Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row.1[index])))));
    }
    session.table(name, columns);
}

/// The same number always gives the same word.
pub fn word(number: usize) -> String {
    let letters = &mut Rng::with_seed(number as u64);
    (0..letters.usize(5..9)).map(|_| letters.lowercase()).collect()
}

/// One of `count` words from `first` on, of which the early ones are much commoner.
pub fn common_word(random: &mut Rng, first: usize, count: usize) -> String {
    word(first + (random.f64().powi(2) * count as f64) as usize)
}

pub fn date(random: &mut Rng) -> String {
    format!("{}-{:02}-{:02}", random.u32(1930..2000), random.u8(1..13), random.u8(1..29))
}

/// Gives some cells a typing error, and leaves some empty.
pub fn with_errors(random: &mut Rng, (entity, cells): &Row, [typos, gaps]: [f64; 2]) -> Row {
    let spoil = |cell: &String| match random.f64() {
        draw if draw < gaps || cell.is_empty() => String::new(),
        draw if draw < gaps + typos => format!("{}{}", &cell[..cell.len() - 1], random.digit(9)),
        _ => cell.clone(),
    };
    (*entity, cells.iter().map(spoil).collect())
}

/// People with a forename and a birth date of their own. Each `size` of them share a surname, a street and a town.
pub fn households(random: &mut Rng, people: usize, size: usize) -> Vec<Row> {
    let mut shared = Vec::new();
    let person = |entity: usize| {
        if entity.is_multiple_of(size) {
            let street = format!("{} {} street", random.u8(1..99), common_word(random, 5000, 400));
            shared = vec![common_word(random, 1000, 800), street, common_word(random, 9000, 60)];
        }
        (entity, [vec![common_word(random, 0, 300), date(random)], shared.clone()].concat())
    };
    (0..people).map(person).collect()
}

/// People who stand up to five times. From one row to the next, half of them have a new street and town.
pub fn movers(random: &mut Rng, people: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for mut person in households(random, people, 1) {
        for _ in 0..random.u8(1..6) {
            rows.push(with_errors(random, &person, [0.04, 0.02]));
            if random.bool() {
                person.1[3..].clone_from_slice(&households(random, 1, 1)[0].1[3..]);
            }
        }
    }
    rows
}

pub fn some_with_errors(random: &mut Rng, rows: &[Row], share: f64, errors: [f64; 2]) -> Vec<Row> {
    let some = |row| (random.f64() < share).then(|| with_errors(random, row, errors));
    rows.iter().filter_map(some).collect()
}
