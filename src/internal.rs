//! What the program's `main` and the Python package take from the library. It is no public API, and any
//! release may change it.

pub use linkage_io::error::{code_of, message_of};
pub use linkage_io::files::{FileTable, Root};
pub use linkage_syntax::{each_expression, fragment_parser, replace_placeholder};

#[cfg(feature = "cli")]
pub use crate::program::{restart_with_frugal_allocator, run_program};
#[cfg(feature = "report")]
pub use crate::report::{ReportRequest, ReportSubject, write_report};
pub use crate::sql::exec::BuildCache;
pub use crate::sql::logical::without_views;
pub use crate::sql::{install_cache, parse_statements};
pub use crate::stack::polled_on_large_stack;
pub use crate::statement::{build_runtime, collect_statement};

/// The parsers that the fuzz targets drive. Each may refuse its input, and must not panic.
#[cfg(feature = "fuzzing")]
pub mod fuzzing {
    use linkage_engine::text::date::{self, DayOrder, DayVotes};
    use linkage_splink::RuleUse;

    /// Reads the content as a CSV or JSON file. The ending of `name` tells which.
    pub fn file(name: &str, content: &[u8]) {
        let _ = linkage_io::files::read_in_memory(name, content);
    }

    /// Whether the text can be read as a model.
    pub fn is_model(text: &str) -> bool {
        let (root, runtime) = (linkage_io::files::Root::default(), Default::default());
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
