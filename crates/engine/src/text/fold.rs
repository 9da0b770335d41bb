//! Removing the differences between texts that do not count.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

/// Replaces `out` by the text with its case folded, in NFC.
pub fn fold_into(text: &str, out: &mut String) {
    out.clear();
    if text.is_ascii() {
        out.push_str(text);
        out.make_ascii_lowercase();
    } else if !fold_latin_1(text, out) {
        out.clear();
        out.extend(text.nfd().default_case_fold().nfc());
    }
}

/// The Unicode tables are slow, and most European names do not need them.
fn fold_latin_1(text: &str, out: &mut String) -> bool {
    for character in text.chars() {
        match character {
            'ß' => out.push_str("ss"),
            'A'..='Z' | 'À'..='Ö' | 'Ø'..='Þ' => out.push((character as u8 + 32) as char),
            'µ' | '\u{100}'.. => return false,
            other => out.push(other),
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fold(text: &str) -> String {
        let mut out = String::new();
        fold_into(text, &mut out);
        out
    }

    #[test]
    fn case_and_composition_do_not_count() {
        assert_eq!(fold("STRAẞE"), "strasse");
        assert_eq!(fold("Ko\u{308}LN"), fold("köln"));
        assert_eq!(fold("ΟΔΟΣ"), fold("οδος"));
    }

    #[test]
    fn the_latin_shortcut_equals_the_tables() {
        for character in '\0'..='\u{17f}' {
            let text = format!("É{character}x");
            assert_eq!(fold(&text), text.nfd().default_case_fold().nfc().collect::<String>());
        }
    }
}
