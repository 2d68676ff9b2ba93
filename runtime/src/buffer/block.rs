//! Rows as the bytes of a block, which needs nothing but its shape to be read.
//!
//! | Part | Holds |
//! |---|---|
//! | Head | The counts of rows and of runs; then the part and the first row of each run |
//! | Each column | A [`Presence`]; a flag for each row if some are null; then [`narrow`] numbers, or text |
//! | Text | Its lengths as numbers; a [`TextLayout`] and what that needs; the count of bytes, and those |
//! | End | [`SLACK`], for copies of a fixed size |

use super::bytes::{self, Bytes, SLACK, span};
use super::{ColumnBuffer, Form, RowBuffer};
use mrql_values::key::{HASH_FACTOR, mix};
use mrql_values::narrow::{self, Frame};
use std::ops::RangeInclusive;

/// Texts that are longer than this on average are worth a search for repeats in their block.
const SHORT_TEXT: usize = 16;
/// How many texts that search remembers.
const REMEMBERED_TEXTS: usize = 512;

/// A shorter prefix is not worth leaving out, and a longer one is not looked for.
const PREFIX_BYTES: RangeInclusive<usize> = 4..=16;

/// Which rows of a column have a value.
struct Presence;

impl Presence {
    const NONE: u8 = 0;
    const SOME: u8 = 1;
    const ALL: u8 = 2;
}

/// How the bytes of a column's texts lie.
struct TextLayout;

impl TextLayout {
    /// One after the other.
    const PLAIN: u8 = 0;
    /// Rows share them. The start of each comes first, as numbers.
    const SHARED: u8 = 1;
    /// One after the other, without the prefix that all have, as ids do. Its length and its bytes come first.
    const PREFIXED: u8 = 2;
}

/// The means to write blocks.
pub(crate) struct BlockWriter {
    out: Bytes,
    words: Vec<u64>,
}

fn put_word(word: u64, out: &mut Bytes) {
    out.grow(8)[..8].copy_from_slice(&word.to_le_bytes());
}

fn put_byte(byte: u8, out: &mut Bytes) {
    out.grow(1)[0] = byte;
}

#[inline(always)]
fn put_numbers(words: &[u64], number: impl Fn(u64) -> u64, out: &mut Bytes) {
    let frame = Frame::of(words, |word| number(*word));
    frame.write(
        words,
        |word| number(*word),
        out.grow(frame.size(words.len())),
    );
}

impl BlockWriter {
    pub fn new() -> Self {
        Self {
            out: Bytes::new(),
            words: Vec::new(),
        }
    }

    /// The block of some `rows` of `buffer`, of which there is at least one.
    pub fn write(&mut self, buffer: &RowBuffer, rows: &[u32]) -> &[u8] {
        self.write_moved(buffer, rows, None)
    }

    /// The same, where the words of those rows may have been [moved](RowBuffer::move_words) to the places from `start` on.
    pub fn write_moved(&mut self, buffer: &RowBuffer, rows: &[u32], start: Option<usize>) -> &[u8] {
        self.out.clear();
        put_word(rows.len() as u64, &mut self.out);
        self.put_runs(buffer, rows);
        for column in &buffer.columns {
            self.put_column(column, rows, start);
        }
        self.out.grow(SLACK).fill(0);
        self.out.as_slice()
    }

    fn put_runs(&mut self, buffer: &RowBuffer, rows: &[u32]) {
        let (mut runs, mut start) = (buffer.runs.as_slice(), 0);
        self.words.clear();
        while start < rows.len() && !runs.is_empty() {
            let later = runs.partition_point(|run| run.start <= rows[start]).max(1);
            self.words.extend([runs[later - 1].part, start as u64]);
            runs = &runs[later..];
            let end = runs.first().map_or(u32::MAX, |next| next.start);
            start += rows[start..].partition_point(|row| *row < end).max(1);
        }
        put_word(self.words.len() as u64 / 2, &mut self.out);
        self.words
            .iter()
            .for_each(|word| put_word(*word, &mut self.out));
    }

