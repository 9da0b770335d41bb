//! What the program and the Python package share with the library. It is no public API, and any
//! release may change it.

pub use linkage_engine::tune::{KernelCheck, check_kernels};
pub use linkage_syntax::{
    each_expression, each_part, each_table, fragment_parser, parse_expression, placeholder_index, replace_placeholder,
};

pub use crate::blocking::STACK_BYTES;
#[cfg(feature = "cluster")]
pub use crate::distributed::{ExecutorOptions, run_executor, run_scheduler};
pub use crate::error::{is_own, message_of};
pub use crate::files::{FileTable, Root, is_hidden, table_name};
#[cfg(feature = "report")]
pub use crate::report::{ReportRequest, ReportSubject, write_report};
pub use crate::sql::exec::BuildCache;
pub use crate::sql::{install_cache, parse_bytes, parse_script, parse_statements};
pub use crate::statement::{
    build_runtime, collect_statement, plan_statement, stream_query, stream_statement, wait_for_statement_threads,
};

/// The parsers that the fuzz targets drive. Each may refuse its input, and must not panic.
#[cfg(feature = "fuzzing")]
pub mod fuzzing {
    use linkage_engine::text::date::{self, DayOrder, DayVotes};
    use linkage_splink::RuleUse;

    /// Reads the content as a CSV or JSON file. The ending of `name` tells which.
    pub fn file(name: &str, content: &[u8]) {
        let _ = crate::files::read_in_memory(name, content);
    }

    /// Whether the text can be read as a model.
    pub fn is_model(text: &str) -> bool {
        let (root, runtime) = (crate::files::Root::default(), Default::default());
        text.starts_with('{') && crate::model_source::load_model(text, RuleUse::Ignore, &root, &runtime).is_ok()
    }

    /// Reads any text as a date, in each way that the library does.
    pub fn date(text: &str) {
        DayVotes::of([(text, 1)].into_iter()).order();
        date::is_plausible(text);
        linkage_engine::text::any_date::form(text);
        date::is_impossible(text);
        date::day_number(text);
        linkage_engine::text::clock::canonical(text);
        for order in [DayOrder::DayFirst, DayOrder::MonthFirst] {
            date::moment(text, order);
            if let Some(canonical) = date::canonical(text, order) {
                assert!(date::parts(&canonical).is_some(), "{canonical:?} has no year, month and day");
            }
        }
    }
}
