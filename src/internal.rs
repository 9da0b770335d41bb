//! What the program and the Python package share with the library. It is no public API, and any
//! release may change it.

use datafusion::error::{DataFusionError, Result};

#[cfg(feature = "cluster")]
pub use crate::distributed::{ExecutorOptions, run_executor, run_scheduler};
use crate::error::Error;
pub use crate::files::{FileTable, Root, is_hidden, table_name};
use crate::prl::model::{Thresholds, file};
pub use crate::sql::{parse_bytes, parse_statements, plain_name};
pub use crate::statement::{STACK_BYTES, build_runtime, collect_statement, plan_statement, stream_statement};
pub use crate::syntax::{
    each_expression, each_part, each_table, fragment_parser, parse_expression, placeholder_index, replace_placeholder,
};

/// Returns the message of the error's root cause, without the prefixes of the layers that it came through.
pub fn message_of(error: &DataFusionError) -> String {
    match error.find_root() {
        DataFusionError::Plan(reason)
        | DataFusionError::Execution(reason)
        | DataFusionError::Configuration(reason)
        | DataFusionError::ResourcesExhausted(reason) => reason.clone(),
        DataFusionError::External(reason) => reason.to_string(),
        DataFusionError::ExecutionJoin(task) if task.is_panic() => {
            format!("an internal error stopped the query. Please report it: {task}")
        }
        _ => error.strip_backtrace(),
    }
}

/// Returns whether this crate wrote the error's message. Such a message quotes no value of a row.
pub fn is_own(error: &DataFusionError) -> bool {
    matches!(error.find_root(), DataFusionError::External(reason)
        if matches!(reason.downcast_ref(), Some(Error::Invalid(_) | Error::Device(_) | Error::Cancelled)))
}

/// What a report shows of a model, beyond `PRL_MODEL`.
pub struct ModelOutline {
    /// The lower threshold in bits, or its default if the model has none.
    pub lower: f64,
    /// The upper threshold in bits, or its default if the model has none.
    pub upper: f64,
    /// Each comparison's field, with the left and right names of its columns.
    pub comparisons: Vec<(String, Vec<[String; 2]>)>,
}

impl ModelOutline {
    /// Loads a model. `source` takes the same values as the SQL argument `model`.
    pub fn load(source: &str, right_rows: usize) -> Result<Self> {
        let model = file::load(source, &Root::default())?;
        let [lower, upper] = Thresholds::of(&model, right_rows, None)?.bits;
        let comparisons =
            model.comparisons.into_iter().map(|comparison| (comparison.field, comparison.columns)).collect();
        Ok(Self { lower, upper, comparisons })
    }
}

/// The parsers that the fuzz targets drive. Each may refuse its input, and must not panic.
#[cfg(feature = "fuzzing")]
pub mod fuzzing {
    use crate::text::date::{self, DayOrder, DayVotes};

    /// Reads the content as a CSV or JSON file. The ending of `name` tells which.
    pub fn file(name: &str, content: &[u8]) {
        let _ = crate::files::read_in_memory(name, content);
    }

    /// Reads any text as a date, in each way that the library does.
    pub fn date(text: &str) {
        DayVotes::of([(text, 1)].into_iter()).order();
        date::is_plausible(text);
        date::is_impossible(text);
        date::day_number(text);
        for order in [DayOrder::DayFirst, DayOrder::MonthFirst] {
            if let Some(canonical) = date::canonical(text, order) {
                assert!(date::parts(&canonical).is_some(), "{canonical:?} has no year, month and day");
            }
        }
    }
}
