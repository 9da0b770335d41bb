//! The right side in the form that is searched. It depends on no model's weights and on no query.

mod dictionary;
mod fingerprints;
mod frequencies;
mod hash_index;
mod right_codes;
mod right_index;

pub use dictionary::{Dictionary, MISSING, codes_of_rows};
pub use fingerprints::{BLOCK_ROWS, Fingerprints};
pub use frequencies::Frequencies;
pub use hash_index::{HashIndex, LazyIndex, mix};
pub use right_codes::{LINE, RightCodes, TILE};
pub use right_index::{REORDERED_BYTES_PER_ROW, RightIndex};
