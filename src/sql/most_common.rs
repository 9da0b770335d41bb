//! The aggregate `most_common`, with which the rows of a cluster become one best record.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, FieldRef, UInt64Type};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::format_state_name;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Documentation, Signature, Volatility};

use crate::sql::help::documentation;

pub fn function() -> AggregateUDF {
    MostCommon(Signature::any(1, Volatility::Immutable)).into()
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct MostCommon(Signature);

impl AggregateUDFImpl for MostCommon {
    fn name(&self) -> &str {
        "most_common"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn documentation(&self) -> Option<&Documentation> {
        documentation(self.name())
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(types[0].clone())
    }

    fn accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Counts { data_type: call.return_type().clone(), counts: HashMap::new(), value_bytes: 0 }))
    }

    fn state_fields(&self, call: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        let list = |(part, element): (&str, DataType)| {
            Arc::new(Field::new_list(format_state_name(call.name, part), Field::new_list_field(element, true), true))
        };
        Ok([("values", call.return_type().clone()), ("counts", DataType::UInt64)].map(list).into())
    }
}

#[derive(Debug)]
struct Counts {
    data_type: DataType,
    counts: HashMap<ScalarValue, u64>,
    value_bytes: usize,
}

/// A comparison takes the same values as missing: NULL, NaN and blank text.
fn is_missing(value: &ScalarValue) -> bool {
    match value {
        ScalarValue::Float32(Some(number)) => number.is_nan(),
        ScalarValue::Float64(Some(number)) => number.is_nan(),
        ScalarValue::Dictionary(_, value) => is_missing(value),
        _ => value.is_null() || value.try_as_str().flatten().is_some_and(|text| text.trim().is_empty()),
    }
}

impl Counts {
    fn add(&mut self, values: &ArrayRef, counts: impl Iterator<Item = u64>) -> Result<()> {
        for (row, count) in (0..values.len()).zip(counts) {
            let value = ScalarValue::try_from_array(values, row)?.compacted();
            if !is_missing(&value) {
                self.value_bytes += if self.counts.contains_key(&value) { 0 } else { value.size() };
                *self.counts.entry(value).or_default() += count;
            }
        }
        Ok(())
    }
}

impl Accumulator for Counts {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.add(&values[0], std::iter::repeat(1))
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let [values, counts] = [0, 1].map(|part| states[part].as_list::<i32>().iter().flatten());
        values.zip(counts).try_for_each(|(values, counts)| {
            self.add(&values, counts.as_primitive::<UInt64Type>().values().iter().copied())
        })
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let (values, counts): (Vec<_>, Vec<_>) =
            self.counts.iter().map(|(value, &count)| (value.clone(), ScalarValue::from(count))).unzip();
        let list = |(items, data_type): (Vec<_>, &DataType)| {
            ScalarValue::List(ScalarValue::new_list_nullable(&items, data_type))
        };
        Ok([(values, &self.data_type), (counts, &DataType::UInt64)].map(list).into())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let best = self.counts.iter().max_by(|x, y| x.1.cmp(y.1).then(y.0.partial_cmp(x.0).unwrap_or(Ordering::Equal)));
        best.map_or_else(|| ScalarValue::try_from(&self.data_type), |(value, _)| Ok(value.clone()))
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.counts.capacity() * size_of::<(ScalarValue, u64)>() + self.value_bytes
    }
}
