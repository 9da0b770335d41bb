//! The digits of other scripts.

use std::borrow::Cow;

use any_ascii::any_ascii_char;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

/// Writes the digits of any script as 0 to 9. The Arabic separators and the invisible marks of direction, which come
/// with dates and numbers in right-to-left text, become what a Western number has.
#[inline]
pub fn western_digits(text: &str) -> Cow<'_, str> {
    // No script has digits before the Arabic one, whose characters start with this byte.
    const FIRST_BYTE: u8 = 0xD8;
    if text.bytes().all(|byte| byte < FIRST_BYTE) {
        return Cow::Borrowed(text);
    }
    let western = |character: char| match character {
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{66c}' => None,
        '\u{66b}' => Some('.'),
        _ if character.general_category() == GeneralCategory::DecimalNumber => any_ascii_char(character).chars().next(),
        _ => Some(character),
    };
    let has_digits = text.chars().any(|own| own.general_category() == GeneralCategory::DecimalNumber);
    if has_digits { text.chars().filter_map(western).collect() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_of_any_script_are_read() {
        for (text, western) in [
            ("١٧\u{200f}/٠٣\u{200f}/١٩٨٤", "17/03/1984"),
            ("۱۲٫۵", "12.5"),
            ("घर ४२", "घर 42"),
            ("๒๕", "25"),
            ("１０号", "10号"),
            ("Köln ½", "Köln ½"),
        ] {
            assert_eq!(western_digits(text), western);
        }
    }
}
