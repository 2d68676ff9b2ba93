//! Numbers distinct byte strings in the order of their first appearance.
//!
//! Slots hold only numbers, and are kept sparse. Keys lie in a dense array, where the frequent ones, having come
//! first, are neighbours. A batch is tried against the keys' home slots without a branch, and only the rows that
//! miss take the long way. A large table prefetches each of those two reads for the whole batch.

use crate::growth;
use mrql_runtime::partition::hash;
use mrql_runtime::prefetch;
use mrql_values::simd;
use std::hash::{BuildHasher, RandomState};

const INLINE_BYTES: usize = 15;
/// The last byte of a long key's stand-in; that of a short key is its length.
const LONG: u64 = 0xFF << 56;
/// Equals no key. Free slots point to it.
const NO_KEY: Packed = [0, 0xFE << 56];
const LEAST_SLOTS: usize = 1 << 12;
/// Up to this size a table stays in the cache, and can afford to be very sparse.
const CACHED_KEYS: usize = 1 << 12;
const MOST_KEPT_KEYS: usize = 1 << 17;
const LENGTH_BYTES: usize = size_of::<u32>();

/// A short key itself. For a long one, its hash, and [`LONG`] with its place among the table's bytes.
type Packed = [u64; 2];

/// It can hold fewer than 2^32 keys.
pub struct KeyTable {
    /// Places in `keys`.
    slots: Vec<u32>,
    /// [`NO_KEY`], then each key, in little-endian order.
    keys: Vec<[[u8; 8]; 2]>,
    /// The long keys, each after its length. None is at 0, so no stored long key equals a packed one.
    bytes: Vec<u8>,
    /// Random, so that no input is slow on every run. Numbers do not depend on it.
    seeds: [u64; 2],
    /// The batch at hand.
    packed: Vec<Packed>,
    is_miss: Vec<u8>,
    misses: Vec<u32>,
}

/// A key of up to [`INLINE_BYTES`], if one load of fixed size can fetch it. That spares a branch on its length.
#[inline(always)]
fn load_short(key: &[u8]) -> Option<Packed> {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    if key.len().wrapping_sub(1) < INLINE_BYTES && key.as_ptr().addr().wrapping_add(15) & 0xFF0 != 0
    {
        /// By length: the masks for both words, and the length in its place.
        static SHAPES: [[u64; 16]; 3] = {
            let (mut shapes, mut length) = ([[0; 16]; 3], 0);
            while length < 16 {
                let mask = (1_u128 << (8 * length)) - 1;
                (shapes[0][length], shapes[1][length], shapes[2][length]) =
                    (mask as u64, (mask >> 64) as u64, (length as u64) << 56);
                length += 1;
            }
            shapes
        };
        let (low, high): (u64, u64);
        // SAFETY: the 16th byte is not among a page's first 16, so all lie in the page of the key's first byte, and the
        // loads cannot fault. Those past the key are masked away.
        unsafe {
            std::arch::asm!(
                "mov {0}, [{2}]",
                "mov {1}, [{2} + 8]",
                out(reg) low,
                lateout(reg) high,
                in(reg) key.as_ptr(),
                options(nostack, readonly, pure, preserves_flags),
            );
        }
        return Some([
            low & SHAPES[0][key.len()],
            high & SHAPES[1][key.len()] | SHAPES[2][key.len()],
        ]);
    }
    let _ = key;
    None
}

#[inline(always)]
fn pack(key: &[u8]) -> Packed {
    if let Some(packed) = load_short(key) {
        return packed;
    }
    if key.len() > INLINE_BYTES {
        return [hash(key), LONG];
    }
    let word = key
        .iter()
        .rev()
        .fold(0, |word, byte| word << 8 | u128::from(*byte));
    [word as u64, (word >> 64) as u64 | (key.len() as u64) << 56]
}

