//! Blocks in SSE2 and AVX2 registers.

use super::{Block, Kernel};
use std::arch::x86_64::*;

#[derive(Clone, Copy)]
pub(super) struct Baseline([__m128i; 4]);

impl Block for Baseline {
    #[inline(always)]
    fn load(bytes: &[u8; 64]) -> Self {
        // SAFETY: both types are 64 bytes, of which any bits are valid.
        Self(unsafe { std::mem::transmute::<[u8; 64], [__m128i; 4]>(*bytes) })
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        // SAFETY: every x86-64 processor has SSE2.
        let bits = |lanes| unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(lanes, _mm_set1_epi8(byte as i8))) as u64 };
        bits(self.0[0]) | bits(self.0[1]) << 16 | bits(self.0[2]) << 32 | bits(self.0[3]) << 48
    }

    #[inline(always)]
    fn high(self) -> u64 {
        // SAFETY: every x86-64 processor has SSE2.
        let bits = |lanes| unsafe { _mm_movemask_epi8(lanes) as u64 };
        bits(self.0[0]) | bits(self.0[1]) << 16 | bits(self.0[2]) << 32 | bits(self.0[3]) << 48
    }
}

/// Private, so that only [`run_avx2`] can hand it to a kernel.
#[derive(Clone, Copy)]
struct Avx2([__m256i; 2]);

impl Block for Avx2 {
    #[inline(always)]
    fn load(bytes: &[u8; 64]) -> Self {
        // SAFETY: both types are 64 bytes, of which any bits are valid.
        Self(unsafe { std::mem::transmute::<[u8; 64], [__m256i; 2]>(*bytes) })
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        // SAFETY: this type is used only under `run_avx2`.
        unsafe {
            let wanted = _mm256_set1_epi8(byte as i8);
            let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0[0], wanted)) as u32;
            let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0[1], wanted)) as u32;
            u64::from(low) | u64::from(high) << 32
        }
    }

    #[inline(always)]
    fn high(self) -> u64 {
        // SAFETY: this type is used only under `run_avx2`.
        let (low, high) = unsafe { (_mm256_movemask_epi8(self.0[0]), _mm256_movemask_epi8(self.0[1])) };
        u64::from(low as u32) | u64::from(high as u32) << 32
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
fn run_avx2<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx2>()
}

#[inline]
pub(super) fn run_best<K: Kernel>(kernel: K) -> K::Output {
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
    {
        // SAFETY: the processor has every feature that the function enables.
        unsafe { run_avx2(kernel) }
    } else {
        kernel.run::<Baseline>()
    }
}

/// The place of the first quote, backslash or control character.
#[inline(always)]
pub(super) fn json_specials(bytes: &[u8; 16]) -> Option<usize> {
    // SAFETY: every x86-64 processor has SSE2, and the unaligned load reads just these 16 bytes.
    let bits = unsafe {
        let lanes = _mm_loadu_si128(bytes.as_ptr().cast());
        let quotes = _mm_cmpeq_epi8(lanes, _mm_set1_epi8(b'"' as i8));
        let backslashes = _mm_cmpeq_epi8(lanes, _mm_set1_epi8(b'\\' as i8));
        let controls = _mm_cmpeq_epi8(_mm_min_epu8(lanes, _mm_set1_epi8(0x1f)), lanes);
        _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(quotes, backslashes), controls))
    };
    (bits != 0).then(|| bits.trailing_zeros() as usize)
}
