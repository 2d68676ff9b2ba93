//! The fields of some records as a parser has found them, before they are converted to typed columns.

use super::Spans;
use crate::laps::Supplied;
use mrql_values::text::places;
use mrql_values::warnings::{self, Warning};
use mrql_values::{Arena, Batch, Value};
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

/// Why a row is bad.
pub type Reason = Cow<'static, str>;

/// A batch of a very wide table has fewer rows, so that it stays near this many values.
const MOST_VALUES: usize = 1 << 16;
/// Keeps columns from lying a multiple of the page size apart, where they would evict each other.
const GAP: usize = 4;

pub struct Reject {
    /// How many good rows of the batch stand before it.
    pub row: usize,
    pub range: Range<usize>,
    pub reason: Reason,
}

/// A key that the schema lacks, where the whole row is wanted.
pub struct Stray<'a> {
    pub row: usize,
    pub key: &'a str,
    pub value: Value<'a>,
}

/// What the envelopes say of the lines of a chunk, each given by an offset in it.
pub trait Envelopes {
    /// Whether two lines may come from one program.
    fn have_one_sender(&self, first: usize, second: usize) -> bool;

    fn logged_at(&self, line: usize) -> Option<Value<'static>>;
}

pub struct Rows<'a> {
    /// The chunk. Its last record is ended like any other.
    pub text: &'a str,
    /// Where the next record starts.
    pub at: usize,
    pub arena: &'a Arena,
    pub envelopes: Option<&'a dyn Envelopes>,
    pub count: usize,
    pub rejects: Vec<Reject>,
    pub strays: Vec<Stray<'a>>,
    /// Where each record starts that is neither a row nor bad, and what it is.
    pub left_out: Vec<(usize, &'static str)>,
    /// Where each row starts in the chunk. There is room for at least 64.
    pub starts: &'a mut [u32],
    /// By row, what its time leaves out, so that the parser has had to supply it. It is empty if no time does.
    pub supplied: &'a mut [Option<Supplied>],
    /// By row, the warning that its own time happens twice or never, if those are kept apart to be settled.
    pub clock_changes: Option<RefCell<BTreeMap<usize, Warning>>>,
    /// By slot, its values, which are null until set. They are made for the first, since most keys of sparse rows get none.
    values: &'a mut [&'a mut [Value<'a>]],
    /// Where each field of a table starts, row after row. It is handed from batch to batch to be used again.
    pub field_starts: Vec<u32>,
    /// By slot, the place in a row and the width of a row, if the slot's fields are only in `field_starts`.
    spanned: &'a mut [Option<(usize, usize)>],
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, at: usize, columns: usize, arena: &'a Arena) -> Self {
        let room = (MOST_VALUES / columns.max(1)).clamp(64, Batch::ROWS);
        Self {
            text,
            at,
            arena,
            envelopes: None,
            count: 0,
            rejects: Vec::new(),
            strays: Vec::new(),
            left_out: Vec::new(),
            starts: arena.alloc_slice_fill_copy(room, 0),
            supplied: &mut [],
            clock_changes: None,
            values: arena.alloc_slice_fill_default(columns),
            field_starts: Vec::new(),
            spanned: arena.alloc_slice_fill_default(columns),
        }
    }

    #[inline(always)]
    pub fn room(&self) -> usize {
        self.starts.len()
    }

    /// Whether there is another record, and room for it.
    #[inline(always)]
    pub fn wants_more(&self) -> bool {
        self.count < self.room() && self.at < self.text.len()
    }

    /// Sets a value of the row that is being parsed.
    #[inline(always)]
    pub fn set(&mut self, slot: usize, value: Value<'a>) {
        match self.values[slot].get_mut(self.count) {
            Some(place) => *place = value,
            None => {
                self.make_column(slot);
                self.values[slot][self.count] = value;
            }
        }
    }

    #[cold]
    fn make_column(&mut self, slot: usize) {
        let length = self.room() + GAP;
        self.values[slot] = self.arena.alloc_slice_fill_copy(length, Value::NULL);
    }

    /// A value of the row that is being parsed.
    #[inline]
    pub fn get(&self, slot: usize) -> Value<'a> {
        *self.values[slot].get(self.count).unwrap_or(&Value::NULL)
    }

    /// Whether no row has been given a value for `slot`.
    #[inline]
    pub fn is_absent(&self, slot: usize) -> bool {
        self.values[slot].is_empty() && self.spanned[slot].is_none()
    }

    #[inline]
    pub fn columns(&self) -> usize {
        self.values.len()
    }

    /// Sets a value if its column is asked for.
    #[inline(always)]
    pub fn offer(&mut self, slot: Option<usize>, value: impl FnOnce() -> Value<'a>) {
        if let Some(slot) = slot {
            self.set(slot, value());
        }
    }

    /// Says that the time of the row that is being parsed leaves something out.
    #[inline]
    pub fn note_supplied(&mut self, supplied: Supplied) {
        if self.supplied.is_empty() {
            self.supplied = self.arena.alloc_slice_fill_copy(self.room(), None);
        }
        self.supplied[self.count] = Some(supplied);
    }

    /// Call this when the time of `row` has just been read, to keep its warning among the `clock_changes`.
    #[inline(always)]
    pub fn note_clock_change(&self, row: usize) {
        #[inline(never)]
        fn note(changes: &RefCell<BTreeMap<usize, Warning>>, row: usize) {
            if let Some(warning) = warnings::take_clock_change() {
                changes.borrow_mut().insert(row, warning);
            }
        }
        if let Some(changes) = &self.clock_changes {
            note(changes, row);
        }
    }

    /// Takes out the warning about the time of `row`.
    pub fn take_clock_change(&self, row: usize) -> Option<Warning> {
        self.clock_changes.as_ref()?.borrow_mut().remove(&row)
    }

    #[inline]
    pub fn add_stray(&mut self, key: &'a str, value: Value<'a>) {
        self.strays.push(Stray {
            row: self.count,
            key,
            value,
        });
    }

    /// Ends the record at `self.at`, as a row or as a bad one. The next starts at `next`.
    #[inline(always)]
    pub fn close(&mut self, next: usize, outcome: Result<(), Reason>) {
        match outcome {
            Ok(()) => {
                self.note_clock_change(self.count);
                self.starts[self.count] = self.at as u32;
                self.count += 1;
            }
            Err(reason) => self.reject(next, reason),
        }
        self.at = next;
    }

    /// Passes over the record at `self.at`, which is `what`. The next starts at `next`.
    #[cold]
    pub fn leave_out(&mut self, next: usize, what: &'static str) {
        self.clear_row();
        self.left_out.push((self.at, what));
        self.at = next;
    }

    fn clear_row(&mut self) {
        self.note_clock_change(self.count);
        self.take_clock_change(self.count);
        for column in self.values.iter_mut().filter(|column| !column.is_empty()) {
            column[self.count] = Value::NULL;
        }
    }

    #[cold]
    fn reject(&mut self, next: usize, reason: Reason) {
        self.clear_row();
        self.strays
            .truncate(self.strays.partition_point(|stray| stray.row < self.count));
        // The marks between the elements of a JSON array are not the file's own.
        let end = next - usize::from(self.text.as_bytes()[next - 1] == mrql_storage::ELEMENT_END);
        let record = self.text[self.at..end].trim_ascii_end();
        let has_bare_returns = record.contains('\r') && !record.contains('\n');
        let reason = if has_bare_returns {
            format!("{reason} (a carriage return alone ends no line)").into()
        } else {
            reason
        };
        self.rejects.push(Reject {
            row: self.count,
            range: self.at..end,
            reason,
        });
    }

    /// Takes the next line: passes over it if it is blank, and else hands it to `parse`.
    #[inline]
    pub fn take_line(&mut self, parse: impl FnOnce(&mut Self, &'a str) -> Result<(), Reason>) {
        let (line, next) = line_at(self.text, self.at);
        if line.trim_ascii_start().is_empty() {
            self.at = next;
        } else {
            let outcome = parse(self, line);
            self.close(next, outcome);
        }
    }

    /// The same for as many lines as there is room for. It also passes over each that `is_no_record`.
    #[inline(always)]
    pub fn take_lines(
        &mut self,
        is_no_record: impl Fn(&str) -> bool,
        mut parse: impl FnMut(&mut Self, &'a str) -> Result<(), Reason>,
    ) {
        let origin = self.at;
        let text = self.text;
        let mut ends = places(&text[origin..], b'\n');
        while self.wants_more() {
            let end = ends.next().map_or(text.len(), |end| origin + end);
            let line = &text[self.at..end];
            let next = text.len().min(end + 1);
            if line.trim_ascii_start().is_empty() || is_no_record(line) {
                self.at = next;
            } else {
                let outcome = parse(self, line.strip_suffix('\r').unwrap_or(line));
                self.close(next, outcome);
            }
        }
    }

    #[inline]
    pub fn start(&self, row: usize) -> usize {
        self.starts[row] as usize
    }

    /// Says that the values of `slot` are the fields at `place` in rows of `width`, as they stand in the chunk.
    ///
    /// # Safety
    /// [`Spans::new`] may be given the chunk, `field_starts` from `place` on, `width` and `count`, for as long as
    /// these rows are read.
    #[inline]
    pub unsafe fn set_spans(&mut self, slot: usize, place: usize, width: usize) {
        self.spanned[slot] = Some((place, width));
    }

    /// The fields of `slot`, if they have not been cut out of the chunk.
    #[inline(always)]
    pub fn spans(&self, slot: usize) -> Option<Spans<'_, 'a>> {
        let (place, width) = self.spanned[slot]?;
        // SAFETY: the promise made to `set_spans`.
        Some(unsafe { Spans::new(self.text, &self.field_starts[place..], width, self.count) })
    }

    /// Turns the [`spans`](Self::spans) of `slot` into values, so that they can be changed.
    #[inline(never)]
    pub fn cut_out(&mut self, slot: usize) {
        let Some((place, width)) = self.spanned[slot].take() else {
            return;
        };
        self.make_column(slot);
        // SAFETY: the promise made to `set_spans`.
        let spans =
            unsafe { Spans::new(self.text, &self.field_starts[place..], width, self.count) };
        for (row, value) in self.values[slot][..self.count].iter_mut().enumerate() {
            *value = Value::text(spans.text(row));
        }
    }

    /// The value of one field.
    #[inline]
    pub fn value(&self, slot: usize, row: usize) -> Value<'a> {
        self.spans(slot).map_or_else(
            || self.column(slot)[row],
            |spans| Value::text(spans.text(row)),
        )
    }

    /// The values of a slot that has no [`spans`](Self::spans).
    #[inline]
    pub fn column(&self, slot: usize) -> &[Value<'a>] {
        const NULLS: &[Value<'static>] = &[Value::NULL; Batch::ROWS];
        let values = self.values[slot].get(..self.count);
        values.unwrap_or(&NULLS[..self.count])
    }

    #[inline(always)]
    pub fn column_mut(&mut self, slot: usize) -> &mut [Value<'a>] {
        if self.values[slot].is_empty() {
            self.make_column(slot);
        }
        &mut self.values[slot][..self.count]
    }
}

/// The line at `at` without its LF or CRLF, and where the next starts.
#[inline]
pub fn line_at(text: &str, at: usize) -> (&str, usize) {
    let end =
        memchr::memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |length| at + length);
    let line = &text[at..end];
    (
        line.strip_suffix('\r').unwrap_or(line),
        (end + 1).min(text.len()),
    )
}
