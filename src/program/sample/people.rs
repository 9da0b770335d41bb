//! A registry with the columns of the model `'ekr'`, reports to link to it, and the true links.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, RecordBatch, StringArray};
use arrow::error::ArrowError;
use fastrand::Rng;

use super::table::{SampleTable, ids};
use super::words::{mistype, seeded_rng, skewed_rank, word};

pub const SURNAME: usize = 0;
pub const FORENAME: usize = 1;
const BIRTH_NAME: usize = 2;
const NAME_COLUMNS: [&str; 3] = ["surname", "forename", "birth_name"];
const DATE_COLUMNS: [&str; 3] = ["birth_day", "birth_month", "birth_year"];

/// This many of every five reports describe someone in the registry.
const KNOWN_IN_FIVE: usize = 3;

pub struct Person {
    /// The surname, forename and birth name, each of which has up to three parts.
    pub names: [Vec<String>; 3],
    pub born: [i32; 3],
    is_female: bool,
    pub municipality: Option<usize>,
}

impl Person {
    pub fn gender(&self) -> &'static str {
        if self.is_female { "f" } else { "m" }
    }
}

pub fn tables(patients: usize) -> [SampleTable; 3] {
    let reports = patients / 5;
    [
        SampleTable::new("registry", patients, |rows| batch(rows, patient)),
        SampleTable::new("reports", reports, |rows| batch(rows, report)),
        true_pairs("true_links", ["report_id", "patient_id"], reports),
    ]
}

/// The ids of the first `reports` reports that describe someone in the registry, each with that person's id.
pub fn true_pairs(name: &'static str, [left, right]: [&'static str; 2], reports: usize) -> SampleTable {
    let known = reports / 5 * KNOWN_IN_FIVE + (reports % 5).min(KNOWN_IN_FIVE);
    SampleTable::new(name, known, move |rows| {
        let reports = || rows.clone().map(|row| row / KNOWN_IN_FIVE * 5 + row % KNOWN_IN_FIVE);
        RecordBatch::try_from_iter([(left, ids(reports())), (right, ids(reports().filter_map(patient_of)))])
    })
}

pub fn patient_of(report: usize) -> Option<usize> {
    (report % 5 < KNOWN_IN_FIVE).then(|| 5 * report + seeded_rng(1, report).usize(..5))
}

pub fn patient(number: usize) -> Person {
    person(&mut seeded_rng(2, number))
}

fn surname(random: &mut Rng) -> String {
    word(3, skewed_rank(random, 400_000, 12.0), &["er", "mann", "", "el", "ke", "ing", "berg", "ner", "itz", "en"])
}

fn forename(random: &mut Rng, is_female: bool) -> String {
    let endings: &[&str] = if is_female { &["a", "ine", "ia", "e", "ika"] } else { &["o", "us", "", "an", "hard"] };
    word(4 + u64::from(is_female), skewed_rank(random, 3000, 8.0), endings)
}

fn person(random: &mut Rng) -> Person {
    let is_female = random.bool();
    let mut parts = |shares: [f64; 3], name: &dyn Fn(&mut Rng) -> String| -> Vec<String> {
        let draw = random.f64();
        shares.iter().filter(|&&share| draw < share).map(|_| name(random)).collect()
    };
    let names = [
        parts([1.0, 0.05, 0.005], &surname),
        parts([1.0, 0.35, 0.05], &|random| forename(random, is_female)),
        parts(if is_female { [0.6, 0.02, 0.002] } else { [0.0; 3] }, &surname),
    ];
    let born = [random.i32(1..=28), random.i32(1..=12), 1920 + random.i32(0..41) + random.i32(0..41)];
    Person { names, born, is_female, municipality: (random.f64() > 0.01).then(|| skewed_rank(random, 2000, 10.0)) }
}

/// Generates the person of a report: a stranger, or a patient as another office would write them down.
pub fn report(number: usize) -> Person {
    let random = &mut seeded_rng(6, number);
    let stranger = person(random);
    let Some(mut person) = patient_of(number).map(patient) else { return stranger };
    if person.is_female && random.f64() < 0.02 {
        person.names[BIRTH_NAME] = std::mem::replace(&mut person.names[SURNAME], vec![surname(random)]);
    }
    if random.f64() < 0.25 {
        person.names[FORENAME].truncate(1);
    }
    for name in person.names.iter_mut().flatten() {
        match random.u8(..100) {
            0..3 => *name = mistype(random, name),
            3..6 => *name = name.to_uppercase(),
            _ => {}
        }
    }
    for (part, other) in person.born.iter_mut().zip(stranger.born) {
        if random.f64() < 0.01 {
            *part = other;
        }
    }
    if random.f64() < 0.1 {
        person.municipality = stranger.municipality;
    }
    person
}

fn batch(rows: Range<usize>, person: fn(usize) -> Person) -> Result<RecordBatch, ArrowError> {
    let people: Vec<Person> = rows.clone().map(person).collect();
    let texts = |text: &dyn Fn(&Person) -> Option<String>| {
        Arc::new(people.iter().map(text).collect::<StringArray>()) as ArrayRef
    };
    let mut columns = vec![("id".to_owned(), ids(rows))];
    for (name, column) in NAME_COLUMNS.iter().enumerate() {
        columns.extend(
            (0..3)
                .map(|part| (format!("{column}{}", part + 1), texts(&|person| person.names[name].get(part).cloned()))),
        );
    }
    for (part, &column) in DATE_COLUMNS.iter().enumerate() {
        columns.push((
            column.to_owned(),
            Arc::new(Int32Array::from_iter_values(people.iter().map(|person| person.born[part]))),
        ));
    }
    columns.push(("gender".to_owned(), texts(&|person| Some(person.gender().to_owned()))));
    columns.push((
        "municipality".to_owned(),
        texts(&|person| person.municipality.map(|rank| format!("{:05}", 1001 + 37 * rank))),
    ));
    RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, column)| (name, column, true)))
}
