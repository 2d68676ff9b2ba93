//! The values of a chunk as bytes, in the [`columnar`] format of the rows between two jobs.
//!
//! Words are batches of [`BATCH_ROWS`], each as narrow as its range. All else is one batch of the distinct values, and
//! then each row's key in as few bytes as their number needs. It is read as a dictionary.

use super::summary::{BloomFilter, ValueRange};
use crate::groups::Interner;
use mrql_values::columnar::{self, Encoded};
use mrql_values::{Arena, Array, Batch, DictionaryId, Kind, Slots, bitmap, simd};

/// More than a parser's, since no text shares the processor's cache with them.
pub const BATCH_ROWS: usize = 2048;

/// The bytes of a chunk, and what is known of its values.
pub struct Encoding {
    pub bytes: Vec<u8>,
    pub range: ValueRange,
    pub filter: Option<BloomFilter>,
}

pub struct Encoder {
    kind: Kind,
    bytes: Vec<u8>,
    range: ValueRange,
    pending: Pending,
}

/// The rows that are not in the bytes yet.
enum Pending {
    Words {
        words: Vec<u64>,
        /// Empty until one is null.
        is_valid: Vec<u8>,
    },
    Keys {
        dictionary: Box<Interner>,
        keys: Vec<u32>,
        numbers: Vec<u32>,
    },
}

/// The bytes of a key, in a dictionary of so many values.
fn key_bytes(values: usize) -> usize {
    match values {
        0..=1 => 0,
        2..=0x100 => 1,
        0x101..=0x1_0000 => 2,
        _ => 4,
    }
}

impl Encoder {
    pub fn new(kind: Kind) -> Self {
        let pending = match kind.borrows() {
            true => Pending::Keys {
                dictionary: Interner::new(kind).into(),
                keys: Vec::new(),
                numbers: Vec::new(),
            },
            false => Pending::Words {
                words: Vec::new(),
                is_valid: Vec::new(),
            },
        };
        Self {
            kind,
            bytes: Vec::new(),
            range: ValueRange::Empty,
            pending,
        }
    }

    pub fn push<'a>(&mut self, column: &Array<'a>, arena: &'a Arena) {
        match &mut self.pending {
            Pending::Keys {
                dictionary,
                keys,
                numbers,
            } => {
                numbers.resize(column.len(), 0);
                dictionary.assign(column, arena, numbers);
                keys.extend_from_slice(numbers);
            }
            Pending::Words { words, is_valid } => {
                let column = column.flatten_as(self.kind, arena);
                if let Some(bits) = column.validity() {
                    is_valid.resize(words.len(), 1);
                    is_valid.extend((0..column.len()).map(|row| u8::from(bitmap::get(bits, row))));
                }
                words.extend_from_slice(column.words());
                let whole_batches = words.len() / BATCH_ROWS * BATCH_ROWS;
                self.write_words(whole_batches, arena);
            }
        }
    }

    /// Encodes the first `count` of the pending words.
    fn write_words(&mut self, count: usize, arena: &Arena) {
        let Pending::Words { words, is_valid } = &mut self.pending else {
            return;
        };
        if !is_valid.is_empty() {
            is_valid.resize(words.len(), 1);
        }
        for start in (0..count).step_by(BATCH_ROWS) {
            let rows = start..count.min(start + BATCH_ROWS);
            let words = &mut words[rows.clone()];
            let flags = is_valid.get(rows).unwrap_or_default();
            let validity = bitmap::pack(flags, arena);
            let first = (0..words.len()).find(|row| flags.get(*row) != Some(&0));
            // The word of a null must not widen the range.
            let filler = first.map_or(0, |row| words[row]);
            for (word, flag) in words.iter_mut().zip(flags) {
                *word = if *flag == 0 { filler } else { *word };
            }
            if first.is_some() {
                self.range.join(ValueRange::of_words(words, self.kind));
            }
            let column = Array::new(self.kind, Slots::Words(words), validity);
            columnar::write_compact(&Batch::new(arena, words.len(), [column]), &mut self.bytes);
        }
        words.drain(..count);
        is_valid.drain(..count.min(is_valid.len()));
    }

    pub fn finish(mut self, arena: &Arena) -> Encoding {
        let filter = match &self.pending {
            Pending::Words { words, .. } => {
                self.write_words(words.len(), arena);
                let batches = columnar::batches(&self.bytes);
                BloomFilter::of(&self.range, batches.map(|it| it.column(0, arena)))
            }
            Pending::Keys {
                dictionary, keys, ..
            } => {
                let values = dictionary.keys(&Vec::from_iter(0..dictionary.len() as u32), arena);
                columnar::write(&Batch::new(arena, values.len(), [values]), &mut self.bytes);
                match key_bytes(values.len()) {
                    0 => {}
                    1 => write_keys::<1>(keys, &mut self.bytes),
                    2 => write_keys::<2>(keys, &mut self.bytes),
                    _ => write_keys::<4>(keys, &mut self.bytes),
                }
                self.range = ValueRange::of_texts(&values);
                BloomFilter::of(&self.range, [values].into_iter())
            }
        };
        Encoding {
            bytes: self.bytes,
            range: self.range,
            filter,
        }
    }
}

