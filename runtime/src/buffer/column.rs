//! One column of a buffer: a word for each row, which is a number or the span of some bytes.

use super::bytes::Bytes;
use mrql_values::key::{self, Direction};
use mrql_values::{Arena, Array, DictionaryId, Kind, Slots, TextView, Type, Value, bitmap, row};

/// A larger dictionary repeats too few of its values in one buffer.
const MOST_DICTIONARY_VALUES: usize = 16 << 10;
/// The span of a dictionary value that no row has had yet.
const UNSEEN: u64 = u64::MAX;

/// How a column holds its values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Number,
    /// Each span is UTF-8.
    Text,
    /// Lists that are compared, in the bytes of [`key`].
    ListKey,
    /// Other lists, in the bytes of [`row`].
    List,
    Payload,
}

pub(crate) struct ColumnBuffer {
    pub form: Form,
    pub kind: Kind,
    pub direction: Direction,
    pub ty: Type,
    /// Empty while every row is null. The word of a null is 0, or an empty span.
    pub words: Vec<u64>,
    /// Empty while no row is null, or every row.
    pub nulls: Vec<bool>,
    pub heap: Bytes,
    /// The last dictionary, and the span of each of its values.
    dictionary: (Option<DictionaryId>, Vec<u64>),
}

impl ColumnBuffer {
    /// A column that is compared has a `direction`.
    pub fn new(ty: &Type, direction: Option<Direction>) -> Self {
        let form = match ty.kind() {
            Kind::List if direction.is_some() => Form::ListKey,
            Kind::List => Form::List,
            kind if kind.borrows() => Form::Text,
            _ => Form::Number,
        };
        Self {
            form,
            kind: ty.kind(),
            direction: direction.unwrap_or(Direction::Ascending),
            ty: ty.clone(),
            words: Vec::new(),
            nulls: Vec::new(),
            heap: Bytes::new(),
            dictionary: (None, Vec::new()),
        }
    }

    pub fn payloads() -> Self {
        Self {
            form: Form::Payload,
            ..Self::new(&Type::Null, None)
        }
    }

    /// Whether it holds nothing, because every row is null.
    #[inline(always)]
    pub fn is_absent(&self) -> bool {
        self.words.is_empty()
    }

    /// Whether any of its rows may be null.
    #[inline(always)]
    pub fn has_nulls(&self) -> bool {
        !self.nulls.is_empty() || self.is_absent()
    }

    #[inline(always)]
    pub fn is_null(&self, row: u32) -> bool {
        let flag = self.nulls.get(row as usize);
        flag.copied().unwrap_or(self.is_absent())
    }

