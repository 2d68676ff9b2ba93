//! Words in as few bytes as their range needs: frame-of-reference coding.
//!
//! The bytes are the least word, how many bytes a difference from it takes, a scale, and the differences. Those lie in
//! planes of 8, 4, 2 and 1 bytes: differences of three bytes are all their low two bytes, and then all their high ones.
//! So each loop is over one size of integer, and becomes vector instructions.
//!
//! Most floats in data have a few decimals. Times a power of ten they are whole numbers, which lie close together.

use crate::Kind;
use crate::simd::widest;

const HEAD_BYTES: usize = 10;
/// What floats may be multiplied by, after a scale that stands for none.
const SCALES: [f64; 5] = [0.0, 1.0, 1e2, 1e4, 1e6];
/// Added to a float, it rounds that to a whole number, which is then in the low bits.
const ROUNDER: f64 = (3_u64 << 51) as f64;
/// So many floats are tried to choose a scale.
const TRIED_FLOATS: usize = 8;

#[inline(always)]
fn scaled(float: u64, scale: f64) -> u64 {
    (f64::from_bits(float) * scale + ROUNDER).to_bits()
}

#[inline(always)]
fn unscaled(word: u64, scale: f64) -> u64 {
    ((f64::from_bits(word) - ROUNDER) / scale).to_bits()
}

/// Whether all `floats` come back from this `scale` with the same bits.
#[inline(always)]
fn is_exact(floats: &[u64], scale: f64) -> bool {
    let mut errors = 0;
    for float in floats {
        errors |= unscaled(scaled(*float, scale), scale) ^ float;
    }
    errors == 0
}

/// The least `word` of `items` as a signed number, and the bits that a difference from it takes.
#[inline(always)]
pub fn range<T>(items: &[T], word: impl Fn(&T) -> u64) -> (u64, u32) {
    widest(
        #[inline(always)]
        || {
            let mut least = i64::MAX;
            let mut most = i64::MIN;
            for item in items {
                least = least.min(word(item) as i64);
                most = most.max(word(item) as i64);
            }
            let span = most.max(least).abs_diff(least);
            (least as u64, u64::BITS - span.leading_zeros())
        },
    )
}

/// How some words are written.
#[derive(Clone, Copy)]
pub struct Frame {
    base: u64,
    width: usize,
    /// A place in [`SCALES`].
    scale: usize,
}

impl Frame {
    /// The frame of any words, which keeps them whole.
    pub const WHOLE: Self = Self {
        base: 0,
        width: 8,
        scale: 0,
    };

    /// A narrow frame for the `word` of each of `items`.
    #[inline(always)]
    pub fn of<T>(items: &[T], word: impl Fn(&T) -> u64) -> Self {
        let (base, bits) = range(items, word);
        Self {
            base,
            width: bits.div_ceil(8) as usize,
            scale: 0,
        }
    }

    /// The same for the words of values of this `kind`.
    pub fn of_values(words: &[u64], kind: Kind) -> Self {
        let scale = match kind {
            Kind::Float => exact_scale(words),
            _ => None,
        };
        match scale {
            Some(scale) => {
                let factor = SCALES[scale];
                Self {
                    scale,
                    ..Self::of(words, move |float| scaled(*float, factor))
                }
            }
            None => Self::of(words, |word| *word),
        }
    }

    /// The bytes that so many words take.
    #[inline(always)]
    pub fn size(self, count: usize) -> usize {
        HEAD_BYTES + count * self.width
    }

    /// Writes the words that it was made for at the start of `to`.
    ///
    /// # Panics
    /// If that has not room for them.
    #[inline(always)]
    pub fn write<T>(self, items: &[T], word: impl Fn(&T) -> u64, to: &mut [u8]) {
        let (head, to) = to[..self.size(items.len())].split_at_mut(HEAD_BYTES);
        head[..8].copy_from_slice(&self.base.to_le_bytes());
        head[8..].copy_from_slice(&[self.width as u8, self.scale as u8]);
        widest(
            #[inline(always)]
            move || match SCALES[self.scale] {
                0.0 => self.write_planes(items, word, to),
                scale => self.write_planes(items, |item| scaled(word(item), scale), to),
            },
        )
    }

    #[inline(always)]
    fn write_planes<T>(self, items: &[T], word: impl Fn(&T) -> u64, to: &mut [u8]) {
        self.write_plane::<8, T>(items, &word, to);
        self.write_plane::<4, T>(items, &word, to);
        self.write_plane::<2, T>(items, &word, to);
        self.write_plane::<1, T>(items, &word, to);
    }

