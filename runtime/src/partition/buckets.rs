//! How keys map to buckets.

use super::digit::{DIGIT_BYTES, digit, first_digit, is_whole};
use crate::buffer::RowBuffer;
use mrql_values::key::Prefix;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Fixed, so that one history serves any number of reducers.
pub const BUCKETS: usize = 16_384;

/// The prefixes of so many rows stay in the nearest cache.
const ROWS_AT_ONCE: usize = 512;

/// Which kind of buckets a job needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// The result's segments come in no useful order.
    Hashes,
    /// The result's segments, in order, are sorted by key and order key.
    Ranges,
}

/// Finds the buckets of rows that need their whole key for that. A row like the last of its kind takes that one's.
struct SlowRows<'b> {
    buffer: &'b RowBuffer,
    columns: &'b Range<usize>,
    /// By kind: a row, and its bucket.
    last: Vec<Option<(u32, u32)>>,
    key: Vec<u8>,
}

impl<'b> SlowRows<'b> {
    fn new(buffer: &'b RowBuffer, columns: &'b Range<usize>) -> Self {
        let (last, key) = Default::default();
        Self {
            buffer,
            columns,
            last,
            key,
        }
    }

    #[inline(never)]
    fn bucket(&mut self, row: u32, kind: usize, of_key: impl FnOnce(&[u8]) -> usize) -> u32 {
        self.last.resize(self.last.len().max(kind + 1), None);
        let is_like = |(other, _): &(u32, u32)| {
            let pair = (row as usize, *other as usize);
            self.buffer.are_equal(self.columns, std::iter::once(pair))
        };
        if let Some((_, bucket)) = self.last[kind].filter(is_like) {
            return bucket;
        }
        self.buffer.write_key(self.columns, row, &mut self.key);
        self.last[kind].insert((row, of_key(&self.key) as u32)).1
    }
}

/// [`BUCKETS`] buckets by hash, then one for each heavy key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hashes {
    /// One bit for each hash bucket, set if a heavy key hashes to it.
    marks: Vec<u64>,
    /// Sorted by hash, then by key.
    heavy: Vec<(u64, Vec<u8>)>,
}

impl Hashes {
    /// Buckets in which each of the `heavy` keys, which come with their hashes, has its own.
    pub fn new(mut heavy: Vec<(u64, Vec<u8>)>) -> Self {
        heavy.sort();
        let mut marks = vec![0; BUCKETS / 64];
        for (hash, _) in &heavy {
            marks[Self::plain(*hash) / 64] |= 1 << (hash % 64);
        }
        Self { marks, heavy }
    }

    /// The bucket of a key with this hash, if it is not heavy.
    #[inline]
    pub fn plain(hash: u64) -> usize {
        hash as usize % BUCKETS
    }

    pub fn bucket(&self, hash: u64, key: &[u8]) -> usize {
        let found =
            (self.heavy).binary_search_by(|(other, it)| (*other, &it[..]).cmp(&(hash, key)));
        found.map_or(Self::plain(hash), |at| BUCKETS + at)
    }

    /// Puts in `buckets` that of each row of `buffer`, whose keys have these `hashes`.
    pub fn assign(&self, buffer: &RowBuffer, hashes: &[u64], buckets: &mut [u32]) {
        for (bucket, hash) in buckets.iter_mut().zip(hashes) {
            *bucket = Self::plain(*hash) as u32;
        }
        if self.heavy.is_empty() {
            return;
        }
        let mut slow = SlowRows::new(buffer, &buffer.keys);
        for ((row, bucket), hash) in (0..).zip(buckets).zip(hashes) {
            if self.marks[*bucket as usize / 64] >> (hash % 64) & 1 == 1
                && let Ok(at) = self.heavy.binary_search_by_key(hash, |(hash, _)| *hash)
            {
                *bucket = slow.bucket(row, at, |key| self.bucket(*hash, key));
            }
        }
    }
}