    fn put_column(&mut self, column: &ColumnBuffer, rows: &[u32], start: Option<usize>) {
        let Self { out, words } = self;
        let flags = || rows.iter().map(|row| column.nulls[*row as usize]);
        let nulls = match column.nulls.is_empty() {
            true => usize::from(column.is_absent()) * rows.len(),
            false => flags().filter(|is_null| *is_null).count(),
        };
        if nulls == rows.len() {
            return put_byte(Presence::NONE, out);
        } else if nulls == 0 {
            put_byte(Presence::ALL, out);
        } else {
            put_byte(Presence::SOME, out);
            let to = out.grow(rows.len()).iter_mut();
            to.zip(flags()).for_each(|(to, flag)| *to = flag.into());
        }
        let words = match start {
            Some(start) => &column.words[start..][..rows.len()],
            None => {
                words.clear();
                words.extend(rows.iter().map(|row| column.words[*row as usize]));
                words
            }
        };
        match column.form {
            Form::Number => {
                let frame = Frame::of_values(words, column.kind);
                frame.write(words, |word| *word, out.grow(frame.size(words.len())))
            }
            _ => put_text(words, &column.heap, out),
        }
    }
}

fn put_text(spans: &[u64], heap: &Bytes, out: &mut Bytes) {
    let total: usize = spans.iter().map(|span| bytes::length(*span)).sum();
    let all = heap.as_slice();
    put_numbers(spans, |span| bytes::length(span) as u64, out);
    if 2 * all.len() <= total {
        put_byte(TextLayout::SHARED, out);
        put_numbers(spans, |span| bytes::start(span) as u64, out);
        put_word(all.len() as u64, out);
        out.grow(all.len())[..all.len()].copy_from_slice(all);
    } else if total > SHORT_TEXT * spans.len() {
        let (starts, distinct) = without_repeats(spans, heap);
        put_byte(TextLayout::SHARED, out);
        put_numbers(&starts, |start| start, out);
        put_bytes(&distinct, 0, heap, out);
    } else if let Some(length) = shared_prefix(spans, heap) {
        put_byte(TextLayout::PREFIXED, out);
        put_byte(length as u8, out);
        out.push(&heap.get(spans[0])[..length]);
        put_bytes(spans, length, heap, out);
    } else {
        put_byte(TextLayout::PLAIN, out);
        put_bytes(spans, 0, heap, out);
    }
}

/// How many bytes all of `spans` start with, if that is worth knowing.
fn shared_prefix(spans: &[u64], heap: &Bytes) -> Option<usize> {
    let start = |span: u64| u128::from_le_bytes(heap.window(bytes::start(span)));
    let first = start(spans[0]);
    let mut length = *PREFIX_BYTES.end();
    for spans in spans.chunks(16) {
        let mut differences = 0;
        for span in spans {
            differences |= start(*span) ^ first;
            length = length.min(bytes::length(*span));
        }
        length = length.min(differences.trailing_zeros() as usize / 8);
        if !PREFIX_BYTES.contains(&length) {
            return None;
        }
    }
    Some(length)
}

/// Where each of `spans` starts if a text is kept once, as far as a small table notices; and the texts to keep.
fn without_repeats(spans: &[u64], heap: &Bytes) -> (Vec<u64>, Vec<u64>) {
    let (mut starts, mut distinct) = (
        Vec::with_capacity(spans.len()),
        Vec::with_capacity(spans.len()),
    );
    // Each is a span, and where it starts in the block.
    let (mut seen, mut end) = ([(0, 0); REMEMBERED_TEXTS], 0);
    // A few bytes of each are fetched first, so that the misses overlap.
    starts.extend(spans.iter().map(|span| {
        let (start, length) = (bytes::start(*span), bytes::length(*span));
        let word = |at: usize| u64::from_le_bytes(heap.window(start + at));
        let parts = [length / 2, length.saturating_sub(8)].map(word);
        mix(parts[0].wrapping_mul(HASH_FACTOR), parts[1])
    }));
    for (span, start) in spans.iter().zip(&mut starts) {
        let known = &mut seen[*start as usize % REMEMBERED_TEXTS];
        if known.0 != *span && heap.get(known.0) != heap.get(*span) {
            *known = (*span, end);
            end += bytes::length(*span) as u64;
            distinct.push(*span);
        }
        *start = known.1;
    }
    (starts, distinct)
}

