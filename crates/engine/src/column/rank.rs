//! The number by which a row is known beyond one reading of its input.

/// A row's place in the order of its input's keys. Unlike its position, it does not depend on how the input was read,
/// so it breaks ties, and means the same row on both sides of a self-join and on every machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u32);

impl Rank {
    pub fn new(place: u32) -> Self {
        Self(place)
    }

    /// The rank as a plain number. Searches and clusters number their right rows by it.
    #[inline]
    pub fn row(self) -> u32 {
        self.0
    }
}
