//! A cache line in vector registers. The compiler does not find this form by itself.

use std::ops::{BitAnd, BitOr, BitXor};

use super::instruction_set::{InstructionSet, Simd};

pub type Line = [u32; 16];
pub type ByteLine = [u8; 64];
/// A result for each value of a byte.
pub type ByteTable = [u8; 256];

/// A vector, taken as 64 bytes.
pub trait ByteLanes: Copy {
    fn of_bytes(bytes: &ByteLine) -> Self;
    fn splat_byte(byte: u8) -> Self;
    /// Replaces each byte by its entry in the table.
    fn look_up(self, table: &ByteTable) -> Self;
    /// Puts `value` in the lanes in which `a` and `b` are equal.
    fn set_where_equal(self, a: Self, b: Self, value: Self) -> Self;
    fn saturating_add(self, other: Self) -> Self;
    /// Returns a bit for each lane that is no greater than in `limit`.
    fn at_most(self, limit: Self) -> u64;
}

pub trait Vector: ByteLanes + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> {
    /// How many such vectors fit into half of the CPU's vector registers.
    const IN_REGISTERS: usize;

    fn load(line: &Line) -> Self;
    fn store(self) -> Line;
    /// Adds `gain`, with wrapping, to the lanes in which `a` and `b` are equal.
    fn add_where_equal(self, a: Self, b: Self, gain: Self) -> Self;
    /// Whether every lane has all the bits that it has in `bits`.
    fn contains(self, bits: Self) -> bool;

    #[inline(always)]
    fn splat(word: u32) -> Self {
        Self::load(&[word; 16])
    }
}

/// Work that is written once for all kinds of [`Vector`]. Mark `run` as `#[inline(always)]`.
pub trait WithVectors {
    type Output;

    fn run<V: Vector>(self) -> Self::Output;
}

impl Simd {
    /// The vector types are private and only this function hands them out, so they never run on a CPU that
    /// lacks their instructions.
    pub fn with_vectors<W: WithVectors>(self, work: W) -> W::Output {
        match self.0 {
            InstructionSet::Baseline => work.run::<Portable>(),
            // SAFETY: `supported` makes this variant only after detecting its features.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => unsafe {
                super::instruction_set::with_avx2(
                    #[inline(always)]
                    || work.run::<x86::Avx2>(),
                )
            },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => unsafe {
                super::instruction_set::with_avx512(
                    #[inline(always)]
                    || work.run::<x86::Avx512>(),
                )
            },
        }
    }
}

/// Defines `$name` as an array of registers, from the operations on one register.
macro_rules! vector {
    ($name:ident([$register:ty; $len:literal]), $count:literal, [$and:expr, $or:expr, $xor:expr], $add_where_equal:expr, $contains:expr) => {
        #[derive(Clone, Copy)]
        pub(in crate::device::simd) struct $name(pub [$register; $len]);

        vector!($name, $len, BitAnd, bitand, $and);
        vector!($name, $len, BitOr, bitor, $or);
        vector!($name, $len, BitXor, bitxor, $xor);

        #[allow(unused_unsafe)]
        impl Vector for $name {
            const IN_REGISTERS: usize = $count;

            #[inline(always)]
            fn load(line: &Line) -> Self {
                // SAFETY: both are 64 bytes, and any bits are valid in either.
                Self(unsafe { std::mem::transmute_copy(line) })
            }

            #[inline(always)]
            fn store(self) -> Line {
                // SAFETY: as in `load`.
                unsafe { std::mem::transmute_copy(&self.0) }
            }

            #[inline(always)]
            fn add_where_equal(mut self, a: Self, b: Self, gain: Self) -> Self {
                for index in 0..$len {
                    // SAFETY: a value of this type exists only on a CPU that has its instructions.
                    self.0[index] = unsafe { $add_where_equal(self.0[index], a.0[index], b.0[index], gain.0[index]) };
                }
                self
            }

            #[inline(always)]
            fn contains(self, bits: Self) -> bool {
                let mut all = true;
                for index in 0..$len {
                    // SAFETY: as above.
                    all &= unsafe { $contains(self.0[index], bits.0[index]) };
                }
                all
            }
        }
    };
    ($name:ident, $len:literal, $operator:ident, $method:ident, $apply:expr) => {
        impl $operator for $name {
            type Output = Self;

            #[inline(always)]
            #[allow(unused_unsafe)]
            fn $method(mut self, other: Self) -> Self {
                for index in 0..$len {
                    // SAFETY: a value of this type exists only on a CPU that has its instructions.
                    self.0[index] = unsafe { $apply(self.0[index], other.0[index]) };
                }
                self
            }
        }
    };
}

vector!(Portable([u32; 16]), 2, [u32::bitand, u32::bitor, u32::bitxor], add_where_equal, contains);

#[inline(always)]
fn contains(word: u32, bits: u32) -> bool {
    word & bits == bits
}

#[inline(always)]
fn add_where_equal(sum: u32, a: u32, b: u32, gain: u32) -> u32 {
    sum.wrapping_add(u32::from(a == b).wrapping_neg() & gain)
}

#[cfg(target_arch = "x86_64")]
pub(super) mod x86 {
    use std::arch::x86_64::*;

    use super::*;

    vector!(
        Avx2([__m256i; 2]),
        4,
        [_mm256_and_si256, _mm256_or_si256, _mm256_xor_si256],
        add_where_equal_256,
        contains_256
    );
    vector!(
        Avx512([__m512i; 1]),
        8,
        [_mm512_and_si512, _mm512_or_si512, _mm512_xor_si512],
        add_where_equal_512,
        contains_512
    );

    #[inline]
    #[target_feature(enable = "avx2")]
    fn add_where_equal_256(sum: __m256i, a: __m256i, b: __m256i, gain: __m256i) -> __m256i {
        _mm256_add_epi32(sum, _mm256_and_si256(_mm256_cmpeq_epi32(a, b), gain))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn contains_256(words: __m256i, bits: __m256i) -> bool {
        _mm256_testc_si256(words, bits) == 1
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn add_where_equal_512(sum: __m512i, a: __m512i, b: __m512i, gain: __m512i) -> __m512i {
        _mm512_mask_add_epi32(sum, _mm512_cmpeq_epi32_mask(a, b), sum, gain)
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn contains_512(words: __m512i, bits: __m512i) -> bool {
        _mm512_cmpneq_epi32_mask(_mm512_and_si512(words, bits), bits) == 0
    }
}
