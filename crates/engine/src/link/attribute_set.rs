//! Sets of attributes as bits.

/// Bit `a` stands for attribute `a`.
pub type AttributeSet = u64;

pub const MAX_ATTRIBUTES: usize = AttributeSet::BITS as usize;

/// Lists the attributes of a set in ascending order.
#[inline]
pub fn members(mut set: AttributeSet) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

#[inline]
pub fn contains(set: AttributeSet, attribute: usize) -> bool {
    set >> attribute & 1 == 1
}

pub fn set_of(attributes: impl IntoIterator<Item = usize>) -> AttributeSet {
    attributes.into_iter().fold(0, |set, attribute| set | 1 << attribute)
}
