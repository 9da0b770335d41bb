//! The two inputs of a match.

use std::ops::{Index, IndexMut};

/// Left rows are looked for among the right rows. A side indexes any pair `[left, right]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];

    /// Orders a pair whose first item belongs to this side as `[left, right]`.
    pub fn first<T>(self, [own, other]: [T; 2]) -> [T; 2] {
        if self == Self::Left { [own, other] } else { [other, own] }
    }

    pub fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }
}

impl<T> Index<Side> for [T; 2] {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self[side as usize]
    }
}

impl<T> IndexMut<Side> for [T; 2] {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self[side as usize]
    }
}
