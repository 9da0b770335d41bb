//! A pairing, with what made it.

use crate::link::values::Pairing;

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    SameName,
    /// They agree in this share of the sure pairs.
    Agreement(f64),
    /// The dates are at most this many days apart in most sure pairs.
    Close(i32),
    /// A further column holds the value in some sure pairs where the first does not.
    SecondColumn,
    SameWords,
    PartOfName,
}

pub struct Paired {
    pub pairing: Pairing,
    pub reason: Reason,
}

impl Reason {
    /// What the user is told, unless that goes without saying.
    pub fn text(self) -> Option<String> {
        Some(match self {
            Self::SameName => return None,
            Self::Agreement(share) => format!("alike in {:.0}% of the surest matches", 100.0 * share),
            Self::Close(days) => format!("at most {days} days apart in most of the surest matches"),
            Self::SecondColumn => "the value may stand in any of these columns".to_owned(),
            Self::PartOfName => "both sides hold a person's full name".to_owned(),
            Self::SameWords => "they hold the same words; too few matches confirm it".to_owned(),
        })
    }
}