/// Writes the bytes of each of `spans` but for the first few that are `skipped`.
fn put_bytes(spans: &[u64], skipped: usize, heap: &Bytes, out: &mut Bytes) {
    let total: usize = spans
        .iter()
        .map(|span| bytes::length(*span) - skipped)
        .sum();
    put_word(total as u64, out);
    let (from, to) = (heap.with_slack(), out.grow(total));
    let mut end = 0;
    for span in spans {
        let length = bytes::length(*span) - skipped;
        bytes::copy(
            &from[bytes::start(*span) + skipped..],
            &mut to[end..],
            length,
        );
        end += length;
    }
}

fn take<'b>(block: &mut &'b [u8], count: usize) -> &'b [u8] {
    block.split_off(..count).expect("a block is whole")
}

fn take_word(block: &mut &[u8]) -> u64 {
    u64::from_le_bytes(take(block, 8).as_chunks().0[0])
}

impl RowBuffer {
    /// Appends the rows of a block.
    ///
    /// # Panics
    /// If it was not written from a buffer of this shape.
    pub fn append_block(&mut self, mut block: &[u8]) {
        let (block, before) = (&mut block, self.rows);
        let (rows, runs) = (take_word(block) as usize, take_word(block));
        if runs == 0 {
            self.start_run(0, before);
        }
        for _ in 0..runs {
            let (part, start) = (take_word(block), take_word(block));
            self.start_run(part, before + start as usize);
        }
        for column in &mut self.columns {
            let presence = take(block, 1)[0];
            if presence == Presence::NONE {
                continue;
            }
            column.pad(before);
            if presence == Presence::SOME {
                column.nulls.resize(before, false);
                let flags = take(block, rows).iter();
                column.nulls.extend(flags.map(|flag| *flag != 0));
            }
            column.words.resize(before + rows, 0);
            narrow::read(block, &mut column.words[before..]);
            if column.form != Form::Number {
                take_text(block, before, column, &mut self.starts);
            }
        }
        self.end_rows(rows);
    }
}

/// Takes the texts of the rows from `first` on, whose words are their lengths so far.
fn take_text(block: &mut &[u8], first: usize, column: &mut ColumnBuffer, starts: &mut Vec<u64>) {
    let words = &mut column.words[first..];
    let base = column.heap.as_slice().len();
    let layout = take(block, 1)[0];
    if layout == TextLayout::SHARED {
        starts.resize(words.len(), 0);
        narrow::read(block, starts);
        for (word, start) in words.iter_mut().zip(starts) {
            *word = span(base + *start as usize, *word as usize);
        }
    } else {
        let mut start = base;
        for word in words.iter_mut() {
            let length = *word as usize;
            *word = span(start, length);
            start += length;
        }
    }
    if layout == TextLayout::PREFIXED {
        take_prefixed(block, words, &mut column.heap);
    } else {
        let count = take_word(block) as usize;
        column.heap.push(take(block, count));
    }
    column.heap.check_size();
    let text = &column.heap.as_slice()[base..];
    if column.form == Form::Text && !text.is_ascii() {
        let text = str::from_utf8(text).expect("the text of a block is UTF-8");
        let is_whole = |span: &u64| {
            let start = bytes::start(*span) - base;
            text.get(start..start + bytes::length(*span)).is_some()
        };
        assert!(words.iter().all(is_whole), "a text has whole characters");
    }
}

/// Appends to `heap` the texts of `spans`, each with its prefix again.
fn take_prefixed(block: &mut &[u8], spans: &[u64], heap: &mut Bytes) {
    let skipped = usize::from(take(block, 1)[0]);
    let prefix = *block;
    take(block, skipped);
    let count = take_word(block) as usize;
    let mut from = *block;
    take(block, count);
    let mut to = heap.grow(count + skipped * spans.len());
    for span in spans {
        let rest = bytes::length(*span) - skipped;
        bytes::copy(prefix, to, skipped);
        bytes::copy(from, &mut to[skipped..], rest);
        from = &from[rest..];
        to = &mut to[skipped + rest..];
    }
}
