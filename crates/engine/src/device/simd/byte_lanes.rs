//! The operations on bytes, for each kind of vector.

use bytemuck::{cast, cast_ref};

use super::vector::{ByteLanes, ByteLine, ByteTable, Portable};

impl Portable {
    #[inline(always)]
    fn byte(&self, lane: usize) -> u8 {
        cast_ref::<_, ByteLine>(&self.0)[lane]
    }

    #[inline(always)]
    fn from_fn(byte: impl Fn(usize) -> u8) -> Self {
        Self::of_bytes(&std::array::from_fn(byte))
    }
}

impl ByteLanes for Portable {
    #[inline(always)]
    fn of_bytes(bytes: &ByteLine) -> Self {
        Self(cast(*bytes))
    }

    #[inline(always)]
    fn splat_byte(byte: u8) -> Self {
        Self::from_fn(|_| byte)
    }

    #[cfg(not(target_arch = "aarch64"))]
    #[inline(always)]
    fn look_up(self, table: &ByteTable) -> Self {
        Self::from_fn(|lane| table[usize::from(self.byte(lane))])
    }

    /// NEON looks bytes up in a quarter of the table at once, and leaves the lanes alone that lie beyond it.
    #[cfg(target_arch = "aarch64")]
    #[inline(always)]
    fn look_up(self, table: &ByteTable) -> Self {
        use std::arch::aarch64::{uint8x16_t, uint8x16x4_t, vdupq_n_u8, vqtbx4q_u8, vsubq_u8};
        let quarters: [uint8x16x4_t; 4] = cast(*table);
        let look_up = |bytes: uint8x16_t| {
            let with = |found, (first, quarter): (u8, uint8x16x4_t)| {
                // SAFETY: every such CPU has these instructions, and they touch no memory.
                unsafe { vqtbx4q_u8(found, quarter, vsubq_u8(bytes, vdupq_n_u8(first))) }
            };
            [0, 64, 128, 192].into_iter().zip(quarters).fold(bytes, with)
        };
        Self(cast(cast::<_, [uint8x16_t; 4]>(self.0).map(look_up)))
    }

    #[inline(always)]
    fn set_where_equal(self, a: Self, b: Self, value: Self) -> Self {
        Self::from_fn(|lane| if a.byte(lane) == b.byte(lane) { value.byte(lane) } else { self.byte(lane) })
    }

    #[inline(always)]
    fn saturating_add(self, other: Self) -> Self {
        Self::from_fn(|lane| self.byte(lane).saturating_add(other.byte(lane)))
    }

