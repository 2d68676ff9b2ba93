//! Encodes the rows of a batch column by column, in the bytes of [`key`] and [`row`], which are its plain twins.
//!
//! Each row has a stretch of one buffer with room for its longest possible encoding. So a column is one tight loop with
//! no choice of kind in it, and a row's bytes have long been stored by the time that they are hashed and copied.

use crate::key::{self, Direction};
use crate::{Arena, Array, Batch, Kind, Slots, TextView, Value, bitmap, row};

/// The most bytes that a value takes besides its text and the kind of a decimal: one, and a number.
/// So many are stored even for a shorter one.
const HEAD_BYTES: usize = 9;
const ONES: u64 = u64::from_le_bytes([1; 8]);

/// The rows of one batch, in the making.
#[derive(Default)]
pub struct RowEncoder {
    bytes: Vec<u8>,
    starts: Vec<usize>,
    ends: Vec<usize>,
    scratch: Vec<u8>,
}

/// Copies `from` to the start of `to`, with `change` made to eight bytes at a time. It must treat each byte alone.
#[inline(always)]
fn copy_text(from: &[u8], to: &mut [u8], change: impl Fn(u64) -> u64) {
    let (length, to) = (from.len(), &mut to[..from.len()]);
    if let Some(last) = from.last_chunk::<8>() {
        for (to, from) in to.as_chunks_mut().0.iter_mut().zip(from.as_chunks().0) {
            *to = change(u64::from_le_bytes(*from)).to_le_bytes();
        }
        to[length - 8..].copy_from_slice(&change(u64::from_le_bytes(*last)).to_le_bytes());
    } else if let Some((first, last)) = from.first_chunk::<4>().zip(from.last_chunk::<4>()) {
        let word = change(
            u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << 32,
        );
        to[..4].copy_from_slice(&word.to_le_bytes()[..4]);
        to[length - 4..].copy_from_slice(&word.to_le_bytes()[4..]);
    } else if length > 0 {
        [0, length / 2, length - 1]
            .into_iter()
            .for_each(|at| to[at] = change(from[at].into()) as u8);
    }
}

/// Stores a [`row::Head`] at the start of `to`, and gives its length.
#[inline(always)]
fn put_head((first, rest, size): row::Head, to: &mut [u8]) -> usize {
    to[1..HEAD_BYTES].copy_from_slice(&rest);
    to[0] = first;
    1 + size
}

impl RowEncoder {
    /// Starts empty rows, each with room for the values of `batch` and for `extra` bytes. It gives the batch flat.
    pub fn begin<'a>(&mut self, batch: Batch<'a>, extra: usize, arena: &'a Arena) -> Batch<'a> {
        let batch = batch.flatten(arena);
        self.starts.clear();
        self.starts.resize(
            batch.rows(),
            (HEAD_BYTES + 1) * batch.columns().len() + extra,
        );
        for column in batch.columns() {
            match column.slots() {
                Slots::Words(_) => {}
                Slots::Texts(texts) => self
                    .starts
                    .iter_mut()
                    .zip(texts)
                    .for_each(|(room, it)| *room += it.as_str().len()),
                Slots::Lists(_) => {
                    for (room, list) in self.starts.iter_mut().zip(column.iter()) {
                        self.scratch.clear();
                        key::write(list, Direction::Ascending, &mut self.scratch);
                        row::write(list, &mut self.scratch);
                        *room += self.scratch.len();
                    }
                }
            }
        }
        let total = self
            .starts
            .iter_mut()
            .fold(0, |start, room| start + std::mem::replace(room, start));
        self.bytes.resize(self.bytes.len().max(total), 0);
        self.ends.clone_from(&self.starts);
        batch
    }

    /// Lets `write` store each of `slots` at the end of its row and say how many bytes it took. A null is `null`.
    #[inline(always)]
    fn each<T: Copy>(
        &mut self,
        slots: &[T],
        validity: Option<&[u8]>,
        null: u8,
        write: impl Fn(T, &mut [u8]) -> usize,
    ) {
        let (bytes, rows) = (self.bytes.as_mut_slice(), self.ends.iter_mut().zip(slots));
        let Some(valid) = validity else {
            for (end, slot) in rows {
                *end += write(*slot, &mut bytes[*end..]);
            }
            return;
        };
        for (at, (end, slot)) in rows.enumerate() {
            bytes[*end] = null;
            *end += if bitmap::get(valid, at) {
                write(*slot, &mut bytes[*end..])
            } else {
                1
            };
        }
    }

