//! The symmetric matrices of a regression.

use std::ops::{Index, IndexMut};

/// A vector, as the places and the values of its entries that are not 0.
pub type Sparse = [(usize, f64)];

/// Indexing gives a row.
#[derive(Clone)]
pub struct Matrix {
    len: usize,
    entries: Vec<f64>,
}

impl Matrix {
    pub fn zero(len: usize) -> Self {
        Self { len, entries: vec![0.0; len * len] }
    }

    pub fn add(&mut self, other: &Self) {
        self.entries.iter_mut().zip(&other.entries).for_each(|(own, other)| *own += other);
    }

    /// Adds a multiple of the vector times its transpose.
    pub fn add_square(&mut self, vector: &Sparse, factor: f64) {
        for &(row, value) in vector {
            vector.iter().for_each(|&(column, other)| self[row][column] += factor * value * other);
        }
    }

    pub fn times(&self, vector: &Sparse) -> Vec<(usize, f64)> {
        (0..self.len).map(|row| (row, self.row_times(row, vector))).collect()
    }

    /// The vector's transpose, times the matrix, times the vector.
    pub fn form(&self, vector: &Sparse) -> f64 {
        vector.iter().map(|&(row, value)| value * self.row_times(row, vector)).sum()
    }

    fn row_times(&self, row: usize, vector: &Sparse) -> f64 {
        vector.iter().map(|&(column, value)| self[row][column] * value).sum()
    }

    /// This is the elimination of Gauss and Jordan. The matrix must be positive definite, so no rows need swapping.
    pub fn inverse(mut self) -> Self {
        for place in 0..self.len {
            let pivot = std::mem::replace(&mut self[place][place], 1.0);
            self[place].iter_mut().for_each(|entry| *entry /= pivot);
            let pivot_row = self[place].to_vec();
            for row in (0..self.len).filter(|&row| row != place) {
                let factor = std::mem::take(&mut self[row][place]);
                self[row].iter_mut().zip(&pivot_row).for_each(|(entry, above)| *entry -= factor * above);
            }
        }
        self
    }
}

impl Index<usize> for Matrix {
    type Output = [f64];

    #[inline]
    fn index(&self, row: usize) -> &[f64] {
        &self.entries[row * self.len..][..self.len]
    }
}

impl IndexMut<usize> for Matrix {
    #[inline]
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.entries[row * self.len..][..self.len]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inverse_undoes_the_matrix() {
        let random = &mut fastrand::Rng::with_seed(1);
        for len in 1..12 {
            let mut vector = || Vec::from_iter((0..len).map(|place| (place, random.f64() - 0.5)));
            let mut matrix = Matrix::zero(len);
            (0..2 * len).for_each(|_| matrix.add_square(&vector(), 1.0));
            let start = vector();
            let back = matrix.clone().inverse().times(&matrix.times(&start));
            assert!(start.iter().zip(&back).all(|(a, b)| (a.1 - b.1).abs() < 1e-9), "{start:?} {back:?}");
        }
    }
}