fn write_keys<const SIZE: usize>(keys: &[u32], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + SIZE * keys.len(), 0);
    for (bytes, key) in out[start..].as_chunks_mut::<SIZE>().0.iter_mut().zip(keys) {
        bytes.copy_from_slice(&key.to_le_bytes()[..SIZE]);
    }
}

/// The keys of the rows that are `wanted`, or else of all `count`, at the start of `bytes`.
fn read_keys<'a, const SIZE: usize>(
    bytes: &[u8],
    count: usize,
    wanted: Option<&[u32]>,
    arena: &'a Arena,
) -> &'a [u32] {
    let stored = &bytes.as_chunks::<SIZE>().0[..count];
    let key = |stored: &[u8; SIZE]| {
        let mut bytes = [0; 4];
        bytes[..SIZE].copy_from_slice(stored);
        u32::from_le_bytes(bytes)
    };
    let keys = arena.alloc_slice_fill_copy(wanted.map_or(count, <[u32]>::len), 0);
    simd::widest(
        #[inline(always)]
        || match wanted {
            Some(rows) => (keys.iter_mut().zip(rows))
                .for_each(|(slot, row)| *slot = key(&stored[*row as usize])),
            None => (keys.iter_mut().zip(stored)).for_each(|(slot, stored)| *slot = key(stored)),
        },
    );
    keys
}

/// The values of a chunk that has rows.
pub enum Decoder<'a> {
    Words(Vec<Encoded<'a>>),
    Keys {
        id: DictionaryId,
        dictionary: Array<'a>,
        keys: &'a [u8],
    },
}

impl<'a> Decoder<'a> {
    pub fn new(mut bytes: &'a [u8], kind: Kind, arena: &'a Arena) -> Self {
        if !kind.borrows() {
            return Self::Words(columnar::batches(bytes).collect());
        }
        Self::Keys {
            id: DictionaryId::unique(),
            dictionary: Encoded::take(&mut bytes).column(0, arena),
            keys: bytes,
        }
    }

    /// The rows that are `wanted`, or else all, of the batch that starts at row `start` and has `count`.
    pub fn batch(
        &self,
        (start, count): (usize, usize),
        wanted: Option<&'a [u32]>,
        arena: &'a Arena,
    ) -> Array<'a> {
        match self {
            Self::Words(batches) => {
                let all = batches[start / BATCH_ROWS].column(0, arena);
                wanted.map_or(all, |rows| all.take(rows, arena))
            }
            Self::Keys {
                id,
                dictionary,
                keys,
            } => {
                let size = key_bytes(dictionary.len());
                let bytes = &keys[start * size..];
                let keys = match size {
                    0 => arena.alloc_slice_fill_copy(wanted.map_or(count, <[u32]>::len), 0),
                    1 => read_keys::<1>(bytes, count, wanted, arena),
                    2 => read_keys::<2>(bytes, count, wanted, arena),
                    _ => read_keys::<4>(bytes, count, wanted, arena),
                };
                dictionary.as_dictionary(*id, keys)
            }
        }
    }

    /// All its `rows`, batch by batch.
    pub fn batches(&self, rows: usize, arena: &'a Arena) -> impl Iterator<Item = Array<'a>> {
        let starts = (0..rows).step_by(BATCH_ROWS);
        starts.map(move |start| self.batch((start, BATCH_ROWS.min(rows - start)), None, arena))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mrql_values::{Constant, Value};

    #[test]
    fn values_come_back_and_lie_in_their_range_however_many_are_distinct() {
        let mut rng = fastrand::Rng::with_seed(1);
        let sizes = [
            (1, 1),
            (5000, 1),
            (5000, 256),
            (5000, 257),
            (150_000, 1 << 40),
        ];
        for kind in [Kind::Int, Kind::Float, Kind::Text, Kind::List] {
            for (rows, spread) in sizes {
                let arena = Arena::new();
                let values = Vec::from_iter((0..rows).map(|row| {
                    let number = rng.i64(0..spread) - spread / 2;
                    match kind {
                        _ if spread > 256 && row / 3000 % 2 == 1 && rng.bool() => Value::NULL,
                        Kind::Int => Value::int(number),
                        Kind::Float => Value::float(number as f64 / 8.0),
                        Kind::Text => Value::text(arena.alloc_str(&format!("{number:é>40}"))),
                        _ => Value::list(arena.alloc([Value::int(number)])),
                    }
                }));
                let mut encoder = Encoder::new(kind);
                for batch in values.chunks(rng.usize(300..5000)) {
                    encoder.push(&Array::from_values(kind, batch, &arena), &arena);
                }
                let Encoding { bytes, range, .. } = encoder.finish(&arena);
                let decoder = Decoder::new(&bytes, kind, &arena);
                let decoded = decoder.batches(rows, &arena).flat_map(|it| it.iter());
                assert!(decoded.eq(values.iter().copied()), "{kind:?} {spread}");

                let ValueRange::Between([least, most]) = range else {
                    assert_eq!(kind, Kind::List);
                    continue;
                };
                let order = |end: &Constant, value: &Value<'_>| end.value(&arena).order(*value);
                let mut valid = values.iter().filter(|value| !value.is_null());
                assert!(valid.all(|it| order(&least, it).is_le() && order(&most, it).is_ge()));
            }
        }
    }
}
