//! The CSS classes and number formats that the page and its charts share.

use super::summary::LinkStatus;

const MAX_SHOWN_CHARACTERS: usize = 300;

pub fn status_class(status: LinkStatus) -> &'static str {
    ["link", "possible", "non"][status as usize]
}

pub fn with_separators(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

/// Formats a share so that rounding never makes it look like none or all.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent > 0.0 && percent < 0.05 => "<0.1%".to_owned(),
        percent if (99.95..100.0).contains(&percent) => ">99.9%".to_owned(),
        percent => format!("{percent:.1}%"),
    }
}

/// Returns the CSS class for evidence for or against a match.
pub fn signed_class(weight: f64) -> &'static str {
    if weight < 0.0 { "against" } else { "for" }
}

/// A long value is cut off, and ends in an ellipsis.
pub fn shortened(value: &str) -> String {
    value.char_indices().nth(MAX_SHOWN_CHARACTERS).map_or(value.to_owned(), |(end, _)| format!("{}…", &value[..end]))
}
