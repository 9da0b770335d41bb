//! Some of an input's rows, numbered anew in the same order.

pub struct Subset(Vec<u32>);

impl Subset {
    /// The rows may come in any order, and more than once.
    pub fn of(mut rows: Vec<u32>) -> Self {
        rows.sort_unstable();
        rows.dedup();
        Self(rows)
    }

    pub fn rows(&self) -> &[u32] {
        &self.0
    }

    /// The new number of one of the rows.
    pub fn place(&self, row: u32) -> u32 {
        let place = self.0.partition_point(|&earlier| earlier < row);
        debug_assert_eq!(self.0.get(place), Some(&row), "the row is not in the subset");
        place as u32
    }
}
