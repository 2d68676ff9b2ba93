//! Batches as bytes, column by column: how rows pass from one job to the next, and to writers of many rows at once.
//!
//! A batch is its counts of rows and columns, and then for each column its size in bytes, its kind, its validity
//! bitmap if it has one, and its values. Words are [`narrow`], and text is all the lengths so and then all the bytes. A
//! small dictionary of text is its size, a byte for each row, and then such a column. Batches may be strung together.

use crate::columns::{Array, Batch, DictionaryId, Slots, TextView};
use crate::narrow::{self, Frame};
use crate::{Arena, Kind, row};

/// Stands in place of a column's kind where it is a dictionary.
const DICTIONARY: u8 = u8::MAX;
/// A dictionary is kept if it has so many rows for each value, and no longer value than this.
const ROWS_PER_VALUE: usize = 4;
const LONGEST_DICTIONARY_VALUE: usize = 32;

fn write_count(count: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&(count as u64).to_le_bytes());
}

fn take<'a>(bytes: &mut &'a [u8], length: usize) -> &'a [u8] {
    bytes
        .split_off(..length)
        .expect("an encoded batch is whole")
}

fn read_count(bytes: &mut &[u8]) -> usize {
    u64::from_le_bytes(take(bytes, 8).as_chunks().0[0]) as usize
}

/// Appends `batch`, unless it has no rows. Its bytes are about what it takes in memory.
pub fn write(batch: &Batch<'_>, out: &mut Vec<u8>) {
    write_batch(batch, false, out);
}

/// The same in fewer bytes, for rows that are read a batch at a time.
pub fn write_compact(batch: &Batch<'_>, out: &mut Vec<u8>) {
    write_batch(batch, true, out);
}

fn is_small_dictionary(values: &Array<'_>, rows: usize) -> bool {
    values.kind() == Kind::Text
        && values.len() <= (rows / ROWS_PER_VALUE).min(u8::MAX.into())
        && (values.texts().iter()).all(|text| text.as_str().len() <= LONGEST_DICTIONARY_VALUE)
}

#[inline(always)]
fn write_words<T>(items: &[T], word: impl Fn(&T) -> u64, frame: Frame, out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + frame.size(items.len()), 0);
    frame.write(items, word, &mut out[start..]);
}

fn write_batch(batch: &Batch<'_>, is_compact: bool, out: &mut Vec<u8>) {
    if batch.rows() == 0 {
        return;
    }
    write_count(batch.rows(), out);
    write_count(batch.columns().len(), out);
    let mut scratch = Arena::new();
    for column in batch.columns() {
        write_count(0, out);
        let start = out.len();
        let is_kept = |values: &Array<'_>| is_compact && is_small_dictionary(values, column.len());
        match column.dictionary().filter(|(_, values, _)| is_kept(values)) {
            Some((_, values, keys)) => {
                out.extend([DICTIONARY, values.len() as u8]);
                out.extend(keys.iter().map(|key| *key as u8));
                write_column(&values, is_compact, out);
            }
            None => write_column(&column.flatten(&scratch), is_compact, out),
        }
        let size = (out.len() - start) as u64;
        out[start - 8..start].copy_from_slice(&size.to_le_bytes());
        scratch.reset();
    }
}

fn write_column(column: &Array<'_>, is_compact: bool, out: &mut Vec<u8>) {
    out.extend([column.kind().code(), u8::from(column.validity().is_some())]);
    out.extend_from_slice(
        column
            .validity()
            .map_or(&[], |bits| &bits[..column.len().div_ceil(8)]),
    );
    match column.slots() {
        Slots::Words(words) if is_compact => narrow::append(words, column.kind(), out),
        Slots::Words(words) => write_words(words, |word| *word, Frame::WHOLE, out),
        Slots::Texts(texts) => {
            let length = |text: &TextView<'_>| text.as_str().len() as u64;
            write_words(texts, length, Frame::of(texts, length), out);
            texts
                .iter()
                .for_each(|text| out.extend_from_slice(text.as_str().as_bytes()));
        }
        Slots::Lists(_) => row::write_all(column.iter(), out),
    }
}

/// A batch that is still bytes. Its columns can be decoded one by one.
#[derive(Clone, Copy)]
pub struct Encoded<'a> {
    /// How many rows it has.
    pub rows: usize,
    width: usize,
    columns: &'a [u8],
}

impl<'a> Encoded<'a> {
    /// Takes one batch off the front of `bytes`.
    ///
    /// # Panics
    /// If the bytes did not come from [`write()`].
    pub fn take(bytes: &mut &'a [u8]) -> Self {
        let (rows, width, start) = (read_count(bytes), read_count(bytes), *bytes);
        (0..width).for_each(|_| _ = take_column(bytes));
        Self {
            rows,
            width,
            columns: &start[..start.len() - bytes.len()],
        }
    }

