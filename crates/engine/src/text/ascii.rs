//! Spelling a text of any alphabet in plain Latin letters.

use any_ascii::any_ascii_char;
use unicode_normalization::UnicodeNormalization;

/// Replaces `out` by the text in lower-case ASCII. Chinese characters stay, because many different names share
/// one reading.
pub fn transliterate_into(text: &str, out: &mut String) {
    out.clear();
    if text.is_ascii() {
        out.push_str(text);
    } else if text.chars().all(|character| matches!(character, '\0'..='\x7f' | 'À'..='ÿ')) {
        // Normalising is slow, and changes none of these.
        out.extend(text.chars().map(any_ascii_char));
    } else {
        for character in text.nfkc() {
            if is_chinese(character) { out.push(character) } else { out.push_str(any_ascii_char(character)) }
        }
    }
    out.make_ascii_lowercase();
}

pub(super) fn is_chinese(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alphabets_become_latin_letters_and_chinese_stays() {
        let mut out = String::new();
        for (text, ascii) in [
            ("Đặng Łukasz Sørli", "dang lukasz sorli"),
            ("Ko\u{308}ln\u{a0}Straße", "koln strasse"),
            ("Ｔｏｋｙｏ", "tokyo"),
            ("Иванов Νίκος", "ivanov nikos"),
            ("张 A+", "张 a+"),
        ] {
            transliterate_into(text, &mut out);
            assert_eq!(out, ascii);
        }
    }
}
