//! One byte for each right value. A table of 256 entries then bounds the weights of all values with one left value.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;

use super::dictionary::{Dictionary, MISSING};
use super::right_codes::{RightCodes, TILE};
use crate::device::AlignedArray;
use crate::device::simd::{ByteLine, prefetch};
use crate::error::Result;
use crate::link::measure::Axis;
use crate::runtime::{Memory, Reservation};

/// A block holds the fingerprints of this many rows, with one cache line for each attribute.
pub const BLOCK_ROWS: usize = size_of::<ByteLine>();
/// Fingerprint 0 is that of a missing value, and this many are left for the others.
const FOR_VALUES: u32 = u8::MAX as u32;
const PREFETCH_ROWS: usize = 16;

pub struct Fingerprints {
    /// One for each attribute that has an axis. The others' fingerprints follow from their codes.
    scales: Vec<Option<Scale>>,
    /// Row after row, one byte for each attribute.
    by_row: AlignedArray,
    /// The blocks of all rows, in their order.
    pub blocks: Arc<AlignedArray>,
}

/// Cuts an axis into stretches of about equally many rows, each of which has a fingerprint.
pub struct Scale {
    pub axis: Axis,
    /// The positions at which the stretches after the first one start.
    starts: Vec<f64>,
    of_code: Vec<u8>,
    _reservation: Reservation,
}

impl Scale {
    fn new(axis: Axis, dictionary: &Dictionary, memory: &Memory) -> Result<Self> {
        let _reservation = memory.reserve(dictionary.len())?;
        let position = |code: usize| axis.position(dictionary.texts().get(code));
        let positions: Vec<Option<f64>> = (0..dictionary.len()).into_par_iter().map(position).collect();
        let with_rows = |(code, position): (u32, &Option<f64>)| Some(((*position)?, dictionary.count(code) as usize));
        let mut counted: Vec<(f64, usize)> = (0..).zip(&positions).filter_map(with_rows).collect();
        counted.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut starts, mut rows_in_stretch) = (Vec::new(), 0);
        for (position, rows) in counted {
            if rows_in_stretch > dictionary.present / FOR_VALUES as usize {
                starts.push(position);
                rows_in_stretch = 0;
            }
            rows_in_stretch += rows;
        }
        let scale = Self { axis, starts, of_code: Vec::new(), _reservation };
        let of_value = |(code, position): (u32, Option<f64>)| position.map_or(of_code(code), |own| scale.at(own));
        Ok(Self { of_code: (0..).zip(positions).map(of_value).collect(), ..scale })
    }

    fn at(&self, position: f64) -> u8 {
        1 + self.starts.partition_point(|&start| start <= position) as u8
    }

    /// The fingerprints of the values that lie within `limit` of a position.
    pub fn around(&self, position: f64, limit: f64) -> RangeInclusive<usize> {
        let [first, last] = Axis::reach(position, limit).map(|end| usize::from(self.at(end)));
        first..=last
    }
}

#[inline]
fn of_code(code: u32) -> u8 {
    if code == MISSING { 0 } else { ((code - 1) % FOR_VALUES + 1) as u8 }
}

impl Fingerprints {
    /// `axes` has one entry for each attribute.
    pub(super) fn build(right: &RightCodes, axes: &[Option<Axis>], memory: &Memory) -> Result<Self> {
        let scale = |(axis, dictionary): (&Option<Axis>, _)| axis.map(|axis| Scale::new(axis, dictionary, memory));
        let scales = axes.iter().zip(&*right.dictionaries).map(|own| scale(own).transpose());
        let scales: Vec<Option<Scale>> = scales.collect::<Result<_>>()?;
        let mut by_row = AlignedArray::zeroed((right.len * axes.len()).div_ceil(size_of::<u32>()), memory)?;
        let tiles = bytemuck::cast_slice_mut::<_, u8>(&mut by_row).par_chunks_mut(TILE * axes.len());
        tiles.enumerate().for_each(|(tile, rows)| {
            for (attribute, scale) in scales.iter().enumerate() {
                let codes = right.column(attribute).iter().skip(tile * TILE);
                for (row, &code) in rows.chunks_exact_mut(axes.len()).zip(codes) {
                    row[attribute] = fingerprint(scale.as_ref(), code);
                }
            }
        });
        let blocks = in_blocks(&by_row, axes.len(), right.len, |position| position as u32, memory)?;
        Ok(Self { scales, by_row, blocks })
    }

    pub fn attributes(&self) -> usize {
        self.scales.len()
    }

    pub fn scale(&self, attribute: usize) -> Option<&Scale> {
        self.scales[attribute].as_ref()
    }

    #[inline]
    pub fn of(&self, attribute: usize, code: u32) -> u8 {
        fingerprint(self.scale(attribute), code)
    }

    /// Makes the blocks of `len` rows in another order.
    pub(super) fn reordered(
        &self,
        len: usize,
        row_at: impl Fn(usize) -> u32,
        memory: &Memory,
    ) -> Result<Arc<AlignedArray>> {
        in_blocks(&self.by_row, self.attributes(), len, row_at, memory)
    }
}

#[inline]
fn fingerprint(scale: Option<&Scale>, code: u32) -> u8 {
    scale.map_or(of_code(code), |scale| scale.of_code[code as usize])
}

fn in_blocks(
    by_row: &AlignedArray,
    attributes: usize,
    len: usize,
    row_at: impl Fn(usize) -> u32,
    memory: &Memory,
) -> Result<Arc<AlignedArray>> {
    let by_row: &[u8] = bytemuck::cast_slice(by_row);
    let mut words = AlignedArray::zeroed(len.next_multiple_of(BLOCK_ROWS) * attributes / size_of::<u32>(), memory)?;
    let blocks = bytemuck::cast_slice_mut::<_, ByteLine>(&mut words).chunks_mut(attributes);
    for (block, first) in blocks.zip((0..len).step_by(BLOCK_ROWS)) {
        for (lane, position) in (0..BLOCK_ROWS).zip(first..len) {
            prefetch(by_row, row_at((position + PREFETCH_ROWS).min(len - 1)) as usize * attributes);
            let row = &by_row[row_at(position) as usize * attributes..][..attributes];
            block.iter_mut().zip(row).for_each(|(line, &fingerprint)| line[lane] = fingerprint);
        }
    }
    Ok(Arc::new(words))
}
