//! `clk` and `hmac`, which take a secret by its name. Only the name is ever part of a plan.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Weak};

use arrow::array::StringArray;
use arrow::datatypes::DataType;
use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    ColumnarValue, Documentation, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit,
};
use datafusion::prelude::{SessionConfig, SessionContext};
use linkage_encode::{Encoder, MIN_SECRET_BYTES, Secret};
use linkage_engine::column::{Interner, Kind};
use linkage_engine::runtime::Code;
use linkage_io::error::{self, Error, from_engine, invalid};
use linkage_io::files::Root;
use parking_lot::{Mutex, RwLock};

use crate::json_source;
use crate::sql::help::documentation;
use crate::sql::listener_of;

/// A session that has this among its extensions may not use secrets. Whoever can, can try names until one fits.
pub struct WithoutSecrets;

impl WithoutSecrets {
    pub fn refusal(config: &SessionConfig, function: &str) -> Option<String> {
        let refusal = format!(
            "{function} takes a secret, so a server's clients may not use it. A view of its start-up script may"
        );
        config.get_extension::<Self>().map(|_| refusal)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Pseudonym {
    Clk,
    Hmac,
}

#[derive(Debug)]
struct PseudonymFunction {
    kind: Pseudonym,
    signature: Signature,
    refusal: Option<String>,
    root: Root,
    runtime: Arc<RuntimeEnv>,
    /// It is weak because the session owns its functions.
    session: Weak<RwLock<SessionState>>,
    /// The names of the short secrets that this session has been warned of.
    warned_of: Mutex<HashSet<String>>,
}

impl Pseudonym {
    fn name(self) -> &'static str {
        if self == Self::Clk { "clk" } else { "hmac" }
    }
}

pub fn functions(context: &SessionContext) -> [ScalarUDF; 2] {
    let config = context.copied_config();
    let function = |kind: Pseudonym| PseudonymFunction {
        kind,
        signature: Signature::variadic_any(Volatility::Stable),
        refusal: WithoutSecrets::refusal(&config, kind.name()),
        root: Root::of(&config),
        runtime: context.runtime_env(),
        session: context.state_weak_ref(),
        warned_of: Mutex::default(),
    };
    [Pseudonym::Clk, Pseudonym::Hmac].map(function).map(ScalarUDF::from)
}

impl PseudonymFunction {
    /// The number of the arguments that come before the values, and must be constants.
    fn constants(&self) -> usize {
        if self.kind == Pseudonym::Clk { 2 } else { 1 }
    }

    /// Returns the schema's text too.
    fn encoder(&self, [schema, name]: [&str; 2], features: usize) -> error::Result<(Encoder, String)> {
        let secret = Secret::named(name)?;
        if secret.is_short()
            && let Some(session) = self.session.upgrade()
            && self.warned_of.lock().insert(name.to_owned())
        {
            let warning =
                format!("the secret '{name}' has fewer than {MIN_SECRET_BYTES} bytes, so it could be guessed");
            listener_of(session.read().config()).tell(Code::ShortSecret, &warning);
        }
        let read = || -> error::Result<_> {
            let text = json_source::read(schema, &self.root, &self.runtime)?;
            Ok((Encoder::new(&text, &secret, features)?, text))
        };
        let place = if json_source::is_text(schema) { String::new() } else { format!(" '{schema}'") };
        read().map_err(|error| Error::Invalid(format!("clk: the schema{place}: {error}")))
    }
}

impl PartialEq for PseudonymFunction {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl Eq for PseudonymFunction {}

impl Hash for PseudonymFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
    }
}

impl ScalarUDFImpl for PseudonymFunction {
    fn name(&self) -> &str {
        self.kind.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn documentation(&self) -> Option<&Documentation> {
        documentation(self.name())
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        if let Some(refusal) = &self.refusal {
            return plan_err!("{refusal}");
        }
        let has_arguments = if self.kind == Pseudonym::Clk { types.len() > 2 } else { types.len() == 2 };
        if !has_arguments || types.iter().any(|own| Kind::of(own).is_none()) {
            let syntax = self.documentation().map_or("", |help| &help.syntax_example);
            return plan_err!("the call is {syntax}, with texts, numbers or dates as its values");
        }
        Ok(DataType::Utf8)
    }

    /// The schema is read while the query is planned, so that its faults show at once and executors need no file.
    fn simplify(&self, mut arguments: Vec<Expr>, _: &SimplifyContext) -> Result<ExprSimplifyResult> {
        let text = |place: usize| arguments[place].as_literal()?.try_as_str().flatten();
        if let (Pseudonym::Clk, Some(schema), Some(name)) = (self.kind, text(0), text(1)) {
            let (_, schema) = self.encoder([schema, name], arguments.len() - 2)?;
            arguments[0] = lit(schema);
        }
        Ok(ExprSimplifyResult::Original(arguments))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (constants, values) = call.args.split_at(self.constants());
        let text = |place: usize| -> error::Result<&str> {
            match &constants[place] {
                ColumnarValue::Scalar(value) if let Some(Some(text)) = value.try_as_str() => Ok(text),
                _ => invalid!("{} takes the name of its secret, and any schema, as a constant text", self.name()),
            }
        };
        let arrays = values.iter().map(|value| value.to_array(call.number_rows)).collect::<Result<Vec<_>>>()?;
        let columns =
            arrays.iter().map(|array| Interner::column_of(array).map_err(from_engine)).collect::<Result<Vec<_>>>()?;
        let pseudonyms = match self.kind {
            Pseudonym::Clk => {
                let (encoder, _) = self.encoder([text(0)?, text(1)?], columns.len())?;
                StringArray::from_iter_values(encoder.encode(&columns, call.number_rows).map_err(from_engine)?)
            }
            Pseudonym::Hmac => {
                let (secret, nulls) = (Secret::strong(text(0)?).map_err(from_engine)?, arrays[0].logical_nulls());
                let is_valid = |row: usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                columns[0].texts().enumerate().map(|(row, text)| is_valid(row).then(|| secret.hmac(text))).collect()
            }
        };
        Ok(ColumnarValue::Array(Arc::new(pseudonyms)))
    }
}
