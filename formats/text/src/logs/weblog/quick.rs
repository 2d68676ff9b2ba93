//! The common and combined formats, read from an index of their quotes. Whatever part of a line
//! is unusual goes to the plain parser.

use super::combined::{self, TIME_BYTES};
use super::fields::Standard::*;
use super::fields::{Clock, Slots, present};
use super::trailing::is_like_referrer;
use mrql_input::{Reason, Rows, line_at};
use mrql_values::Value;
use mrql_values::simd::{Vector, VectorLoop};
use mrql_values::text::number;
use std::ops::Range;

/// A combined line has six quotes and a line feed.
const USUAL_MARKS: usize = 7;
/// So many marks are found at a time, whose lines are then still in the nearest cache.
const MARKS: usize = 256;

pub(super) struct Fill<'r, 'a> {
    pub rows: &'r mut Rows<'a>,
    pub slots: &'r Slots,
    pub clock: &'r mut Clock,
}

impl VectorLoop for Fill<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Vector>(mut self) {
        let bytes = self.rows.text.as_bytes();
        let mut marks = [0; MARKS + 64];
        while self.rows.wants_more() {
            let mut at = self.rows.at;
            let mut count = 0;
            while at < bytes.len() && count < MARKS {
                let block = B::at(bytes, at);
                let found = block.equal(b'"') | block.equal(b'\n') | block.equal(b'\\');
                count += B::flatten::<6>(found, at, &mut marks[count..]);
                at += 64;
            }
            let mut marks = &marks[..count];
            loop {
                let taken = match marks.first_chunk() {
                    Some(usual) => self.combined_line::<B>(usual.map(|mark| mark as usize)),
                    None => None,
                };
                if taken.is_none() {
                    self.other_line::<B>(marks);
                }
                let is_passed = |&&mark: &&u32| (mark as usize) < self.rows.at;
                marks = &marks[taken.map_or(0, |()| USUAL_MARKS)..];
                marks = &marks[marks.iter().take_while(is_passed).count()..];
                if marks.len() < USUAL_MARKS || !self.rows.wants_more() {
                    break;
                }
            }
        }
    }
}

