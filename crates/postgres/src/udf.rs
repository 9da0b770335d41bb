//! Calls of closures, as expressions of a plan.
//!
//! The planner knows the types of the arguments when it makes a call, so a closure serves one signature only.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, new_empty_array};
use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use parking_lot::Mutex;
use postgres_types::Type;

/// An expression with its type.
#[derive(Clone)]
pub struct Typed {
    pub expr: Expr,
    pub data_type: DataType,
}

impl Typed {
    pub fn new(expr: Expr, schema: &DFSchema) -> Result<Self> {
        Ok(Self { data_type: expr.get_type(schema)?, expr })
    }
}

/// Describes a call, until one of the methods that take a closure makes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Udf {
    /// Calls with the same description and arguments count as equal, so the name must hold all that the closure
    /// captures and that can differ between two calls.
    name: String,
    returns: DataType,
    volatility: Volatility,
    pg_type: Option<Type>,
}

/// Gets the arguments and the number of rows.
type Body = dyn Fn(&[ColumnarValue], usize) -> Result<ArrayRef> + Send + Sync;

impl Udf {
    pub fn new(name: impl Into<String>, returns: DataType) -> Self {
        Self { name: name.into(), returns, volatility: Volatility::Immutable, pg_type: None }
    }

    /// For a result that depends on the connection.
    pub fn stable(self) -> Self {
        Self { volatility: Volatility::Stable, ..self }
    }

    /// For a call that must run for each row, and not while the plan is made.
    pub fn volatile(self) -> Self {
        Self { volatility: Volatility::Volatile, ..self }
    }

    /// For a result of a type that Arrow has no counterpart for, such as `oid`.
    pub fn of_type(self, pg_type: Type) -> Self {
        Self { pg_type: Some(pg_type), ..self }
    }

    pub fn type_of(function: &ScalarUDF) -> Option<Type> {
        function.inner().downcast_ref::<Closure>()?.udf.pg_type.clone()
    }

    pub fn by_column(
        self,
        arguments: Vec<Typed>,
        body: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Expr {
        self.call(
            arguments,
            Arc::new(move |arguments, rows| {
                body(&arguments.iter().map(|argument| argument.to_array(rows)).collect::<Result<Vec<_>>>()?)
            }),
        )
    }

    /// A row with a NULL among its arguments gives NULL, without a call of the closure.
    pub fn by_row(
        self,
        arguments: Vec<Typed>,
        body: impl Fn(&[ScalarValue]) -> Result<ScalarValue> + Send + Sync + 'static,
    ) -> Expr {
        self.by_row_with_nulls(arguments, move |row| {
            if row.iter().any(ScalarValue::is_null) { Ok(ScalarValue::Null) } else { body(row) }
        })
    }

    /// The closure may return an untyped NULL.
    pub fn by_row_with_nulls(
        self,
        arguments: Vec<Typed>,
        body: impl Fn(&[ScalarValue]) -> Result<ScalarValue> + Send + Sync + 'static,
    ) -> Expr {
        let returns = self.returns.clone();
        self.call(
            arguments,
            Arc::new(move |arguments, rows| {
                let result = |row: usize| {
                    let values = arguments.iter().map(|argument| match argument {
                        ColumnarValue::Scalar(value) => Ok(value.clone()),
                        ColumnarValue::Array(array) => ScalarValue::try_from_array(array, row),
                    });
                    let result = body(&values.collect::<Result<Vec<_>>>()?)?;
                    if result.is_null() { ScalarValue::try_from(&returns) } else { Ok(result) }
                };
                match rows {
                    0 => Ok(new_empty_array(&returns)),
                    _ => ScalarValue::iter_to_array((0..rows).map(result).collect::<Result<Vec<_>>>()?),
                }
            }),
        )
    }

    fn call(self, arguments: Vec<Typed>, body: Arc<Body>) -> Expr {
        let (arguments, types): (Vec<_>, Vec<_>) =
            arguments.into_iter().map(|argument| (argument.expr, argument.data_type)).unzip();
        let signature = if types.is_empty() {
            Signature::nullary(self.volatility)
        } else {
            Signature::exact(types, self.volatility)
        };
        ScalarUDF::from(Closure { udf: self, signature, body }).call(arguments)
    }
}

struct Closure {
    udf: Udf,
    signature: Signature,
    body: Arc<Body>,
}

impl fmt::Debug for Closure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.udf.fmt(f)
    }
}

impl PartialEq for Closure {
    fn eq(&self, other: &Self) -> bool {
        self.udf == other.udf
    }
}

impl Eq for Closure {}

impl Hash for Closure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.udf.hash(state);
    }
}

impl ScalarUDFImpl for Closure {
    fn name(&self) -> &str {
        &self.udf.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.udf.returns.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        (self.body)(&call.args, call.number_rows).map(ColumnarValue::Array)
    }
}

/// Compiles the patterns that are a function's argument. Nearly always one serves all rows, so the last one is kept.
pub struct LastCompiled<T> {
    compile: fn(&str) -> Result<T>,
    last: Mutex<Option<(String, Arc<T>)>>,
}

impl<T> LastCompiled<T> {
    pub fn new(compile: fn(&str) -> Result<T>) -> Self {
        Self { compile, last: Mutex::new(None) }
    }

    pub fn get(&self, written: &str) -> Result<Arc<T>> {
        match &mut *self.last.lock() {
            Some((known, compiled)) if known == written => Ok(Arc::clone(compiled)),
            last => Ok(Arc::clone(&last.insert((written.to_owned(), Arc::new((self.compile)(written)?))).1)),
        }
    }
}

/// Reads a value that a call's signature has made text.
pub fn text(value: &ScalarValue) -> &str {
    value.try_as_str().flatten().unwrap_or_default()
}

/// Reads a value that a call's signature has made `integer`.
pub fn integer(value: &ScalarValue) -> Option<i32> {
    if let ScalarValue::Int32(number) = value { *number } else { None }
}
