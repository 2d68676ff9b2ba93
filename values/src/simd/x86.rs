//! Blocks in SSE2, AVX2 and AVX-512 registers.

use super::Digits;
use super::{Vector, VectorLoop, existing};
use std::arch::x86_64::*;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub(super) struct Baseline([__m128i; 4]);

impl Vector for Baseline {
    #[inline(always)]
    fn bytes(self) -> [u8; 64] {
        // SAFETY: both types are 64 bytes, of which any bits are valid.
        unsafe { std::mem::transmute::<Self, [u8; 64]>(self) }
    }

    #[inline(always)]
    fn load(bytes: &[u8; 64]) -> Self {
        // SAFETY: both types are 64 bytes, of which any bits are valid.
        Self(unsafe { std::mem::transmute::<[u8; 64], [__m128i; 4]>(*bytes) })
    }

    #[inline(always)]
    fn same(self, other: Self) -> u64 {
        // SAFETY: every x86-64 processor has SSE2.
        let bits = |at: usize| unsafe {
            _mm_movemask_epi8(_mm_cmpeq_epi8(self.0[at], other.0[at])) as u64
        };
        bits(0) | bits(1) << 16 | bits(2) << 32 | bits(3) << 48
    }

    #[inline(always)]
    fn between(self, low: u8, high: u8) -> u64 {
        // SAFETY: every x86-64 processor has SSE2.
        let clamp = |lanes| unsafe {
            _mm_min_epu8(
                _mm_max_epu8(lanes, _mm_set1_epi8(low as i8)),
                _mm_set1_epi8(high as i8),
            )
        };
        Self(self.0.map(clamp)).same(self)
    }

    #[inline(always)]
    fn high(self) -> u64 {
        // SAFETY: every x86-64 processor has SSE2.
        let bits = |lanes| unsafe { _mm_movemask_epi8(lanes) as u64 };
        bits(self.0[0]) | bits(self.0[1]) << 16 | bits(self.0[2]) << 32 | bits(self.0[3]) << 48
    }

    #[inline(always)]
    fn start_of(bytes: &[u8]) -> (Self, u64) {
        if !starts_block_in_one_page(bytes) {
            return (Self::at(bytes, 0), existing(bytes));
        }
        let (first, second, third, fourth);
        // SAFETY: the first byte's page holds all 64, and nothing is written. This is the twin of `peek`.
        unsafe {
            std::arch::asm!("movdqu {0}, [{4}]", "movdqu {1}, [{4} + 16]", "movdqu {2}, [{4} + 32]", "movdqu {3}, [{4} + 48]",
                out(xmm_reg) first, out(xmm_reg) second, out(xmm_reg) third, out(xmm_reg) fourth,
                in(reg) bytes.as_ptr(), options(nostack, readonly, pure, preserves_flags));
        }
        (Self([first, second, third, fourth]), existing(bytes))
    }
}

/// Private, so that only [`run_avx2`] can hand it to a kernel.
#[derive(Clone, Copy)]
struct Avx2([__m256i; 2]);

impl Vector for Avx2 {
    #[inline(always)]
    fn prefix_xor(bits: u64) -> u64 {
        // SAFETY: this type is used only under `run_avx2`.
        unsafe { carryless_prefix_xor(bits) }
    }

    #[inline(always)]
    fn bytes(self) -> [u8; 64] {
        // SAFETY: both types are 64 bytes, of which any bits are valid.
        unsafe { std::mem::transmute::<Self, [u8; 64]>(self) }
    }

    #[inline(always)]
    fn load(bytes: &[u8; 64]) -> Self {
        // SAFETY: both types are 64 bytes, of which any bits are valid.
        Self(unsafe { std::mem::transmute::<[u8; 64], [__m256i; 2]>(*bytes) })
    }

