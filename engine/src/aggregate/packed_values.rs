//! The values of one large group in few bytes, among which a rank is found without unpacking them all.
//!
//! A sorted sample gives two values between which the rank lies, unless the sample is very unlucky. One pass then counts
//! the values below those, and keeps the few between them (Floyd and Rivest). If the rank is not there, all are kept.

use mrql_values::key::float_order;
use mrql_values::simd::widest;
use mrql_values::{Kind, narrow};

/// The values of a chunk stay in the nearest cache.
const CHUNK_VALUES: usize = 1024;
/// One value in so many is sampled. It is odd, so that few inputs have its period.
const SAMPLE_STEP: usize = 127;
/// The two values lie so many standard deviations from where the sample puts the rank.
const DEVIATIONS: f64 = 5.0;

/// Appends `values`, which are [`ordered`](super::ordered) ones of `kind`, after their count.
pub fn pack(values: &[i64], kind: Kind, scratch: &mut Vec<u64>, out: &mut Vec<u8>) {
    scratch.clear();
    scratch.extend(values.iter().map(|value| turned(*value, kind) as u64));
    out.extend((values.len() as u16).to_le_bytes());
    narrow::append(scratch, kind, out);
}

/// Replaces `words` by those of the values that [`pack`] has written.
pub fn unpack(packed: &[u8], kind: Kind, words: &mut Vec<u64>) {
    let (count, mut rest) = packed.split_first_chunk().expect("values have a count");
    words.resize(u16::from_le_bytes(*count).into(), 0);
    narrow::read(&mut rest, words);
    for word in words {
        *word = turned(*word as i64, kind) as u64;
    }
}

/// An ordered value as its own word, and back.
#[inline(always)]
fn turned(value: i64, kind: Kind) -> i64 {
    if kind == Kind::Float {
        float_order(value)
    } else {
        value
    }
}

pub struct PackedValues {
    kind: Kind,
    chunks: Vec<Vec<u8>>,
    count: usize,
    sample: Vec<i64>,
}

impl PackedValues {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            chunks: Vec::new(),
            count: 0,
            sample: Vec::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn extend(&mut self, values: &[i64]) {
        let mut scratch = Vec::new();
        for values in values.chunks(CHUNK_VALUES) {
            pack(
                values,
                self.kind,
                &mut scratch,
                self.chunks.push_mut(Vec::new()),
            );
        }
        self.sample.extend(values.iter().step_by(SAMPLE_STEP));
        self.count += values.len();
    }

    /// Gives up the words of all values, some at a time.
    pub fn drain<E>(&mut self, mut receive: impl FnMut(&[u64]) -> Result<(), E>) -> Result<(), E> {
        let mut words = Vec::new();
        for chunk in std::mem::replace(self, Self::new(self.kind)).chunks {
            unpack(&chunk, self.kind, &mut words);
            receive(&words)?;
        }
        Ok(())
    }

    /// The values of two ranks that are equal or neighbours.
    pub fn at_ranks(&mut self, [low, high]: [usize; 2]) -> [i64; 2] {
        let (mut below, mut between) = {
            let bounds = self.likely_bounds(low);
            self.between(bounds)
        };
        if low < below || high >= below + between.len() {
            (below, between) = self.between([i64::MIN, i64::MAX]);
        }
        at_ranks(&mut between, [low - below, high - below])
    }

    fn likely_bounds(&mut self, rank: usize) -> [i64; 2] {
        let size = self.sample.len();
        let place = (rank as f64 / self.count as f64 * size as f64) as usize;
        let margin = (DEVIATIONS * (size as f64).sqrt() / 2.0) as usize;
        let mut at = |place: usize| *self.sample.select_nth_unstable(place).1;
        let least = place.checked_sub(margin).map_or(i64::MIN, &mut at);
        let last = Some(place + margin).filter(|last| *last < size);
        [least, last.map_or(i64::MAX, at)]
    }

    /// How many values are below `least`, and those from there to `most`.
    fn between(&self, [least, most]: [i64; 2]) -> (usize, Vec<i64>) {
        let mut below = 0;
        let mut between = Vec::new();
        let mut words = Vec::new();
        let mut kept = [0; CHUNK_VALUES];
        for chunk in &self.chunks {
            unpack(chunk, self.kind, &mut words);
            below += widest(
                #[inline(always)]
                || words.iter().filter(|word| (**word as i64) < least).count(),
            );
            // Each value is written where the next kept one belongs, so that it takes no branch.
            let mut count = 0;
            for word in &words {
                kept[count % CHUNK_VALUES] = *word as i64;
                count += usize::from(word.wrapping_sub(least as u64) <= most.abs_diff(least));
            }
            between.extend_from_slice(&kept[..count]);
        }
        (below, between)
    }
}

/// The values of two ranks that are equal or neighbours, by selection. The first is left in its sorted place.
pub fn at_ranks(values: &mut [i64], [low, high]: [usize; 2]) -> [i64; 2] {
    let (_, below, above) = values.select_nth_unstable(low);
    if high == low {
        return [*below; 2];
    }
    [*below, above.iter().min().copied().unwrap_or(*below)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_those_of_the_sorted_values_whatever_the_sample_sees() {
        let mut random = fastrand::Rng::with_seed(1);
        let count = 40 * SAMPLE_STEP * 16;
        let inputs: [(Kind, Vec<i64>); 4] = [
            (Kind::Int, (0..count).map(|_| random.i64(..)).collect()),
            (Kind::Int, (0..count).map(|_| random.i64(0..3)).collect()),
            // The sample has nothing but the least value.
            (
                Kind::Int,
                (0..count).map(|at| (at % SAMPLE_STEP) as i64).collect(),
            ),
            (Kind::Float, {
                let cents = (0..count).map(|_| f64::from(random.i32(-5000..5000)) / 100.0);
                cents.map(|it| float_order(it.to_bits() as i64)).collect()
            }),
        ];
        for (kind, mut values) in inputs {
            let mut packed = PackedValues::new(kind);
            packed.extend(&values);
            values.sort_unstable();
            for low in [0, 1, count / 3, count / 2, count - 2] {
                assert_eq!(packed.at_ranks([low, low + 1]), values[low..low + 2]);
            }
            assert_eq!(packed.at_ranks([count - 1; 2]), [values[count - 1]; 2]);
        }
    }
}
