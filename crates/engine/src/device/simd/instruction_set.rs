//! Detects what this CPU can do, and compiles closures for it.

const CACHE_LINE: usize = 64;

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug)]
pub struct Simd(pub(super) InstructionSet);

#[derive(Clone, Copy, Debug)]
pub(super) enum InstructionSet {
    /// What the compiler may assume anyway: SSE2 on x86-64, NEON on ARM.
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Simd {
    /// Lists the instruction sets of this CPU, from the narrowest to the widest.
    pub fn supported() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let wider = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt");
            // The first CPUs with AVX-512 lack VBMI, and slow their clocks for wide vectors. They take AVX2.
            let avx512 = avx2 && has!("avx512vbmi") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            [avx2.then_some(InstructionSet::Avx2), avx512.then_some(InstructionSet::Avx512)]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let wider = [None];
        [InstructionSet::Baseline].into_iter().chain(wider.into_iter().flatten()).map(Self)
    }

    pub fn widest() -> Self {
        Self::supported().last().unwrap_or(Self(InstructionSet::Baseline))
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            InstructionSet::Baseline => "128-bit vectors",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => "AVX2",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => "AVX-512",
        }
    }

    /// Whether looking bytes up in a table of 256 takes only a few instructions.
    pub fn looks_up_quickly(self) -> bool {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => true,
            _ => false,
        }
    }

    /// Compiles `work` once for each instruction set. Only what is inlined gains, so mark the closure and
    /// what it calls `#[inline(always)]`.
    #[inline]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            InstructionSet::Baseline => work(),
            // SAFETY: `supported` makes this variant only after detecting its features.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => unsafe { with_avx2(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => unsafe { with_avx512(work) },
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub(super) fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi")]
pub(super) fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Starts loading the item's cache line. The index may be out of range.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    prefetch_at(items.as_ptr().wrapping_add(index).cast());
}

#[inline(always)]
fn prefetch_at(address: *const u8) {
    // SAFETY: a prefetch reads nothing and never faults, whatever the address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    // SAFETY: as above. The intrinsic for this instruction is not stable.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = address;
}

/// Starts loading all cache lines of the items.
#[inline(always)]
pub fn prefetch_all<T>(items: &[T]) {
    let (bytes, len) = (items.as_ptr().cast::<u8>(), size_of_val(items));
    (0..len).step_by(CACHE_LINE).chain(len.checked_sub(1)).for_each(|offset| prefetch_at(bytes.wrapping_add(offset)));
}
