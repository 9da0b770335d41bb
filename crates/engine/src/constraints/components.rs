//! Splits rows into parts that no edge runs between, so that each part can be resolved by itself, on any core.

use rayon::prelude::*;

use crate::column::Groups;
use crate::error::Result;

/// Most components have a few rows, so a part takes whole ones until it has this many. Its tables then fit a core's cache.
const PART_ROWS: usize = 4096;
/// Fewer rows make smaller parts, so that every thread still gets this many.
const PARTS_PER_THREAD: usize = 16;

/// Each part is one or several connected components.
pub struct Components {
    part_of_row: Vec<u32>,
    rows: Groups,
}

impl Components {
    /// The most memory that a row takes here.
    pub const ROW_BYTES: usize = size_of::<[u32; 2]>();

    pub fn of(rows: usize, edges: impl Iterator<Item = [u32; 2]>) -> Self {
        let mut part_of_row = first_rows(rows, edges);
        let mut at_first = vec![0u32; rows];
        part_of_row.iter().for_each(|&first| at_first[first as usize] += 1);
        let enough = (rows / (PARTS_PER_THREAD * rayon::current_num_threads())).clamp(1, PART_ROWS) as u32;
        // The size of each component gives way to the number of its part.
        let (mut parts, mut filled) = (0, enough);
        for size in at_first.iter_mut().filter(|size| **size > 0) {
            if filled >= enough {
                (parts, filled) = (parts + 1, 0);
            }
            filled += std::mem::replace(size, parts - 1);
        }
        part_of_row.iter_mut().for_each(|first| *first = at_first[*first as usize]);
        drop(at_first);
        Self { rows: Groups::collect(parts as usize, part_of_row.iter().copied().zip(0..)), part_of_row }
    }

    /// For each part, the positions of the items that belong to it. An item is given by one of its rows.
    pub fn group(&self, items: impl Iterator<Item = u32> + Clone) -> Groups {
        Groups::collect(self.rows.len(), items.map(|row| self.part_of_row[row as usize]).zip(0..))
    }

    /// Calls `work` in parallel with each part's number and its rows, which are in ascending order.
    pub fn map<T: Send>(&self, work: impl Fn(usize, &[u32]) -> Result<T> + Sync) -> Result<Vec<T>> {
        (0..self.rows.len()).into_par_iter().map(|part| work(part, self.rows.get(part))).collect()
    }

    /// Puts the values of each part's rows into the order of all rows.
    pub fn merge<T>(&self, of_parts: Vec<Vec<T>>) -> Vec<T> {
        let mut of_parts: Vec<_> = of_parts.into_iter().map(Vec::into_iter).collect();
        let mut all = Vec::with_capacity(self.part_of_row.len());
        all.extend(self.part_of_row.iter().filter_map(|&part| of_parts[part as usize].next()));
        debug_assert_eq!(all.len(), self.part_of_row.len(), "a part has too few values");
        all
    }
}

/// For each row, the smallest row that it is connected to. Unlike [`DisjointSets`](super::DisjointSets), this takes
/// only one number for a row.
fn first_rows(rows: usize, edges: impl Iterator<Item = [u32; 2]>) -> Vec<u32> {
    let mut parents: Vec<u32> = (0..rows as u32).collect();
    for edge in edges {
        let [a, b] = edge.map(|row| root(&mut parents, row));
        parents[a.max(b) as usize] = a.min(b);
    }
    // No parent comes after its child, so one pass leads every row to its root.
    (0..rows).for_each(|row| parents[row] = parents[parents[row] as usize]);
    parents
}

/// Follows the parents up to a row that is its own, and halves the path on the way.
pub(super) fn root(parents: &mut [u32], mut row: u32) -> u32 {
    while parents[row as usize] != row {
        parents[row as usize] = parents[parents[row as usize] as usize];
        row = parents[row as usize];
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_get_the_smallest_row_that_they_reach_and_no_edge_leaves_its_part() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let rows = random.u32(1..300);
            let edges: Vec<[u32; 2]> = (0..random.u32(..rows)).map(|_| [(); 2].map(|()| random.u32(..rows))).collect();
            let mut smallest = Vec::from_iter(0..rows);
            while let Some(edge) = edges.iter().find(|[a, b]| smallest[*a as usize] != smallest[*b as usize]) {
                let least = smallest[edge[0] as usize].min(smallest[edge[1] as usize]);
                edge.iter().for_each(|&row| smallest[row as usize] = least);
            }
            assert_eq!(first_rows(rows as usize, edges.iter().copied()), smallest);

            let components = Components::of(rows as usize, edges.iter().copied());
            let (parts, of_parts) = (
                components.map(|_, rows| Ok(rows.to_vec())).unwrap(),
                components.group(edges.iter().map(|edge| edge[0])),
            );
            for (rows, own) in parts.iter().zip(of_parts.iter()) {
                assert!(own.iter().flat_map(|&edge| edges[edge as usize]).all(|row| rows.contains(&row)));
            }
            assert_eq!(components.merge(parts), Vec::from_iter(0..rows));
        }
    }
}
