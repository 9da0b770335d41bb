//! What the program and the Python package share with the library. It is no public API, and any
//! release may change it.

use datafusion::error::Result;
use datafusion::sql::sqlparser::ast::Expr;
pub use linkage_engine::link::model::sql::literal;
use linkage_engine::link::model::{Comparison, Minimums, Thresholds};
use linkage_engine::side::Side;
pub use linkage_engine::tune::{KernelCheck, check_kernels};
pub use linkage_syntax::{
    each_expression, each_part, each_table, fragment_parser, parse_expression, placeholder_index, replace_placeholder,
};

#[cfg(feature = "cluster")]
pub use crate::distributed::{ExecutorOptions, run_executor, run_scheduler};
use crate::error::from_engine;
pub use crate::error::{is_own, message_of};
pub use crate::files::{FileTable, Root, is_hidden, table_name};
use crate::model_source::load_model;
pub use crate::sql::{parse_bytes, parse_statements, plain_name};
pub use crate::statement::{STACK_BYTES, build_runtime, collect_statement, plan_statement, stream_statement};

/// What a report shows of a model, beyond `PRL_MODEL`.
pub struct ModelOutline {
    pub lower: Threshold,
    pub upper: Threshold,
    /// No pair below this weight has a status, or changes that of another.
    pub min_weight: f64,
    /// Each comparison's field, with the names of the columns that it reads on the left and on the right.
    pub comparisons: Vec<(String, [Vec<String>; 2])>,
}

/// What a pair needs for a status.
#[derive(Clone, Copy)]
pub struct Threshold {
    /// The model's threshold, or its default.
    pub bits: f64,
    /// If this is present it decides, and `bits` is where the weight alone would give it.
    pub probability: Option<f64>,
}

impl ModelOutline {
    /// Loads a model. `source` takes the same values as the SQL argument `model`.
    pub fn load(source: &str, right_rows: usize) -> Result<Self> {
        let model = load_model(source, &Root::default())?;
        let thresholds = Thresholds::of(&model, right_rows, Minimums::default()).map_err(from_engine)?;
        let [lower, upper] = [0, 1]
            .map(|index| Threshold { bits: thresholds.bits[index], probability: thresholds.probabilities()[index] });
        let comparisons = model
            .comparisons
            .iter()
            .map(|own| (own.field.clone(), Side::BOTH.map(|side| columns_of(own, side))))
            .collect();
        Ok(Self { lower, upper, min_weight: thresholds.min_searched_bits(), comparisons })
    }
}

/// The columns that a comparison reads on one side, by name or within an expression.
fn columns_of(comparison: &Comparison, side: Side) -> Vec<String> {
    let mut names = Vec::new();
    for text in comparison.columns.iter().map(|pair| &pair[side]) {
        match linkage_syntax::parse_model_expression(text) {
            Ok(mut expr) if comparison.expressions.contains(text) => each_part(&mut expr, &mut |part| {
                if let Expr::Identifier(name) = part {
                    names.push(name.value.clone());
                }
            }),
            _ => names.push(text.clone()),
        }
    }
    names
}

/// The parsers that the fuzz targets drive. Each may refuse its input, and must not panic.
#[cfg(feature = "fuzzing")]
pub mod fuzzing {
    use linkage_engine::text::date::{self, DayOrder, DayVotes};

    /// Reads the content as a CSV or JSON file. The ending of `name` tells which.
    pub fn file(name: &str, content: &[u8]) {
        let _ = crate::files::read_in_memory(name, content);
    }

    /// Reads any text as a date, in each way that the library does.
    pub fn date(text: &str) {
        DayVotes::of([(text, 1)].into_iter()).order();
        date::is_plausible(text);
        linkage_engine::text::any_date::form(text);
        date::is_impossible(text);
        date::day_number(text);
        for order in [DayOrder::DayFirst, DayOrder::MonthFirst] {
            if let Some(canonical) = date::canonical(text, order) {
                assert!(date::parts(&canonical).is_some(), "{canonical:?} has no year, month and day");
            }
        }
    }
}
