//! A cache line in vector registers. The compiler does not find this form by itself.

use std::ops::{BitAnd, BitOr, BitXor};

use super::instruction_set::{self, InstructionSet, Simd};

pub type Line = [u32; 16];

pub trait Vector: Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> {
    /// How many such vectors fit into half of the CPU's vector registers.
    const IN_REGISTERS: usize;

    fn load(line: &Line) -> Self;
    fn store(self) -> Line;
    /// Adds `gain`, with wrapping, to the lanes in which `a` and `b` are equal.
    fn add_where_equal(self, a: Self, b: Self, gain: Self) -> Self;
    /// Whether every lane has all the bits that it has in `bits`.
    fn contains(self, bits: Self) -> bool;
    /// Applies [`bit_at`] to each lane.
    fn bits_in(self, line: &Line) -> Self;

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
                instruction_set::with_avx2(
                    #[inline(always)]
                    || work.run::<x86::Avx2>(),
                )
            },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => unsafe {
                instruction_set::with_avx512(
                    #[inline(always)]
                    || work.run::<x86::Avx512>(),
                )
            },
        }
    }
}

/// Defines `$name` as an array of registers, from the operations on one register.
macro_rules! vector {
    ($name:ident([$register:ty; $len:literal]), $count:literal, [$and:expr, $or:expr, $xor:expr], $add_where_equal:expr, $contains:expr, $bits_in:expr) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name([$register; $len]);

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

            #[inline(always)]
            fn bits_in(mut self, line: &Line) -> Self {
                for index in 0..$len {
                    // SAFETY: as above.
                    self.0[index] = unsafe { $bits_in(line, self.0[index]) };
                }
                self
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

vector!(Portable([u32; 16]), 2, [u32::bitand, u32::bitor, u32::bitxor], add_where_equal, contains, bit_at);

/// The line's bit at this position, modulo its 512 bits.
#[inline(always)]
pub fn bit_at(line: &Line, position: u32) -> u32 {
    line[(position / u32::BITS) as usize % line.len()] >> (position % u32::BITS) & 1
}

#[inline(always)]
fn contains(word: u32, bits: u32) -> bool {
    word & bits == bits
}

#[inline(always)]
fn add_where_equal(sum: u32, a: u32, b: u32, gain: u32) -> u32 {
    sum.wrapping_add(u32::from(a == b).wrapping_neg() & gain)
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::*;

    vector!(
        Avx2([__m256i; 2]),
        4,
        [_mm256_and_si256, _mm256_or_si256, _mm256_xor_si256],
        add_where_equal_256,
        contains_256,
        bits_in_256
    );
    vector!(
        Avx512([__m512i; 1]),
        8,
        [_mm512_and_si512, _mm512_or_si512, _mm512_xor_si512],
        add_where_equal_512,
        contains_512,
        bits_in_512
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
    #[target_feature(enable = "avx2")]
    fn bits_in_256(line: &Line, positions: __m256i) -> __m256i {
        let ([low, high], indexes) = (Avx2::load(line).0, _mm256_srli_epi32::<5>(positions));
        let is_high = _mm256_srai_epi32::<31>(_mm256_slli_epi32::<28>(indexes));
        let words = _mm256_blendv_epi8(
            _mm256_permutevar8x32_epi32(low, indexes),
            _mm256_permutevar8x32_epi32(high, indexes),
            is_high,
        );
        _mm256_and_si256(
            _mm256_srlv_epi32(words, _mm256_and_si256(positions, _mm256_set1_epi32(31))),
            _mm256_set1_epi32(1),
        )
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn bits_in_512(line: &Line, positions: __m512i) -> __m512i {
        let words = _mm512_permutexvar_epi32(_mm512_srli_epi32::<5>(positions), Avx512::load(line).0[0]);
        _mm512_and_si512(_mm512_rorv_epi32(words, positions), _mm512_set1_epi32(1))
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