impl<'a> Fill<'_, 'a> {
    /// Takes a line that has all the combined format's fields, with no escapes in them.
    #[inline(always)]
    fn combined_line<B: Vector>(&mut self, marks: [usize; USUAL_MARKS]) -> Option<()> {
        let bytes = self.rows.text.as_bytes();
        let slots = self.slots;
        let [open, close, referrer, referrer_end, agent, agent_end, last] = marks;
        let ending = &bytes[agent_end..=last];
        let is_whole = ending == b"\"\n" || ending == b"\"\r\n";
        let is_usual = bytes[open] == b'"'
            && bytes[referrer - 1..=referrer] == *b" \""
            && bytes[referrer_end..=agent] == *b"\" \""
            && (is_whole
                || ending.starts_with(b"\" ") && !is_like_referrer(&bytes[agent + 1..agent_end]));
        let (true, [b'"', b' ', _, _, _, b' ', first, ..]) = (is_usual, &bytes[close..referrer])
        else {
            return None;
        };
        let status = number::quick_digits(bytes, close + 2, close + 5)?;
        let size = match number::quick_digits(bytes, close + 6, referrer - 1) {
            Some(size) => Value::int(size),
            None => (*first == b'-' && close + 8 == referrer).then_some(Value::NULL)?,
        };
        let outcome = self.head::<B>(open, close)?;
        let rows = &mut *self.rows;
        rows.offer(slots[Status], || Value::int(status));
        rows.offer(slots[Bytes], || size);
        offer(rows, slots[Referrer], referrer + 1..referrer_end);
        offer(rows, slots[Agent], agent + 1..agent_end);
        if is_whole {
            rows.offer(slots[Extra], || Value::list(&[]));
            rows.close(last + 1, outcome);
        } else {
            let (rest, next) = line_at(rows.text, agent_end + 1);
            let outcome = outcome.and_then(|()| slots.set_extra(rest, rows));
            rows.close(next, outcome);
        }
        Some(())
    }

    #[inline(always)]
    fn other_line<B: Vector>(&mut self, marks: &[u32]) {
        let text = self.rows.text;
        let slots = self.slots;
        if let [open, close, ..] = *marks
            && let (open, close) = (open as usize, close as usize)
            && text[open..].starts_with('"')
            && text[close..].starts_with("\" ")
            && let Some(outcome) = self.head::<B>(open, close)
        {
            let (rest, next) = line_at(text, close + 1);
            let outcome = outcome.and_then(|()| combined::response(rest, slots, self.rows));
            self.rows.close(next, outcome);
        } else {
            self.rows
                .take_line(|rows, line| combined::line(line, slots, self.clock, rows));
        }
    }

    /// Reads up to the end of the request, whose quotes are the line's first marks. `None` sets nothing.
    #[inline(always)]
    fn head<B: Vector>(&mut self, open: usize, close: usize) -> Option<Result<(), Reason>> {
        let rows = &mut *self.rows;
        let slots = self.slots;
        let text = rows.text;
        let bytes = rows.text.as_bytes();
        let start = rows.at;
        let time = combined::time_before(&bytes[start..], open - start, self.clock)?;
        rows.offer(slots[Time], || Value::time(time));

        let end = open - TIME_BYTES;
        if ipv4_length(B::at(bytes, start)).is_some_and(|length| start + length + 4 == end)
            && bytes[end - 4..end] == *b" - -"
        {
            offer(rows, slots[Ip], start..end - 4);
        } else if let Err(reason) = combined::client(&text[start..end], slots, rows) {
            return Some(Err(reason));
        }
        if slots.wants_request && self.request::<B>(open + 1, close).is_none() {
            slots.set_request(&text[open + 1..close], self.rows);
        }
        Some(Ok(()))
    }

    /// Takes a request for a path with one of the commonest methods.
    #[inline(always)]
    fn request<B: Vector>(&mut self, start: usize, end: usize) -> Option<()> {
        let rows = &mut *self.rows;
        let slots = self.slots;
        let bytes = rows.text.as_bytes();
        let (head, protocol) = bytes[start..end].split_last_chunk::<9>()?;
        (protocol.starts_with(b" HTTP/")
            && protocol[6..]
                .iter()
                .fold(true, |all, &byte| all & (byte != b' ')))
        .then_some(())?;
        let url = match head {
            [b'G', b'E', b'T', b' ', b'/', ..] => start + 4,
            [b'P', b'O', b'S', b'T', b' ', b'/', ..] | [b'H', b'E', b'A', b'D', b' ', b'/', ..] => {
                start + 5
            }
            _ => return None,
        };
        // The protocol's space ends this search, if nothing does before.
        let mut at = url;
        let mut query = usize::MAX;
        let space = loop {
            let block = B::at(bytes, at);
            let spaces = block.equal(b' ');
            let questions = block.equal(b'?');
            query = query.min(if questions == 0 {
                usize::MAX
            } else {
                at + questions.trailing_zeros() as usize
            });
            if spaces != 0 {
                break at + spaces.trailing_zeros() as usize;
            }
            at += 64;
        };
        (space == start + head.len()).then_some(())?;
        offer(rows, slots[Method], start..url - 1);
        offer(rows, slots[Url], url..space);
        offer(rows, slots[Path], url..space.min(query));
        offer(rows, slots[Protocol], space + 1..end);
        Some(())
    }
}

/// The length of the four groups of one to three digits that `block` starts with, if it does.
#[inline(always)]
fn ipv4_length<B: Vector>(block: B) -> Option<usize> {
    let digits = block.between(b'0', b'9');
    let dots = block.equal(b'.');
    let after = !(digits | dots) & (digits | dots).wrapping_add(1);
    let digits = digits & after.wrapping_sub(1);
    let dots = dots & after.wrapping_sub(1);
    let long_groups = digits & digits >> 1 & digits >> 2 & digits >> 3;
    let empty_groups = (dots | after) & !(digits << 1);
    ((long_groups | empty_groups == 0) & (dots.count_ones() == 3))
        .then_some(after.trailing_zeros() as usize)
}

/// Sets a column, if it is asked for, to a field that has no escapes.
#[inline(always)]
fn offer(rows: &mut Rows<'_>, slot: Option<usize>, range: Range<usize>) {
    if let Some(slot) = slot {
        debug_assert!(rows.text.get(range.clone()).is_some());
        // SAFETY: every caller in this file has seen an ASCII byte of the chunk beside each end of the range.
        rows.set(slot, present(unsafe { rows.text.get_unchecked(range) }));
    }
}
