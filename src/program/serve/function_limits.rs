//! Limits the result size of functions such as `repeat`. They allocate as much as an argument says, past any
//! memory limit, so one client's slip would end the process for all.

use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature};
use datafusion::prelude::SessionContext;

const MAX_RESULT_BYTES: f64 = (1 << 28) as f64;

pub fn install(context: &SessionContext) {
    for name in ["repeat", "lpad", "rpad", "array_repeat", "array_resize", "range", "generate_series"] {
        if let Ok(function) = context.udf(name) {
            context.register_udf(SizeLimitedFunction(function).into());
        }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct SizeLimitedFunction(Arc<ScalarUDF>);

impl SizeLimitedFunction {
    /// Estimates the size of the result without computing it.
    fn result_bytes(&self, call: &ScalarFunctionArgs) -> Result<f64> {
        let arguments =
            call.args.iter().map(|argument| argument.to_array(call.number_rows)).collect::<Result<Vec<_>>>()?;
        let number = |index: usize| {
            arguments
                .get(index)
                .filter(|array| array.data_type().is_integer())
                .map(|array| cast(array, &DataType::Int64))
        };
        let values = |index: usize, default: f64| -> Result<Vec<f64>> {
            let Some(numbers) = number(index).transpose()? else { return Ok(vec![default; call.number_rows]) };
            Ok(numbers
                .as_primitive::<Int64Type>()
                .iter()
                .map(|number| number.map_or(default, |number| number as f64))
                .collect())
        };
        if matches!(self.name(), "range" | "generate_series") {
            // A series of timestamps can have a step of any fineness, so it counts as endless.
            let has_timestamps = arguments.iter().any(|array| matches!(array.data_type(), DataType::Timestamp(..)));
            let (starts, ends, steps) = (values(0, 0.0)?, values(1, 0.0)?, values(2, 1.0)?);
            let lengths =
                (0..call.number_rows).map(|row| ((ends[row] - starts[row]) / steps[row].abs().max(1.0)).abs());
            return Ok(if has_timestamps { f64::INFINITY } else { 8.0 * lengths.sum::<f64>() });
        }
        let repeated = if self.name().ends_with("repeat") { arguments.first() } else { None };
        let unit = repeated.map_or(Ok(8), |array| {
            match array.data_type() {
                DataType::Utf8View => cast(array, &DataType::LargeUtf8)?.to_data().get_slice_memory_size(),
                _ => array.to_data().get_slice_memory_size(),
            }
            .map(|bytes| bytes / call.number_rows.max(1))
        })?;
        Ok(unit as f64 * values(1, 0.0)?.iter().map(|count| count.max(0.0)).sum::<f64>())
    }
}

impl ScalarUDFImpl for SizeLimitedFunction {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn aliases(&self) -> &[String] {
        self.0.aliases()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(types)
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        self.0.return_type(types)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        if self.result_bytes(&call)? > MAX_RESULT_BYTES {
            return Err(DataFusionError::ResourcesExhausted(format!(
                "The result of {} is too large for a server",
                self.name()
            )));
        }
        let (field, result) = (Arc::clone(&call.return_field), self.0.inner().invoke_with_args(call)?);
        result.cast_to(field.data_type(), None)
    }
}
