//! Reads numbers of any width in bits, which are packed in groups of eight from the lowest bit up.

use super::{Level, Vector, VectorLoop};

/// A load may reach so many bytes past the last group.
pub const OVERREAD: usize = 16;
/// The most bits that a number may have.
pub const MOST_WIDTH: usize = 32;

/// Fills `groups` from `bytes`, which go on for [`OVERREAD`] after them. `width` is from 1 to [`MOST_WIDTH`].
#[inline]
pub fn unpack(width: usize, bytes: &[u8], groups: &mut [[u32; 8]]) {
    assert!(bytes.len() >= groups.len() * width + OVERREAD);
    Level::Best.run(Unpack {
        width,
        bytes,
        groups,
    })
}

struct Unpack<'a> {
    width: usize,
    bytes: &'a [u8],
    groups: &'a mut [[u32; 8]],
}

impl VectorLoop for Unpack<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Vector>(self) {
        B::unpack(self.width, self.bytes, self.groups)
    }
}

/// [`unpack`] with no vector instructions.
pub(super) fn unpack_one_by_one(width: usize, bytes: &[u8], groups: &mut [[u32; 8]]) {
    /// With a constant width, each value is one load, one shift and one mask.
    #[inline(never)]
    fn of_width<const WIDTH: usize>(bytes: &[u8], groups: &mut [[u32; 8]]) {
        for (group, bytes) in groups
            .iter_mut()
            .zip(bytes.windows(WIDTH + OVERREAD).step_by(WIDTH))
        {
            for (at, value) in group.iter_mut().enumerate() {
                let word = u64::from_le_bytes(
                    bytes[at * WIDTH / 8..][..8]
                        .try_into()
                        .expect("there are 8 bytes"),
                );
                *value = (word >> (at * WIDTH % 8) & ((1 << WIDTH) - 1)) as u32;
            }
        }
    }
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width {
                $($width => of_width::<$width>(bytes, groups),)*
                _ => unreachable!("the width is from 1 to 32"),
            }
        };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_reads_the_bits_of_every_width() {
        for width in 1..=MOST_WIDTH {
            let bytes = (1..).map(|at: u32| (at.wrapping_mul(0x9e37_79b9) >> 24) as u8);
            let bytes = Vec::from_iter(bytes.take(5 * width + OVERREAD));
            let bit = |at: usize| u32::from(bytes[at / 8] >> (at % 8) & 1);
            let number = |at: usize| {
                (0..width)
                    .map(|place| bit(at * width + place) << place)
                    .sum()
            };
            let expected: Vec<u32> = (0..40).map(number).collect();
            for level in [Level::Best, Level::Middle, Level::Baseline, Level::Portable] {
                let mut groups = [[0; 8]; 5];
                level.run(Unpack {
                    width,
                    bytes: &bytes,
                    groups: &mut groups,
                });
                assert_eq!(groups.as_flattened(), expected, "{width} bits, {level:?}");
            }
        }
    }
}