    /// One of its columns. Text is borrowed.
    pub fn column(&self, at: usize, arena: &'a Arena) -> Array<'a> {
        let mut bytes = self.columns;
        (0..at).for_each(|_| _ = take_column(&mut bytes));
        read_column(take_column(&mut bytes), self.rows, arena)
    }

    /// All its columns.
    pub fn decode(&self, arena: &'a Arena) -> Batch<'a> {
        let mut bytes = self.columns;
        Batch::new(
            arena,
            self.rows,
            (0..self.width).map(|_| read_column(take_column(&mut bytes), self.rows, arena)),
        )
    }
}

/// The batches in `bytes`.
pub fn batches(mut bytes: &[u8]) -> impl Iterator<Item = Encoded<'_>> {
    std::iter::from_fn(move || (!bytes.is_empty()).then(|| Encoded::take(&mut bytes)))
}

/// The bytes of at most the first `wanted` rows in `bytes`. Those found are taken off `wanted`.
pub fn first_rows(bytes: &[u8], wanted: &mut u64) -> Vec<u8> {
    let (mut out, mut arena) = (Vec::new(), Arena::new());
    for batch in batches(bytes) {
        let rows = (batch.rows as u64).min(*wanted);
        if rows == 0 {
            break;
        }
        write(
            &batch.decode(&arena).slice(0..rows as usize, &arena),
            &mut out,
        );
        *wanted -= rows;
        arena.reset();
    }
    out
}

fn take_column<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let size = read_count(bytes);
    take(bytes, size)
}

fn read_words<'a>(bytes: &mut &[u8], count: usize, arena: &'a Arena) -> &'a [u64] {
    let words = arena.alloc_slice_fill_copy(count, 0);
    narrow::read(bytes, words);
    words
}

fn read_column<'a>(mut bytes: &'a [u8], rows: usize, arena: &'a Arena) -> Array<'a> {
    let head = take(&mut bytes, 2);
    if head[0] == DICTIONARY {
        let keys =
            arena.alloc_slice_fill_iter(take(&mut bytes, rows).iter().map(|key| u32::from(*key)));
        return read_column(bytes, head[1].into(), arena)
            .as_dictionary(DictionaryId::unique(), keys);
    }
    let kind = Kind::from_code(head[0]);
    let validity = (head[1] != 0).then(|| take(&mut bytes, rows.div_ceil(8)));
    let slots = match kind {
        Kind::List => return Array::from_fn(kind, rows, arena, |_| row::read(&mut bytes, arena)),
        _ if kind.borrows() => {
            let lengths = read_words(&mut bytes, rows, arena);
            let mut rest = row::as_text(bytes);
            Slots::Texts(arena.alloc_slice_fill_iter(lengths.iter().map(|length| {
                let text;
                (text, rest) = rest.split_at(*length as usize);
                TextView::new(text)
            })))
        }
        _ => Slots::Words(read_words(&mut bytes, rows, arena)),
    };
    Array::new(kind, slots, validity)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::columns::OwnedArray;
    use crate::{Constant, Value};
    use proptest::prelude::*;

    fn row() -> impl Strategy<Value = [Constant; 4]> {
        let or_null =
            |value: BoxedStrategy<Constant>| prop_oneof![1 => Just(Constant::Null), 4 => value];
        let text = || "[aé ]{0,20}".prop_map(Constant::Text).boxed();
        let list = prop::collection::vec(or_null(text()), 0..3)
            .prop_map(Constant::List)
            .boxed();
        (
            or_null(any::<i64>().prop_map(Constant::Int).boxed()),
            or_null(text()),
            or_null(list),
        )
            .prop_map(|(number, text, list)| [number, text, list, Constant::Null])
    }

    fn rows_of(batch: Batch<'_>) -> Vec<Vec<Constant>> {
        (0..batch.rows())
            .map(|row| batch.row(row).map(Constant::from).collect())
            .collect()
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn rows_are_the_same_however_their_columns_are_held(
            rows in prop::collection::vec(row(), 1..40),
            picks in prop::collection::vec(any::<u32>(), 1..80),
            start in 0_usize..12,
        ) {
            let arena = Arena::new();
            let values: Vec<Value<'_>> = rows.iter().flatten().map(|value| value.value(&arena)).collect();
            let whole = Batch::from_rows(&arena, rows.len(), 4, &values);
            let start = start % rows.len();
            let (batch, rows) = (whole.slice(start..rows.len(), &arena), &rows[start..]);
            let picks: Vec<u32> = picks.iter().map(|pick| pick % rows.len() as u32).collect();
            let expected: Vec<_> = picks.iter().map(|pick| rows[*pick as usize].to_vec()).collect();

            let encoded = batch.columns().iter().map(|column| column.as_dictionary(DictionaryId::unique(), &picks));
            let all: Vec<u32> = (0..picks.len() as u32).collect();
            for picked in [batch.take(&picks, &arena), Batch::new(&arena, picks.len(), encoded).take(&all, &arena)] {
                prop_assert_eq!(&rows_of(picked), &expected);
                prop_assert_eq!(&rows_of(picked.flatten(&arena)), &expected);

                let mut bytes = Vec::new();
                write_compact(&picked, &mut bytes);
                write(&picked, &mut bytes);
                let bytes = first_rows(&bytes, &mut (picks.len() as u64 + 1));
                let read: Vec<_> = batches(&bytes).flat_map(|batch| rows_of(batch.decode(&arena))).collect();
                prop_assert_eq!(read, [&expected[..], &expected[..1]].concat());

                for column in picked.columns() {
                    let mut owned = OwnedArray::with_capacity(column.kind(), 0);
                    (0..2).for_each(|_| owned.append(column, &arena));
                    prop_assert!(owned.as_array().iter().eq(column.iter().chain(column.iter())));
                }
            }
        }
    }

    #[test]
    #[should_panic = "out of range"]
    fn an_index_past_the_slots_is_refused() {
        let arena = Arena::new();
        Array::from_values(Kind::Int, &[Value::int(1)], &arena).take(&[1], &arena);
    }
}