    #[inline(always)]
    fn same(self, other: Self) -> u64 {
        // SAFETY: this type is used only under `run_avx2`.
        unsafe {
            let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0[0], other.0[0])) as u32;
            let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0[1], other.0[1])) as u32;
            u64::from(low) | u64::from(high) << 32
        }
    }

    #[inline(always)]
    fn between(self, low: u8, high: u8) -> u64 {
        // SAFETY: this type is used only under `run_avx2`.
        unsafe {
            let ([first, second], low, high) = (
                self.0,
                _mm256_set1_epi8(low as i8),
                _mm256_set1_epi8(high as i8),
            );
            let (first, second) = (_mm256_max_epu8(first, low), _mm256_max_epu8(second, low));
            Self([_mm256_min_epu8(first, high), _mm256_min_epu8(second, high)]).same(self)
        }
    }

    #[inline(always)]
    fn high(self) -> u64 {
        // SAFETY: this type is used only under `run_avx2`.
        let (low, high) = unsafe {
            (
                _mm256_movemask_epi8(self.0[0]),
                _mm256_movemask_epi8(self.0[1]),
            )
        };
        u64::from(low as u32) | u64::from(high as u32) << 32
    }

    #[inline(always)]
    fn digits(window: &[u8; 16], length: usize, point: Option<u8>) -> Option<Digits> {
        // SAFETY: this type is used only under `run_avx2`.
        unsafe { super::x86_digits::read(window, length, point) }
    }

    #[inline(always)]
    fn unpack(width: usize, bytes: &[u8], groups: &mut [[u32; 8]]) {
        // SAFETY: this type is used only under `run_avx2`.
        unsafe { super::x86_bit_packing::unpack(width, bytes, groups) }
    }

    #[inline(always)]
    fn flatten<const USUAL: usize>(bits: u64, base: usize, out: &mut [u32]) -> usize {
        if USUAL <= 8 {
            super::flatten_bit_by_bit::<USUAL>(bits, base, out)
        } else {
            // SAFETY: this type is used only under `run_avx2`.
            unsafe { super::x86_places::flatten(bits, base, out) }
        }
    }

    #[inline(always)]
    fn start_of(bytes: &[u8]) -> (Self, u64) {
        let block = if starts_block_in_one_page(bytes) {
            // SAFETY: this type is used only under `run_avx2`, and the first byte's page holds all 64.
            unsafe { peek(bytes.as_ptr()) }
        } else {
            Self::at(bytes, 0)
        };
        (block, existing(bytes))
    }
}

/// A product with all ones, in which nothing is carried.
#[inline]
#[target_feature(enable = "pclmulqdq")]
fn carryless_prefix_xor(bits: u64) -> u64 {
    _mm_cvtsi128_si64(_mm_clmulepi64_si128::<0>(
        _mm_cvtsi64_si128(bits as i64),
        _mm_set1_epi8(-1),
    )) as u64
}

/// Whether there is a first byte, and its page of memory holds the 63 after it.
#[inline(always)]
fn starts_block_in_one_page(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.as_ptr().addr() % 4096 <= 4096 - 64
}

/// Loads 64 bytes, whoever owns them. One load of fixed size spares a branch on the length of a text.
///
/// # Safety
/// They all lie in mapped memory.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn peek(start: *const u8) -> Avx2 {
    let (low, high);
    // SAFETY: the caller's promise; nothing is written.
    unsafe {
        std::arch::asm!("vmovdqu {0}, [{2}]", "vmovdqu {1}, [{2} + 32]", out(ymm_reg) low, out(ymm_reg) high,
            in(reg) start, options(nostack, readonly, pure, preserves_flags));
    }
    Avx2([low, high])
}

/// The best set of instructions that the processor has.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Available {
    Sse2,
    Avx2,
    Avx512,
}

static AVAILABLE: LazyLock<Available> = LazyLock::new(|| {
    let has_avx2 = is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("pclmulqdq")
        && is_x86_feature_detected!("popcnt");
    // The processors that have VBMI2 are also those that do not slow down for wide vectors.
    let has_avx512 = is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512vbmi2");
    match (has_avx2, has_avx512) {
        (true, true) => Available::Avx512,
        (true, false) => Available::Avx2,
        (false, _) => Available::Sse2,
    }
});

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,pclmulqdq,popcnt")]
fn run_avx2<K: VectorLoop>(kernel: K) -> K::Output {
    kernel.run::<Avx2>()
}

#[inline]
pub(super) fn run_middle<K: VectorLoop>(kernel: K) -> K::Output {
    if *AVAILABLE >= Available::Avx2 {
        // SAFETY: the processor has every feature that the function enables.
        unsafe { run_avx2(kernel) }
    } else {
        kernel.run::<Baseline>()
    }
}

/// Private, so that only [`run_avx512`] can hand it to a kernel.
#[derive(Clone, Copy)]
struct Avx512(__m512i);

