//! Unpacks a group of eight numbers with one shuffle, one shift and one mask.

use super::bit_packing::unpack_one_by_one;
use std::arch::x86_64::*;

/// A number may start at the last bit of a byte, and must then lie within four bytes.
const WIDEST: usize = 25;

/// [`Vector::unpack`](super::Vector::unpack).
#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn unpack(width: usize, bytes: &[u8], groups: &mut [[u32; 8]]) {
    if width > WIDEST {
        return unpack_one_by_one(width, bytes, groups);
    }
    // A shuffle stays within 16 bytes, so the last four numbers get a load of their own.
    let second_load = 4 * width / 8;
    let (bits, skipped) = (width as i32, 8 * second_load as i32);
    let starts = _mm256_sub_epi32(
        _mm256_mullo_epi32(
            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
            _mm256_set1_epi32(bits),
        ),
        _mm256_setr_epi32(0, 0, 0, 0, skipped, skipped, skipped, skipped),
    );
    let four_bytes = _mm256_add_epi32(
        _mm256_mullo_epi32(
            _mm256_srli_epi32::<3>(starts),
            _mm256_set1_epi32(0x0101_0101),
        ),
        _mm256_set1_epi32(0x0302_0100),
    );
    let shifts = _mm256_and_si256(starts, _mm256_set1_epi32(7));
    let mask = _mm256_set1_epi32((1 << bits) - 1);
    for (group, bytes) in groups
        .iter_mut()
        .zip(bytes.windows(second_load + 16).step_by(width))
    {
        // SAFETY: the window has 16 bytes from both places.
        let loaded = unsafe {
            _mm256_loadu2_m128i(bytes[second_load..].as_ptr().cast(), bytes.as_ptr().cast())
        };
        let shifted = _mm256_srlv_epi32(_mm256_shuffle_epi8(loaded, four_bytes), shifts);
        // SAFETY: a group is 32 bytes.
        unsafe { _mm256_storeu_si256(group.as_mut_ptr().cast(), _mm256_and_si256(shifted, mask)) };
    }
}
