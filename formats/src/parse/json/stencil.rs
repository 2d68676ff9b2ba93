//! Records that differ from an earlier one only in their values.
//!
//! One program writes a few layouts over and over. A stencil is such a layout: the literal text of
//! a valid record, with a hole for each value. A record that has the same text, and a valid value
//! in each hole, is valid too, and its fields are where the stencil says.

use crate::json::scan::{key_end, skip_space, value_end};
use crate::parse::Rows;
use crate::vector::Block;
use crate::{Kind, Value};

/// A step's text leaves room in its block for a short value.
const LONGEST_TEXT: usize = 40;
const MOST_STEPS: usize = 256;

pub(super) struct Stencil {
    steps: Vec<Step>,
    /// Each slot that is filled, and where its value starts and ends.
    captures: Vec<(usize, Spot, Spot)>,
    /// Where each step started in the last record, and where the last ended.
    starts: Vec<usize>,
    pub uses: usize,
}

/// Some literal text, and the hole after it.
struct Step {
    text: [u8; 64],
    length: usize,
    hole: Hole,
    /// How many objects the hole is in.
    depth: usize,
}

/// What a hole is likely to hold. It may hold any value.
#[derive(Clone, Copy, PartialEq)]
enum Hole {
    None,
    String,
    Number,
    Other,
}

/// So many bytes after the start of a step.
#[derive(Clone, Copy)]
struct Spot {
    step: usize,
    offset: usize,
}

impl Stencil {
    /// The stencil of the record from `start` to `end`, which has just filled the open row of `rows`.
    /// `nested` are the slots that are filled from inside objects.
    pub fn of(rows: &Rows<'_>, start: usize, end: usize, nested: &[usize]) -> Option<Self> {
        let mut stencil = Self { steps: Vec::new(), captures: Vec::new(), starts: vec![start], uses: 0 };
        // A null may stand where keys are wanted of an object, and an object in a hole would not give them.
        let keeps_nulls = nested.iter().any(|&slot| rows.get(slot).is_null());
        let bytes = &rows.text.as_bytes()[..end];
        stencil.cut(bytes, start, 0, &|value| keeps_nulls && value == b"null")?;
        stencil.add(bytes, end, end, Hole::None, 0)?;
        for slot in 0..rows.columns() {
            let value = rows.get(slot);
            if !value.is_null() {
                (value.kind() == Kind::Json).then_some(())?;
                let at = value.as_str().as_ptr().addr() - bytes.as_ptr().addr();
                stencil.captures.push((slot, stencil.spot(at), stencil.spot(at + value.as_str().len())));
            }
        }
        Some(stencil)
    }

    /// Cuts the holes of the valid value at `at`, and gives its end.
    fn cut(&mut self, bytes: &[u8], at: usize, depth: usize, is_kept: &dyn Fn(&[u8]) -> bool) -> Option<usize> {
        let hole = match bytes[at] {
            b'{' => {
                let mut at = skip_space(bytes, at + 1);
                while bytes[at] != b'}' {
                    at = skip_space(bytes, self.cut(bytes, key_end(bytes, at)?.1, depth + 1, is_kept)?);
                    at = skip_space(bytes, at + usize::from(bytes[at] == b','));
                }
                return Some(at + 1);
            }
            b'"' => Hole::String,
            b'-' | b'0'..=b'9' => Hole::Number,
            _ => Hole::Other,
        };
        let end = value_end(bytes, at, depth)?;
        if !is_kept(&bytes[at..end]) {
            self.add(bytes, at, end, hole, depth)?;
        }
        Some(end)
    }

    /// Adds the text up to `start`, and a hole from there to `end`.
    fn add(&mut self, bytes: &[u8], start: usize, end: usize, hole: Hole, depth: usize) -> Option<()> {
        while self.steps.len() < MOST_STEPS {
            let from = self.starts[self.steps.len()];
            let (mut text, length) = ([0; 64], LONGEST_TEXT.min(start - from));
            text[..length].copy_from_slice(&bytes[from..from + length]);
            let is_last = from + length == start;
            self.steps.push(Step { text, length, hole: if is_last { hole } else { Hole::None }, depth });
            self.starts.push(if is_last { end } else { from + length });
            if is_last {
                return Some(());
            }
        }
        None
    }

    fn spot(&self, at: usize) -> Spot {
        let step = self.starts.partition_point(|&start| start <= at) - 1;
        Spot { step, offset: at - self.starts[step] }
    }

    /// Fills the open row from the record from `at` to `end`, if that fits.
    #[inline(always)]
    pub fn apply<B: Block>(&mut self, rows: &mut Rows<'_>, mut at: usize, end: usize) -> Option<()> {
        let (text, bytes) = (rows.text, rows.text.as_bytes());
        self.starts[0] = at;
        for (step, next) in self.steps.iter().zip(&mut self.starts[1..]) {
            let block = B::at(bytes, at);
            (block.same(B::load(&step.text)).trailing_ones() as usize >= step.length).then_some(())?;
            at += step.length;
            at = match step.hole {
                Hole::None => at,
                Hole::String if let Some(length) = string_length(block, step.length) => at + length,
                Hole::Number if let Some(length) = number_length(block, step.length) => at + length,
                _ => any_end(bytes, at, step.depth)?,
            };
            *next = at;
        }
        (at == end).then_some(())?;
        for &(slot, from, to) in &self.captures {
            let range = self.starts[from.step] + from.offset..self.starts[to.step] + to.offset;
            rows.set(slot, Value::json(&text[range]));
        }
        self.uses += 1;
        Some(())
    }
}

#[inline(never)]
fn any_end(bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
    value_end(bytes, at, depth)
}

/// The length of the string `skip` bytes into `block`, if it ends there and has no escape.
#[inline(always)]
fn string_length<B: Block>(block: B, skip: usize) -> Option<usize> {
    let quotes = block.equal(b'"') >> skip;
    let specials = (quotes | (block.equal(b'\\') | block.between(0, 0x1f)) >> skip) & !1;
    let first = specials & specials.wrapping_neg();
    (quotes & 1 != 0 && quotes & first != 0).then_some(specials.trailing_zeros() as usize + 1)
}

/// The length of the number `skip` bytes into `block`, if it ends there and has no exponent.
#[inline(always)]
fn number_length<B: Block>(block: B, skip: usize) -> Option<usize> {
    let sign = (block.equal(b'-') >> skip & 1) as usize;
    let (digits, points) = (block.between(b'0', b'9') >> (skip + sign), block.equal(b'.') >> (skip + sign));
    let after = (digits | points).wrapping_add(1) & !(digits | points);
    let points = points & after.wrapping_sub(1);
    let ends = 1 | after >> 1;
    let leading_zero = block.equal(b'0') >> (skip + sign) & digits >> 1 & 1;
    let exponent = (block.equal(b'e') | block.equal(b'E')) >> (skip + sign) & after;
    let length = sign + after.trailing_zeros() as usize;
    (ends & !digits | points & points.wrapping_sub(1) | leading_zero | exponent == 0 && skip + length < 64)
        .then_some(length)
}
