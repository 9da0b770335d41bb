//! The binary form of PostgreSQL's `numeric`. The protocol's library goes through a type of 28 digits, and ours have 38.
//!
//! The form has four 16-bit numbers, and then groups of four decimal digits. The numbers are the count of the groups,
//! the power of 10,000 that the first one stands for, the sign, and the decimal places to show.

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::error::Result;
use linkage_engine::text::canonical_number;
use pgwire::api::Type;

const POSITIVE: u16 = 0;
const NEGATIVE: u16 = 0x4000;
const SPECIAL_VALUES: [(u16, &str); 3] = [(0xC000, "NaN"), (0xD000, "Infinity"), (0xF000, "-Infinity")];
const GROUP_DIGITS: usize = 4;

/// Returns the number as text, with all its decimal places.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (words, []) = bytes.as_chunks() else { return None };
    let words: Vec<u16> = words.iter().map(|&word| u16::from_be_bytes(word)).collect();
    let [count, power, sign, places, ref groups @ ..] = words[..] else { return None };
    let sign = match sign {
        POSITIVE => "",
        NEGATIVE => "-",
        _ => return SPECIAL_VALUES.iter().find(|(code, _)| *code == sign).map(|(_, name)| (*name).to_owned()),
    };
    if groups.len() != usize::from(count) || groups.iter().any(|&group| group > 9999) {
        return None;
    }
    let digits: String = groups.iter().map(|group| format!("{group:04}")).collect();
    let exponent = GROUP_DIGITS as i32 * (i32::from(power.cast_signed()) + 1 - i32::from(count));
    let number = canonical_number(&format!("{sign}0{digits}e{exponent}"))?;
    let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
    Some(format!("{whole}.{fraction:0<0$}", usize::from(places)))
}

/// Returns the binary form of each value, if the values are decimals or lists of them.
pub fn encode_all(values: &ArrayRef) -> Result<Option<BinaryArray>> {
    Ok(match values.data_type() {
        DataType::Decimal128(..) => {
            Some(cast(values, &DataType::Utf8)?.as_string::<i32>().iter().map(|text| text.map(encode)).collect())
        }
        DataType::List(item) if item.data_type().is_decimal() => {
            let lists = values.as_list::<i32>();
            encode_all(lists.values())?.map(|items| {
                let list =
                    |row: usize| items.slice(lists.value_offsets()[row] as usize, lists.value_length(row) as usize);
                (0..lists.len()).map(|row| lists.is_valid(row).then(|| encode_array(&list(row)))).collect()
            })
        }
        _ => None,
    })
}

fn encode(text: &str) -> Vec<u8> {
    let (sign, unsigned) = text.strip_prefix('-').map_or((POSITIVE, text), |rest| (NEGATIVE, rest));
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let [whole_len, fraction_len] = [whole, fraction].map(|part| part.len().next_multiple_of(GROUP_DIGITS));
    let digits = format!("{whole:0>whole_len$}{fraction:0<fraction_len$}");
    let group = |digits: &[u8]| digits.iter().fold(0, |sum, digit| 10 * sum + u16::from(digit - b'0'));
    let groups: Vec<u16> = digits.as_bytes().chunks(GROUP_DIGITS).map(group).collect();
    // Groups of zeros are left out at both ends.
    let first = groups.iter().position(|&group| group != 0).unwrap_or(0);
    let groups = &groups[first..groups.iter().rposition(|&group| group != 0).map_or(0, |last| last + 1)];
    let power = (whole_len / GROUP_DIGITS) as i16 - 1 - first as i16;
    let header = [groups.len() as u16, power.cast_unsigned(), sign, fraction.len() as u16];
    header.iter().chain(groups).flat_map(|word| word.to_be_bytes()).collect()
}

/// The header has the number of dimensions, whether an item is NULL, the items' type, and for each dimension its length
/// and its first subscript. Each item is preceded by its length, which is -1 for NULL.
fn encode_array(items: &BinaryArray) -> Vec<u8> {
    let dimensions = i32::from(!items.is_empty());
    let header = [dimensions, (items.null_count() > 0).into(), Type::NUMERIC.oid() as i32, items.len() as i32, 1];
    let mut bytes: Vec<u8> = header[..3 + 2 * dimensions as usize].iter().flat_map(|word| word.to_be_bytes()).collect();
    for item in items {
        bytes.extend(item.map_or(-1, |item| item.len() as i32).to_be_bytes());
        bytes.extend(item.unwrap_or_default());
    }
    bytes
}
