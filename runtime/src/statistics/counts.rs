//! The statistics of one run or sample. They are part of the history format.

use crate::partition::{BUCKETS, Hashes};
use serde::{Deserialize, Serialize};

/// How many keys are counted by name. A key outside them is under a thousandth of the records.
pub(super) const NAMED_KEYS: usize = 1024;
/// A longer key is only counted in its bucket, which keeps statistics small.
pub(super) const LONGEST_NAMED_KEY: usize = 4096;
/// How many keys mark out the ranges of the other keys.
const RANGE_MARKS: usize = 2048;

/// An amount of records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Load {
    /// How many.
    pub rows: u64,
    /// Their size.
    pub bytes: u64,
}

/// A key that is counted by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeavyKey {
    /// The key as users would write it.
    pub label: String,
    /// The key's bytes.
    #[serde(with = "hex")]
    pub key: Vec<u8>,
    /// Their hash. It depends on the key's types, so it is taken anew from the bytes in a history.
    #[serde(default)]
    pub hash: u64,
    /// Its records.
    pub rows: u64,
    /// Their size.
    pub bytes: u64,
    /// CPU time spent on `timed_rows` of them, after sorting.
    pub seconds: f64,
    /// The records that were timed: those in batches of this key alone.
    pub timed_rows: u64,
    /// The share of all records that it was expected to have.
    pub predicted_share: Option<f64>,
}

/// A sampled key, with the count of all keys between the previous mark and it that are not heavy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// The start of the key's bytes.
    #[serde(with = "hex")]
    pub key: Vec<u8>,
    /// The records of those keys.
    pub rows: u64,
}

/// How the records of a shuffle were spread over its keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// All records.
    pub rows: u64,
    /// Their size.
    pub bytes: u64,
    /// CPU time spent on them, after sorting.
    pub seconds: f64,
    /// Keys with a single record: an estimate of how many records the next run will have in new keys.
    pub lone_keys: u64,
    /// The heaviest keys, heaviest first.
    pub heavy: Vec<HeavyKey>,
    /// How many different keys there were; 0 if they were not counted.
    #[serde(default)]
    pub keys: u64,
    /// The pieces of split keys, until they are [summed](Self::sum).
    #[serde(default)]
    pub pieces: Vec<HeavyKey>,
    /// With hash buckets, the records of the other keys in each; empty if there are none.
    #[serde(with = "super::bucket_counts")]
    pub bucket_rows: Vec<u64>,
    /// And their bytes.
    #[serde(with = "super::bucket_counts")]
    pub bucket_bytes: Vec<u64>,
    /// With range buckets, where the other keys lie, in order: at least one, if only of no records.
    pub marks: Vec<Mark>,
}

impl Statistics {
    /// The statistics of all `parts` together. The pieces of a split key add up.
    pub fn sum(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut sum, mut pieces) = (Self::default(), Vec::new());
        for mut part in parts {
            sum.take_buckets(&mut part);
            sum.rows += part.rows;
            sum.bytes += part.bytes;
            sum.seconds += part.seconds;
            sum.lone_keys += part.lone_keys;
            sum.keys += part.keys;
            sum.heavy.extend(part.heavy);
            pieces.extend(part.pieces);
            sum.marks.extend(part.marks);
        }
        pieces.sort_by(|left: &HeavyKey, right| left.key.cmp(&right.key));
        pieces.dedup_by(|piece, key| {
            let is_same = piece.key == key.key;
            if is_same {
                key.rows += piece.rows;
                key.bytes += piece.bytes;
                key.seconds += piece.seconds;
                key.timed_rows += piece.timed_rows;
            }
            is_same
        });
        sum.keys += pieces.len() as u64;
        sum.heavy.extend(pieces);
        sum.keep_heaviest(NAMED_KEYS);
        sum.thin_marks(RANGE_MARKS);
        sum
    }

    /// Moves the counts in the buckets of `part` into these.
    pub fn take_buckets(&mut self, part: &mut Self) {
        for (total, part) in [
            (&mut self.bucket_rows, &mut part.bucket_rows),
            (&mut self.bucket_bytes, &mut part.bucket_bytes),
        ] {
            total.resize(total.len().max(part.len()), 0);
            total
                .iter_mut()
                .zip(std::mem::take(part))
                .for_each(|(total, part)| *total += part);
        }
    }

    /// Keeps `count` keys by name, and counts the others like any key.
    pub(super) fn keep_heaviest(&mut self, count: usize) {
        self.heavy.sort_by(|left, right| {
            right
                .rows
                .cmp(&left.rows)
                .then_with(|| left.key.cmp(&right.key))
        });
        for key in self.heavy.split_off(count.min(self.heavy.len())) {
            let load = Load {
                rows: key.rows,
                bytes: key.bytes,
            };
            match self.marks.is_empty() {
                true => self.add_to_bucket(key.hash, load),
                false => self.marks.push(Mark::new(&key.key, load.rows)),
            }
        }
    }

    #[inline]
    pub(super) fn add_to_bucket(&mut self, hash: u64, load: Load) {
        if self.bucket_rows.is_empty() {
            (self.bucket_rows, self.bucket_bytes) = (vec![0; BUCKETS], vec![0; BUCKETS]);
        }
        let bucket = Hashes::plain(hash);
        self.bucket_rows[bucket] += load.rows;
        self.bucket_bytes[bucket] += load.bytes;
    }

    /// Sorts the marks, and merges neighbours until about `count` are left.
    pub(super) fn thin_marks(&mut self, count: usize) {
        self.marks.sort_by(|left, right| left.key.cmp(&right.key));
        let stride = self
            .marks
            .iter()
            .map(|mark| mark.rows)
            .sum::<u64>()
            .div_ceil(count as u64);
        self.marks.dedup_by(|next, mark| {
            let has_room = mark.rows < stride;
            if has_room {
                *mark = Mark {
                    key: std::mem::take(&mut next.key),
                    rows: mark.rows + next.rows,
                };
            }
            has_room
        });
    }
}

impl Mark {
    /// Enough of a key to place it among the others.
    const LONGEST: usize = 96;

    pub(super) fn new(key: &[u8], rows: u64) -> Self {
        Self {
            key: key[..key.len().min(Self::LONGEST)].to_vec(),
            rows,
        }
    }
}
