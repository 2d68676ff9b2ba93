//! Comparing 64 bytes at once, with the best instructions that the processor has.
//!
//! Code that does so is a [`VectorLoop`], written once over any [`Vector`] and compiled for each [`Level`].

pub mod bit_packing;
pub(crate) mod digits;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;
#[cfg(target_arch = "x86_64")]
mod x86_bit_packing;
#[cfg(target_arch = "x86_64")]
mod x86_digits;
#[cfg(target_arch = "x86_64")]
mod x86_places;

pub use digits::Digits;
#[cfg(target_arch = "aarch64")]
use neon::{Baseline, json_specials};
#[cfg(target_arch = "x86_64")]
use x86::{Baseline, json_specials};
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
use {Portable as Baseline, portable_json_specials as json_specials};

/// 64 bytes in registers.
pub trait Vector: Copy {
    /// Its bytes.
    fn bytes(self) -> [u8; 64];

    /// These bytes.
    fn load(bytes: &[u8; 64]) -> Self;

    /// One bit for each byte that is the same in `other`, the first byte's lowest.
    fn same(self, other: Self) -> u64;

    /// One bit for each byte from `low` to `high`, both included.
    fn between(self, low: u8, high: u8) -> u64;

    /// One bit for each byte that is not ASCII.
    fn high(self) -> u64;

    /// One bit for each byte that is `byte`.
    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        self.same(Self::load(&[byte; 64]))
    }

    /// The first `byte`, which is not 0, from `at` on.
    #[inline(always)]
    fn find(bytes: &[u8], mut at: usize, byte: u8) -> Option<usize> {
        while at < bytes.len() {
            match Self::at(bytes, at).equal(byte) {
                0 => at += 64,
                found => return Some(at + found.trailing_zeros() as usize),
            }
        }
        None
    }

    /// Writes `base` plus the place of each set bit to the start of `out`, which needs room for 64, and counts them.
    ///
    /// It writes `USUAL` entries whatever the count, since a few wasted stores cost less than a missed branch.
    #[inline(always)]
    fn flatten<const USUAL: usize>(bits: u64, base: usize, out: &mut [u32]) -> usize {
        flatten_bit_by_bit::<USUAL>(bits, base, out)
    }

    /// Writes its bytes to the start of `out`, but for those whose bits are set in `dropped`. The rest is overwritten too.
    #[inline(always)]
    fn write_without(self, mut dropped: u64, out: &mut [u8; 128]) {
        let mut padded = [0; 128];
        padded[..64].copy_from_slice(&self.bytes());
        out[..64].copy_from_slice(&padded[..64]);
        let mut gaps = 0;
        while dropped != 0 {
            let at = dropped.trailing_zeros() as usize;
            out[at - gaps..][..64].copy_from_slice(&padded[at + 1..][..64]);
            gaps += 1;
            dropped &= dropped - 1;
        }
    }

    /// For each bit, whether an odd number of the bits up to it are set.
    #[inline(always)]
    fn prefix_xor(bits: u64) -> u64 {
        [1, 2, 4, 8, 16, 32]
            .iter()
            .fold(bits, |odd, shift| odd ^ odd << shift)
    }

    /// Reads the last `length` bytes, 1 to 16, if they are digits, and at most one `point`.
    #[inline(always)]
    fn digits(window: &[u8; 16], length: usize, point: Option<u8>) -> Option<Digits> {
        Digits::read(window, length, point)
    }

    /// See [`bit_packing::unpack`].
    #[inline(always)]
    fn unpack(width: usize, bytes: &[u8], groups: &mut [[u32; 8]]) {
        bit_packing::unpack_one_by_one(width, bytes, groups)
    }

    /// The first 64 of `bytes`, with anything past their end, and a bit for each that exists.
    #[inline(always)]
    fn start_of(bytes: &[u8]) -> (Self, u64) {
        (Self::at(bytes, 0), existing(bytes))
    }

    /// The 64 bytes from `at`, with zeroes past the end.
    #[inline(always)]
    fn at(bytes: &[u8], at: usize) -> Self {
        match bytes[at..].first_chunk() {
            Some(block) => Self::load(block),
            None => Self::load(&padded(&bytes[at..])),
        }
    }
}

