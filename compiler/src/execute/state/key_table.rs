//! Numbers distinct byte strings in the order of their first appearance.
//!
//! A key of up to 15 bytes lies in its slot, so finding it touches one cache line. A large table
//! hashes a whole batch and prefetches its slots before it probes any.

use mrql_runtime::partition::hash;
use mrql_runtime::prefetch;
use std::hash::{BuildHasher, RandomState};

const INLINE_BYTES: usize = 15;
/// The last byte of a long key's stand-in; that of a short key is its length.
const LONG: u64 = 0xFF << 56;
const LEAST_SLOTS: usize = 1 << 10;
/// Up to this size a table stays in the cache, and is kept sparse so that probes seldom go on.
const CACHED_SLOTS: usize = 1 << 14;

/// A short key itself, or the hash and length of a long one.
type Packed = [u64; 2];

#[derive(Clone, Copy, Default)]
struct Slot {
    packed: Packed,
    /// One more than the key's number; 0 if the slot is free.
    number: u32,
    /// Where the key starts in the table's bytes.
    start: u32,
}

/// Its keys together must stay under 4 GiB.
pub struct KeyTable {
    slots: Vec<Slot>,
    /// Random, so that no input is slow on every run. Numbers do not depend on it.
    seeds: [u64; 2],
    bytes: Vec<u8>,
    ends: Vec<u32>,
    hashed: Vec<(Packed, usize)>,
}