/// The slot where a search starts, among a power of two of them.
#[inline(always)]
fn home([low, high]: Packed, seeds: [u64; 2], slots: usize) -> usize {
    let product = u128::from(low ^ seeds[0]) * u128::from(high ^ seeds[1]);
    (((product >> 64) as u64 ^ product as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize
        & (slots - 1)
}

impl KeyTable {
    pub fn new() -> Self {
        let (random, bytes, (packed, is_miss, misses)) =
            (RandomState::new(), vec![0], Default::default());
        let (slots, keys) = (vec![0], vec![NO_KEY.map(u64::to_le_bytes)]);
        Self {
            slots,
            keys,
            bytes,
            seeds: [random.hash_one(0), random.hash_one(1)],
            packed,
            is_miss,
            misses,
        }
    }

    pub fn len(&self) -> usize {
        self.keys.len() - 1
    }

    /// Its size in memory, with the room that growing would take.
    pub fn bytes(&self) -> usize {
        2 * (size_of_val(self.slots.as_slice()) * usize::from(self.len() > 0)
            + size_of_val(self.keys.as_slice())
            + self.bytes.len())
    }

    #[inline(always)]
    fn stored(&self, place: u32) -> Packed {
        self.keys[place as usize].map(u64::from_le_bytes)
    }

    #[inline]
    pub fn key(&self, number: u32) -> &[u8] {
        let [_, high] = self.stored(number + 1);
        if high < LONG {
            return &self.keys[number as usize + 1].as_flattened()[..(high >> 56) as usize];
        }
        let (length, rest) = self.bytes[(high - LONG) as usize..].split_at(LENGTH_BYTES);
        &rest[..u32::from_le_bytes(length.as_chunks().0[0]) as usize]
    }

    pub fn clear(&mut self) {
        // The next keys may well be as many, but a large table gives its memory back.
        if self.len() > MOST_KEPT_KEYS {
            *self = Self::new();
        }
        self.slots
            .truncate((4 * self.len()).next_power_of_two().max(LEAST_SLOTS));
        self.slots.fill(0);
        self.keys.truncate(1);
        self.bytes.truncate(1);
    }

    /// The number of `key`, or else the free slot where it belongs.
    #[inline(always)]
    fn probe(&self, packed: Packed, key: &[u8]) -> Result<u32, usize> {
        let mut at = home(packed, self.seeds, self.slots.len());
        loop {
            let Some(number) = self.slots[at].checked_sub(1) else {
                return Err(at);
            };
            let [low, high] = self.stored(number + 1);
            if low == packed[0]
                && high.min(LONG) == packed[1]
                && (high < LONG || self.key(number) == key)
            {
                return Ok(number);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    #[inline(always)]
    fn insert(&mut self, at: usize, [low, mut high]: Packed, key: &[u8]) -> u32 {
        if high == LONG {
            high += self.bytes.len() as u64;
            growth::reserve(&mut self.bytes, LENGTH_BYTES + key.len());
            self.bytes.extend_from_slice(
                &u32::try_from(key.len())
                    .expect("a key is under 4 GiB")
                    .to_le_bytes(),
            );
            self.bytes.extend_from_slice(key);
        }
        self.slots[at] = self.keys.len() as u32;
        self.keys.push([low, high].map(u64::to_le_bytes));
        self.slots[at] - 1
    }

    pub fn reserve(&mut self, more: usize) {
        growth::reserve(&mut self.keys, more);
        let wanted = ((self.len() + more) * 3)
            .max(self.len().min(CACHED_KEYS) * 32)
            .max(LEAST_SLOTS);
        if wanted <= self.slots.len() {
            return;
        }
        let size = wanted.next_power_of_two();
        let more = size - self.slots.len();
        growth::reserve(&mut self.slots, more);
        self.slots.clear();
        self.slots.resize(size, 0);
        let home_of = |key: &[[u8; 8]; 2]| {
            let [low, high] = key.map(u64::from_le_bytes);
            home([low, high.min(LONG)], self.seeds, size)
        };
        for (place, key) in self.keys.iter().enumerate().skip(1) {
            prefetch(
                self.slots
                    .as_ptr()
                    .wrapping_add(self.keys.get(place + 16).map_or(0, home_of)),
            );
            let mut at = home_of(key);
            while self.slots[at] != 0 {
                at = (at + 1) & (size - 1);
            }
            self.slots[at] = place as u32;
        }
    }

    /// Puts in `numbers` those of the keys `key(0)` to `key(count - 1)`, and adds the new ones.
    #[inline(always)]
    pub fn intern<'k>(
        &mut self,
        count: usize,
        key: impl Fn(usize) -> &'k [u8] + Copy,
        numbers: &mut Vec<u32>,
    ) {
        let packed = std::convert::identity(
            #[inline(always)]
            move |at| pack(key(at)),
        );
        self.reserve(count);
        numbers.resize(count, 0);
        self.is_miss.resize(count, 0);
        self.misses.resize(count + 64, 0);
        if self.len() <= CACHED_KEYS {
            for miss in 0..self.try_cached(packed, numbers) {
                let at = self.misses[miss] as usize;
                numbers[at] = self.find_or_insert(packed(at), key(at));
            }
            return;
        }
        self.packed.resize(count, NO_KEY);
        let (seeds, slots) = (self.seeds, self.slots.as_slice());
        for (at, (kept, number)) in self.packed.iter_mut().zip(numbers.iter_mut()).enumerate() {
            *kept = packed(at);
            *number = home(*kept, seeds, slots.len()) as u32;
            prefetch(slots.as_ptr().wrapping_add(*number as usize));
        }
        for miss in 0..self.try_homes(numbers) {
            let at = self.misses[miss] as usize;
            numbers[at] = self.find_or_insert(self.packed[at], key(at));
        }
    }

    #[inline(always)]
    fn find_or_insert(&mut self, packed: Packed, key: &[u8]) -> u32 {
        match self.probe(packed, key) {
            Ok(number) => number,
            Err(free) => self.insert(free, packed, key),
        }
    }

    /// Puts in `numbers` those at the keys' home slots, and notes the rows for which they may be wrong.
    #[inline(never)]
    fn try_cached(&mut self, packed: impl Fn(usize) -> Packed, numbers: &mut [u32]) -> usize {
        let (slots, keys, seeds) = (self.slots.as_slice(), self.keys.as_slice(), self.seeds);
        for (at, (number, is_miss)) in numbers.iter_mut().zip(&mut self.is_miss).enumerate() {
            let packed = packed(at);
            // SAFETY: a home is among the slots, each of which holds a place in `keys`.
            let (place, [low, high]) = unsafe {
                let place = *slots.get_unchecked(home(packed, seeds, slots.len()));
                (
                    place,
                    keys.get_unchecked(place as usize).map(u64::from_le_bytes),
                )
            };
            *number = place.wrapping_sub(1);
            *is_miss = u8::from((low ^ packed[0]) | (high ^ packed[1]) != 0);
        }
        simd::places_of_ones(&self.is_miss, &mut self.misses)
    }

    /// Turns the batch's home slots into the numbers there, and notes the rows for which those may be wrong.
    #[inline(never)]
    fn try_homes(&mut self, numbers: &mut [u32]) -> usize {
        let (slots, keys, misses) = (
            self.slots.as_slice(),
            self.keys.as_slice(),
            self.misses.as_mut_slice(),
        );
        for number in numbers.iter_mut() {
            *number = slots[*number as usize];
            prefetch(keys.as_ptr().wrapping_add(*number as usize));
        }
        for ((number, packed), is_miss) in
            numbers.iter_mut().zip(&self.packed).zip(&mut self.is_miss)
        {
            let [low, high] = keys[*number as usize].map(u64::from_le_bytes);
            *number = number.wrapping_sub(1);
            *is_miss = u8::from((low ^ packed[0]) | (high ^ packed[1]) != 0);
        }
        let missed = simd::places_of_ones(&self.is_miss, misses);
        if self.bytes.len() > 1 {
            for at in &misses[..missed] {
                let high =
                    u64::from_le_bytes(keys[numbers[*at as usize].wrapping_add(1) as usize][1]);
                let start = self
                    .bytes
                    .as_ptr()
                    .wrapping_add(high.saturating_sub(LONG) as usize);
                prefetch(start);
                prefetch(start.wrapping_add(64));
            }
        }
        missed
    }
}

#[cfg(test)]
mod tests {
    use super::KeyTable;
    use std::collections::HashMap;

    #[test]
    fn a_key_packs_the_same_wherever_it_lies_in_a_page() {
        let pages = vec![7; 2 * 4096];
        for length in 0..20 {
            let packed = super::pack(&pages[..length]);
            assert!((0..4096 + 32).all(|at| super::pack(&pages[at..at + length]) == packed));
        }
    }

    #[test]
    fn numbers_agree_with_a_plain_map_at_every_length_and_size() {
        let (mut table, mut plain, mut numbers) = (KeyTable::new(), HashMap::new(), Vec::new());
        let key = |seed: usize| {
            [
                vec![0; seed % 23],
                (seed * 7919 % 30_011).to_le_bytes()[..seed % 3].to_vec(),
            ]
            .concat()
        };
        for batch in 0..400 {
            let keys: Vec<Vec<u8>> = (batch * 300..batch * 300 + 512).map(key).collect();
            table.intern(keys.len(), |at| &keys[at], &mut numbers);
            for (key, number) in keys.iter().zip(&numbers) {
                let next = plain.len() as u32;
                assert_eq!(*plain.entry(key.clone()).or_insert(next), *number);
                assert_eq!(table.key(*number), key);
            }
        }
        assert!(table.len() > super::CACHED_KEYS);
    }
}
