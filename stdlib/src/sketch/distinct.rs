//! HyperLogLog (Flajolet and others, 2007) with Ertl's improved estimator (2017).

const INDEX_BITS: u32 = 14;
const REGISTERS: usize = 1 << INDEX_BITS;
const MAX_RANK: usize = 65 - INDEX_BITS as usize;
/// Up to this many hashes are kept whole, in no more room than the registers take.
const MAX_HASHES: usize = 1024;

/// Estimates how many distinct values it has seen, in at most 16 KiB.
///
/// Up to 1,024 distinct hashes the count is exact. Above that its standard error is 0.81%.
#[derive(Clone, Debug, Default)]
pub struct DistinctSketch {
    /// An open-addressed set that is at most half full, where 0 is a free slot. Empty once there are registers.
    slots: Vec<u64>,
    /// How many hashes it holds.
    count: usize,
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
        } else {
            // The estimate is the same for these two hashes.
            self.keep(hash.max(1));
        }
    }

    fn keep(&mut self, hash: u64) {
        if self.slots.len() < 2 * MAX_HASHES.min(self.count + 1) {
            let larger = vec![0; (2 * self.slots.len()).max(4)];
            let old = std::mem::replace(&mut self.slots, larger);
            for known in old.into_iter().filter(|known| *known != 0) {
                *self.slot_of(known) = known;
            }
        }
        let is_new = std::mem::replace(self.slot_of(hash), hash) == 0;
        self.count += usize::from(is_new);
        if self.count > MAX_HASHES {
            self.switch_to(Box::new([0; REGISTERS]));
        }
    }

    /// The slot that has `hash`, or else the free one where it belongs.
    #[inline]
    fn slot_of(&mut self, hash: u64) -> &mut u64 {
        let mask = self.slots.len() - 1;
        let mut at = hash as usize & mask;
        while self.slots[at] != 0 && self.slots[at] != hash {
            at = (at + 1) & mask;
        }
        &mut self.slots[at]
    }

    fn hashes(&self) -> impl Iterator<Item = u64> {
        self.slots.iter().copied().filter(|hash| *hash != 0)
    }

    /// In the one order that all sketches of the same values have.
    fn sorted_hashes(&self) -> Vec<u64> {
        let mut hashes = Vec::from_iter(self.hashes());
        hashes.sort_unstable();
        hashes
    }

    /// Adds everything that `other` has seen.
    pub fn merge(&mut self, other: &Self) {
        match (&mut self.registers, &other.registers) {
            (_, None) => other.hashes().for_each(|hash| self.add(hash)),
            (None, Some(theirs)) => self.switch_to(theirs.clone()),
            (Some(ours), Some(theirs)) => {
                ours.iter_mut()
                    .zip(theirs.iter())
                    .for_each(|(ours, theirs)| *ours = *theirs.max(ours));
            }
        }
    }

    fn switch_to(&mut self, registers: Box<[u8; REGISTERS]>) {
        let old = std::mem::take(self);
        self.registers = Some(registers);
        old.hashes().for_each(|hash| self.add(hash));
    }

    /// How many distinct values were added.
    pub fn estimate(&self) -> u64 {
        let Some(registers) = &self.registers else {
            return self.count as u64;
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
        match &self.registers {
            Some(registers) => out.extend_from_slice(&registers[..]),
            None => out.extend(
                self.sorted_hashes()
                    .iter()
                    .flat_map(|hash| hash.to_le_bytes()),
            ),
        }
    }

    /// The sketch from exactly the bytes that [`write`](Self::write) appended; none if they are not such.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        if let Ok(registers) = <&[u8; REGISTERS]>::try_from(bytes) {
            let valid = registers.iter().all(|rank| usize::from(*rank) <= MAX_RANK);
            return valid.then(|| Self {
                registers: Some(Box::new(*registers)),
                ..Self::default()
            });
        }
        let (words, []) = bytes.as_chunks() else {
            return None;
        };
        let hashes = words.iter().map(|word| u64::from_le_bytes(*word));
        (words.len() <= MAX_HASHES && hashes.clone().is_sorted_by(|a, b| a < b)).then(|| {
            let mut sketch = Self::new();
            hashes.for_each(|hash| sketch.add(hash));
            sketch
        })
    }

    /// The memory that it holds beyond its own size.
    pub fn heap_bytes(&self) -> usize {
        size_of_val(self.slots.as_slice()) + self.registers.as_ref().map_or(0, |_| REGISTERS)
    }
}

impl PartialEq for DistinctSketch {
    fn eq(&self, other: &Self) -> bool {
        self.sorted_hashes() == other.sorted_hashes() && self.registers == other.registers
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
