//! Bloom filters as values: the forms that they are written in, and the bits that two of them share.

use arrow::datatypes::DataType;
use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde::{Deserialize, Serialize};

use crate::column::{element_type, plain_type};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FilterForm {
    /// Base64, or a text of 0 and 1.
    Text,
    /// Bytes, which a column holds in hexadecimal.
    Binary,
}

impl FilterForm {
    pub fn of(data_type: &DataType) -> Self {
        use DataType::{Binary, BinaryView, FixedSizeBinary, LargeBinary};
        match plain_type(element_type(data_type).unwrap_or(data_type)) {
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Self::Binary,
            _ => Self::Text,
        }
    }

    /// Returns `None` if the value is no filter. The first bit is the highest of the first byte.
    pub fn bytes(self, value: &str) -> Option<Vec<u8>> {
        let value = value.trim();
        if self == Self::Binary {
            hex::decode(value).ok()
        } else if value.bytes().all(|digit| matches!(digit, b'0' | b'1')) {
            let byte = |digits: &[u8]| (0..).zip(digits).map(|(place, digit)| (digit & 1) << (7 - place)).sum();
            Some(value.as_bytes().chunks(8).map(byte).collect())
        } else if value.contains('\n') {
            // MIME, which older encoders write, breaks its lines.
            BASE64.decode(value.replace(['\r', '\n'], "")).ok()
        } else {
            BASE64.decode(value).ok()
        }
    }

    /// Replaces `out` by the filter in base64. One without bits is a gap. A value that is no filter stays as it is.
    pub fn spell(self, value: &str, out: &mut String) {
        out.clear();
        match self.bytes(value) {
            Some(bytes) if bytes.iter().all(|&byte| byte == 0) => {}
            Some(bytes) => BASE64.encode_string(bytes, out),
            None => out.push_str(value),
        }
    }
}

/// The bits of a filter as words. A text that is no filter has none.
pub fn filter_words(text: &str) -> Vec<u32> {
    let mut bytes = FilterForm::Text.bytes(text).unwrap_or_default();
    bytes.resize(bytes.len().next_multiple_of(size_of::<u32>()), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[inline(always)]
pub fn shared_bits(x: &[u32], y: &[u32]) -> u64 {
    x.iter().zip(y).map(|(x, y)| (x & y).count_ones()).sum::<u32>().into()
}

/// Calls `take` with the position of each bit that is set.
#[inline(always)]
pub fn for_each_bit(words: &[u32], mut take: impl FnMut(usize)) {
    for (place, &word) in words.iter().enumerate() {
        let mut rest = word;
        while rest != 0 {
            take(32 * place + rest.trailing_zeros() as usize);
            rest &= rest - 1;
        }
    }
}
