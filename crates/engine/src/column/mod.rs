//! Input columns as operators read them. Whatever is done to a value is done once for each distinct value.

mod copies;
mod encoded;
mod groups;
mod interner;
mod keys;
mod kind;
mod lists;
mod rank;
mod rows;
mod strings;
mod subset;

pub(crate) use copies::originals;
pub use encoded::Column;
pub use groups::Groups;
pub use interner::Interner;
pub(crate) use keys::KeyIndex;
pub use kind::{Kind, element_type, holds_text, plain_type};
pub use rank::Rank;
pub(crate) use rows::{INPUT_CHANGED, KEY_NOT_UNIQUE};
pub use rows::{Rows, slice_bytes};
pub use strings::{StringSet, Strings};
pub(crate) use subset::Subset;
