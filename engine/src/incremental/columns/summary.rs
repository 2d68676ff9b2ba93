//! What tells that a chunk lacks a value: its range, and for text and ids a Bloom filter.

use crate::bloom;
use crate::incremental::store::{Cache, Page};
use mrql_values::{Arena, Array, Constant, Kind, Value, simd};
use serde::{Deserialize, Serialize};
use std::cmp::{max_by, min_by};
use xxhash_rust::xxh3::xxh3_64;

/// The ends of a range of text are cut to about this size.
const LONGEST_END: usize = 32;
/// Whole numbers that spread so far are taken for ids, of which a range says little.
const LEAST_ID_SPREAD: u64 = 1 << 27;
/// A test reads one block of a filter.
const BLOCK_WORDS: usize = 128;

/// Where the values of a chunk lie, nulls aside.
#[derive(Clone, Serialize, Deserialize)]
pub enum ValueRange {
    /// All are null.
    Empty,
    /// None is less than the first or greater than the second.
    Between([Constant; 2]),
    /// They are lists or JSON, which comparisons do not order as they are kept.
    Unknown,
}

impl ValueRange {
    /// That of some values of one word, none of which is null.
    pub fn of_words(words: &[u64], kind: Kind) -> Self {
        // Floats are in the order of whole numbers once the negative ones are mirrored, which undoes itself.
        let mirror = if kind == Kind::Float { i64::MAX } else { 0 };
        let ordered = move |word: i64| word ^ ((word >> 63) & mirror);
        let ends = simd::widest(
            #[inline(always)]
            || {
                let (mut least, mut most) = (i64::MAX, i64::MIN);
                for word in words {
                    least = least.min(ordered(*word as i64));
                    most = most.max(ordered(*word as i64));
                }
                [least, most]
            },
        );
        Self::Between(ends.map(|end| Value::from_word(kind, ordered(end) as u64).into()))
    }

    /// That of values that take more than a word.
    pub fn of_texts(values: &Array<'_>) -> Self {
        let mut valid = values.iter().filter(|value| !value.is_null());
        let Some(first) = valid.next() else {
            return Self::Empty;
        };
        if matches!(values.kind(), Kind::Json | Kind::List) {
            return Self::Unknown;
        }
        let ends = valid.fold([first; 2], |[least, most], value| match value.as_str() {
            text if text < least.as_str() => [value, most],
            text if text > most.as_str() => [least, value],
            _ => [least, most],
        });
        let [least, most] = ends.map(Value::as_str);
        let start = |text: &str| text[..text.floor_char_boundary(LONGEST_END)].to_owned();
        Self::Between(match values.kind() {
            Kind::Text if least.len().max(most.len()) > LONGEST_END => {
                let mut above = start(most);
                if most[above.len()..].starts_with(char::MAX) {
                    return Self::Unknown;
                }
                above.extend((above.len() < most.len()).then_some(char::MAX));
                [start(least), above].map(Constant::Text)
            }
            _ => ends.map(Constant::from),
        })
    }

    /// Widens it to hold `other`.
    pub fn join(&mut self, other: Self) {
        *self = match (std::mem::replace(self, Self::Empty), other) {
            (Self::Empty, only) | (only, Self::Empty) => only,
            (Self::Between([least, most]), Self::Between([other_least, other_most])) => {
                let arena = Arena::new();
                let order = |a: &Constant, b: &Constant| a.value(&arena).order(b.value(&arena));
                Self::Between([
                    min_by(least, other_least, order),
                    max_by(most, other_most, order),
                ])
            }
            _ => Self::Unknown,
        }
    }
}

/// A Bloom filter, in blocks of one size.
pub struct BloomFilter {
    words: Vec<[u8; 8]>,
    block_words: usize,
}

/// Where the blocks of one have been kept.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct KeptFilter {
    pub first_block: Page,
    pub blocks: usize,
}

fn hash(value: Value<'_>) -> u64 {
    match value.kind() {
        Kind::Text => xxh3_64(value.as_str().as_bytes()),
        _ => xxh3_64(&value.word().to_le_bytes()),
    }
}

impl BloomFilter {
    /// That of the values in `columns`, unless their `range` says about as much.
    pub fn of<'a>(range: &ValueRange, columns: impl Iterator<Item = Array<'a>>) -> Option<Self> {
        let ValueRange::Between(ends) = range else {
            return None;
        };
        let is_wanted = match ends {
            [Constant::Text(least), Constant::Text(most)] => least != most,
            [Constant::Int(least), Constant::Int(most)] => most.abs_diff(*least) >= LEAST_ID_SPREAD,
            _ => false,
        };
        let columns = is_wanted.then(|| Vec::from_iter(columns))?;
        let least_words = bloom::words_for(columns.iter().map(Array::len).sum());
        let blocks = least_words.div_ceil(BLOCK_WORDS);
        let block_words = least_words.div_ceil(blocks);
        let mut words = vec![[0; 8]; blocks * block_words];
        for column in columns {
            for hash in column.iter().filter(|it| !it.is_null()).map(hash) {
                let word = &mut words[bloom::scale(hash, blocks * block_words)];
                *word = (u64::from_le_bytes(*word) | bloom::bits(hash)).to_le_bytes();
            }
        }
        Some(Self { words, block_words })
    }

    pub fn blocks(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.words.chunks(self.block_words).map(<[_]>::as_flattened)
    }
}

impl KeptFilter {
    /// Whether `value` may be among those of the chunk. It may if the filter has been evicted.
    pub fn may_hold(&self, value: Value<'_>, cache: &Cache) -> bool {
        let (hash, block_words) = (hash(value), self.first_block.size / size_of::<u64>());
        let at = bloom::scale(hash, self.blocks * block_words);
        let block = self.first_block.later(at / block_words).read_to_vec(cache);
        block.is_none_or(|block| {
            let word = u64::from_le_bytes(block.as_chunks().0[at % block_words]);
            word & bloom::bits(hash) == bloom::bits(hash)
        })
    }
}
