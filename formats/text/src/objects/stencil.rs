//! Records that differ from an earlier one only in their values.
//!
//! One program writes a few layouts over and over. A stencil is such a layout: the literal text of
//! a valid record, with a hole for each value. A record that has the same text, and a valid value
//! in each hole, is valid too, and its fields are where the stencil says.
//!
//! Within a record each step waits for the one before, so a step is taken in many records at once.

use super::repeats::value_end;
use mrql_input::Rows;
use mrql_values::json::scan::{key_end, skip_space};
use mrql_values::simd::Vector;
use mrql_values::{Kind, Value};

/// A step's text leaves room in its block for a short value.
const LONGEST_TEXT: usize = 40;
const MOST_STEPS: usize = 256;
/// How many records are matched together: one for each bit of a word.
pub(super) const GROUP: usize = 64;

pub(super) struct Stencil {
    steps: Vec<Step>,
    /// Each slot that is filled, and where its value starts and ends.
    captures: Vec<(usize, Spot, Spot)>,
    /// Where each step starts in the record that the stencil was made of, and where the last ends.
    starts: Vec<usize>,
    /// The same for each record of the last group.
    trail: Vec<[u32; GROUP]>,
    pub uses: usize,
}

/// Some literal text, and the hole after it.
struct Step {
    text: [u8; 64],
    length: usize,
    hole: Hole,
    /// How many objects the hole is in.
    depth: usize,
    takes_objects: bool,
}