    /// How many bytes of a difference lie in wider planes than that of `size`, if it has such a plane.
    #[inline(always)]
    fn bytes_before(self, size: usize) -> Option<usize> {
        (self.width & size != 0).then_some(self.width & !(2 * size - 1))
    }

    #[inline(always)]
    fn write_plane<const SIZE: usize, T>(
        self,
        items: &[T],
        word: &impl Fn(&T) -> u64,
        to: &mut [u8],
    ) {
        let Some(before) = self.bytes_before(SIZE) else {
            return;
        };
        let plane = to[before * items.len()..].as_chunks_mut::<SIZE>().0;
        for (bytes, item) in plane.iter_mut().zip(items) {
            let part = word(item).wrapping_sub(self.base) >> (8 * before);
            bytes.copy_from_slice(&part.to_le_bytes()[..SIZE]);
        }
    }

    #[inline(always)]
    fn add_plane<const SIZE: usize>(self, from: &[u8], words: &mut [u64]) {
        let Some(before) = self.bytes_before(SIZE) else {
            return;
        };
        let plane = from[before * words.len()..].as_chunks::<SIZE>().0;
        for (word, bytes) in words.iter_mut().zip(plane) {
            let mut part = [0; 8];
            part[..SIZE].copy_from_slice(bytes);
            *word = word.wrapping_add(u64::from_le_bytes(part) << (8 * before));
        }
    }
}

/// The place of a scale that makes all `floats` whole.
fn exact_scale(floats: &[u64]) -> Option<usize> {
    let tried = &floats[..floats.len().min(TRIED_FLOATS)];
    let scale = (1..SCALES.len()).find(|at| is_exact(tried, SCALES[*at]))?;
    let suits_all = widest(
        #[inline(always)]
        || is_exact(floats, SCALES[scale]),
    );
    suits_all.then_some(scale)
}

/// Appends the `words` of values of this `kind` to `out`.
pub fn append(words: &[u64], kind: Kind, out: &mut Vec<u8>) {
    let frame = Frame::of_values(words, kind);
    let start = out.len();
    out.resize(start + frame.size(words.len()), 0);
    frame.write(words, |word| *word, &mut out[start..]);
}

/// Fills `words` from the front of `bytes`, and takes that off.
///
/// # Panics
/// If so many words did not come from [`Frame::write`].
pub fn read(bytes: &mut &[u8], words: &mut [u64]) {
    let frame = Frame {
        base: u64::from_le_bytes(bytes.as_chunks().0[0]),
        width: bytes[8].into(),
        scale: bytes[9].into(),
    };
    let from = &bytes[HEAD_BYTES..frame.size(words.len())];
    *bytes = &bytes[frame.size(words.len())..];
    widest(
        #[inline(always)]
        move || {
            words.fill(frame.base);
            frame.add_plane::<8>(from, words);
            frame.add_plane::<4>(from, words);
            frame.add_plane::<2>(from, words);
            frame.add_plane::<1>(from, words);
            if frame.scale != 0 {
                let scale = SCALES[frame.scale];
                for word in words {
                    *word = unscaled(*word, scale);
                }
            }
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// What comes back of `words`, and how many bytes each took.
    fn round_trip(words: &[u64], kind: Kind) -> (Vec<u64>, usize) {
        let mut bytes = Vec::new();
        append(words, kind, &mut bytes);
        let mut rest = &bytes[..];
        let mut back = vec![7; words.len()];
        read(&mut rest, &mut back);
        assert!(rest.is_empty());
        (back, (bytes.len() - HEAD_BYTES) / words.len().max(1))
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn words_come_back_from_as_few_bytes_as_their_range_needs(
            least: i64,
            bits in 0..=64_u32,
            steps in prop::collection::vec(any::<u64>(), 0..80),
        ) {
            let numbers = steps.iter().map(|it| least.saturating_add_unsigned(it.unbounded_shr(64 - bits)));
            let words = Vec::from_iter(numbers.map(i64::cast_unsigned));
            let (back, width) = round_trip(&words, Kind::Int);
            prop_assert!(width <= (bits as usize).div_ceil(8));
            prop_assert_eq!(back, words);
        }

        #[test]
        fn floats_keep_their_bits_and_are_narrow_if_they_have_few_decimals(
            cents in prop::collection::vec(-30_000..30_000, 0..80),
            odd in prop::option::of(prop::num::f64::ANY),
        ) {
            let floats = [0.25].into_iter().chain(cents.iter().map(|it| f64::from(*it) / 100.0)).chain(odd);
            let words = Vec::from_iter(floats.map(f64::to_bits));
            let (back, width) = round_trip(&words, Kind::Float);
            prop_assert!(odd.is_some() || width <= 2);
            prop_assert_eq!(back, words);
        }
    }
}
