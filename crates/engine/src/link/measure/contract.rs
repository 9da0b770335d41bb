//! What every measure provides.

use crate::column::Strings;
use crate::side::Side;

/// Thresholds on floating-point scores are this much more lenient, so that 1.1 is within 0.1 of 1.
pub const ROUNDING: f64 = 1.0 + 1e-9;

/// No measure is given a longer value, because an edit distance takes time by the square of the length.
pub const MAX_CHARACTERS: usize = 10_000;

/// A way to tell how close two different values are.
///
/// A measure must be symmetric, because a self-join measures each pair in one direction only.
pub trait Measure: Sized + 'static {
    /// A value in the form that is quick to compare, such as a day number or a sorted set.
    type Prepared: Send + Sync;
    /// What one level asks of a pair.
    type Threshold: Copy + PartialEq + Send + Sync;
    /// What measuring a pair gives. It decides all thresholds at once.
    type Score: Copy;

    /// Runs once for each distinct value. The text may be of any kind, such as "unknown" in a column of dates.
    fn prepare(text: &str) -> Self::Prepared;

    /// The memory that a prepared value takes beyond its own size.
    fn heap_bytes(_prepared: &Self::Prepared) -> usize {
        0
    }

    /// Measures a pair. The score need only be exact enough to decide these thresholds.
    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, thresholds: &[Self::Threshold]) -> Self::Score;

    fn passes(score: Self::Score, threshold: Self::Threshold) -> bool;

    /// How to find the values that may pass a threshold without trying them all, if there is a way.
    fn index(threshold: Self::Threshold) -> Option<IndexMethod<Self>>;

    /// Whether every pair that passes `stricter` also passes `looser`, so that one index serves both.
    fn covers(looser: Self::Threshold, stricter: Self::Threshold) -> bool {
        looser == stricter
    }
}

/// Takes the signatures of a value, one at a time.
pub type SignatureSink<'a> = dyn FnMut(u64) + 'a;

/// Gives the signatures of a value on one side.
pub type Signatures<M> = dyn Fn(Operand<'_, M>, Side, &mut SignatureSink<'_>) + Send + Sync;

/// Takes the lengths of a left and a right text in characters, and the number of equal characters at their start, up to
/// four. Gives the fewest characters that they must share. That must not fall as the right text gets longer, nor rise
/// with a longer equal start. If two lengths allow a pair, so must two that are closer.
pub type MinShared = dyn Fn([usize; 2], usize) -> usize + Send + Sync;

/// An index may find pairs that fail the threshold, and must find all that pass it.
pub enum IndexMethod<M: Measure> {
    /// A left and a right value that pass the threshold have a signature in common.
    Signatures(Box<Signatures<M>>),
    /// A pair that passes the threshold has at least this Dice coefficient, of its trigrams or of its bits.
    Sets { min_similarity: f64, are_filters: bool },
    /// A pair that passes the threshold shares this many characters, in whatever order.
    Characters(Box<MinShared>),
}

impl<M: Measure> IndexMethod<M> {
    pub fn signatures(of: impl Fn(Operand<'_, M>, Side, &mut SignatureSink<'_>) + Send + Sync + 'static) -> Self {
        Self::Signatures(Box::new(of))
    }
}

/// One of a column's distinct values. Its text is fetched only on demand, because that costs a cache miss.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub texts: &'a Strings,
    pub index: u32,
}

impl<'a> Value<'a> {
    #[inline]
    pub fn text(self) -> &'a str {
        self.texts.get(self.index as usize)
    }
}

/// A value together with its prepared form.
pub struct Operand<'a, M: Measure> {
    pub value: Value<'a>,
    pub prepared: &'a M::Prepared,
}

impl<'a, M: Measure> Operand<'a, M> {
    #[inline]
    pub fn text(&self) -> &'a str {
        self.value.text()
    }
}
