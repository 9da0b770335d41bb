//! Counts for 512 sets at once how many of some elements each lacks. A *bit row* has one bit for each set that holds
//! its element. `kernels/ngram_filter.cl` explains the counter.

use super::vector::{Line, Vector};

/// The counter adds this many bit rows at a time.
pub const ROWS_PER_STEP: usize = 8;
/// The counter's bits, for usual texts, for Bloom filters and for the longest texts.
const SHORT_COUNTER: usize = 6;
const MIDDLE_COUNTER: usize = 9;
const LONG_COUNTER: usize = 28;

/// Returns a bit for each set that lacks at most `allowed` of the bit rows that `steps` name, or `None` if no set does.
#[inline(always)]
pub fn miss_at_most<V: Vector>(allowed: u32, steps: &[[u32; ROWS_PER_STEP]], bit_rows: &[Line]) -> Option<Line> {
    if allowed < 1 << SHORT_COUNTER {
        count_misses::<V, SHORT_COUNTER>(allowed, steps, bit_rows)
    } else if allowed < 1 << MIDDLE_COUNTER {
        count_misses::<V, MIDDLE_COUNTER>(allowed, steps, bit_rows)
    } else {
        count_misses::<V, LONG_COUNTER>(allowed, steps, bit_rows)
    }
}

/// Adds two bits to each lane of `sum`, and returns the carry.
#[inline(always)]
fn add<V: Vector>(sum: &mut V, a: V, b: V) -> V {
    let carry = (*sum & a) | (*sum & b) | (a & b);
    *sum = *sum ^ a ^ b;
    carry
}

#[inline(always)]
fn count_misses<V: Vector, const PLANES: usize>(
    allowed: u32,
    steps: &[[u32; ROWS_PER_STEP]],
    bit_rows: &[Line],
) -> Option<Line> {
    let (none, all) = (V::splat(0), V::splat(u32::MAX));
    let (mut planes, mut ruled_out) = ([none; PLANES], none);
    for (bit, plane) in planes.iter_mut().enumerate() {
        *plane = V::splat((allowed >> bit & 1).wrapping_sub(1));
    }
    for step in steps {
        let mut twos = [none; ROWS_PER_STEP / 2];
        for (two, pair) in twos.iter_mut().zip(step.as_chunks::<2>().0) {
            *two = add(
                &mut planes[0],
                all ^ V::load(&bit_rows[pair[0] as usize]),
                all ^ V::load(&bit_rows[pair[1] as usize]),
            );
        }
        let fours = [add(&mut planes[1], twos[0], twos[1]), add(&mut planes[1], twos[2], twos[3])];
        let mut carry = add(&mut planes[2], fours[0], fours[1]);
        for plane in &mut planes[3..] {
            carry = add(plane, carry, none);
        }
        ruled_out = ruled_out | carry;
        if ruled_out.contains(all) {
            return None;
        }
    }
    Some((all ^ ruled_out).store())
}
