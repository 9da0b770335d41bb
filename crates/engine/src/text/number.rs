//! One spelling for each number.

use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

/// Exponents beyond those of a float are more likely part of a code, such as `12e3456`.
const MAX_EXPONENT: i64 = 400;

/// The plain decimal spelling of the number that `text` spells, if it spells one. It works on the
/// digits, so that long identifiers are not rounded.
pub fn canonical_number(text: &str) -> Option<String> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, i64::from(exponent.parse::<i32>().ok()?)),
        None => (unsigned, 0),
    };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let are_digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    if whole.len() + fraction.len() == 0 || !are_digits || exponent.abs() > MAX_EXPONENT {
        return None;
    }
    let all_digits = [whole, fraction].concat();
    let from_first_digit = all_digits.trim_start_matches('0');
    let digits = from_first_digit.trim_end_matches('0');
    if digits.is_empty() {
        return Some("0".to_owned());
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    let point = from_first_digit.len() as i64 - fraction.len() as i64 + exponent;
    Some(match usize::try_from(point) {
        Ok(point) if point >= digits.len() => format!("{sign}{digits}{}", "0".repeat(point - digits.len())),
        Ok(point) if point > 0 => format!("{sign}{}.{}", &digits[..point], &digits[point..]),
        _ => format!("{sign}0.{}{digits}", "0".repeat(point.unsigned_abs() as usize)),
    })
}

/// Like [`canonical_number`], for an amount that may have a currency and separators, such as `$1,299.00` or `16,50 €`.
pub fn canonical_amount(text: &str) -> Option<String> {
    const SEPARATORS: [char; 3] = ['.', ',', '\''];
    canonical_number(text).or_else(|| {
        let (sign, unsigned) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
        let amount = unsigned.bytes().any(|byte| byte.is_ascii_digit()).then(|| without_currency(unsigned))?;
        let has_word = amount.bytes().any(|byte| byte.is_ascii_alphabetic() && !byte.eq_ignore_ascii_case(&b'e'));
        let digits = (!has_word).then_some(amount)?.trim().replace([' ', '\u{a0}', '\u{202f}'], "'");
        // The last point or comma starts the fraction, unless it is one of several alike, or three digits follow it.
        let is_fraction = |&(whole, fraction): &(&str, &str)| {
            let mark = &digits[whole.len()..][..1];
            !whole.contains(mark) && (fraction.len() != 3 || whole.contains(SEPARATORS) || ["0", "-0"].contains(&whole))
        };
        let (whole, fraction) = digits.rsplit_once(['.', ',']).filter(is_fraction).unwrap_or((&digits, ""));
        let mut thousands = whole.split(SEPARATORS).skip(1);
        thousands.all(|group| group.len() == 3).then_some(())?;
        canonical_number(&format!("{sign}{}.{fraction}", whole.replace(SEPARATORS, "")))
    })
}

/// Strips a currency's symbol, with the letters before it as in `US$`, or its code if that is a common one.
fn without_currency(text: &str) -> &str {
    const CODES: [&str; 14] =
        ["aud", "brl", "cad", "chf", "cny", "dkk", "eur", "gbp", "inr", "jpy", "nok", "pln", "sek", "usd"];
    let is_symbol =
        |own: char| own == '$' || (!own.is_ascii() && own.general_category() == GeneralCategory::CurrencySymbol);
    let is_currency = |part: &str| {
        part.trim().ends_with(is_symbol) || CODES.iter().any(|code| code.eq_ignore_ascii_case(part.trim()))
    };
    let from_number =
        text.trim_start_matches(|character: char| !character.is_ascii_digit() && !"-.".contains(character));
    let to_number = text.trim_end_matches(|character: char| !character.is_ascii_digit());
    if is_currency(&text[..text.len() - from_number.len()]) {
        from_number
    } else if is_currency(&text[to_number.len()..]) {
        to_number
    } else {
        text
    }
}

/// Parses a number, and takes neither `inf` nor `NaN` for one.
pub fn finite_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_a_number_whatever_its_currency_and_separators() {
        for (texts, number) in [
            (&["$1,299.50", "1.299,50 €", "EUR 1 299,5", "CHF 1'299.50", "US$1299.5", "1299.5"][..], "1299.5"),
            (&["£1,299", "1.299 €", "1,299"], "1299"),
            (&["1,234,567", "1.234.567"], "1234567"),
            (&["-$0.125", "$-0,125"], "-0.125"),
        ] {
            texts.iter().for_each(|text| assert_eq!(canonical_amount(text).as_deref(), Some(number), "{text}"));
        }
        for text in ["", "$", "ABC 123", "1.2.3", "212.555.0187", "12 kg", "1 29", "€é"] {
            assert_eq!(canonical_amount(text), None, "{text}");
        }
    }

    #[test]
    fn spellings_of_one_number_agree() {
        for (text, canonical) in [
            ("07", "7"),
            ("+7.00", "7"),
            ("-0.0", "0"),
            ("1e3", "1000"),
            ("-12.50e-3", "-0.0125"),
            (".5", "0.5"),
            ("12345678901234567890123", "12345678901234567890123"),
        ] {
            assert_eq!(canonical_number(text).as_deref(), Some(canonical), "{text}");
        }
        for text in ["", "-", ".", "7a", "1e", "1.2.3", "1e9999", "inf"] {
            assert_eq!(canonical_number(text), None, "{text}");
        }
    }
}
