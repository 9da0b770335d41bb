//! The sample's people as two untidy CSV files from different offices: patients, and a register of deaths.
//!
//! No column has the same name in both. Names, dates and sexes are written differently, and there are gaps,
//! placeholders and typing errors.

use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::error::ArrowError;

use super::people::{FORENAME, SURNAME, true_pairs};
use super::residents::{Resident, applicant, resident};
use super::table::{SampleTable, ids, texts};
use super::words::{pick, seeded_rng};

const GAP_SHARE: f64 = 0.08;

pub fn tables(certificates: usize) -> [SampleTable; 3] {
    let patient_count = certificates / 5;
    [
        SampleTable::new("patients", patient_count, patients).into_csv(b','),
        SampleTable::new("deaths", certificates, deaths).into_csv(b';'),
        true_pairs("true_deaths", ["patient_id", "certificate_id"], patient_count).into_csv(b','),
    ]
}

fn patients(rows: Range<usize>) -> Result<RecordBatch, ArrowError> {
    let people: Vec<Resident> = rows.clone().map(applicant).collect();
    // `gaps` are the ways in which this column's missing values are written.
    let column = |seed: usize, gaps: &[&str], text: fn(&Resident) -> String| {
        texts(rows.clone().zip(&people).map(|(row, own)| {
            let random = &mut seeded_rng(30, 8 * row + seed);
            if !gaps.is_empty() && random.f64() < GAP_SHARE { pick(random, gaps).to_owned() } else { text(own) }
        }))
    };
    let diagnosed = |row: usize| seeded_rng(31, row).u32(2005..2010).to_string();
    RecordBatch::try_from_iter([
        ("patient_id", ids(rows.clone())),
        ("first_name", column(0, &[], |own| own.person.names[FORENAME].join(" "))),
        ("last_name", column(1, &[], |own| own.person.names[SURNAME].join("-"))),
        (
            "date_of_birth",
            column(2, &["", "1900-01-01"], |own| {
                let [day, month, year] = own.person.born;
                format!("{year}-{month:02}-{day:02}")
            }),
        ),
        ("sex", column(3, &[""], |own| own.person.gender().to_owned())),
        ("street", column(4, &["", "unknown"], |own| own.address.clone())),
        ("postcode", column(5, &[""], |own| own.postcode.clone().unwrap_or_default())),
        ("diagnosis_year", texts(rows.clone().map(diagnosed))),
    ])
}

fn deaths(rows: Range<usize>) -> Result<RecordBatch, ArrowError> {
    let people: Vec<Resident> = rows.clone().map(resident).collect();
    let column = |text: fn(&Resident) -> String| texts(people.iter().map(text));
    let died = |row: usize| {
        let mut random = seeded_rng(32, row);
        format!("{:02}.{:02}.{}", random.u8(1..=28), random.u8(1..=12), random.u32(2010..2025))
    };
    RecordBatch::try_from_iter([
        ("certificate_id", ids(rows.clone())),
        (
            "name",
            column(|own| {
                format!(
                    "{}, {}",
                    own.person.names[SURNAME].join("-").to_uppercase(),
                    own.person.names[FORENAME].join(" ")
                )
            }),
        ),
        (
            "born",
            column(|own| {
                let [day, month, year] = own.person.born;
                format!("{day:02}.{month:02}.{year}")
            }),
        ),
        ("gender", column(|own| if own.person.gender() == "f" { "female" } else { "male" }.to_owned())),
        ("address", column(|own| own.address.clone())),
        ("zip", column(|own| own.postcode.clone().unwrap_or_default())),
        ("died", texts(rows.map(died))),
    ])
}