/// The bytes of a short key, padded with zeroes.
#[inline(always)]
fn load_short(key: &[u8]) -> u128 {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    if !key.is_empty() && key.as_ptr().addr() % 4096 <= 4096 - 16 {
        const MASKS: [u128; 16] = {
            let (mut masks, mut length) = ([0; 16], 0);
            while length < 16 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        let (low, high): (u64, u64);
        // SAFETY: all 16 bytes lie in the page of the key's first byte, so the loads cannot fault, and
        // those past the key are masked away. One load of fixed size spares a branch on the length.
        unsafe {
            std::arch::asm!("mov {0}, [{2}]", "mov {1}, [{2} + 8]", out(reg) low, lateout(reg) high, in(reg) key.as_ptr(),
                options(nostack, readonly, pure, preserves_flags));
        }
        return (u128::from(high) << 64 | u128::from(low)) & MASKS[key.len() & 15];
    }
    key.iter().rev().fold(0, |word, byte| word << 8 | u128::from(*byte))
}

#[inline(always)]
fn pack(key: &[u8]) -> Packed {
    if key.len() > INLINE_BYTES {
        return [hash(key), LONG | key.len() as u64];
    }
    let word = load_short(key);
    [word as u64, (word >> 64) as u64 | (key.len() as u64) << 56]
}

impl KeyTable {
    pub fn new() -> Self {
        let (random, (slots, bytes, ends, hashed)) = (RandomState::new(), Default::default());
        Self { slots, seeds: [random.hash_one(0), random.hash_one(1)], bytes, ends, hashed }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Its size in memory, with the room that growing would take.
    pub fn bytes(&self) -> usize {
        2 * size_of_val(self.slots.as_slice()) + self.bytes.capacity() + 4 * self.ends.capacity()
    }

    pub fn key(&self, number: u32) -> &[u8] {
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.bytes[start as usize..self.ends[number as usize] as usize]
    }

    pub fn clear(&mut self) {
        if self.slots.len() > CACHED_SLOTS {
            *self = Self::new();
        }
        self.slots.fill(Slot::default());
        self.bytes.clear();
        self.ends.clear();
    }

    #[inline(always)]
    fn home(&self, [low, high]: Packed) -> usize {
        let product = u128::from(low ^ self.seeds[0]) * u128::from(high ^ self.seeds[1]);
        let folded = ((product >> 64) as u64 ^ product as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (folded >> (64 - self.slots.len().trailing_zeros())) as usize
    }

    /// The number of `key`, or else the free slot where it belongs.
    #[inline(always)]
    fn probe<'k>(&self, packed: Packed, mut at: usize, key: impl Fn() -> &'k [u8]) -> Result<u32, usize> {
        loop {
            let slot = &self.slots[at];
            let is_alike = (slot.packed[0] ^ packed[0]) | (slot.packed[1] ^ packed[1]) == 0;
            if slot.number == 0 {
                return Err(at);
            }
            if is_alike && (packed[1] < LONG || self.bytes[slot.start as usize..].starts_with(key())) {
                return Ok(slot.number - 1);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    #[inline(never)]
    fn insert(&mut self, at: usize, packed: Packed, key: &[u8]) -> u32 {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(key);
        self.ends.push(u32::try_from(self.bytes.len()).expect("a table is emptied long before 4 GiB"));
        self.slots[at] = Slot { packed, number: self.ends.len() as u32, start };
        self.ends.len() as u32 - 1
    }

    fn reserve(&mut self, more: usize) {
        let sparse = (self.len() * 8).min(CACHED_SLOTS);
        let wanted = ((self.len() + more) * 8 / 5).max(sparse).max(LEAST_SLOTS);
        if wanted > self.slots.len() {
            let old = std::mem::replace(&mut self.slots, vec![Slot::default(); wanted.next_power_of_two()]);
            for slot in old.into_iter().filter(|slot| slot.number != 0) {
                let mut at = self.home(slot.packed);
                while self.slots[at].number != 0 {
                    at = (at + 1) & (self.slots.len() - 1);
                }
                self.slots[at] = slot;
            }
        }
    }

    pub fn find(&self, key: &[u8]) -> Option<u32> {
        let packed = Some(pack(key)).filter(|_| !self.slots.is_empty())?;
        self.probe(packed, self.home(packed), || key).ok()
    }

    /// Puts in `numbers` those of the keys `key(0)` to `key(count - 1)`, and adds the new ones.
    #[inline(always)]
    pub fn intern<'k>(&mut self, count: usize, key: impl Fn(usize) -> &'k [u8], numbers: &mut Vec<u32>) {
        self.reserve(count);
        numbers.resize(count, 0);
        if self.slots.len() <= CACHED_SLOTS {
            for (at, number) in numbers.iter_mut().enumerate() {
                let (key, packed) = (key(at), pack(key(at)));
                *number =
                    self.probe(packed, self.home(packed), || key).unwrap_or_else(|free| self.insert(free, packed, key));
            }
            return;
        }
        let mut hashed = std::mem::take(&mut self.hashed);
        hashed.clear();
        hashed.extend((0..count).map(|at| {
            let packed = pack(key(at));
            let home = self.home(packed);
            prefetch(self.slots.as_ptr().wrapping_add(home));
            prefetch(self.slots.as_ptr().wrapping_add(home + 1));
            (packed, home)
        }));
        for (at, (number, &(packed, home))) in numbers.iter_mut().zip(&hashed).enumerate() {
            *number = self.probe(packed, home, || key(at)).unwrap_or_else(|free| self.insert(free, packed, key(at)));
        }
        self.hashed = hashed;
    }
}

#[cfg(test)]
mod tests {
    use super::KeyTable;
    use std::collections::HashMap;

    #[test]
    fn numbers_agree_with_a_plain_map_at_every_length_and_size() {
        let (mut table, mut plain, mut numbers) = (KeyTable::new(), HashMap::new(), Vec::new());
        let key =
            |seed: usize| [vec![0; seed % 23], (seed * 7919 % 30_011).to_le_bytes()[..seed % 3].to_vec()].concat();
        for batch in 0..400 {
            let keys: Vec<Vec<u8>> = (batch * 300..batch * 300 + 512).map(key).collect();
            table.intern(keys.len(), |at| &keys[at], &mut numbers);
            for (key, number) in keys.iter().zip(&numbers) {
                let next = plain.len() as u32;
                assert_eq!(*plain.entry(key.clone()).or_insert(next), *number);
                assert_eq!((table.key(*number), table.find(key)), (key.as_slice(), Some(*number)));
            }
        }
        assert!(table.len() > super::CACHED_SLOTS);
        assert_eq!(table.find(b"absent"), None);
    }
}
