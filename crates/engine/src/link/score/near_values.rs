//! For a left value, the right side's values that are near it. With these lists a search can look up a typing error
//! like an agreement, instead of assuming one in every row.

use std::sync::Arc;

use crate::device::simd::prefetch_all;

const FILTER_BITS: u32 = 512;
/// The CPU loads the rest of a longer list by itself.
const PREFETCH_VALUES: usize = 32;

/// The different right values that reach a near level with one left value, or have moved.
pub struct NearValues {
    /// The values' codes in ascending order, each with its weight.
    pub values: Vec<(u32, i32)>,
    /// The bit `code % FILTER_BITS` is set for each of them, which tells most other values from these at once.
    filter: [u32; (FILTER_BITS / u32::BITS) as usize],
    /// The most that any different value weighs.
    pub best_weight: i32,
    /// The most that a different value weighs that is not listed.
    pub far_weight: i32,
    /// A probe looks up only the values that weigh more than this, which is at least `far_weight`. Looking up one that
    /// weighs less than a gap would seldom lower the bound.
    pub unprobed_weight: i32,
    /// The number of those values, and the share of all right rows that hold one.
    pub probed_values: usize,
    pub share: f32,
}

impl NearValues {
    pub fn new(mut values: Vec<(u32, i32)>, far_weight: i32, share_of: impl Fn(u32) -> f32) -> Self {
        values.shrink_to_fit();
        let mut filter = [0; _];
        values
            .iter()
            .for_each(|&(code, _)| filter[(code % FILTER_BITS / u32::BITS) as usize] |= 1 << (code % u32::BITS));
        let weights = || values.iter().map(|&(_, weight)| weight);
        let best_weight = weights().fold(far_weight, i32::max);
        let unprobed_weight = weights().filter(|&weight| weight <= 0).fold(far_weight, i32::max);
        let list = Self { values, filter, best_weight, far_weight, unprobed_weight, probed_values: 0, share: 0.0 };
        Self { probed_values: list.probed_codes().count(), share: list.probed_codes().map(share_of).sum(), ..list }
    }

    pub fn probed_codes(&self) -> impl Iterator<Item = u32> {
        self.values.iter().filter(|&&(_, weight)| weight > self.unprobed_weight).map(|&(code, _)| code)
    }

    #[inline]
    fn may_hold(&self, code: u32) -> bool {
        self.filter[(code % FILTER_BITS / u32::BITS) as usize] >> (code % u32::BITS) & 1 == 1
    }

    /// The most that this different value weighs, as far as the filter tells.
    #[inline]
    pub fn bound(&self, code: u32) -> i32 {
        if self.may_hold(code) { self.best_weight } else { self.far_weight }
    }

    #[inline]
    pub fn weight_of(&self, code: u32) -> Option<i32> {
        if !self.may_hold(code) {
            return None;
        }
        self.values.binary_search_by_key(&code, |&(code, _)| code).ok().map(|index| self.values[index].1)
    }
}

/// One left row's near values in each attribute where they were looked up.
#[derive(Clone, Copy, Default)]
pub struct NearLists<'a>(pub(super) &'a [Option<Arc<NearValues>>]);

impl<'a> NearLists<'a> {
    #[inline]
    pub fn get(self, attribute: usize) -> Option<&'a NearValues> {
        self.0.get(attribute)?.as_deref()
    }

    /// Starts to load the lists without their values.
    pub fn prefetch(self) {
        self.0.iter().flatten().for_each(|list| prefetch_all(std::slice::from_ref(&**list)));
    }

    pub fn prefetch_values(self) {
        self.0.iter().flatten().for_each(|list| prefetch_all(&list.values[..list.values.len().min(PREFETCH_VALUES)]));
    }
}
