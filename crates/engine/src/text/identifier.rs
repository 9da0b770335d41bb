//! Identifiers and telephone numbers without their punctuation.

use super::ascii::transliterate_into;

/// The calling codes of two digits. Those of one digit are 1 and 7, and all others have three (ITU-T E.164).
const TWO_DIGIT_CALLING_CODES: [&str; 44] = [
    "20", "27", "30", "31", "32", "33", "34", "36", "39", "40", "41", "43", "44", "45", "46", "47", "48", "49", "51",
    "52", "53", "54", "55", "56", "57", "58", "60", "61", "62", "63", "64", "65", "66", "81", "82", "84", "86", "90",
    "91", "92", "93", "94", "95", "98",
];
/// North America dials a 1 before its numbers of ten digits.
const NORTH_AMERICAN_DIGITS: usize = 11;

/// Keeps the letters and digits. A whole number that was stored as a float loses its `.0`.
fn letters_and_digits(text: &str) -> String {
    let is_digits = |whole: &&str| whole.bytes().all(|byte| byte.is_ascii_digit());
    let mut kept = String::new();
    transliterate_into(text.strip_suffix(".0").filter(is_digits).unwrap_or(text), &mut kept);
    kept.retain(char::is_alphanumeric);
    kept
}

/// Whether a text has the form of an e-mail address, whose domain ends in letters.
pub fn is_email(text: &str) -> bool {
    let ending = text.split_once('@').and_then(|(_, domain)| domain.rsplit_once('.')).map_or("", |(_, ending)| ending);
    ending.len() > 1 && ending.chars().all(char::is_alphabetic) && !text.contains(' ')
}

/// An identifier of only digits gets as many leading zeros as make it `digits` long, and no more.
pub fn canonical_identifier(text: &str, digits: usize) -> String {
    let kept = letters_and_digits(text);
    if kept.is_empty() || !kept.bytes().all(|byte| byte.is_ascii_digit()) {
        return kept;
    }
    format!("{:0>1$}", kept.trim_start_matches('0'), digits.max(1))
}

/// The digits of a telephone number, without the country's code and the zero that is dialled within the country.
pub fn national_number(text: &str) -> String {
    let mut digits = letters_and_digits(text);
    digits.retain(|character| character.is_ascii_digit());
    let has_plus = text.chars().take_while(|character| !character.is_numeric()).any(|sign| matches!(sign, '+' | '＋'));
    let number = match digits.strip_prefix("00").or(has_plus.then_some(&digits)) {
        Some(number) if number.starts_with(['1', '7']) => &number[1..],
        Some(number) if TWO_DIGIT_CALLING_CODES.iter().any(|code| number.starts_with(code)) => &number[2..],
        Some(number) => number.get(3..).unwrap_or(""),
        None => &digits,
    };
    let number = number.trim_start_matches('0');
    number.strip_prefix('1').filter(|_| number.len() == NORTH_AMERICAN_DIGITS).unwrap_or(number).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_and_leading_zeros_do_not_count_in_an_identifier() {
        assert_eq!(["078-05-1120", "78051120.0"].map(|text| canonical_identifier(text, 0)), ["78051120"; 2]);
        assert_eq!(
            ["1067", "001067", "SW1A 1aa"].map(|text| canonical_identifier(text, 5)),
            ["01067", "01067", "sw1a1aa"]
        );
        assert_eq!(["000", "--"].map(|text| canonical_identifier(text, 0)), ["0", ""]);
    }

    #[test]
    fn a_telephone_number_is_the_same_from_home_and_from_abroad() {
        for (texts, number) in [
            (["(212) 555-0187", "+1 212.555.0187", "1-212-555-0187"], "2125550187"),
            (["030/2311 25", "+49 (0)30 231125", "0049 30 231125"], "30231125"),
            (["020 7946 0958", "(+44) 20 7946 0958", "2079460958.0"], "2079460958"),
            (["01 555 0142", "+353 1 555 0142", "tel. 015550142"], "15550142"),
            (["+", "000", "n/a"], ""),
        ] {
            assert_eq!(texts.map(national_number), [number; 3]);
        }
    }
}
