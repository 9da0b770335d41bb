//! The rows of one input.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use rayon::prelude::*;

use super::encoded::Column;
use super::rank::Rank;
use crate::runtime::Reservation;

/// The columns of one input that an operator reads.
#[derive(Clone)]
pub struct Rows {
    pub len: usize,
    pub columns: Vec<Column>,
    /// The keys in input order, batch by batch, if the operator [reads them](crate::operator::Operator::reads_keys).
    pub keys: Vec<ArrayRef>,
    /// The input positions sorted by key, unless the input has that order already.
    pub key_order: Option<Vec<u32>>,
    /// Whether a key is NULL or in several rows.
    pub repeats_key: bool,
    /// Pays for the rows, so that their memory is free again as soon as an operator has used them up.
    pub reservation: Option<Arc<Reservation>>,
}

impl Rows {
    pub fn unordered(len: usize, columns: Vec<Column>) -> Self {
        Self { len, columns, keys: Vec::new(), key_order: None, repeats_key: false, reservation: None }
    }

    pub fn bytes(&self) -> usize {
        let columns = self.columns.iter().map(Column::bytes).chain(self.keys.iter().map(slice_bytes));
        columns.sum::<usize>() + self.key_order.as_deref().map_or(0, size_of_val)
    }

    pub fn take(&self, positions: &[u32]) -> Self {
        Self::unordered(positions.len(), self.columns.par_iter().map(|column| column.take(positions)).collect())
    }

    /// Returns the rank of the row at each input position.
    pub fn ranks(&self) -> Vec<Rank> {
        let mut ranks = vec![Rank::default(); self.len];
        self.positions().zip(0..).for_each(|(position, rank)| ranks[position] = Rank::new(rank));
        ranks
    }

    /// The input positions, in the order of the keys.
    pub fn positions(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.len as u32).map(|rank| self.position(Rank::new(rank)))
    }

    /// The input position of the row that has this rank.
    pub fn position(&self, rank: Rank) -> usize {
        self.key_order.as_ref().map_or(rank.row(), |order| order[rank.row() as usize]) as usize
    }
}

/// Returns the size of the array's own rows, so that a slice is not charged for the whole array it is cut from.
pub fn slice_bytes(array: &ArrayRef) -> usize {
    array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_array_memory_size())
}

/// The error for a table that must have a unique key, and has [`Rows::repeats_key`].
pub const KEY_NOT_UNIQUE: &str =
    "the table's key is NULL or repeated in some rows. Name a unique column with id => ...";

/// The error for a table that is read as both sides, and gives different rows each time.
pub const INPUT_CHANGED: &str =
    "the input gave other rows when it was read again. Store it first, with CREATE TABLE ... AS";