    #[inline(always)]
    fn at_most(self, limit: Self) -> u64 {
        (0..u64::BITS as usize).fold(0, |bits, lane| bits | u64::from(self.byte(lane) <= limit.byte(lane)) << lane)
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::super::vector::Vector;
    use super::super::vector::x86::{Avx2, Avx512};
    use super::*;

    impl ByteLanes for Avx2 {
        #[inline(always)]
        fn of_bytes(bytes: &ByteLine) -> Self {
            Self(cast(*bytes))
        }

        #[inline(always)]
        fn splat_byte(byte: u8) -> Self {
            // SAFETY: this type is handed out only on a CPU that has its instructions.
            Self([unsafe { _mm256_set1_epi8(byte as i8) }; 2])
        }

        #[inline(always)]
        fn look_up(self, table: &ByteTable) -> Self {
            // SAFETY: a value of this type exists only on a CPU that has its instructions.
            unsafe { Self([look_up_256(self.0[0], table), look_up_256(self.0[1], table)]) }
        }

        #[inline(always)]
        fn set_where_equal(mut self, a: Self, b: Self, value: Self) -> Self {
            for (half, own) in self.0.iter_mut().enumerate() {
                // SAFETY: as above.
                *own = unsafe { _mm256_blendv_epi8(*own, value.0[half], _mm256_cmpeq_epi8(a.0[half], b.0[half])) };
            }
            self
        }

        #[inline(always)]
        fn saturating_add(self, other: Self) -> Self {
            // SAFETY: as above.
            unsafe { Self([_mm256_adds_epu8(self.0[0], other.0[0]), _mm256_adds_epu8(self.0[1], other.0[1])]) }
        }

        #[inline(always)]
        fn at_most(self, limit: Self) -> u64 {
            let mut bits = 0;
            for (half, (own, limit)) in self.0.into_iter().zip(limit.0).enumerate() {
                // SAFETY: as above.
                let lanes = unsafe { _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_min_epu8(own, limit), own)) };
                bits |= u64::from(lanes as u32) << (32 * half);
            }
            bits
        }
    }

    /// AVX2 looks bytes up only in tables of 16. So a byte's low half is looked up in each sixteenth of the table, and
    /// the bits of its high half choose among the results.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn look_up_256(bytes: __m256i, table: &ByteTable) -> __m256i {
        let (low, parts) = (_mm256_and_si256(bytes, _mm256_set1_epi8(15)), table.as_chunks::<16>().0);
        // A blend goes by the highest bit of each byte.
        let bits = [_mm256_slli_epi16::<3>(bytes), _mm256_slli_epi16::<2>(bytes), _mm256_slli_epi16::<1>(bytes), bytes];
        let one = |part: usize| _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(parts[part])), low);
        let two = |part: usize| _mm256_blendv_epi8(one(part), one(part + 1), bits[0]);
        let four = |part: usize| _mm256_blendv_epi8(two(part), two(part + 2), bits[1]);
        let halves = [_mm256_blendv_epi8(four(0), four(4), bits[2]), _mm256_blendv_epi8(four(8), four(12), bits[2])];
        _mm256_blendv_epi8(halves[0], halves[1], bits[3])
    }

    impl ByteLanes for Avx512 {
        #[inline(always)]
        fn of_bytes(bytes: &ByteLine) -> Self {
            Self::load(&cast(*bytes))
        }

        #[inline(always)]
        fn splat_byte(byte: u8) -> Self {
            // SAFETY: this type is handed out only on a CPU that has its instructions.
            Self([unsafe { _mm512_set1_epi8(byte as i8) }])
        }

        #[inline(always)]
        fn look_up(self, table: &ByteTable) -> Self {
            // SAFETY: a value of this type exists only on a CPU that has its instructions.
            Self([unsafe { look_up_512(self.0[0], table) }])
        }

        #[inline(always)]
        fn set_where_equal(self, a: Self, b: Self, value: Self) -> Self {
            // SAFETY: as above.
            Self([unsafe { _mm512_mask_mov_epi8(self.0[0], _mm512_cmpeq_epi8_mask(a.0[0], b.0[0]), value.0[0]) }])
        }

        #[inline(always)]
        fn saturating_add(self, other: Self) -> Self {
            // SAFETY: as above.
            Self([unsafe { _mm512_adds_epu8(self.0[0], other.0[0]) }])
        }

        #[inline(always)]
        fn at_most(self, limit: Self) -> u64 {
            // SAFETY: as above.
            unsafe { _mm512_cmple_epu8_mask(self.0[0], limit.0[0]) }
        }
    }

    /// A byte is looked up in both halves of the table, and its highest bit chooses between the results.
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi")]
    fn look_up_512(bytes: __m512i, table: &ByteTable) -> __m512i {
        let quarter = |place: usize| Avx512::of_bytes(&table.as_chunks().0[place]).0[0];
        let half = |first: usize| _mm512_permutex2var_epi8(quarter(first), bytes, quarter(first + 1));
        _mm512_mask_mov_epi8(half(0), _mm512_movepi8_mask(bytes), half(2))
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Simd, Vector, WithVectors};
    use super::*;

    struct Check([ByteLine; 3], ByteTable);

    impl WithVectors for Check {
        type Output = ();

        fn run<V: Vector>(self) {
            let (Self([a, b, c], table), bytes) = (self, |lanes: V| cast::<_, ByteLine>(lanes.store()));
            let [x, y, z] = [&a, &b, &c].map(V::of_bytes);
            let each = |byte: &dyn Fn(usize) -> u8| -> ByteLine { std::array::from_fn(byte) };
            assert_eq!(bytes(x.look_up(&table)), a.map(|byte| table[usize::from(byte)]));
            assert_eq!(bytes(x.saturating_add(y)), each(&|lane| a[lane].saturating_add(b[lane])));
            let replaced = z.set_where_equal(x, y, V::splat_byte(7));
            assert_eq!(bytes(replaced), each(&|lane| if a[lane] == b[lane] { 7 } else { c[lane] }));
            assert!((0..64).all(|lane| (x.at_most(y) >> lane & 1 == 1) == (a[lane] <= b[lane])));
        }
    }

    #[test]
    fn every_instruction_set_equals_a_loop_over_the_bytes() {
        let random = &mut fastrand::Rng::with_seed(1);
        for simd in Simd::supported().flat_map(|simd| [simd; 100]) {
            let a: ByteLine = std::array::from_fn(|_| random.u8(..));
            let [b, c] = [(); 2].map(|()| a.map(|byte| if random.bool() { byte } else { random.u8(..) }));
            simd.with_vectors(Check([a, b, c], std::array::from_fn(|_| random.u8(..))));
        }
    }
}
