//! Warnings that rest on counts. Batches, pieces and machines each add theirs, and the user hears the sum.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::listener::Listener;

/// Fewer rows than this show no pattern.
const LEAST_ROWS: u64 = 10;

/// What must have been read to the end before a count is complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    Left,
    Right,
    Result,
}

impl Subject {
    pub const SIDES: [Self; 2] = [Self::Left, Self::Right];

    pub fn name(self) -> &'static str {
        match self {
            Self::Left => "left",
            Self::Right => "right",
            Self::Result => "result",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum When {
    Any,
    /// For more than this share of all.
    Above(f64),
    /// For none at all. The text then stands alone.
    Never,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub subject: Subject,
    pub when: When,
    /// What follows a count of one, and any other.
    pub unit: [String; 2],
    pub text: String,
    pub count: u64,
    pub of: u64,
    /// Findings about one column share the greatest `of`, because not every batch reports each.
    pub column: Option<String>,
}

impl Finding {
    /// "3 rows have ...".
    pub fn rows(subject: Subject, when: When, count: usize, of: usize, text: String) -> Self {
        let unit = ["row has", "rows have"].map(|unit| format!("{} {unit}", subject.name()));
        Self { subject, when, unit, text, count: count as u64, of: of as u64, column: None }
    }

    pub fn about(self, column: &str) -> Self {
        Self { column: Some(column.to_owned()), ..self }
    }

    fn message(&self, of: u64) -> Option<String> {
        let counted = || format!("{} {} {}", self.count, self.unit[usize::from(self.count != 1)], self.text);
        match self.when {
            When::Any => (self.count > 0).then(counted),
            When::Above(share) => {
                (self.count >= LEAST_ROWS.min(of / 2) && self.count as f64 > share * of as f64).then(counted)
            }
            When::Never => (self.count == 0 && of >= LEAST_ROWS).then(|| self.text.clone()),
        }
    }
}

#[derive(Default)]
pub struct Findings(Mutex<Vec<Finding>>);

impl Findings {
    pub fn add(&self, finding: Finding) {
        let mut all = self.0.lock();
        match all.iter_mut().find(|known| known.subject == finding.subject && known.text == finding.text) {
            Some(known) => (known.count, known.of) = (known.count + finding.count, known.of + finding.of),
            None => all.push(finding),
        }
    }

    pub fn extend(&self, findings: Vec<Finding>) {
        findings.into_iter().for_each(|finding| self.add(finding));
    }

    pub fn take(&self) -> Vec<Finding> {
        std::mem::take(&mut self.0.lock())
    }

    /// Turns the subject's counts, which are now complete, into warnings.
    pub fn tell(&self, subject: Subject, listener: &dyn Listener) {
        let complete: Vec<Finding> = self.0.lock().extract_if(.., |finding| finding.subject == subject).collect();
        for finding in &complete {
            let of_column = complete.iter().filter(|other| other.column.is_some() && other.column == finding.column);
            finding
                .message(of_column.fold(finding.of, |of, other| of.max(other.of)))
                .inspect(|message| listener.warning(message));
        }
    }
}
