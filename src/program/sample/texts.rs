//! Texts to match: two ontologies with synonyms, and two lists of company names.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ListBuilder, RecordBatch, StringBuilder};
use arrow::error::ArrowError;
use fastrand::Rng;

use super::table::{SampleTable, ids, texts};
use super::words::{mistype, pick, seeded_rng, skewed_rank, word};

const PLACES: [&str; 8] = ["left", "right", "upper", "lower", "inner", "outer", "deep", "lateral"];
const PARTS: [&str; 10] =
    ["artery", "vein", "nerve", "muscle", "bone", "gland", "duct", "ligament", "valve", "membrane"];
const TRADES: [&str; 10] =
    ["Tools", "Foods", "Logistics", "Textiles", "Optics", "Books", "Timber", "Dairy", "Paper", "Glass"];
const FORMS: [(&str, &str); 4] = [("GmbH", "G.m.b.H."), ("Ltd", "Limited"), ("AG", "A.G."), ("& Co", "and Co.")];
const COUNTRIES: [&str; 4] = ["DE", "AT", "CH", "GB"];

/// Returns two pairs of files. The second of each pair starts at the middle of the first, so that they half overlap.
pub fn tables(registry_rows: usize) -> [SampleTable; 4] {
    let rows = registry_rows / 10;
    [
        SampleTable::new("mouse_anatomy", rows, |rows| concepts("MOUSE", rows, 0)),
        SampleTable::new("human_anatomy", rows, move |range| concepts("HUMAN", range, rows.div_ceil(2))),
        SampleTable::new("vendors", rows, |rows| companies("title", rows, 0)),
        SampleTable::new("shops", rows, move |range| companies("name", range, rows.div_ceil(2))),
    ]
}

/// Returns a concept's label, followed by its synonyms.
fn concept(number: usize, style: &mut Rng) -> Vec<String> {
    let random = &mut seeded_rng(10, number);
    let mut stem = || word(11, 1000 + skewed_rank(random, 200_000, 300.0), &["al", "ic", "oid", "ar"]).to_lowercase();
    let (first, second) = (stem(), stem());
    let (place, part) = (pick(random, &PLACES), pick(random, &PARTS));
    let mut names = vec![
        format!("{place} {first} {second} {part}"),
        format!("{part} of the {first} {second}, {place}"),
        format!("{first}-{second} {part}s ({place})"),
        format!("{place} {} {second} {part}", mistype(style, &first)),
    ];
    style.shuffle(&mut names);
    names.truncate(style.usize(1..=3));
    names
}

fn concepts(prefix: &str, rows: Range<usize>, first_entity: usize) -> Result<RecordBatch, ArrowError> {
    let style = |row: usize| seeded_rng(12 + u64::from(first_entity > 0), row);
    let names: Vec<Vec<String>> = rows.clone().map(|row| concept(first_entity + row, &mut style(row))).collect();
    let mut lists = ListBuilder::new(StringBuilder::new());
    names.iter().for_each(|names| lists.append_value(names.iter().map(Some)));
    RecordBatch::try_from_iter([
        ("id", texts(rows.map(|row| format!("{prefix}:{:07}", row + 1)))),
        ("label", texts(names.iter().map(|names| names[0].clone()))),
        ("names", Arc::new(lists.finish())),
    ])
}

fn company(number: usize, is_retyped: bool) -> (String, String) {
    let random = &mut seeded_rng(14, number);
    let mut founder = || word(15, 1000 + random.usize(..1_000_000), &["er", "mann", "", "berg"]);
    let (first, second) = (founder(), founder());
    let (trade, (form, long_form)) = (pick(random, &TRADES), FORMS[random.usize(..FORMS.len())]);
    let country = pick(random, &COUNTRIES).to_owned();
    let spelling = if is_retyped { random.u8(..4) } else { 0 };
    let name = match spelling {
        0 => format!("{first} {second} {trade} {form}"),
        1 => format!("{first}-{second} {trade} {long_form}"),
        2 => format!("{trade} {first} {second}").to_uppercase(),
        _ => format!("{} {second} {trade} {form}", mistype(random, &first)),
    };
    (name, country)
}

fn companies(column: &str, rows: Range<usize>, first_entity: usize) -> Result<RecordBatch, ArrowError> {
    let (names, countries): (Vec<String>, Vec<String>) =
        rows.clone().map(|row| company(first_entity + row, first_entity > 0)).unzip();
    RecordBatch::try_from_iter([
        ("id", ids(rows)),
        (column, texts(names.into_iter())),
        ("country", texts(countries.into_iter())),
    ])
}
