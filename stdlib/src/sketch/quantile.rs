//! DDSketch (Masson, Rim and Lee, 2019), with no collapsing of bins.

const ERROR: f64 = 0.01;
/// The ratio of a bin's upper bound to its lower.
const GROWTH: f64 = (1.0 + ERROR) / (1.0 - ERROR);
/// Makes the bin of the smallest positive float positive, so that one integer orders all bins.
const BIAS: i32 = 40_000;

/// Estimates quantiles to within 1% of the values at that rank.
///
/// It takes 16 bytes for each 2%-wide range that holds a value: about 11 kB for values from 1 to a million.
#[derive(Clone, Debug, PartialEq)]
pub struct QuantileSketch {
    /// Bins and their counts, in ascending order.
    bins: Vec<(i32, u64)>,
    least: f64,
    greatest: f64,
}

impl Default for QuantileSketch {
    fn default() -> Self {
        Self {
            bins: Vec::new(),
            least: f64::INFINITY,
            greatest: f64::NEG_INFINITY,
        }
    }
}

impl QuantileSketch {
    /// A sketch of nothing. It allocates nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a value. NaN is skipped, as null is.
    #[inline]
    pub fn add(&mut self, value: f64) {
        if !value.is_nan() {
            (self.least, self.greatest) = (self.least.min(value), self.greatest.max(value));
            self.count(bin_of(value), 1);
        }
    }

    /// Adds everything that `other` has seen.
    pub fn merge(&mut self, other: &Self) {
        (self.least, self.greatest) = (
            self.least.min(other.least),
            self.greatest.max(other.greatest),
        );
        other
            .bins
            .iter()
            .for_each(|(bin, count)| self.count(*bin, *count));
    }

    #[inline]
    fn count(&mut self, bin: i32, count: u64) {
        // Most values fall where no bin is empty, and there a bin's place follows from that of the middle one.
        let middle = self.bins.len() / 2;
        let guess = self
            .bins
            .get(middle)
            .and_then(|(known, _)| middle.checked_add_signed(bin as isize - *known as isize));
        if let Some(found) = guess
            .and_then(|at| self.bins.get_mut(at))
            .filter(|found| found.0 == bin)
        {
            return found.1 += count;
        }
        match self.bins.binary_search_by_key(&bin, |(bin, _)| *bin) {
            Ok(position) => self.bins[position].1 += count,
            Err(position) => self.bins.insert(position, (bin, count)),
        }
    }

    /// The quantile `q`, from 0 to 1, interpolated as the exact one is; none if nothing was added.
    pub fn quantile(&self, q: f64) -> Option<f64> {
        let last = self
            .bins
            .iter()
            .map(|(_, count)| count)
            .sum::<u64>()
            .checked_sub(1)?;
        let at = |rank: u64| {
            let mut seen = 0;
            let holder = self.bins.iter().find(|(_, count)| {
                seen += count;
                seen > rank
            });
            match holder {
                _ if rank == 0 => self.least,
                Some((bin, _)) if rank < last => middle_of(*bin).max(self.least).min(self.greatest),
                _ => self.greatest,
            }
        };
        let rank = q.clamp(0.0, 1.0) * last as f64;
        let (below, above) = (at(rank as u64), at(rank.ceil() as u64));
        Some(if below == above {
            below
        } else {
            below * (1.0 - rank.fract()) + above * rank.fract()
        })
    }

    /// Appends the sketch's bytes.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.least.to_le_bytes());
        out.extend(self.greatest.to_le_bytes());
        for (bin, count) in &self.bins {
            out.extend(bin.to_le_bytes());
            out.extend(count.to_le_bytes());
        }
    }

    /// The sketch from exactly the bytes that [`write`](Self::write) appended; none if they are not such.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (least, bytes) = bytes.split_first_chunk()?;
        let (greatest, bytes) = bytes.split_first_chunk()?;
        let (entries, []) = bytes.as_chunks::<12>() else {
            return None;
        };
        let entry = |entry: &[u8; 12]| {
            Some((
                i32::from_le_bytes(*entry.first_chunk()?),
                u64::from_le_bytes(*entry.last_chunk()?),
            ))
        };
        let bins: Vec<_> = entries.iter().map(entry).collect::<Option<_>>()?;
        let (least, greatest) = (f64::from_le_bytes(*least), f64::from_le_bytes(*greatest));
        bins.is_sorted_by(|a, b| a.0 < b.0).then_some(Self {
            bins,
            least,
            greatest,
        })
    }

    /// The memory that it holds beyond its own size.
    pub fn heap_bytes(&self) -> usize {
        self.bins.capacity() * size_of::<(i32, u64)>()
    }
}

#[inline]
fn bin_of(value: f64) -> i32 {
    if value == 0.0 {
        0
    } else {
        // The middle of the last bin is infinite.
        (((value.abs().ln() / GROWTH.ln()).ceil() as i32).min(BIAS) + BIAS) * value.signum() as i32
    }
}

/// The value that is within [`ERROR`] of everything in the bin.
fn middle_of(bin: i32) -> f64 {
    f64::from(bin.signum())
        * GROWTH.powf(f64::from(bin).abs() - f64::from(BIAS + 1))
        * (1.0 + ERROR)
}
