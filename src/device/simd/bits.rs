//! A cache line of bits in vector registers. The compiler does not find this form by itself.

use std::ops::{BitAnd, BitOr, BitXor};

use super::{Level, Simd};

pub type Line = [u64; 8];

pub trait Bits: Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> {
    fn load(line: &Line) -> Self;
    fn store(self) -> Line;
    fn is_full(self) -> bool;
}

/// Work that is written once for all kinds of [`Bits`]. Mark `run` as `#[inline(always)]`.
pub trait WithBits {
    type Output;

    fn run<B: Bits>(self) -> Self::Output;
}

impl Simd {
    /// The types below are private, so this is the only way to a value of them, and it checks the CPU.
    pub fn with_bits<W: WithBits>(self, work: W) -> W::Output {
        match self.0 {
            Level::Baseline => work.run::<Portable>(),
            // SAFETY: `supported` makes this level only after detecting its features.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe {
                super::with_avx2(
                    #[inline(always)]
                    || work.run::<x86::Avx2>(),
                )
            },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe {
                super::with_avx512(
                    #[inline(always)]
                    || work.run::<x86::Avx512>(),
                )
            },
        }
    }
}

/// Defines `$name` as an array of vectors, with an expression for each operation on two of them.
macro_rules! bits {
    ($name:ident([$vector:ty; $len:literal]), $and:expr, $or:expr, $xor:expr, $is_full:expr) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name([$vector; $len]);

        bits!($name, $len, BitAnd, bitand, $and);
        bits!($name, $len, BitOr, bitor, $or);
        bits!($name, $len, BitXor, bitxor, $xor);

        impl Bits for $name {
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
            #[allow(unused_unsafe)]
            fn is_full(self) -> bool {
                let mut all = self.0[0];
                for vector in self.0 {
                    // SAFETY: a value of this type exists only on a CPU that has its instructions.
                    all = unsafe { $and(all, vector) };
                }
                // SAFETY: as above.
                unsafe { $is_full(all) }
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

bits!(Portable([u64; 8]), u64::bitand, u64::bitor, u64::bitxor, |all| all == u64::MAX);

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::*;

    bits!(Avx2([__m256i; 2]), _mm256_and_si256, _mm256_or_si256, _mm256_xor_si256, is_full_256);
    bits!(Avx512([__m512i; 1]), _mm512_and_si512, _mm512_or_si512, _mm512_xor_si512, is_full_512);

    #[inline]
    #[target_feature(enable = "avx2")]
    fn is_full_256(all: __m256i) -> bool {
        _mm256_testc_si256(all, _mm256_set1_epi64x(-1)) == 1
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn is_full_512(all: __m512i) -> bool {
        _mm512_cmpneq_epi64_mask(all, _mm512_set1_epi64(-1)) == 0
    }
}
