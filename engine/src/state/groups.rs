//! Numbers the distinct keys of rows.

use super::key_table::{KeyTable, pack_word};
use mrql_compiler::expr::Column;
use mrql_values::key::{self, Direction};
use mrql_values::{Arena, Kind, Value, row};

/// Stands for null among texts, since it is not UTF-8.
const NULL_TEXT: &[u8] = &[0xFF];

/// How a row's key is laid out for the table.
#[derive(Clone, Copy)]
enum Form {
    /// One text, as it is.
    Text,
    /// One number of this kind, as its word; null is empty.
    Number(Kind),
    /// Each value in turn.
    Row(usize),
}

/// The keys that have been seen, numbered from 0.
pub struct Groups {
    table: KeyTable,
    form: Form,
    scratch: Encoded,
}

/// The keys of a batch, one after the other.
#[derive(Default)]
pub struct Encoded {
    bytes: Vec<u8>,
    bounds: Vec<usize>,
}

impl Encoded {
    /// Replaces the keys by what `write` appends for each of `rows`.
    #[inline(always)]
    pub fn fill(&mut self, rows: impl Iterator<Item = usize>, mut write: impl FnMut(usize, &mut Vec<u8>)) {
        self.bytes.clear();
        self.bounds.clear();
        self.bounds.push(0);
        for at in rows {
            write(at, &mut self.bytes);
            self.bounds.push(self.bytes.len());
        }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> &[u8] {
        &self.bytes[self.bounds[at]..self.bounds[at + 1]]
    }

    fn fill_with_rows(&mut self, columns: &[&[Value<'_>]], rows: usize) {
        self.fill(0..rows, |at, out| columns.iter().for_each(|column| row::write(column[at], out)));
    }
}

#[inline(always)]
fn text_key<'a>(value: Value<'a>) -> &'a [u8] {
    if value.kind() != Kind::Text {
        std::hint::cold_path();
        return NULL_TEXT;
    }
    value.as_str().as_bytes()
}

#[inline(always)]
fn number_key<'v>(value: &'v Value<'_>) -> &'v [u8] {
    // SAFETY: a value starts with its word, and all eight bytes of that are initialised.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), if value.is_null() { 0 } else { 8 }) }
}

impl Groups {
    pub fn new(keys: &[Column]) -> Self {
        let form = match keys.iter().map(|key| key.ty.kind()).collect::<Vec<_>>()[..] {
            [Kind::Text] => Form::Text,
            [Kind::Json | Kind::List] => Form::Row(1),
            [number] => Form::Number(number),
            _ => Form::Row(keys.len()),
        };
        Self { table: KeyTable::new(), form, scratch: Encoded::default() }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes()
    }

    pub fn clear(&mut self) {
        self.table.clear();
    }

    /// Puts in `numbers` the group of each row, whose key is in `columns`.
    pub fn assign(&mut self, columns: &[&[Value<'_>]], rows: usize, numbers: &mut Vec<u32>) {
        match self.form {
            Form::Text => {
                let texts = &columns[0][..rows];
                self.table.intern(rows, move |at| text_key(texts[at]), numbers);
            }
            Form::Number(_) => {
                let values = &columns[0][..rows];
                let packed = move |at: usize| pack_word(values[at].word(), !values[at].is_null());
                self.table.intern_packed(rows, packed, move |at| number_key(&values[at]), numbers);
            }
            Form::Row(0) => {
                self.table.intern(rows.min(1), |_| &[], numbers);
                numbers.resize(rows, 0);
            }
            Form::Row(_) => {
                self.scratch.fill_with_rows(columns, rows);
                self.table.intern(rows, |at| self.scratch.get(at), numbers);
            }
        }
    }

    /// The group of each row, if it has been seen.
    pub fn find(&self, columns: &[&[Value<'_>]], rows: usize) -> Vec<Option<u32>> {
        match self.form {
            Form::Text => columns[0].iter().map(|text| self.table.find(text_key(*text))).collect(),
            Form::Number(_) => columns[0].iter().map(|number| self.table.find(number_key(number))).collect(),
            Form::Row(_) => {
                let mut keys = Encoded::default();
                keys.fill_with_rows(columns, rows);
                (0..rows).map(|at| self.table.find(keys.get(at))).collect()
            }
        }
    }

    /// Appends the key of a group as the shuffle sorts it.
    pub fn write_key(&self, group: u32, arena: &Arena, out: &mut Vec<u8>) {
        let mut bytes = self.table.key(group);
        match self.form {
            Form::Text if bytes == NULL_TEXT => key::write(Value::NULL, Direction::Ascending, out),
            Form::Text => {
                // SAFETY: in this form every other key is the bytes of a text.
                let text = unsafe { str::from_utf8_unchecked(bytes) };
                key::write(Value::text(text), Direction::Ascending, out);
            }
            Form::Number(kind) => {
                let number =
                    bytes.first_chunk().map_or(Value::NULL, |word| Value::from_word(kind, u64::from_ne_bytes(*word)));
                key::write(number, Direction::Ascending, out);
            }
            Form::Row(width) => {
                (0..width).for_each(|_| key::write(row::read(&mut bytes, arena), Direction::Ascending, out))
            }
        }
    }
}