#[inline(always)]
fn flatten_bit_by_bit<const USUAL: usize>(mut bits: u64, base: usize, out: &mut [u32]) -> usize {
    let (count, out) = (bits.count_ones() as usize, &mut out[..64]);
    let mut write = |places: &mut [u32]| {
        for place in places {
            *place = base as u32 + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
            // Left to itself, the compiler gathers these stores into a vector, which is slower.
            std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        }
    };
    write(&mut out[..USUAL]);
    if count > USUAL {
        // The steps must end at the 64th entry.
        let step = const { 1 << (USUAL | 4).trailing_zeros() };
        out[USUAL..]
            .chunks_exact_mut(step)
            .take((count - USUAL).div_ceil(step))
            .for_each(write);
    }
    count
}

/// A bit for each of the first 64 of `bytes` that exists.
#[inline(always)]
fn existing(bytes: &[u8]) -> u64 {
    if bytes.len() < 64 {
        !(u64::MAX << bytes.len())
    } else {
        u64::MAX
    }
}

#[cold]
fn padded(tail: &[u8]) -> [u8; 64] {
    let mut block = [0; 64];
    block[..tail.len()].copy_from_slice(tail);
    block
}

/// Work on blocks. Mark `run` `#[inline(always)]`, or it is compiled without the level's instructions.
pub trait VectorLoop {
    /// What the work gives.
    type Output;

    /// Does the work with the instructions of `B`.
    fn run<B: Vector>(self) -> Self::Output;
}

/// Which instructions to use. Every level gives the same results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Level {
    /// AVX-512 where the processor has it with VBMI2, else the next.
    #[default]
    Best,
    /// AVX2 where the processor has it, else the next.
    Middle,
    /// What every processor of the architecture has: SSE2, or NEON.
    Baseline,
    /// No vector instructions.
    Portable,
}

impl Level {
    /// Runs `kernel` with this level's instructions.
    #[inline]
    pub fn run<K: VectorLoop>(self, kernel: K) -> K::Output {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Best => x86::run_best(kernel),
            #[cfg(target_arch = "x86_64")]
            Self::Middle => x86::run_middle(kernel),
            Self::Portable => kernel.run::<Portable>(),
            _ => kernel.run::<Baseline>(),
        }
    }
}

/// Runs plain loops where the compiler may use the best instructions that the processor has. Mark the closure and
/// what it calls `#[inline(always)]`, or they are compiled without those.
#[inline(always)]
pub fn widest<T>(loops: impl FnOnce() -> T) -> T {
    struct Plain<F>(F);

    impl<T, F: FnOnce() -> T> VectorLoop for Plain<F> {
        type Output = T;

        #[inline(always)]
        fn run<B: Vector>(self) -> T {
            (self.0)()
        }
    }

    Level::Best.run(Plain(loops))
}

#[derive(Clone, Copy)]
struct Portable([u8; 64]);

impl Vector for Portable {
    fn bytes(self) -> [u8; 64] {
        self.0
    }

    fn load(bytes: &[u8; 64]) -> Self {
        Self(*bytes)
    }

    fn same(self, other: Self) -> u64 {
        self.0
            .iter()
            .zip(other.0)
            .rev()
            .fold(0, |bits, (&left, right)| {
                bits << 1 | u64::from(left == right)
            })
    }

    fn between(self, low: u8, high: u8) -> u64 {
        Self(self.0.map(|byte| byte.clamp(low, high))).same(self)
    }

    fn high(self) -> u64 {
        Self(self.0.map(|byte| byte >> 7)).equal(1)
    }
}

