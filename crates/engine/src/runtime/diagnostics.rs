//! Warnings that rest on counts. Batches, segments and machines each add their counts, and the user gets one
//! warning with the sum.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::listener::Listener;
use super::message::Code;
use crate::side::Side;

/// Fewer rows than this show no pattern.
const MIN_ROWS: u64 = 10;

/// The rows that a diagnostic counts. Its count is complete once they have all been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    Left,
    Right,
    Result,
}

impl Subject {
    pub fn of(side: Side) -> Self {
        [Self::Left, Self::Right][side]
    }

    fn name(self) -> &'static str {
        match self {
            Self::Left => "left",
            Self::Right => "right",
            Self::Result => "result",
        }
    }
}

/// The counts at which a diagnostic becomes a warning.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum When {
    /// Any count above zero.
    Any,
    /// A count above this share of the total.
    Above(f64),
    /// A count of zero. The warning is then the text alone, without a number.
    Never,
}

/// A count, and the words that turn it into a warning: "{count} {unit} {text}".
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnostic {
    code: Code,
    subject: Subject,
    when: When,
    /// The singular and the plural, such as "left row has" and "left rows have".
    unit: [String; 2],
    text: String,
    count: u64,
    total: u64,
    /// Diagnostics about one column share the greatest `total`, because not every batch reports each of them.
    column: Option<String>,
}

impl Diagnostic {
    /// A diagnostic that reads like "3 left rows have {text}".
    pub fn rows(code: Code, subject: Subject, when: When, count: usize, total: usize, text: String) -> Self {
        let unit = ["row has", "rows have"].map(|unit| format!("{} {unit}", subject.name()));
        Self { code, subject, when, unit, text, count: count as u64, total: total as u64, column: None }
    }

    pub fn with_unit(self, singular: &str, plural: &str) -> Self {
        Self { unit: [singular, plural].map(str::to_owned), ..self }
    }

    pub fn about(self, column: &str) -> Self {
        Self { column: Some(column.to_owned()), ..self }
    }

    fn warning(&self, total: u64) -> Option<String> {
        let counted = || format!("{} {} {}", self.count, self.unit[usize::from(self.count != 1)], self.text);
        match self.when {
            When::Any => (self.count > 0).then(counted),
            When::Above(share) => {
                (self.count >= MIN_ROWS.min(total / 2) && self.count as f64 > share * total as f64).then(counted)
            }
            When::Never => (self.count == 0 && total >= MIN_ROWS).then(|| self.text.clone()),
        }
    }
}

#[derive(Default)]
pub struct Diagnostics(Mutex<Vec<Diagnostic>>);

impl Diagnostics {
    /// Adds the counts to those of an earlier diagnostic with the same subject and text, if there is one.
    pub fn add(&self, new: Diagnostic) {
        let mut all = self.0.lock();
        match all.iter_mut().find(|known| known.subject == new.subject && known.text == new.text) {
            Some(known) => (known.count, known.total) = (known.count + new.count, known.total + new.total),
            None => all.push(new),
        }
    }

    pub fn extend(&self, diagnostics: Vec<Diagnostic>) {
        diagnostics.into_iter().for_each(|diagnostic| self.add(diagnostic));
    }

    pub fn take(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.0.lock())
    }

    /// Turns the subject's counts, which must be complete by now, into warnings.
    pub fn report(&self, subject: Subject, listener: &dyn Listener) {
        let complete: Vec<Diagnostic> = self.0.lock().extract_if(.., |known| known.subject == subject).collect();
        for diagnostic in &complete {
            let of_column = complete.iter().filter(|other| other.column.is_some() && other.column == diagnostic.column);
            let total = of_column.fold(diagnostic.total, |total, other| total.max(other.total));
            if let Some(warning) = diagnostic.warning(total) {
                listener.tell(diagnostic.code, &warning);
            }
        }
    }
}