/// What a hole is likely to hold. It may hold any value, unless its step refuses objects.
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
        let mut stencil = Self {
            steps: Vec::new(),
            captures: Vec::new(),
            starts: vec![start],
            trail: Vec::new(),
            uses: 0,
        };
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
                stencil.captures.push((
                    slot,
                    stencil.spot(at),
                    stencil.spot(at + value.as_str().len()),
                ));
            }
        }
        stencil.trail = vec![[0; GROUP]; stencil.starts.len()];
        Some(stencil)
    }

    /// The same, but a record with an object in a hole does not fit. The keys of that object are then looked at.
    pub fn refusing_objects(mut self) -> Self {
        for step in &mut self.steps {
            step.takes_objects = false;
        }
        self
    }

    /// Cuts the holes of the valid value at `at`, and gives its end.
    fn cut(
        &mut self,
        bytes: &[u8],
        at: usize,
        depth: usize,
        is_kept: &dyn Fn(&[u8]) -> bool,
    ) -> Option<usize> {
        let hole = match bytes[at] {
            b'{' => {
                let mut at = skip_space(bytes, at + 1);
                while bytes[at] != b'}' {
                    at = skip_space(
                        bytes,
                        self.cut(bytes, key_end(bytes, at)?.1, depth + 1, is_kept)?,
                    );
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
    fn add(
        &mut self,
        bytes: &[u8],
        start: usize,
        end: usize,
        hole: Hole,
        depth: usize,
    ) -> Option<()> {
        while self.steps.len() < MOST_STEPS {
            let from = self.starts[self.steps.len()];
            let (mut text, length) = ([0; 64], LONGEST_TEXT.min(start - from));
            text[..length].copy_from_slice(&bytes[from..from + length]);
            let is_last = from + length == start;
            self.steps.push(Step {
                text,
                length,
                hole: if is_last { hole } else { Hole::None },
                depth,
                takes_objects: true,
            });
            self.starts.push(if is_last { end } else { from + length });
            if is_last {
                return Some(());
            }
        }
        None
    }

    fn spot(&self, at: usize) -> Spot {
        let step = self.starts.partition_point(|&start| start <= at) - 1;
        Spot {
            step,
            offset: at - self.starts[step],
        }
    }

    /// Which of the `candidates` fit, among the records from `starts` to `ends`.
    #[inline(always)]
    pub fn fit<B: Vector>(
        &mut self,
        bytes: &[u8],
        starts: &[u32; GROUP],
        ends: &[u32; GROUP],
        mut candidates: u64,
    ) -> u64 {
        self.trail[0] = *starts;
        for (number, step) in self.steps.iter().enumerate() {
            let [from, to] = self
                .trail
                .get_disjoint_mut([number, number + 1])
                .expect("each step has a start and an end");
            candidates = match step.hole {
                Hole::None => step.take::<B>(
                    bytes,
                    from,
                    to,
                    candidates,
                    #[inline(always)]
                    |_| Some(0),
                ),
                Hole::String => step.take::<B>(
                    bytes,
                    from,
                    to,
                    candidates,
                    #[inline(always)]
                    |block| string_length(block, step.length),
                ),
                Hole::Number => step.take::<B>(
                    bytes,
                    from,
                    to,
                    candidates,
                    #[inline(always)]
                    |block| number_length(block, step.length),
                ),
                Hole::Other => step.take::<B>(
                    bytes,
                    from,
                    to,
                    candidates,
                    #[inline(always)]
                    |_| None,
                ),
            };
            if candidates == 0 {
                return 0;
            }
        }
        let reached = self.trail[self.steps.len()].iter().zip(ends).enumerate();
        candidates &= reached.fold(0, |whole, (record, (reached, end))| {
            whole | u64::from(reached == end) << record
        });
        self.uses += candidates.count_ones() as usize;
        candidates
    }

    /// Fills the open row from a record that has just been found to fit.
    #[inline(always)]
    pub fn fill(&self, record: usize, rows: &mut Rows<'_>) {
        let at = |spot: Spot| self.trail[spot.step][record] as usize + spot.offset;
        for &(slot, from, to) in &self.captures {
            rows.set(slot, Value::json(&rows.text[at(from)..at(to)]));
        }
    }
}

impl Step {
    /// Goes on from `from` to `to` in each candidate, and gives those in which it could.
    #[inline(always)]
    fn take<B: Vector>(
        &self,
        bytes: &[u8],
        from: &[u32; GROUP],
        to: &mut [u32; GROUP],
        mut candidates: u64,
        hole_length: impl Fn(B) -> Option<usize>,
    ) -> u64 {
        let (text, mask, mut left) = (B::load(&self.text), (1 << self.length) - 1, candidates);
        while left != 0 {
            let record = left.trailing_zeros() as usize;
            left &= left - 1;
            let (block, hole) = (
                B::at(bytes, from[record] as usize),
                from[record] as usize + self.length,
            );
            let end = match hole_length(block) {
                _ if block.same(text) & mask != mask => None,
                Some(length) => Some(hole + length),
                None => self.any_end(bytes, hole),
            };
            match end {
                Some(end) => to[record] = end as u32,
                None => candidates &= !(1 << record),
            }
        }
        candidates
    }

    #[inline(never)]
    fn any_end(&self, bytes: &[u8], at: usize) -> Option<usize> {
        if !self.takes_objects && bytes.get(at) == Some(&b'{') {
            return None;
        }
        value_end(bytes, at, self.depth)
    }
}

/// The length of the string `skip` bytes into `block`, if it ends there and has no escape.
#[inline(always)]
fn string_length<B: Vector>(block: B, skip: usize) -> Option<usize> {
    let quotes = block.equal(b'"') >> skip;
    let specials = (quotes | (block.equal(b'\\') | block.between(0, 0x1f)) >> skip) & !1;
    let first = specials & specials.wrapping_neg();
    (quotes & 1 != 0 && quotes & first != 0).then_some(specials.trailing_zeros() as usize + 1)
}

/// The length of the number `skip` bytes into `block`, if it ends there and has no exponent.
#[inline(always)]
fn number_length<B: Vector>(block: B, skip: usize) -> Option<usize> {
    let sign = (block.equal(b'-') >> skip & 1) as usize;
    let (digits, points) = (
        block.between(b'0', b'9') >> (skip + sign),
        block.equal(b'.') >> (skip + sign),
    );
    let after = (digits | points).wrapping_add(1) & !(digits | points);
    let points = points & after.wrapping_sub(1);
    let ends = 1 | after >> 1;
    let leading_zero = block.equal(b'0') >> (skip + sign) & digits >> 1 & 1;
    let exponent = (block.equal(b'e') | block.equal(b'E')) >> (skip + sign) & after;
    let length = sign + after.trailing_zeros() as usize;
    (ends & !digits | points & points.wrapping_sub(1) | leading_zero | exponent == 0
        && skip + length < 64)
        .then_some(length)
}
