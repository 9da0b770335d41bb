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

/// The cause, without the layers that it came through.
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

/// Whether this crate wrote the message, which then quotes no value of a row.
pub fn is_own(error: &DataFusionError) -> bool {
    matches!(error.find_root(), DataFusionError::External(reason)
        if matches!(reason.downcast_ref(), Some(Error::Invalid(_) | Error::Device(_) | Error::Cancelled)))
}

/// What a report shows of a model, beyond `PRL_MODEL`.
pub struct ModelOutline {
    /// In bits, with the default filled in.
    pub lower: f64,
    /// Likewise.
    pub upper: f64,
    /// Each field with the left and right names of its columns.
    pub comparisons: Vec<(String, Vec<[String; 2]>)>,
}

impl ModelOutline {
    /// `source` is as for the argument `model`.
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

    /// A CSV or JSON file, by its name.
    pub fn file(name: &str, content: &[u8]) {
        let _ = crate::files::read_in_memory(name, content);
    }

    /// Any text as a date.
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