    fn each_plainly(&mut self, column: &Array<'_>, write: impl Fn(Value<'_>, &mut Vec<u8>)) {
        for (end, value) in self.ends.iter_mut().zip(column.iter()) {
            self.scratch.clear();
            write(value, &mut self.scratch);
            self.bytes[*end..][..self.scratch.len()].copy_from_slice(&self.scratch);
            *end += self.scratch.len();
        }
    }

    /// Appends a column of the batch as [`key::write`] does.
    pub fn add_key(&mut self, column: &Array<'_>, direction: Direction) {
        let (validity, turn) = (column.validity(), direction.turn(0));
        match (column.slots(), column.kind()) {
            (Slots::Words(words), Kind::Float) => {
                self.each(words, validity, key::NULL, |word, to| {
                    put_head(key::number_head(key::float_order(word as i64) ^ turn), to)
                })
            }
            (Slots::Words(words), _) => {
                self.each(words, validity, key::NULL, |word, to| {
                    put_head(key::number_head(word as i64 ^ turn), to)
                });
            }
            (Slots::Texts(texts), _) => {
                self.each(texts, validity, key::NULL, |text: TextView<'_>, to| {
                    // Each byte plus 1, or 0xFD less it. No byte of UTF-8 is large enough to carry or borrow.
                    let change =
                        |word: u64| word.wrapping_add(ONES * (1 - turn) as u64) ^ turn as u64;
                    copy_text(text.as_str().as_bytes(), to, change);
                    to[text.as_str().len()] = direction.end();
                    text.as_str().len() + 1
                })
            }
            (Slots::Lists(_), _) => {
                self.each_plainly(column, |list, out| key::write(list, direction, out))
            }
        }
    }

    /// Appends a column of the batch as [`row::write`] does.
    pub fn add_value(&mut self, column: &Array<'_>) {
        let (validity, kind) = (column.validity(), column.kind());
        match column.slots() {
            Slots::Words(words) if kind.places().is_some() => {
                self.each(words, validity, 0, |word, to| {
                    let head = put_head(row::head(kind, word), to);
                    to[head] = kind.code();
                    head + 1
                })
            }
            Slots::Texts(_) if kind.places().is_some() => self.each_plainly(column, row::write),
            Slots::Words(words) => self.each(words, validity, 0, |word, to| {
                put_head(row::head(kind, word), to)
            }),
            Slots::Texts(texts) => self.each(texts, validity, 0, |text: TextView<'_>, to| {
                let head = put_head(row::head(kind, text.as_str().len() as u64), to);
                copy_text(text.as_str().as_bytes(), &mut to[head..], |word| word);
                head + text.as_str().len()
            }),
            Slots::Lists(_) => self.each_plainly(column, row::write),
        }
    }

    /// Appends some of the extra bytes, which `bytes` gives for each row.
    #[inline]
    pub fn add_bytes<const N: usize>(&mut self, bytes: impl Fn(usize) -> [u8; N]) {
        for (at, end) in self.ends.iter_mut().enumerate() {
            self.bytes[*end..][..N].copy_from_slice(&bytes(at));
            *end += N;
        }
    }

    /// The length of each row so far.
    pub fn lengths<'a>(&self, arena: &'a Arena) -> &'a [usize] {
        arena.alloc_slice_fill_iter(
            self.ends
                .iter()
                .zip(&self.starts)
                .map(|(end, start)| end - start),
        )
    }

    /// The bytes of one row so far.
    #[inline(always)]
    pub fn row(&self, at: usize) -> &[u8] {
        &self.bytes[self.starts[at]..self.ends[at]]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Constant, Decimal};
    use proptest::prelude::*;

    fn values() -> impl Strategy<Value = [Constant; 6]> {
        let or_null =
            |value: BoxedStrategy<Constant>| prop_oneof![1 => Just(Constant::Null), 6 => value];
        let text = || "[\0a\u{10FFFF}é]{0,12}".prop_map(Constant::Text).boxed();
        let int = (any::<i64>(), 0..64)
            .prop_map(|(int, shift)| Constant::Int(int >> shift))
            .boxed();
        let list = prop::collection::vec(or_null(text()), 0..3)
            .prop_map(Constant::List)
            .boxed();
        [
            int,
            (-1e9..1e9).prop_map(Constant::Float).boxed(),
            text(),
            list,
            any::<i64>()
                .prop_map(|units| Constant::Decimal(Decimal::new(units.into(), 2)))
                .boxed(),
            any::<i128>()
                .prop_map(|units| Constant::WideDecimal(Decimal::new(units, 9)))
                .boxed(),
        ]
        .map(or_null)
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn columns_give_the_bytes_of_single_values(rows in prop::collection::vec(values(), 1..20), way in 0..3_usize) {
            let (arena, mut encoder) = (Arena::new(), RowEncoder::default());
            let direction = [Direction::Ascending, Direction::Descending].get(way).copied();
            let values: Vec<_> = rows.iter().flatten().map(|value| value.value(&arena)).collect();
            for column in encoder.begin(Batch::from_rows(&arena, rows.len(), 6, &values), 0, &arena).columns() {
                match direction {
                    Some(direction) => encoder.add_key(column, direction),
                    None => encoder.add_value(column),
                }
            }
            for (at, values) in values.chunks(6).enumerate() {
                let mut plain = Vec::new();
                match direction {
                    Some(direction) => values.iter().for_each(|value| key::write(*value, direction, &mut plain)),
                    None => row::write_all(values.iter().copied(), &mut plain),
                }
                prop_assert_eq!(encoder.row(at), plain);
            }
        }
    }
}
