//! A catalogue of products, and offers from shops that word them in their own ways. An offer with the id of a product
//! is for that product. The others are for products that the catalogue lacks.

use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::error::ArrowError;

use super::table::{SampleTable, ids, texts};
use super::words::{pick, seeded_rng, word};

const BRANDS: usize = 40;
const KINDS: [&str; 8] = ["kettle", "toaster", "drill", "monitor", "printer", "speaker", "router", "blender"];
const COLOURS: [&str; 4] = ["black", "white", "silver", "red"];
const EXTRAS: [&str; 4] = ["", " - new", ", free delivery", " (2 year warranty)"];

struct Product {
    brand: String,
    kind: &'static str,
    colour: &'static str,
    /// The letters and the number of the model.
    model: (String, u32),
    price: f64,
}

pub fn tables(registry_rows: usize) -> [SampleTable; 2] {
    let rows = registry_rows / 10;
    [
        SampleTable::new("products", rows, catalogue).into_csv(b','),
        SampleTable::new("offers", rows / 2, move |range| offers(range, rows * 3 / 4)).into_csv(b','),
    ]
}

fn product(number: usize) -> Product {
    let random = &mut seeded_rng(40, number);
    Product {
        brand: word(41, 1000 + random.usize(..BRANDS), &["ex", "on", "a"]),
        kind: pick(random, &KINDS),
        colour: pick(random, &COLOURS),
        model: ([random.uppercase(), random.uppercase()].iter().collect(), random.u32(100..10_000)),
        price: f64::from(random.u32(15..600)) - 0.01,
    }
}

fn catalogue(rows: Range<usize>) -> Result<RecordBatch, ArrowError> {
    let products: Vec<Product> = rows.clone().map(product).collect();
    let name = |own: &Product| format!("{} {}-{} {}, {}", own.brand, own.model.0, own.model.1, own.kind, own.colour);
    RecordBatch::try_from_iter([
        ("id", ids(rows)),
        ("name", texts(products.iter().map(name))),
        ("price", texts(products.iter().map(|own| format!("{:.2}", own.price)))),
    ])
}

fn offers(rows: Range<usize>, first_product: usize) -> Result<RecordBatch, ArrowError> {
    let numbers = first_product + rows.start..first_product + rows.end;
    let title = |number: usize| {
        let (Product { brand, kind, colour, model: (letters, digits), .. }, random) =
            (product(number), &mut seeded_rng(42, number));
        let title = match random.u8(..3) {
            0 => format!("{brand} {kind} {letters}{digits}"),
            1 => format!("{colour} {kind} {letters} {digits} by {brand}"),
            _ => format!("{brand} {letters}-{digits} {colour} {kind}").to_uppercase(),
        };
        title + pick(random, &EXTRAS)
    };
    let price = |number: usize| format!("${:.2}", product(number).price * (0.85 + 0.25 * seeded_rng(43, number).f64()));
    RecordBatch::try_from_iter([
        ("id", ids(numbers.clone())),
        ("title", texts(numbers.clone().map(title))),
        ("asking_price", texts(numbers.map(price))),
    ])
}
