//! Blocks in NEON registers.

use super::Vector;
use std::arch::aarch64::*;

#[derive(Clone, Copy)]
pub(super) struct Baseline([uint8x16_t; 4]);

impl Vector for Baseline {
    #[inline(always)]
    fn bytes(self) -> [u8; 64] {
        // SAFETY: both types are 64 bytes, of which any bits are valid.
        unsafe { std::mem::transmute::<Self, [u8; 64]>(self) }
    }

    #[inline(always)]
    fn load(bytes: &[u8; 64]) -> Self {
        // SAFETY: both types are 64 bytes, of which any bits are valid.
        Self(unsafe { std::mem::transmute::<[u8; 64], [uint8x16_t; 4]>(*bytes) })
    }

    #[inline(always)]
    fn same(self, other: Self) -> u64 {
        // SAFETY: every AArch64 processor has NEON.
        unsafe {
            // Each lane keeps the bit of its place among eight; adding neighbours three times packs them.
            let weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201));
            let [a, b, c, d] =
                [0, 1, 2, 3].map(|at| vandq_u8(vceqq_u8(self.0[at], other.0[at]), weights));
            let fours = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
            vgetq_lane_u64::<0>(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)))
        }
    }

    #[inline(always)]
    fn between(self, low: u8, high: u8) -> u64 {
        // SAFETY: every AArch64 processor has NEON.
        Self(
            self.0.map(|lanes| unsafe {
                vminq_u8(vmaxq_u8(lanes, vdupq_n_u8(low)), vdupq_n_u8(high))
            }),
        )
        .same(self)
    }

    #[inline(always)]
    fn high(self) -> u64 {
        // SAFETY: every AArch64 processor has NEON.
        Self(self.0.map(|lanes| unsafe { vshrq_n_u8::<7>(lanes) })).equal(1)
    }
}

/// The place of the first quote, backslash or control character.
#[inline(always)]
pub(super) fn json_specials(bytes: &[u8; 16]) -> Option<usize> {
    // SAFETY: every AArch64 processor has NEON, and the load reads just these 16 bytes.
    let nibbles = unsafe {
        let lanes = vld1q_u8(bytes.as_ptr());
        let escapes = vorrq_u8(
            vceqq_u8(lanes, vdupq_n_u8(b'"')),
            vceqq_u8(lanes, vdupq_n_u8(b'\\')),
        );
        let specials = vorrq_u8(escapes, vcltq_u8(lanes, vdupq_n_u8(0x20)));
        vget_lane_u64::<0>(vreinterpret_u64_u8(vshrn_n_u16::<4>(vreinterpretq_u16_u8(
            specials,
        ))))
    };
    (nibbles != 0).then(|| nibbles.trailing_zeros() as usize / 4)
}