    pub fn clear(&mut self) {
        self.words.clear();
        self.nulls.clear();
        self.heap.clear();
        self.dictionary.0 = None;
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.words.as_slice()) + self.nulls.len() + self.heap.as_slice().len()
    }

    /// Appends nulls until it has so many rows, and gives every row a flag if any has one.
    pub fn pad(&mut self, rows: usize) {
        if self.words.len() < rows || !self.nulls.is_empty() {
            self.nulls.resize(self.words.len(), false);
            self.nulls.resize(rows, true);
            self.words.resize(rows, 0);
        }
    }

    /// Appends `words` after so many rows.
    pub fn append_words(&mut self, before: usize, words: &[u64]) {
        self.pad(before);
        self.words.extend_from_slice(words);
    }

    /// The same for byte strings.
    #[inline(always)]
    pub fn append_bytes<'b>(&mut self, before: usize, all: impl Iterator<Item = &'b [u8]>) {
        self.pad(before);
        self.words.extend(all.map(|bytes| self.heap.push(bytes)));
        self.heap.check_size();
    }

    /// The same for an array of its kind. One of [`Kind::Null`] is left for [`pad`](Self::pad).
    pub fn append<'a>(&mut self, before: usize, array: &Array<'a>, arena: &'a Arena) {
        if array.kind() == Kind::Null {
            return;
        }
        assert_eq!(array.kind(), self.kind, "a column has its shape's kind");
        match (self.form, array.dictionary()) {
            (Form::Number, _) => self.append_words(before, array.flatten(arena).words()),
            (Form::Text, Some((id, values, keys))) if values.len() <= MOST_DICTIONARY_VALUES => {
                self.append_dictionary(before, id, values.texts(), keys)
            }
            (Form::Text, _) => {
                let texts = array.flatten(arena).texts().iter();
                self.append_bytes(before, texts.map(|text| text.as_str().as_bytes()));
            }
            _ => self.append_lists(before, array),
        }
        if array.validity().is_some() && (0..array.len()).any(|row| array.is_null(row)) {
            self.nulls.resize(before, false);
            self.nulls
                .extend((0..array.len()).map(|row| array.is_null(row)));
            for (word, is_null) in self.words[before..].iter_mut().zip(&self.nulls[before..]) {
                *word *= u64::from(!is_null);
            }
        }
    }

    /// Keeps each value of a dictionary once.
    fn append_dictionary(
        &mut self,
        before: usize,
        id: DictionaryId,
        values: &[TextView<'_>],
        keys: &[u32],
    ) {
        self.pad(before);
        let (last, spans) = &mut self.dictionary;
        if last.replace(id) != Some(id) {
            spans.clear();
        }
        spans.resize(values.len(), UNSEEN);
        self.words.extend(keys.iter().map(|key| {
            let span = &mut spans[*key as usize];
            if *span == UNSEEN {
                *span = self.heap.push(values[*key as usize].as_str().as_bytes());
            }
            *span
        }));
        self.heap.check_size();
    }

    fn append_lists(&mut self, before: usize, array: &Array<'_>) {
        let mut bytes = Vec::new();
        for (at, list) in array.iter().enumerate() {
            bytes.clear();
            match self.form {
                Form::ListKey => key::write(list, self.direction, &mut bytes),
                _ => row::write(list, &mut bytes),
            }
            self.append_bytes(before + at, [bytes.as_slice()].into_iter());
        }
    }

    #[inline(always)]
    fn text(&self, span: u64) -> &str {
        assert!(self.form == Form::Text);
        // SAFETY: each span of a column of text is a whole `str` that was appended, or was checked when it was read.
        unsafe { str::from_utf8_unchecked(self.heap.get(span)) }
    }

    /// The value of one row.
    #[inline(always)]
    pub fn value<'a>(&'a self, row: u32, arena: &'a Arena) -> Value<'a> {
        if self.is_null(row) {
            return Value::NULL;
        }
        let word = self.words[row as usize];
        match self.form {
            Form::Number | Form::Payload => Value::from_word(self.kind, word),
            Form::Text => Value::held_as_text(self.kind, self.text(word)),
            Form::ListKey => key::read(&mut self.heap.get(word), &self.ty, self.direction, arena),
            Form::List => row::read(&mut self.heap.get(word), arena),
        }
    }

    /// The values of some rows. Text is not copied.
    pub fn gather<'a>(&'a self, rows: &[u32], arena: &'a Arena) -> Array<'a> {
        let words = rows.iter().map(|row| self.words[*row as usize]);
        let slots = match self.form {
            _ if self.is_absent() => return Array::nulls(self.kind, rows.len(), arena),
            Form::Number => Slots::Words(arena.alloc_slice_fill_iter(words)),
            Form::Text => Slots::Texts(
                arena.alloc_slice_fill_iter(words.map(|span| TextView::new(self.text(span)))),
            ),
            _ => {
                return Array::from_fn(self.kind, rows.len(), arena, |at| {
                    self.value(rows[at], arena)
                });
            }
        };
        let validity = match self.nulls.is_empty() {
            true => None,
            false => bitmap::from_fn(rows.len(), arena, |at| !self.nulls[rows[at] as usize]),
        };
        Array::new(self.kind, slots, validity)
    }
}
