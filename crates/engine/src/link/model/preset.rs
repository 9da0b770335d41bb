//! The model `'ekr'`: the cancer registry's weights from Rasch et al. (2019), Table 1.

use super::call::ComparisonCall;
use super::types::Model;
use crate::error::Result;

const EKR_UPPER: f64 = 45.0;
const EKR_LOWER: f64 = 15.0;

/// Each column with its `m`.
const EKR_COLUMNS: [(&str, f64); 14] = [
    ("surname1", 0.975),
    ("surname2", 0.975),
    ("surname3", 0.975),
    ("forename1", 0.975),
    ("forename2", 0.975),
    ("forename3", 0.975),
    ("birth_name1", 0.975),
    ("birth_name2", 0.975),
    ("birth_name3", 0.975),
    ("birth_day", 0.99),
    ("birth_month", 0.99),
    ("birth_year", 0.99),
    ("gender", 0.999),
    ("municipality", 0.9),
];

/// The paper prints the first two of its seven rules. The others are this preset's.
const EKR_RULES: [&[&str]; 7] = [
    &["surname1", "forename1", "birth_day", "birth_month", "birth_year"],
    &["surname1", "forename1", "municipality"],
    &["forename1", "birth_day"],
    &["forename1", "birth_month"],
    &["forename1", "birth_year"],
    &["birth_day", "birth_month", "birth_year"],
    &["surname1"],
];

pub fn ekr() -> Result<Model> {
    let exact = |(column, m): (&str, f64)| {
        ComparisonCall { m: Some(vec![m]), ..ComparisonCall::new("exact", column) }.comparison()
    };
    Ok(Model {
        comparisons: EKR_COLUMNS.into_iter().map(exact).collect::<Result<_>>()?,
        upper: Some(EKR_UPPER),
        lower: Some(EKR_LOWER),
        prior: None,
        inputs: None,
        rules: EKR_RULES.iter().map(|columns| format!("({})", columns.join(", "))).collect(),
    })
}
