//! When two values are equal. Equal values get the same canonical spelling.

use crate::column::{Column, Strings};
use crate::link::model::Normalize;
use crate::text::date::{self, DayOrder};
use crate::text::{
    FilterForm, any_date, canonical_amount, canonical_identifier, canonical_number, cjk, clock, consonants, fold_into,
    names, national_number, transliterate_into, western_digits,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// Letter case, Unicode composition and outer spaces do not count, nor how a time of day is spelled.
    Text,
    /// Text that spells a number is that number.
    Number,
    /// Text that spells a date is that date.
    Date(DayOrder),
    /// The same for a date that may lack parts.
    AnyDate(DayOrder),
    /// What a comparison's argument `normalize` asks for. An identifier is padded to `digits`.
    Normalized { by: Normalize, digits: usize },
    /// Bloom filters are equal if their bits are.
    Filter(FilterForm),
    /// Values are equal only if they are written the same. Only NULL is missing.
    Raw,
}

impl Domain {
    /// Replaces `out` by the spelling that equal values share.
    pub fn spell(self, value: &str, out: &mut String) {
        let is_as_written = matches!(self, Self::Raw | Self::Filter(_) | Self::Normalized { by: Normalize::None, .. });
        let value = &*if is_as_written { value.into() } else { western_digits(value) };
        let known = match self {
            Self::Raw => Some(value.to_owned()),
            Self::Filter(form) => return form.spell(value, out),
            Self::Text => clock::canonical(value.trim()),
            Self::Number => canonical_number(value.trim()),
            Self::Date(order) => date::canonical(value.trim(), order),
            Self::AnyDate(order) => any_date::canonical(value.trim(), order),
            Self::Normalized { by, digits } => match by {
                Normalize::Ascii => return transliterate_into(value.trim(), out),
                Normalize::Name => return names::spell_into(value, out),
                Normalize::Identifier => Some(canonical_identifier(value.trim(), digits)),
                Normalize::Phone => Some(national_number(value.trim())),
                Normalize::Amount => canonical_amount(value.trim()),
                Normalize::Cjk => Some(cjk::spelled(value)),
                Normalize::Pinyin => return cjk::romanize_into(value, out),
                Normalize::Consonants => Some(consonants(value)),
                Normalize::Filter => return FilterForm::Text.spell(value, out),
                Normalize::None => Some(value.trim().to_owned()),
            },
        };
        match known {
            Some(spelling) => *out = spelling,
            None => fold_into(value.trim(), out),
        }
    }

    pub fn spelled(self, value: &str) -> String {
        let mut spelling = String::new();
        self.spell(value, &mut spelling);
        spelling
    }

    /// Whether a column's value number `index`, which has this spelling, counts as missing.
    pub fn is_missing(self, index: usize, spelling: &str) -> bool {
        index == 0 || (self != Self::Raw && spelling.is_empty())
    }
}

/// A text as the argument `normalize` leaves it.
pub fn normalized(text: &str, by: Normalize) -> String {
    Domain::Normalized { by, digits: 0 }.spelled(text)
}

/// One side's values of an attribute.
#[derive(Clone)]
pub struct Values {
    /// The distinct values, in their canonical spelling.
    pub texts: Strings,
    /// Each row's index into `texts`, or 0 if its value is missing.
    pub entries: Vec<u32>,
}

impl Values {
    pub fn read(column: &Column, domain: Domain) -> Self {
        let texts = column.values().map(|value, out| domain.spell(value, out));
        let kept =
            texts.iter().enumerate().map(|(index, text)| if domain.is_missing(index, text) { 0 } else { index as u32 });
        let mut entries = vec![0; column.len()];
        column.translate(&kept.collect::<Vec<_>>(), &mut entries);
        Self { texts, entries }
    }

    pub fn of_row(&self, row: usize) -> Option<&str> {
        let entry = self.entries[row];
        (entry != 0).then(|| self.texts.get(entry as usize))
    }
}
