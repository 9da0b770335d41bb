//! The error rates that an answered audit gives, and their part of the page.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use linkage_io::error::Result;
use maud::{Markup, html};

use super::columns::{column, numbers, text};
use super::labels::{percent, with_separators};

pub struct AuditResult {
    pub overall: ErrorRates,
    /// Each column's name, with the rates for its values.
    by_column: Vec<(String, Vec<ErrorRates>)>,
    /// The column by which the sample was stratified, if there is one.
    pub drawn_by: Option<String>,
}

/// One row of `MATCH_QUALITY`.
pub struct ErrorRates {
    value: Option<String>,
    links: usize,
    pub answers: usize,
    pub precision: Rate,
    pub recall: Rate,
}

/// An estimate, and the ends of its interval.
pub type Rate = Option<[f64; 3]>;

pub fn rate_text(rate: Rate) -> String {
    rate.map_or("unknown".to_owned(), |[value, low, high]| {
        format!("{} ({} to {})", percent(value), percent(low), percent(high))
    })
}

impl ErrorRates {
    fn of(table: &RecordBatch) -> Result<Vec<Self>> {
        let [links, answers] =
            [column(table, "links")?, column(table, "answers")?].map(|own| own.as_primitive::<Int64Type>());
        let [precision, recall] = ["precision", "recall"]
            .map(|name| ["", "_low", "_high"].map(|end| numbers(table, &format!("{name}{end}"))));
        let rate = |[value, low, high]: &[Vec<Option<f64>>; 3], row: usize| Some([value[row]?, low[row]?, high[row]?]);
        let of_row = |row: usize| Self {
            value: text(table.column(0), row),
            links: links.value(row) as usize,
            answers: answers.value(row) as usize,
            precision: rate(&precision, row),
            recall: rate(&recall, row),
        };
        Ok((0..table.num_rows()).map(of_row).collect())
    }

    fn false_links(&self) -> String {
        let counts = self.precision.map(|shares| shares.map(|share| (1.0 - share) * self.links as f64));
        counts.map_or("unknown".to_owned(), |[value, most, least]| {
            format!("{value:.0} ({} to {})", least.floor(), most.ceil())
        })
    }

    fn cells(&self) -> Markup {
        let counts = [self.links, self.answers].map(with_separators);
        html! {
            @for cell in counts.into_iter().chain([self.false_links(), rate_text(self.precision), rate_text(self.recall)]) { td.number { (cell) } }
        }
    }
}

impl AuditResult {
    /// The first of the results of `MATCH_QUALITY` is for all links, and each other for the values of one column.
    pub fn of(tables: &[RecordBatch], drawn_by: Option<String>) -> Result<Self> {
        let named = |table: &RecordBatch| Ok((table.schema().field(0).name().clone(), ErrorRates::of(table)?));
        let by_column = tables[1..].iter().map(named).collect::<Result<_>>()?;
        Ok(Self { overall: ErrorRates::of(&tables[0])?.remove(0), by_column, drawn_by })
    }

    pub fn section(&self) -> Markup {
        html! {
            h2 { "Error rates" }
            p { "These are estimated from the answers on a random sample of the pairs, and have 95% intervals. Recall is among the pairs that the call returns." }
            table #audit {
                tr { th { "Column" } th { "Value" } @for title in ["Links", "Answers", "False links", "Precision", "Recall"] { th.number { (title) } } }
                tr.total { td colspan="2" { "All" } (self.overall.cells()) }
                @for (name, groups) in &self.by_column {
                    @for (index, group) in groups.iter().enumerate() {
                        tr.first[index == 0] {
                            td { @if index == 0 { (name) } }
                            td.value { @if let Some(value) = &group.value { (value) } @else { i { "gap" } } }
                            (group.cells())
                        }
                    }
                }
            }
        }
    }
}
