//! Scalar functions for distances and phonetic codes. They take texts as they are written, and return
//! NULL for NULL.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array, StringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use linkage_engine::runtime::Cancel;
use linkage_engine::text::{Edits, cologne, jaro_winkler, soundex, stoppable_distance};
use linkage_io::error::from_engine;

use crate::sql::help::documentation;

// The optimizer knows a call of these two by comparing its function with them.
pub static JARO_WINKLER: LazyLock<ScalarUDF> = LazyLock::new(|| {
    function("jaro_winkler", 2, DataType::Float64, |values| {
        each_row::<Float64Array, _, _>(values, |[a, b], _| Ok(jaro_winkler(a, b)))
    })
});
pub static DAMERAU: LazyLock<ScalarUDF> =
    LazyLock::new(|| function("damerau", 2, DataType::Int64, |values| edit_distances(values, Edits::Damerau)));

pub fn functions() -> [ScalarUDF; 4] {
    [
        JARO_WINKLER.clone(),
        DAMERAU.clone(),
        function("cologne", 1, DataType::Utf8, |values| {
            each_row::<StringArray, _, _>(values, |[text], _| Ok(cologne(text)))
        }),
        function("soundex", 1, DataType::Utf8, |values| {
            each_row::<StringArray, _, _>(values, |[text], _| Ok(soundex(text)))
        }),
    ]
}

pub fn edit_distances(values: &[ColumnarValue], edits: Edits) -> Result<ColumnarValue> {
    each_row::<Int64Array, _, _>(values, |[a, b], cancel| {
        Ok(stoppable_distance(a, b, edits, &|| cancel.check())? as i64)
    })
}

/// Computes a value from the `N` texts of each row, until the statement is cancelled.
fn each_row<A: Array + FromIterator<Option<T>> + 'static, T, const N: usize>(
    values: &[ColumnarValue],
    compute: impl Fn([&str; N], &Cancel) -> linkage_engine::error::Result<T>,
) -> Result<ColumnarValue> {
    let arrays = ColumnarValue::values_to_arrays(values)?;
    let arrays = arrays.iter().map(|array| cast(array, &DataType::Utf8View)).collect::<Result<Vec<ArrayRef>, _>>()?;
    let (columns, cancel): ([_; N], _) =
        (std::array::from_fn(|index| arrays[index].as_string_view()), Cancel::current());
    let of_row = |row: usize| {
        cancel.check()?;
        let has_texts = columns.iter().all(|column| column.is_valid(row));
        has_texts.then(|| compute(columns.map(|column| column.value(row)), &cancel)).transpose()
    };
    let results = (0..arrays[0].len()).map(of_row).collect::<Result<Vec<_>, _>>().map_err(from_engine)?;
    Ok(ColumnarValue::Array(Arc::new(results.into_iter().collect::<A>())))
}

fn function(
    name: &'static str,
    texts: usize,
    result: DataType,
    compute: fn(&[ColumnarValue]) -> Result<ColumnarValue>,
) -> ScalarUDF {
    let signature = Signature::exact(vec![DataType::Utf8View; texts], Volatility::Immutable);
    TextFunction { name, signature, result, compute }.into()
}

/// DataFusion's `create_udf` would do, if it took documentation.
#[derive(Debug)]
struct TextFunction {
    name: &'static str,
    signature: Signature,
    result: DataType,
    compute: fn(&[ColumnarValue]) -> Result<ColumnarValue>,
}

impl PartialEq for TextFunction {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for TextFunction {}

impl Hash for TextFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for TextFunction {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn documentation(&self) -> Option<&Documentation> {
        documentation(self.name())
    }

    fn return_type(&self, _types: &[DataType]) -> Result<DataType> {
        Ok(self.result.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        (self.compute)(&call.args)
    }
}