impl Vector for Avx512 {
    #[inline(always)]
    fn prefix_xor(bits: u64) -> u64 {
        // SAFETY: this type is used only under `run_avx512`.
        unsafe { carryless_prefix_xor(bits) }
    }

    #[inline(always)]
    fn bytes(self) -> [u8; 64] {
        // SAFETY: both types are 64 bytes, of which any bits are valid.
        unsafe { std::mem::transmute::<Self, [u8; 64]>(self) }
    }

    #[inline(always)]
    fn load(bytes: &[u8; 64]) -> Self {
        // SAFETY: both types are 64 bytes, of which any bits are valid.
        Self(unsafe { std::mem::transmute::<[u8; 64], __m512i>(*bytes) })
    }

    #[inline(always)]
    fn same(self, other: Self) -> u64 {
        // SAFETY: this type is used only under `run_avx512`.
        unsafe { _mm512_cmpeq_epi8_mask(self.0, other.0) }
    }

    #[inline(always)]
    fn between(self, low: u8, high: u8) -> u64 {
        // SAFETY: this type is used only under `run_avx512`.
        unsafe {
            _mm512_cmple_epu8_mask(
                _mm512_sub_epi8(self.0, _mm512_set1_epi8(low as i8)),
                _mm512_set1_epi8((high - low) as i8),
            )
        }
    }

    #[inline(always)]
    fn high(self) -> u64 {
        // SAFETY: this type is used only under `run_avx512`.
        unsafe { _mm512_movepi8_mask(self.0) }
    }

    #[inline(always)]
    fn digits(window: &[u8; 16], length: usize, point: Option<u8>) -> Option<Digits> {
        // SAFETY: this type is used only under `run_avx512`.
        unsafe { super::x86_digits::read(window, length, point) }
    }

    #[inline(always)]
    fn unpack(width: usize, bytes: &[u8], groups: &mut [[u32; 8]]) {
        // SAFETY: this type is used only under `run_avx512`.
        unsafe { super::x86_bit_packing::unpack(width, bytes, groups) }
    }

    #[inline(always)]
    fn start_of(bytes: &[u8]) -> (Self, u64) {
        let existing = existing(bytes);
        // SAFETY: this type is used only under `run_avx512`, and the load touches only the bytes that exist.
        (
            Self(unsafe { _mm512_maskz_loadu_epi8(existing, bytes.as_ptr().cast()) }),
            existing,
        )
    }

    #[inline(always)]
    fn write_without(self, dropped: u64, out: &mut [u8; 128]) {
        // SAFETY: this type is used only under `run_avx512`.
        let kept = Self(unsafe { _mm512_maskz_compress_epi8(!dropped, self.0) });
        out[..64].copy_from_slice(&kept.bytes());
    }

    #[inline(always)]
    fn flatten<const USUAL: usize>(bits: u64, base: usize, out: &mut [u32]) -> usize {
        const PLACES: [u8; 64] = {
            let (mut places, mut place) = ([0; 64], 0);
            while place < 64 {
                places[place] = place as u8;
                place += 1;
            }
            places
        };
        let count = bits.count_ones() as usize;
        // SAFETY: this type is used only under `run_avx512`, and each store is to just 16 entries.
        unsafe {
            let mut places = _mm512_maskz_compress_epi8(bits, Self::load(&PLACES).0);
            for (group, out) in out[..64].as_chunks_mut::<16>().0.iter_mut().enumerate() {
                let wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(places));
                _mm512_storeu_si512(
                    out.as_mut_ptr().cast(),
                    _mm512_add_epi32(wide, _mm512_set1_epi32(base as i32)),
                );
                if count <= 16 * (group + 1) {
                    break;
                }
                places = _mm512_alignr_epi32::<4>(places, places);
            }
        }
        count
    }
}

#[target_feature(
    enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi2,bmi1,bmi2,lzcnt,pclmulqdq,popcnt"
)]
fn run_avx512<K: VectorLoop>(kernel: K) -> K::Output {
    kernel.run::<Avx512>()
}

#[inline]
pub(super) fn run_best<K: VectorLoop>(kernel: K) -> K::Output {
    if *AVAILABLE == Available::Avx512 {
        // SAFETY: the processor has every feature that the function enables.
        unsafe { run_avx512(kernel) }
    } else {
        run_middle(kernel)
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
