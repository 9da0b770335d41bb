//! `NGRAM_MATCH` as a table function, which finds the most similar right texts for each left text.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::LogicalPlan;
use linkage_engine::column::holds_text;
use linkage_engine::ngram::{Aggregate, Coefficient, NgramMatch, check_threshold};
use linkage_engine::side::Side;
use linkage_engine::text::{FilterForm, MAX_N, Normalization, Padding, Tokenizer};
use linkage_io::error::{Result, invalid, list};

use super::arguments::require_column_pair;
use super::call::{TableFunction, TableFunctionCall};
use super::input_pair::{self, InputPair, ResultShape};
use crate::sql::logical::OperatorSpec;

pub const NGRAM_MATCH: TableFunction = TableFunction {
    name: "NGRAM_MATCH",
    inputs: 2..=2,
    arguments: &[
        &["on", "threshold", "n", "measure", "weighting", "aggregate", "padding", "normalize", "encoded"],
        input_pair::MATCH_ARGUMENTS,
    ],
    plan,
};

fn plan(call: &mut TableFunctionCall<'_>) -> Result<LogicalPlan> {
    let inputs = InputPair::read(call)?;
    let Some(on) = call.arguments.get("on") else {
        invalid!(
            "name the column to match with on => column. The left input has: {}",
            list(inputs.tables[Side::Left].names())
        );
    };
    let columns = inputs.columns(require_column_pair("on", &on)?.map(|name| name.value.as_str()))?;
    let (is_encoded, mut forms) = (call.flag("encoded")?.unwrap_or(false), [FilterForm::Text; 2]);
    let of_texts = ["n", "weighting", "padding", "normalize"];
    if let Some(other) = of_texts.into_iter().find(|name| is_encoded && call.arguments.get(name).is_some()) {
        invalid!("with encoded => true the bits of filters are measured, so {other} has no use");
    }
    for ((table, column), form) in inputs.tables.iter().zip(&columns).zip(&mut forms) {
        let data_type = table.data_type(column)?;
        *form = FilterForm::of(&data_type);
        if !(holds_text(&data_type) || (is_encoded && *form == FilterForm::Binary)) {
            invalid!(
                "on: {} of {} has the type {data_type}; it must be text or a list of texts",
                column.human_display(),
                table.role
            );
        }
    }

    let defaults = NgramMatch::default();
    let n = call.number("n")?.unwrap_or(defaults.tokenizer.n as f64);
    if n.fract() != 0.0 || !(1.0..=MAX_N as f64).contains(&n) {
        invalid!("n must be a whole number from 1 to {MAX_N}, but is {n}");
    }
    let paddings = [("words", Padding::Words), ("ends", Padding::Ends), ("none", Padding::None)];
    let measures = [("dice", Coefficient::Dice), ("jaccard", Coefficient::Jaccard), ("cosine", Coefficient::Cosine)];
    let operator = NgramMatch {
        tokenizer: Tokenizer {
            n: n as usize,
            padding: call.choice("padding", &paddings)?.unwrap_or(defaults.tokenizer.padding),
            normalize: normalization(call)?.unwrap_or(defaults.tokenizer.normalize),
        },
        filters: is_encoded.then_some(forms),
        threshold: check_threshold(call.number("threshold")?.unwrap_or(defaults.threshold))?,
        coefficient: call.choice("measure", &measures)?.unwrap_or(defaults.coefficient),
        idf: call.choice("weighting", &[("none", false), ("idf", true)])?.unwrap_or(defaults.idf),
        aggregate: call
            .choice("aggregate", &[("max", Aggregate::Max), ("avg", Aggregate::Average)])?
            .unwrap_or(defaults.aggregate),
        ..defaults
    };
    inputs.plan(call, OperatorSpec::NgramMatch(operator), ResultShape::LeftJoin, &[columns], Vec::new())
}

fn normalization(call: &mut TableFunctionCall<'_>) -> Result<Option<Normalization>> {
    let Some(expr) = call.arguments.get("normalize") else { return Ok(None) };
    Ok(Some(match call.constant(&expr) {
        ScalarValue::Boolean(Some(true)) => Normalization::Plain,
        ScalarValue::Boolean(Some(false)) => Normalization::None,
        _ if call.text_of(&expr).is_some_and(|word| word.eq_ignore_ascii_case("ascii")) => Normalization::Ascii,
        _ => invalid!("normalize must be true or false, or 'ascii', but is {expr}"),
    }))
}
