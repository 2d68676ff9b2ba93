//! Hashes, compares and names the keys of rows. Each loop is over one column.

use super::bytes::{self, span};
use super::{ColumnBuffer, Extras, Form, RowBuffer, Shape};
use crate::hash::hash;
use mrql_values::key::{self, Direction, Prefix, float_order, mix};
use mrql_values::simd::widest;
use mrql_values::{Arena, Batch, Kind, Type, narrow};
use std::ops::Range;

/// What the hash of a key starts from, and what stands for a null in it. Both are part of the history format, as is
/// the rest of the hash.
const SEED: u64 = 0x6d72_716c_6b65_7973;
const NULL_WORD: u64 = 0xA076_1D64_78BD_642F;
/// A text up to this length is handled as two words.
const SHORT: usize = 16;

impl ColumnBuffer {
    /// Mixes the value of each of `rows` into its one of `hashes`.
    #[inline(always)]
    fn mix_into(&self, rows: impl Iterator<Item = usize> + Clone, hashes: &mut [u64]) {
        // The word or the text of a null is the same in all rows, so it only has to be told apart from the value.
        if self.is_absent() {
            for hash in hashes {
                *hash = NULL_WORD
                    ^ match self.form {
                        Form::Number => mix(*hash, 0),
                        _ => self.mix_text(*hash, 0),
                    };
            }
            return;
        }
        let words = self.words.as_slice();
        let pairs = hashes.iter_mut().zip(rows.clone());
        if self.form == Form::Number {
            for (hash, row) in pairs {
                *hash = mix(*hash, words[row]);
            }
        } else {
            for (hash, row) in pairs {
                *hash = self.mix_text(*hash, words[row]);
            }
        }
        if !self.nulls.is_empty() {
            for (hash, row) in hashes.iter_mut().zip(rows) {
                *hash ^= NULL_WORD * u64::from(self.nulls[row]);
            }
        }
    }

    #[inline(always)]
    fn mix_text(&self, before: u64, span: u64) -> u64 {
        match bytes::length(span) {
            length @ ..=SHORT => {
                let text = self.heap.short(span);
                let start = mix(before, text as u64).wrapping_add(length as u64);
                mix(start, (text >> 64) as u64)
            }
            _ => mix(before, hash(self.heap.get(span))),
        }
    }

    #[inline(always)]
    fn are_same_text(&self, one: u64, other: u64) -> bool {
        let length = bytes::length(one);
        one == other
            || length == bytes::length(other)
                && match length {
                    ..=SHORT => self.heap.short(one) == self.heap.short(other),
                    _ => self.heap.get(one) == self.heap.get(other),
                }
    }

    /// Whether the two rows of each pair have equal values.
    #[inline(always)]
    fn are_equal(&self, pairs: impl Iterator<Item = (usize, usize)> + Clone) -> bool {
        let (words, nulls) = (&self.words, &self.nulls);
        let mut values = pairs.clone().map(|(one, other)| (words[one], words[other]));
        self.is_absent()
            || (nulls.is_empty() || pairs.into_iter().all(|(a, b)| nulls[a] == nulls[b]))
                && match self.form {
                    Form::Number => values.all(|(one, other)| one == other),
                    _ => values.all(|(one, other)| self.are_same_text(one, other)),
                }
    }

    /// A number as an integer of the same order.
    #[inline(always)]
    pub fn ordered(&self, word: u64) -> i64 {
        match self.kind {
            Kind::Float => float_order(word as i64),
            _ => word as i64,
        }
    }

    /// The start of the bytes of `span`, after the first `depth`.
    #[inline(always)]
    pub fn prefix_from(&self, span: u64, depth: usize) -> Prefix {
        let word = u64::from_be_bytes(self.heap.window(bytes::start(span) + depth));
        Prefix::new(word, bytes::length(span) - depth)
    }

    /// How many bytes after the first `depth` all of `rows` share.
    pub fn shared_length(&self, rows: &[u32], depth: usize) -> usize {
        let rest = |row: &u32| {
            let whole = self.words[*row as usize];
            let (start, length) = (bytes::start(whole), bytes::length(whole));
            self.heap.get(span(start + depth, length - depth))
        };
        let shared = rows.iter().map(rest).reduce(|shared, next| {
            if next.starts_with(shared) {
                return shared;
            }
            &shared[..shared.iter().zip(next).take_while(|(a, b)| a == b).count()]
        });
        shared.map_or(0, <[u8]>::len)
    }

