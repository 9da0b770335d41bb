//! Scalar functions for distances and phonetic codes. They take texts as they are written, and return
//! NULL for NULL.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, StringArray, StringViewArray};
use arrow::datatypes::DataType;
use datafusion::logical_expr::{ColumnarValue, ScalarUDF, Volatility, create_udf};
use linkage_engine::text::{cologne, jaro_winkler, soundex};

// The optimizer knows a call of these two by comparing its function with them.
pub static JARO_WINKLER: LazyLock<ScalarUDF> = LazyLock::new(|| {
    function("jaro_winkler", 2, DataType::Float64, |texts| {
        Arc::new(pairs(texts, jaro_winkler).collect::<Float64Array>())
    })
});
pub static DAMERAU: LazyLock<ScalarUDF> = LazyLock::new(|| {
    function("damerau", 2, DataType::Int64, |texts| {
        Arc::new(pairs(texts, |a, b| strsim::damerau_levenshtein(a, b) as i64).collect::<Int64Array>())
    })
});

pub fn functions() -> [ScalarUDF; 4] {
    [
        JARO_WINKLER.clone(),
        DAMERAU.clone(),
        function("cologne", 1, DataType::Utf8, |texts| {
            Arc::new(texts[0].iter().map(|text| text.map(cologne)).collect::<StringArray>())
        }),
        function("soundex", 1, DataType::Utf8, |texts| {
            Arc::new(texts[0].iter().map(|text| text.map(soundex)).collect::<StringArray>())
        }),
    ]
}

fn pairs<T>(texts: &[&StringViewArray], measure: fn(&str, &str) -> T) -> impl Iterator<Item = Option<T>> {
    texts[0].iter().zip(texts[1]).map(move |(a, b)| Some(measure(a?, b?)))
}

fn function(name: &str, arguments: usize, result: DataType, compute: fn(&[&StringViewArray]) -> ArrayRef) -> ScalarUDF {
    let invoke = move |values: &[ColumnarValue]| {
        let arrays = ColumnarValue::values_to_arrays(values)?;
        Ok(ColumnarValue::Array(compute(&arrays.iter().map(|array| array.as_string_view()).collect::<Vec<_>>())))
    };
    create_udf(name, vec![DataType::Utf8View; arguments], result, Volatility::Immutable, Arc::new(invoke))
}
