//! One spelling for each number.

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
    let all_digits = [whole, fraction].concat();
    if all_digits.is_empty() || !all_digits.bytes().all(|byte| byte.is_ascii_digit()) || exponent.abs() > MAX_EXPONENT {
        return None;
    }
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

/// Parses a number, and takes neither `inf` nor `NaN` for one.
pub fn finite_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::canonical_number;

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
