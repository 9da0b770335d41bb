//! Small steps on Arrow arrays.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, TimestampMicrosecondArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, TimeUnit, TimestampMicrosecondType};
use chrono::{DateTime, NaiveDateTime};
use datafusion::common::ScalarValue;
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::error::Result;

use crate::error::out_of_range;

/// Casts as Arrow does, with an error instead of NULL for a value that does not fit.
pub fn strict_cast(column: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(column, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}

pub fn list(items: ArrayRef) -> ScalarValue {
    SingleRowListArrayBuilder::new(items).build_list_scalar()
}

/// Returns the dates or timestamps of a column. Those with a time zone are in UTC.
pub fn moments(column: &dyn Array) -> Result<impl Iterator<Item = Result<Option<NaiveDateTime>>> + use<>> {
    let zone = if let DataType::Timestamp(_, zone) = column.data_type() { zone.clone() } else { None };
    let micros = strict_cast(column, &DataType::Timestamp(TimeUnit::Microsecond, zone))?;
    let micros = micros.as_primitive::<TimestampMicrosecondType>().clone();
    Ok((0..micros.len()).map(move |row| {
        let moment = || DateTime::from_timestamp_micros(micros.value(row)).ok_or_else(|| out_of_range("timestamp"));
        micros.is_valid(row).then(|| Ok(moment()?.naive_utc())).transpose()
    }))
}

/// Applies the function to the [`moments`] of a column. `None` means that its result is out of range.
pub fn map_moments(
    column: &dyn Array,
    returns: &DataType,
    function: impl Fn(NaiveDateTime) -> Option<NaiveDateTime>,
) -> Result<ArrayRef> {
    let apply = |moment| Ok(function(moment).ok_or_else(|| out_of_range("timestamp"))?.and_utc().timestamp_micros());
    let results: TimestampMicrosecondArray =
        moments(column)?.map(|moment| moment?.map(apply).transpose()).collect::<Result<_>>()?;
    Ok(Arc::new(results.with_data_type(returns.clone())))
}