fn is_json_special(byte: u8) -> bool {
    matches!(byte, b'"' | b'\\' | ..0x20)
}

#[cfg(any(test, not(any(target_arch = "x86_64", target_arch = "aarch64"))))]
fn portable_json_specials(bytes: &[u8; 16]) -> Option<usize> {
    bytes.iter().position(|&byte| is_json_special(byte))
}

/// The first quote, backslash or control character from `at`, or else the length.
#[inline(always)]
pub fn find_json_special(bytes: &[u8], mut at: usize) -> usize {
    while let Some(lanes) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        match json_specials(lanes) {
            Some(found) => return at + found,
            None => at += 16,
        }
    }
    while bytes.get(at).is_some_and(|&byte| !is_json_special(byte)) {
        at += 1;
    }
    at
}

/// A bit for each of the 64 bytes from `at` that exists and is `byte`.
#[inline]
pub fn places_in_block(bytes: &[u8], at: usize, byte: u8) -> u64 {
    let (block, existing) = Baseline::start_of(&bytes[at..]);
    block.equal(byte) & existing
}

/// Writes the place of each of `flags` that is 1 to the start of `out`, which has 64 more entries, and counts them.
///
/// A loop that stores each place as it finds it is slower: every later load must wait to learn where that store goes.
pub fn places_of_ones(flags: &[u8], out: &mut [u32]) -> usize {
    struct Places<'a>(&'a [u8], &'a mut [u32]);

    impl VectorLoop for Places<'_> {
        type Output = usize;

        #[inline(always)]
        fn run<B: Vector>(self) -> usize {
            let (Self(flags, out), mut count) = (self, 0);
            for at in (0..flags.len()).step_by(64) {
                let (block, existing) = B::start_of(&flags[at..]);
                count += B::flatten::<12>(block.equal(1) & existing, at, &mut out[count..]);
            }
            count
        }
    }

    Level::Best.run(Places(flags, out))
}

/// Whether all `values` are less than `limit`.
#[inline]
pub fn are_below(values: &[u32], limit: u32) -> bool {
    let most = widest(
        #[inline(always)]
        || values.iter().fold(0, |most, value| most.max(*value)),
    );
    most < limit || values.is_empty()
}

/// The least of `values`, or `u32::MAX` if there is none.
#[inline]
pub fn least(values: &[u32]) -> u32 {
    widest(
        #[inline(always)]
        || {
            values
                .iter()
                .fold(u32::MAX, |least, value| least.min(*value))
        },
    )
}

/// Whether `bytes` are all ASCII. For a short text it is quicker than the standard library.
#[inline(always)]
pub fn is_ascii(bytes: &[u8]) -> bool {
    let Some(last) = bytes.last_chunk::<16>() else {
        return bytes.is_ascii();
    };
    let blocks = bytes
        .as_chunks()
        .0
        .iter()
        .map(|block| u128::from_le_bytes(*block));
    blocks.fold(u128::from_le_bytes(*last), |all, block| all | block)
        & u128::from_le_bytes([0x80; 16])
        == 0
}