    #[inline(always)]
    fn extend_prefixes(&self, rows: &[u32], prefixes: &mut [Prefix]) {
        #[inline(always)]
        fn each(it: &ColumnBuffer, rows: &[u32], to: &mut [Prefix], of: impl Fn(u64) -> Prefix) {
            let (rows, words) = (to.iter_mut().zip(rows), it.words.as_slice());
            if !it.has_nulls() {
                for (prefix, row) in rows {
                    *prefix = prefix.then(of(words[*row as usize]));
                }
                return;
            }
            for (prefix, row) in rows {
                *prefix = prefix.then(match it.is_null(*row) {
                    true => Prefix::NULL,
                    false => of(words[*row as usize]),
                });
            }
        }
        match self.form {
            Form::Number => each(self, rows, prefixes, |word| {
                Prefix::of_number(self.ordered(word), self.direction)
            }),
            Form::Text => each(self, rows, prefixes, |span| {
                Prefix::of_text(self.prefix_from(span, 0), self.direction)
            }),
            _ => each(self, rows, prefixes, |span| self.prefix_from(span, 0)),
        }
    }
}

impl RowBuffer {
    /// Replaces `hashes` by that of each row's key: the same on every machine.
    pub fn hash_keys(&self, hashes: &mut Vec<u64>) {
        self.hash_keys_of(0..self.rows, hashes);
    }

    /// The same for some `rows`.
    pub fn hash_keys_of(
        &self,
        rows: impl ExactSizeIterator<Item = usize> + Clone,
        hashes: &mut Vec<u64>,
    ) {
        hashes.clear();
        hashes.resize(rows.len(), SEED);
        for column in &self.columns[self.keys.clone()] {
            widest(
                #[inline(always)]
                || column.mix_into(rows.clone(), hashes),
            );
        }
    }

    /// Whether all its rows have one key.
    pub fn has_one_key(&self) -> bool {
        self.are_equal(&self.keys, (1..self.rows).map(|row| (row, row - 1)))
    }

    /// Replaces `packed` by each row's key as one word, and says whether the keys are numbers whose ranges allow that.
    pub fn pack_keys(&self, packed: &mut Vec<u64>) -> bool {
        let columns = &self.columns[self.keys.clone()];
        let is_plain = |it: &ColumnBuffer| it.form == Form::Number && !it.has_nulls();
        if !columns.iter().all(is_plain) {
            return false;
        }
        packed.clear();
        packed.resize(self.rows, 0);
        let mut used = 0;
        for column in columns {
            let (least, bits) = narrow::range(&column.words, |word| *word);
            used += bits;
            if used > u64::BITS {
                return false;
            }
            widest(
                #[inline(always)]
                || {
                    for (key, word) in packed.iter_mut().zip(&column.words) {
                        *key = key.unbounded_shl(bits) | word.wrapping_sub(least);
                    }
                },
            );
        }
        true
    }

    /// Whether the two rows of each pair are equal in `columns`.
    #[inline(always)]
    pub fn are_equal(
        &self,
        columns: &Range<usize>,
        pairs: impl Iterator<Item = (usize, usize)> + Clone,
    ) -> bool {
        let mut columns = self.columns[columns.clone()].iter();
        columns.all(|column| column.are_equal(pairs.clone()))
    }

    /// Replaces `bytes` by the [`key`] that `columns` make in one row.
    pub fn write_key(&self, columns: &Range<usize>, row: u32, bytes: &mut Vec<u8>) {
        let arena = Arena::new();
        bytes.clear();
        for column in &self.columns[columns.clone()] {
            key::write(column.value(row, &arena), column.direction, bytes);
        }
    }

    /// The prefix of that key in each of `rows`.
    pub fn prefixes(&self, columns: &Range<usize>, rows: &[u32], prefixes: &mut [Prefix]) {
        prefixes.fill(Prefix::default());
        for column in &self.columns[columns.clone()] {
            if prefixes.iter().all(|prefix| prefix.length == 8) {
                return;
            }
            widest(
                #[inline(always)]
                || column.extend_prefixes(rows, prefixes),
            );
        }
    }
}

/// The hash that a shuffle takes of each row of `keys`, which have these `types`.
pub fn hash_rows<'a>(types: &[Type], keys: Batch<'a>, arena: &'a Arena) -> Vec<u64> {
    let (mut hashes, mut buffer) = (
        Vec::new(),
        RowBuffer::new(&Shape {
            keys: types.to_vec(),
            ..Shape::default()
        }),
    );
    buffer.append(0, keys, Extras::default(), arena);
    buffer.hash_keys(&mut hashes);
    hashes
}

/// The same for a key that is named by its bytes, if they are a key of these `types`.
pub(crate) fn key_hash(types: &[Type], mut bytes: &[u8]) -> Option<u64> {
    key::is_of(bytes, types).then(|| {
        let arena = Arena::new();
        let read = |ty| key::read(&mut bytes, ty, Direction::Ascending, &arena);
        let values = Vec::from_iter(types.iter().map(read));
        hash_rows(
            types,
            Batch::from_rows(&arena, 1, types.len(), &values),
            &arena,
        )[0]
    })
}
