//! The people of the registry and its reports once more, as most tables have them: names, a birth date and an address
//! as free text, each with gaps. The same links are true.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, RecordBatch, StringArray};
use arrow::datatypes::Date32Type;
use arrow::error::ArrowError;
use chrono::NaiveDate;

use super::people::{FORENAME, Person, SURNAME, patient, patient_of, report};
use super::table::{SampleTable, ids};
use super::words::{mistype, seeded_rng, skewed_rank, word};

const STREETS: usize = 12_000;
const GAP_SHARE: f64 = 0.05;
const MISTYPED_SHARE: f64 = 0.05;
const ABBREVIATED_SHARE: f64 = 0.3;

pub struct Resident {
    pub person: Person,
    pub address: String,
    pub town: Option<String>,
    pub postcode: Option<String>,
}

pub fn tables(residents: usize) -> [SampleTable; 2] {
    [
        SampleTable::new("residents", residents, |rows| batch(rows, resident, 20)),
        SampleTable::new("applicants", residents / 5, |rows| batch(rows, applicant, 21)),
    ]
}

/// A person's home follows from `identity` and the municipality, so it changes when they move.
fn housed(person: Person, identity: usize) -> Resident {
    let random = &mut seeded_rng(22, identity ^ person.municipality.unwrap_or(0) << 32);
    let street = word(23, 1000 + skewed_rank(random, STREETS, 30.0), &["straße", "weg", " Allee", " Platz"]);
    Resident {
        address: format!("{street} {}", random.u8(1..120)),
        town: person.municipality.map(|rank| word(24, 1000 + rank, &["dorf", "hausen", "stadt"])),
        postcode: person.municipality.map(|rank| (10_000 + 40 * rank + random.usize(..8)).to_string()),
        person,
    }
}

pub fn resident(number: usize) -> Resident {
    housed(patient(number), number)
}

pub fn applicant(number: usize) -> Resident {
    let (mut own, random) =
        (housed(report(number), patient_of(number).unwrap_or(!number)), &mut seeded_rng(25, number));
    if random.f64() < ABBREVIATED_SHARE {
        own.address = own.address.replace("straße", "str.");
    }
    for text in own.town.iter_mut().chain([&mut own.address]) {
        if random.f64() < MISTYPED_SHARE {
            *text = mistype(random, text);
        }
    }
    own
}

/// `kind` seeds the gaps, which differ between the two files.
fn batch(rows: Range<usize>, resident: fn(usize) -> Resident, kind: u64) -> Result<RecordBatch, ArrowError> {
    let residents: Vec<Resident> = rows.clone().map(resident).collect();
    let filled = |column: usize| {
        let is_filled = move |row: usize| seeded_rng(kind, 8 * row + column).f64() >= GAP_SHARE;
        rows.clone().zip(&residents).map(move |(row, own)| is_filled(row).then_some(own))
    };
    let texts = |column: usize, text: fn(&Resident) -> Option<String>| {
        Arc::new(filled(column).map(|own| text(own?)).collect::<StringArray>()) as ArrayRef
    };
    let born = |own: Option<&Resident>| {
        let [day, month, year] = own?.person.born;
        NaiveDate::from_ymd_opt(year, month as u32, day as u32).map(Date32Type::from_naive_date)
    };
    let columns = [
        ("id", ids(rows.clone())),
        ("forename", texts(0, |own| own.person.names[FORENAME].first().cloned())),
        ("surname", texts(1, |own| own.person.names[SURNAME].first().cloned())),
        ("born", Arc::new(filled(2).map(born).collect::<Date32Array>())),
        ("sex", texts(3, |own| Some(own.person.gender().to_owned()))),
        ("address", texts(4, |own| Some(own.address.clone()))),
        ("town", texts(5, |own| own.town.clone())),
        ("postcode", texts(6, |own| own.postcode.clone())),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, column)| (name, column, true)))
}
