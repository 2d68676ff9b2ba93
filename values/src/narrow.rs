//! Words in as few bytes as their differences need: frame-of-reference coding.
//!
//! The bytes are a base, how many bytes a difference from it takes, a scale, and each difference in so many bytes. A
//! difference is stored and loaded as a whole word, so [`SLACK`] must follow them.
//!
//! Most floats in data have a few decimals. Times a power of ten they are whole numbers, which lie close together.

use crate::Kind;

/// How many bytes must follow the words.
pub const SLACK: usize = 8;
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

    /// A narrow frame for `words`.
    #[inline(always)]
    pub fn of(mut words: impl Iterator<Item = u64>) -> Self {
        // The highest bit in which a difference from the first is unlike its sign. This becomes vector instructions.
        let first = words.next().unwrap_or(0);
        let differences = words.map(|word| word.wrapping_sub(first));
        let changes = differences.fold(0, |all, it| all | it ^ it << 1);
        let width = crate::row::byte_count(changes);
        let half = 1_u64.unbounded_shl((8 * width as u32).wrapping_sub(1));
        Self {
            base: first.wrapping_sub(half),
            width,
            scale: 0,
        }
    }

    /// The same for the words of values of this `kind`.
    pub fn of_values(words: &[u64], kind: Kind) -> Self {
        match kind {
            Kind::Float => Self::of_floats(words),
            _ => Self::of(words.iter().copied()),
        }
    }

    fn of_floats(floats: &[u64]) -> Self {
        let is_exact = |floats: &[u64], scale: f64| {
            let errors = floats
                .iter()
                .map(|it| unscaled(scaled(*it, scale), scale) ^ it);
            errors.fold(0, |any, error| any | error) == 0
        };
        let tried = &floats[..floats.len().min(TRIED_FLOATS)];
        let scale = (1..SCALES.len()).find(|at| is_exact(tried, SCALES[*at]));
        match scale.filter(|at| is_exact(floats, SCALES[*at])) {
            Some(scale) => Self {
                scale,
                ..Self::of(floats.iter().map(|it| scaled(*it, SCALES[scale])))
            },
            None => Self::of(floats.iter().copied()),
        }
    }

    /// The bytes that so many words take.
    #[inline(always)]
    pub fn size(self, count: usize) -> usize {
        HEAD_BYTES + count * self.width
    }

    /// Writes the `words` that it was made for at the start of `to`.
    ///
    /// # Panics
    /// If that has not room for them and the slack.
    #[inline(always)]
    pub fn write<T>(self, words: &[T], word: impl Fn(&T) -> u64, to: &mut [u8]) {
        let (head, to) = to[..self.size(words.len()) + SLACK].split_at_mut(HEAD_BYTES);
        head[..8].copy_from_slice(&self.base.to_le_bytes());
        head[8..].copy_from_slice(&[self.width as u8, self.scale as u8]);
        match (self.width, SCALES[self.scale]) {
            (0, _) => {}
            (_, 0.0) => self.write_differences(words, word, to),
            (_, scale) => self.write_differences(words, |it| scaled(word(it), scale), to),
        }
    }

    #[inline(always)]
    fn write_differences<T>(self, words: &[T], word: impl Fn(&T) -> u64, to: &mut [u8]) {
        assert!(to.len() >= words.len() * self.width + SLACK);
        for (at, item) in words.iter().enumerate() {
            let difference = word(item).wrapping_sub(self.base).to_le_bytes();
            // SAFETY: `to` has a word more than all the differences take.
            unsafe {
                to.as_mut_ptr()
                    .add(at * self.width)
                    .cast::<[u8; 8]>()
                    .write(difference)
            };
        }
    }
}

/// Takes so many words off the front of `bytes`.
///
/// # Panics
/// If they did not come from [`Frame::write`], or the slack is missing.
#[inline(always)]
pub fn read<'b>(
    bytes: &mut &'b [u8],
    count: usize,
) -> impl ExactSizeIterator<Item = u64> + use<'b> {
    let (base, width) = (
        u64::from_le_bytes(bytes.as_chunks().0[0]),
        usize::from(bytes[8]),
    );
    let scale = SCALES[usize::from(bytes[9])];
    let size = count.saturating_mul(width);
    let from = &bytes[HEAD_BYTES..][..size.saturating_add(SLACK)];
    *bytes = &bytes[HEAD_BYTES + size..];
    let mask = !u64::MAX.unbounded_shl(8 * width as u32);
    (0..count).map(move |at| {
        // SAFETY: `from` has a word more than all the differences take.
        let word = unsafe { from.as_ptr().add(at * width).cast::<[u8; 8]>().read() };
        let word = (u64::from_le_bytes(word) & mask).wrapping_add(base);
        if scale == 0.0 {
            word
        } else {
            unscaled(word, scale)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn words_come_back_from_about_as_few_bytes_as_they_differ_in(
            middle: u64,
            bits in 0..=64_u32,
            steps in prop::collection::vec(any::<u64>(), 0..20),
        ) {
            let words = Vec::from_iter(steps.iter().map(|it| middle.wrapping_add(it.unbounded_shr(64 - bits))));
            let frame = Frame::of(words.iter().copied());
            prop_assert!(frame.width <= (bits as usize + 1).div_ceil(8));
            let mut bytes = vec![0xAA; frame.size(words.len()) + SLACK];
            frame.write(&words, |word| *word, &mut bytes);
            let mut rest = &bytes[..];
            prop_assert_eq!(Vec::from_iter(read(&mut rest, words.len())), words);
            prop_assert_eq!(rest.len(), SLACK);
        }

        #[test]
        fn floats_keep_their_bits_and_are_narrow_if_they_have_few_decimals(
            cents in prop::collection::vec(-30_000..30_000, 0..20),
            odd in prop::option::of(prop::num::f64::ANY),
        ) {
            let floats = [0.25].into_iter().chain(cents.iter().map(|it| f64::from(*it) / 100.0)).chain(odd);
            let words = Vec::from_iter(floats.map(f64::to_bits));
            let frame = Frame::of_floats(&words);
            prop_assert!(odd.is_some() || frame.width <= 2);
            let mut bytes = vec![0; frame.size(words.len()) + SLACK];
            frame.write(&words, |word| *word, &mut bytes);
            prop_assert_eq!(Vec::from_iter(read(&mut &bytes[..], words.len())), words);
        }
    }
}
