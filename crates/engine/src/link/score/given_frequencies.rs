//! The argument `frequencies`: chances that replace the counted ones.

use std::collections::HashMap;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::Float64Type;

use crate::column::Interner;
use crate::error::{Result, invalid, list};
use crate::link::measure::Value;
use crate::link::model::sql::plain_name;
use crate::link::model::{Comparison, Frequency, check_probability};
use crate::link::values::Attribute;
use crate::side::Side;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chances {
    pub u: f64,
    pub m: Option<f64>,
}

/// One comparison's entries by canonical value. The empty text stands for all unlisted values.
#[derive(Default)]
pub struct GivenFrequencies(HashMap<String, Chances>);

impl GivenFrequencies {
    #[inline]
    pub fn get(&self, value: Value<'_>) -> Option<Chances> {
        // Fetching the text costs a cache miss, and there is seldom a table.
        if self.0.is_empty() {
            return None;
        }
        self.0.get(value.text()).or_else(|| self.0.get("")).copied()
    }

    /// Reads a table with the columns `field`, `value`, `u` and `m`, of which the last two are doubles. Returns the
    /// entries of each comparison.
    pub fn read(
        table: Option<&RecordBatch>,
        comparisons: &[Comparison],
        attributes: &[Attribute],
    ) -> Result<Vec<Self>> {
        let mut given: Vec<Self> = comparisons.iter().map(|_| Self::default()).collect();
        let Some(table) = table else { return Ok(given) };
        let (fields, values) = (Interner::column_of(table.column(0))?, Interner::column_of(table.column(1))?);
        let [u, m] = [2, 3].map(|column| table.column(column).as_primitive::<Float64Type>());
        let mut buffer = String::new();
        for (row, (field, value)) in fields.entries().zip(values.entries()).enumerate() {
            let field = fields.values().get(field as usize).trim();
            let (is_default, value) = (value == 0, values.values().get(value as usize));
            let place = if is_default {
                format!("the unlisted values of {field}")
            } else {
                format!("{field} in row {}", row + 1)
            };
            let entry = Chances { u: u.value(row), m: m.is_valid(row).then(|| m.value(row)) };
            if u.is_null(row) {
                invalid!("frequencies: u is NULL for {place}");
            }
            // A value held by every row has u = 1.
            check_probability(&format!("frequencies: u for {place}"), Some(entry.u).filter(|&u| u != 1.0))?;
            check_probability(&format!("frequencies: m for {place}"), entry.m)?;

            let named = |&index: &usize| plain_name(&comparisons[index].field) == plain_name(field);
            let indexes: Vec<usize> = (0..comparisons.len()).filter(named).collect();
            if indexes.is_empty() {
                let compared = list(comparisons.iter().map(|comparison| &comparison.field));
                invalid!("frequencies names the field '{field}', which is not compared. The fields are: {compared}");
            }
            for index in indexes {
                if comparisons[index].frequency == Frequency::Off {
                    invalid!("frequencies names the field '{field}', whose comparison does not go by frequency");
                }
                attributes[index].domains[Side::Right].spell(value, &mut buffer);
                // A blank value is missing, and so never weighed.
                if (is_default || !buffer.is_empty())
                    && given[index].0.insert(buffer.clone(), entry).is_some_and(|earlier| earlier != entry)
                {
                    invalid!(
                        "frequencies has two different rows for one value, letter case and spaces aside: the second is {place}"
                    );
                }
            }
        }
        Ok(given)
    }
}
