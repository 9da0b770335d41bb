//! Recognises the conditions of a join that bound the similarity of two texts.

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::functions::string::levenshtein::LevenshteinFunc;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use linkage_engine::join::{Distance, Similarity};
use linkage_engine::ngram::{NgramMatch, check_threshold};
use linkage_engine::text::Edits;
use linkage_io::error::from_engine;

use crate::sql::scalar::{DAMERAU, JARO_WINKLER, Levenshtein, NgramFunction};

/// No text that fits in memory is further from another.
const MAX_EDITS: f64 = i32::MAX as f64;

/// A condition that every pair fails whose texts do not have the similarity.
pub struct SimilarityCondition<'a> {
    pub texts: [&'a Expr; 2],
    pub similarity: Similarity,
    /// Whether every pair that has the similarity passes. If not, the condition must still be evaluated.
    pub is_exact: bool,
}

impl<'a> SimilarityCondition<'a> {
    pub fn of(condition: &'a Expr) -> Result<Option<Self>> {
        match condition {
            Expr::ScalarFunction(call) if ngram_function(call).is_some_and(|function| function.is_condition) => {
                let [x, y, rest @ ..] = &call.args[..] else { return Ok(None) };
                let threshold = rest.first().map_or(Some(NgramMatch::default().threshold), number);
                let threshold = threshold.map(check_threshold).transpose().map_err(from_engine)?;
                Ok(threshold.map(|min| Self { texts: [x, y], similarity: Similarity::Ngram(min), is_exact: true }))
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                Ok(Self::of_comparison(left, *op, right).or_else(|| Self::of_comparison(right, op.swap()?, left)))
            }
            _ => Ok(None),
        }
    }

    fn of_comparison(measured: &'a Expr, op: Operator, bound: &Expr) -> Option<Self> {
        let (call, bound) = (call_in(measured)?, number(bound)?);
        let [x, y] = &call.args[..] else { return None };
        let distance = |edits| {
            at_most(op, bound).map(|(max, is_exact)| (Similarity::Distance(Distance::Edits { edits, max }), is_exact))
        };
        let (similarity, is_exact) = if ngram_function(call).is_some_and(|function| !function.is_condition) {
            at_least(op, bound).map(|(min, is_exact)| (Similarity::Ngram(min), is_exact))?
        } else if *call.func == *JARO_WINKLER {
            at_least(op, bound)
                .map(|(min, is_exact)| (Similarity::Distance(Distance::JaroWinkler { min }), is_exact))?
        } else if *call.func == *DAMERAU {
            distance(Edits::Damerau)?
        } else if call.func.inner().is::<Levenshtein>() || call.func.inner().is::<LevenshteinFunc>() {
            distance(Edits::Levenshtein)?
        } else {
            return None;
        };
        Some(Self { texts: [x, y], similarity, is_exact })
    }
}

/// The least similarity that can pass, and whether all from it on do.
fn at_least(op: Operator, bound: f64) -> Option<(f64, bool)> {
    let (min, is_exact) = match op {
        // At a threshold of 0 every pair passes, so the operator could skip nothing.
        Operator::GtEq if bound > 0.0 => (bound, bound <= 1.0),
        Operator::Gt if bound >= 0.0 => (bound.next_up().max(1e-12), bound < 1.0),
        Operator::Eq if bound > 0.0 => (bound, false),
        _ => return None,
    };
    Some((min.min(1.0), is_exact))
}

/// The most edits that can pass, and whether all up to them do.
fn at_most(op: Operator, bound: f64) -> Option<(usize, bool)> {
    let max = match op {
        Operator::LtEq | Operator::Eq => bound.floor(),
        Operator::Lt => bound.ceil() - 1.0,
        _ => return None,
    };
    // An integer's zero is above the -0 of floats, so a bound with a minus sign may let nothing pass.
    (max <= MAX_EDITS).then_some((max as usize, op != Operator::Eq && max >= 0.0 && bound.is_sign_positive()))
}

/// The call, also where it is widened to the type of the number that it is compared with.
fn call_in(expr: &Expr) -> Option<&ScalarFunction> {
    match expr {
        Expr::ScalarFunction(call) => Some(call),
        Expr::Cast(cast) if *cast.field.data_type() == DataType::Float64 => match &*cast.expr {
            Expr::ScalarFunction(call) => Some(call),
            _ => None,
        },
        _ => None,
    }
}

fn ngram_function(call: &ScalarFunction) -> Option<&NgramFunction> {
    call.func.inner().downcast_ref()
}

fn number(expr: &Expr) -> Option<f64> {
    match expr {
        Expr::Literal(ScalarValue::Float64(number), _) => *number,
        Expr::Literal(ScalarValue::Int64(number), _) => number.map(|number| number as f64),
        Expr::Literal(ScalarValue::Int32(number), _) => number.map(f64::from),
        _ => None,
    }
}