/// Whether a short text has any of these bytes. The compiler makes each group of lanes one comparison.
#[inline(always)]
pub fn has_any(bytes: &[u8], wanted: [u8; 4]) -> bool {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let is_wanted = |byte: u8| {
        (byte == wanted[0]) | (byte == wanted[1]) | (byte == wanted[2]) | (byte == wanted[3])
    };
    let in_lanes = |lanes: &[u8; 16]| {
        lanes
            .iter()
            .fold(false, |found, &byte| found | is_wanted(byte))
    };
    // Subtracting 1 from each byte sets a top bit that was clear only if some byte is 0.
    let zeroes = |word: u64| word.wrapping_sub(ONES) & !word & ONES << 7;
    let in_word = |word: u64| {
        wanted.iter().fold(0, |found, byte| {
            found | zeroes(word ^ (ONES * u64::from(*byte)))
        })
    };
    if let Some(last) = bytes.last_chunk() {
        bytes
            .as_chunks()
            .0
            .iter()
            .fold(in_lanes(last), |found, lanes| found || in_lanes(lanes))
    } else if let Some((first, last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        in_word(u64::from_le_bytes(*first)) | in_word(u64::from_le_bytes(*last)) != 0
    } else if let Some((first, last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        in_word(u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << 32)
            != 0
    } else {
        bytes.iter().any(|&byte| is_wanted(byte))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    struct Equal([u8; 64], u8);

    impl VectorLoop for Equal {
        type Output = (u64, u64, u64, Vec<u32>);

        fn run<B: Vector>(self) -> Self::Output {
            let (block, mut places) = (B::load(&self.0), [0; 64]);
            let count = B::flatten::<8>(block.high() | block.equal(self.1), 1000, &mut places);
            (
                block.equal(self.1),
                block.high(),
                block.between(self.1 / 2, self.1),
                places[..count].to_vec(),
            )
        }
    }

    struct Places<const USUAL: usize>(u64);

    impl<const USUAL: usize> VectorLoop for Places<USUAL> {
        type Output = Vec<u32>;

        fn run<B: Vector>(self) -> Vec<u32> {
            let mut places = [u32::MAX; 64];
            let count = B::flatten::<USUAL>(self.0, 0, &mut places);
            places[..count].to_vec()
        }
    }

    #[test]
    fn a_high_byte_is_found_in_any_place() {
        for length in 0..70 {
            assert!(is_ascii(&vec![0x7f; length]));
            for at in 0..length {
                let mut bytes = vec![b'a'; length];
                bytes[at] = 0x80;
                assert!(!is_ascii(&bytes), "{at} of {length}");
            }
        }
    }

    struct Without([u8; 64], u64);

    impl VectorLoop for Without {
        type Output = Vec<u8>;

        fn run<B: Vector>(self) -> Vec<u8> {
            let mut out = [0; 128];
            B::load(&self.0).write_without(self.1, &mut out);
            out[..self.1.count_zeros() as usize].to_vec()
        }
    }

    #[test]
    fn dropped_bytes_leave_no_gap() {
        let places = std::array::from_fn(|at| at as u8);
        for dropped in [0, 1, 1 << 63, u64::MAX, 0x9e37_79b9_7f4a_7c15] {
            let kept = Vec::from_iter((0..64).filter(|at| dropped >> at & 1 == 0));
            for level in [Level::Best, Level::Middle, Level::Baseline, Level::Portable] {
                assert_eq!(level.run(Without(places, dropped)), kept);
            }
        }
    }

    #[test]
    fn any_number_of_bits_is_flattened() {
        for level in [Level::Best, Level::Middle, Level::Baseline, Level::Portable] {
            for first in 0..64 {
                let (bits, expected) = (u64::MAX << first, Vec::from_iter(first..64));
                assert_eq!(level.run(Places::<4>(bits)), expected);
                assert_eq!(level.run(Places::<6>(bits)), expected);
                assert_eq!(level.run(Places::<7>(bits)), expected);
                assert_eq!(level.run(Places::<12>(bits)), expected);
            }
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]
        #[test]
        fn every_level_finds_the_same_bytes(bytes in prop::collection::vec(any::<u8>(), 64), which in 0..64usize) {
            let block = padded(&bytes);
            let expected = Level::Portable.run(Equal(block, block[which]));
            prop_assert!(expected.0 >> which & 1 == 1);
            for level in [Level::Best, Level::Middle, Level::Baseline] {
                prop_assert_eq!(&level.run(Equal(block, block[which])), &expected);
            }
            let lanes = block.first_chunk().unwrap();
            prop_assert_eq!(json_specials(lanes), portable_json_specials(lanes));
        }
    }
}
