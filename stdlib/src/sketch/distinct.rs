//! HyperLogLog (Flajolet and others, 2007) with Ertl's improved estimator (2017).

use std::borrow::Cow;

const INDEX_BITS: u32 = 14;
const REGISTERS: usize = 1 << INDEX_BITS;
const MAX_RANK: usize = 65 - INDEX_BITS as usize;
/// Up to this many hashes are kept whole, in half the room that the registers take.
const MAX_HASHES: usize = 1024;

/// Estimates how many distinct values it has seen, in at most 16 KiB.
///
/// Up to 1,024 distinct hashes the count is exact. Above that its standard error is 0.81%.
#[derive(Clone, Debug, Default)]
pub struct DistinctSketch {
    /// Sorted and made distinct whenever their room is full. Empty once there are registers.
    hashes: Vec<u64>,
    registers: Option<Box<[u8; REGISTERS]>>,
}

impl DistinctSketch {
    /// A sketch of nothing. It allocates nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a value, given as a hash whose 64 bits are all well mixed.
    #[inline]
    pub fn add(&mut self, hash: u64) {
        if let Some(registers) = &mut self.registers {
            let rank = (hash << INDEX_BITS | 1 << (INDEX_BITS - 1)).leading_zeros() as u8 + 1;
            let register = &mut registers[(hash >> (64 - INDEX_BITS)) as usize];
            *register = rank.max(*register);
        } else if self.hashes.len() < self.hashes.capacity() {
            self.hashes.push(hash);
        } else {
            self.make_room();
            self.add(hash);
        }
    }

    /// Leaves room for as many more hashes as are distinct, so that sorting them is seldom.
    #[cold]
    fn make_room(&mut self) {
        self.settle();
        if self.registers.is_none() {
            self.hashes.reserve_exact(self.hashes.len().max(4));
        }
    }

    /// Brings it to the one form that all sketches of the same values have.
    fn settle(&mut self) {
        self.hashes.sort_unstable();
        self.hashes.dedup();
        if self.hashes.len() > MAX_HASHES {
            self.switch_to(Box::new([0; REGISTERS]));
        }
    }

    fn settled(&self) -> Cow<'_, Self> {
        let mut settled = Cow::Borrowed(self);
        if self.registers.is_none() {
            settled.to_mut().settle();
        }
        settled
    }

    /// Adds everything that `other` has seen.
    pub fn merge(&mut self, other: &Self) {
        match (&mut self.registers, &other.registers) {
            (_, None) => other.hashes.iter().for_each(|hash| self.add(*hash)),
            (None, Some(theirs)) => self.switch_to(theirs.clone()),
            (Some(ours), Some(theirs)) => {
                ours.iter_mut()
                    .zip(theirs.iter())
                    .for_each(|(ours, theirs)| *ours = *theirs.max(ours));
            }
        }
    }

    fn switch_to(&mut self, registers: Box<[u8; REGISTERS]>) {
        self.registers = Some(registers);
        std::mem::take(&mut self.hashes)
            .into_iter()
            .for_each(|hash| self.add(hash));
    }

    /// How many distinct values were added.
    pub fn estimate(&self) -> u64 {
        let settled = self.settled();
        let Some(registers) = &settled.registers else {
            return settled.hashes.len() as u64;
        };
        let mut counts = [0.0; MAX_RANK + 1];
        registers
            .iter()
            .for_each(|rank| counts[usize::from(*rank)] += 1.0);
        // The estimator's correction for full registers matters only near 2^64 values, and is left out.
        let size = REGISTERS as f64;
        let sum = counts[1..]
            .iter()
            .rev()
            .fold(0.0, |sum, count| 0.5 * (sum + count))
            + size * sigma(counts[0] / size);
        (size * size / (2.0 * std::f64::consts::LN_2 * sum)).round() as u64
    }

    /// Appends the sketch's bytes.
    pub fn write(&self, out: &mut Vec<u8>) {
        let settled = self.settled();
        match &settled.registers {
            Some(registers) => out.extend_from_slice(&registers[..]),
            None => out.extend(settled.hashes.iter().flat_map(|hash| hash.to_le_bytes())),
        }
    }

    /// The sketch from exactly the bytes that [`write`](Self::write) appended; none if they are not such.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        if let Ok(registers) = <&[u8; REGISTERS]>::try_from(bytes) {
            let valid = registers.iter().all(|rank| usize::from(*rank) <= MAX_RANK);
            return valid.then(|| Self {
                hashes: Vec::new(),
                registers: Some(Box::new(*registers)),
            });
        }
        let (words, []) = bytes.as_chunks() else {
            return None;
        };
        let hashes: Vec<u64> = words.iter().map(|word| u64::from_le_bytes(*word)).collect();
        (hashes.len() <= MAX_HASHES && hashes.is_sorted_by(|a, b| a < b)).then_some(Self {
            hashes,
            registers: None,
        })
    }

    /// The memory that it holds beyond its own size.
    pub fn heap_bytes(&self) -> usize {
        self.hashes.capacity() * size_of::<u64>() + self.registers.as_ref().map_or(0, |_| REGISTERS)
    }
}

impl PartialEq for DistinctSketch {
    fn eq(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.settled(), other.settled());
        ours.hashes == theirs.hashes && ours.registers == theirs.registers
    }
}

/// The correction for the share `x` of registers that are empty: x + x² + 2x⁴ + 4x⁸ + ...
fn sigma(x: f64) -> f64 {
    let (mut sum, mut power, mut weight) = (x, x, 1.0);
    loop {
        power *= power;
        let next = sum + power * weight;
        if next == sum {
            return sum;
        }
        (sum, weight) = (next, 2.0 * weight);
    }
}
