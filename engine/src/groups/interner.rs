//! Numbers the distinct values of one column of text or lists.

use super::key_table::KeyTable;
use mrql_values::{Arena, Array, DictionaryId, Kind, Value, bitmap, row, simd};

/// Stands for null among texts, since it is not UTF-8.
const NULL_TEXT: &[u8] = &[0xFF];
/// The number of a dictionary value that no row has had yet.
const UNSEEN: u32 = u32::MAX;

/// The keys of a batch as bytes, one after the other.
#[derive(Default)]
pub struct KeyBuffer {
    bytes: Vec<u8>,
    bounds: Vec<usize>,
}

impl KeyBuffer {
    /// Replaces the keys by what `write` appends for each of `rows`.
    #[inline(always)]
    pub fn fill(
        &mut self,
        rows: impl Iterator<Item = usize>,
        mut write: impl FnMut(usize, &mut Vec<u8>),
    ) {
        self.bytes.clear();
        self.bounds.clear();
        self.bounds.push(0);
        for at in rows {
            write(at, &mut self.bytes);
            self.bounds.push(self.bytes.len());
        }
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> &[u8] {
        &self.bytes[self.bounds[at]..self.bounds[at + 1]]
    }
}

pub struct Interner {
    kind: Kind,
    /// Text as it is, and any other kind in the row encoding.
    table: KeyTable,
    buffer: KeyBuffer,
    /// The last dictionary, and the number of each of its values.
    dictionary: (Option<DictionaryId>, Vec<u32>),
}

impl Interner {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            table: KeyTable::new(),
            buffer: KeyBuffer::default(),
            dictionary: (None, Vec::new()),
        }
    }

    pub fn expect(&mut self, values: usize) {
        self.table.reserve(values);
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes()
    }

    pub fn clear(&mut self) {
        self.table.clear();
        self.dictionary.0 = None;
    }

    /// Puts in `numbers` that of each row of `column`. A dictionary value is hashed only for the first rows that have it.
    pub fn assign<'a>(&mut self, column: &Array<'a>, arena: &'a Arena, numbers: &mut Vec<u32>) {
        let Some((id, values, keys)) = column.dictionary() else {
            return self.intern(column, arena, numbers);
        };
        let (last, mut known) = std::mem::take(&mut self.dictionary);
        if last != Some(id) {
            known.clear();
        }
        known.resize(values.len(), UNSEEN);
        let look_up = |known: &[u32], numbers: &mut Vec<u32>| {
            numbers.clear();
            numbers.extend(keys.iter().map(|key| known[*key as usize]));
        };
        look_up(&known, numbers);
        if !simd::are_below(numbers, UNSEEN) {
            // The first row of each value that is new.
            let marks = std::cell::Cell::from_mut(known.as_mut_slice()).as_slice_of_cells();
            let unseen = crate::selection(keys.len(), arena, |row| {
                let mark = &marks[keys[row] as usize];
                mark.replace(mark.get().min(UNSEEN - 1)) == UNSEEN
            });
            self.intern(&column.take(unseen, arena), arena, numbers);
            unseen
                .iter()
                .zip(&*numbers)
                .for_each(|(row, number)| known[keys[*row as usize] as usize] = *number);
            look_up(&known, numbers);
        }
        self.dictionary = (Some(id), known);
    }

    fn intern<'a>(&mut self, column: &Array<'a>, arena: &'a Arena, numbers: &mut Vec<u32>) {
        if self.kind != Kind::Text {
            self.buffer
                .fill(0..column.len(), |at, out| row::write(column.get(at), out));
            return self
                .table
                .intern(column.len(), |at| self.buffer.get(at), numbers);
        }
        let column = column.flatten_as(Kind::Text, arena);
        let texts = column.texts();
        let text = move |at: usize| texts[at].as_str().as_bytes();
        match column.validity() {
            None => self.table.intern(texts.len(), text, numbers),
            Some(valid) => self.table.intern(
                texts.len(),
                move |at| {
                    if bitmap::get(valid, at) {
                        text(at)
                    } else {
                        NULL_TEXT
                    }
                },
                numbers,
            ),
        }
    }

    /// The same for values that are given as [bytes](Self::key_bytes).
    #[inline(always)]
    pub fn assign_bytes<'k>(
        &mut self,
        count: usize,
        key: impl Fn(usize) -> &'k [u8] + Copy,
        numbers: &mut Vec<u32>,
    ) {
        self.table.intern(count, key, numbers);
    }

    /// The bytes of the value with this number.
    pub fn key_bytes(&self, number: u32) -> &[u8] {
        self.table.key(number)
    }

    pub fn keys<'a>(&'a self, numbers: &[u32], arena: &'a Arena) -> Array<'a> {
        Array::from_fn(self.kind, numbers.len(), arena, |row| {
            self.key(numbers[row], arena)
        })
    }

    /// The value with this number.
    #[inline]
    pub fn key<'a>(&'a self, number: u32, arena: &'a Arena) -> Value<'a> {
        match self.table.key(number) {
            mut bytes if self.kind != Kind::Text => row::read(&mut bytes, arena),
            NULL_TEXT => Value::NULL,
            // SAFETY: ASCII is UTF-8.
            bytes if bytes.is_ascii() => Value::text(unsafe { str::from_utf8_unchecked(bytes) }),
            bytes => Value::text(str::from_utf8(bytes).expect("a key of text is UTF-8")),
        }
    }
}
