//! PostgreSQL's types and the text forms of their values, on Arrow arrays.

mod columns;
mod interval;
mod pattern;
mod read;
mod types;
mod write;
mod zone;

pub use self::columns::{list, map_moments, moments, strict_cast};
pub use self::interval::{INTERVAL, Interval, is_interval};
pub use self::pattern::Pattern;
pub use self::read::{read_array, read_bytes, read_moment};
pub use self::types::{
    NO_MODIFIER, TIMESTAMP, array_of, arrow_type, built_in, element_of, is_name_of_oid, max_length, parse_type,
    pg_type_of, sent_type, type_modifier, type_name, written_type,
};
pub use self::write::{write_arrays, write_text};
pub use self::zone::Zone;