/// Buckets that are consecutive ranges of the bytes of keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ranges {
    /// The first string of each bucket but the first.
    starts: Vec<Vec<u8>>,
    /// Their first bytes as numbers, which settle most comparisons.
    digits: Vec<u64>,
    /// The same for the bytes after those, for keys that all start alike.
    second_digits: Vec<u64>,
}

impl Ranges {
    /// Ranges that are cut just before each of `starts`.
    pub fn new(mut starts: Vec<Vec<u8>>) -> Self {
        starts.sort();
        starts.dedup();
        Self {
            digits: starts.iter().map(|start| first_digit(start)).collect(),
            second_digits: starts.iter().map(|start| second_digit(start)).collect(),
            starts,
        }
    }

    /// The starts that give `key` a range of its own.
    pub(crate) fn around(key: &[u8]) -> [Vec<u8>; 2] {
        [key.to_vec(), [key, &[0]].concat()]
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.starts.len() + 1
    }

    /// The range that `key` is in.
    pub fn bucket(&self, key: &[u8]) -> usize {
        self.starts.partition_point(|start| &start[..] <= key)
    }

    /// Puts in `buckets` that of the key which `columns` make in each of `rows`.
    pub(crate) fn assign(
        &self,
        (buffer, columns): (&RowBuffer, &Range<usize>),
        rows: &[u32],
        buckets: &mut [u32],
    ) {
        let (mut slow, digits) = (SlowRows::new(buffer, columns), self.digits.as_slice());
        let mut prefixes = [Prefix::default(); ROWS_AT_ONCE];
        let chunks = rows.chunks(ROWS_AT_ONCE);
        for (rows, buckets) in chunks.zip(buckets.chunks_mut(ROWS_AT_ONCE)) {
            buffer.prefixes(columns, rows, &mut prefixes[..rows.len()]);
            let own = prefixes.map(digit);
            count_up_to(digits, &own, buckets);
            for ((row, own), bucket) in rows.iter().zip(own).zip(buckets) {
                let end = *bucket as usize;
                if digits.get(end.wrapping_sub(1)) == Some(&own) && !is_whole(own) {
                    *bucket = slow.bucket(*row, end, |key| {
                        let tied = equal_range(digits, 0..end, own);
                        let tied = equal_range(&self.second_digits, tied, second_digit(key));
                        tied.start + self.starts[tied].partition_point(|it| &it[..] <= key)
                    });
                }
            }
        }
    }
}

fn second_digit(key: &[u8]) -> u64 {
    first_digit(key.get(DIGIT_BYTES..).unwrap_or_default())
}

/// The stretch of `sorted` within `range` that equals `value`.
#[inline(always)]
fn equal_range(sorted: &[u64], range: Range<usize>, value: u64) -> Range<usize> {
    let end = range.start + sorted[range.clone()].partition_point(|it| *it <= value);
    match sorted[range.start..end].last() == Some(&value) {
        true => range.start + sorted[range.start..end].partition_point(|it| *it < value)..end,
        false => end..end,
    }
}

/// Puts in `counts` how many of `sorted` are at most each of `values`. Several binary searches go side by side.
fn count_up_to(sorted: &[u64], values: &[u64], counts: &mut [u32]) {
    const LANES: usize = 8;
    for (values, counts) in values
        .as_chunks::<LANES>()
        .0
        .iter()
        .zip(counts.chunks_mut(LANES))
    {
        let (mut bases, mut size) = ([0; LANES], sorted.len());
        while size > 0 {
            let half = size.div_ceil(2);
            for (base, value) in bases.iter_mut().zip(values) {
                // SAFETY: a base has grown by at most what `size` has lost, and `half` is from 1 to `size`.
                let middle = unsafe { *sorted.get_unchecked(*base + half - 1) };
                *base = std::hint::select_unpredictable(middle <= *value, *base + half, *base);
            }
            size -= half;
        }
        for (count, base) in counts.iter_mut().zip(bases) {
            *count = base as u32;
        }
    }
}
