//! The states of a routine, for many groups.

use crate::growth;
use mrql_compiler::expr::State;
use mrql_runtime::prefetch;
use mrql_values::{Arena, Array, Constant, Kind, Slots, Value, bitmap, simd};
use std::ops::Range;

const CACHED_BYTES: usize = 512 << 10;
const WORDS_PER_LINE: usize = 8;
/// An arena below this size is not worth compacting.
const LEAST_COMPACTED_BYTES: usize = 64 << 10;

/// The words of each group's states, group after group. Their text and lists live in `arena`.
pub struct States {
    initial: Vec<Constant>,
    slots: Vec<Slot>,
    /// How many words a group has.
    width: usize,
    /// The first row is the initial one, and is no group's.
    words: Vec<u64>,
    arena: Arena,
    compacted_bytes: usize,
}

/// Where a state lies in a row of words.
#[derive(Clone, Copy)]
struct Slot {
    at: usize,
    kind: Kind,
    /// Whether it is one word: see [`State::bare_kind`].
    is_bare: bool,
}

impl Slot {
    /// The row must be one of a [`States`], whose arena outlives the borrow.
    #[inline(always)]
    fn read(self, row: &[u64]) -> Value<'_> {
        if self.is_bare {
            return Value::from_word(self.kind, row[self.at]);
        }
        // SAFETY: a value is just these two words, which `write` or compiled code has taken from one.
        unsafe { std::mem::transmute::<[u64; 2], Value<'_>>([row[self.at], row[self.at + 1]]) }
    }

    fn write(self, [word, meta]: [u64; 2], row: &mut [u64]) {
        assert!(
            meta == 0 || meta as u8 == self.kind.code(),
            "a state keeps its kind"
        );
        row[self.at] = word;
        if !self.is_bare {
            row[self.at + 1] = meta;
        }
    }
}

/// The words of a copy of `value` in `arena`.
fn keep(value: Value<'_>, arena: &Arena) -> [u64; 2] {
    let copy = value.copy_into(arena);
    [copy.word(), copy.meta()]
}

impl States {
    /// No groups.
    pub fn new(states: &[State]) -> Self {
        let initial = states.iter().map(|state| state.initial.clone()).collect();
        let slot = |at: &mut usize, state: &State| {
            let slot = Slot {
                at: *at,
                kind: state.column.ty.kind(),
                is_bare: state.bare_kind().is_some(),
            };
            *at += State::words(std::slice::from_ref(state));
            Some(slot)
        };
        let slots = states.iter().scan(0, slot).collect();
        let (width, words, arena) = (State::words(states), Vec::new(), Arena::new());
        let mut states = Self {
            initial,
            slots,
            width,
            words,
            arena,
            compacted_bytes: 0,
        };
        states.clear();
        states
    }

    fn start(&self, group: u32) -> usize {
        (group as usize + 1) * self.width
    }

    pub fn clear(&mut self) {
        self.words.resize(self.width, 0);
        self.words.shrink_to(8192);
        self.arena.reset();
        for (slot, value) in self.slots.iter().zip(&self.initial) {
            slot.write(keep(value.value(&self.arena), &self.arena), &mut self.words);
        }
    }

    /// Whether all of `groups` exist, laid out for `states`.
    pub fn has(&self, groups: &[u32], states: &[State]) -> bool {
        let count = u32::try_from(self.words.len() / self.width.max(1))
            .unwrap_or(u32::MAX)
            .saturating_sub(1);
        let wanted = states
            .iter()
            .map(|state| (state.column.ty.kind(), state.bare_kind().is_some()));
        let is_alike = wanted.eq(self.slots.iter().map(|slot| (slot.kind, slot.is_bare)));
        is_alike && simd::are_below(groups, count)
    }

    /// Adds groups in their initial state, or drops the last ones.
    pub fn resize(&mut self, groups: usize) {
        let end = self.start(groups as u32);
        self.words.truncate(end);
        let start = self.words.len();
        if start < end {
            growth::reserve(&mut self.words, end - start);
            self.words.extend_from_within(..self.width);
        }
        while self.words.len() < end {
            let more = (self.words.len() - start).min(end - self.words.len());
            self.words.extend_from_within(start..start + more);
        }
    }

    /// Starts to load the states of `groups`, if there are too many to be in the cache.
    pub fn prefetch(&self, groups: &[u32]) {
        if size_of_val(self.words.as_slice()) > CACHED_BYTES {
            let last = (self.width > 2).then_some(self.width - 1);
            for word in (0..self.width).step_by(WORDS_PER_LINE).chain(last) {
                let first = self.words.as_ptr().wrapping_add(word);
                for group in groups {
                    prefetch(first.wrapping_add(self.start(*group)));
                }
            }
        }
    }

    pub fn of(&self, group: u32) -> impl ExactSizeIterator<Item = Value<'_>> {
        let row = &self.words[self.start(group)..];
        self.slots.iter().map(move |slot| slot.read(row))
    }

    /// A column for each state, with a row for each of `groups`.
    pub fn columns<'a>(&'a self, groups: Range<u32>, arena: &'a Arena) -> &'a [Array<'a>] {
        let rows = &self.words[self.start(groups.start)..self.start(groups.end)];
        let word = |row: usize, at: usize| rows[row * self.width + at];
        let column = |slot: &Slot| {
            let (kind, count) = (slot.kind, groups.len());
            let is_valid = |row: usize| word(row, slot.at + 1) != 0;
            if !slot.is_bare && !(0..count).any(is_valid) {
                return Array::nulls(kind, count, arena);
            }
            if kind.borrows() {
                return Array::from_fn(kind, count, arena, |row| {
                    slot.read(&rows[row * self.width..])
                });
            }
            let words = arena.alloc_slice_fill_with(count, |row| word(row, slot.at));
            let validity = (!slot.is_bare).then(|| bitmap::from_fn(count, arena, is_valid));
            Array::new(kind, Slots::Words(words), validity.flatten())
        };
        arena.alloc_slice_fill_iter(self.slots.iter().map(column))
    }

    pub fn set<'v>(&mut self, group: u32, values: impl Iterator<Item = Value<'v>>) {
        let start = self.start(group);
        for (slot, value) in self.slots.iter().zip(values) {
            slot.write(keep(value, &self.arena), &mut self.words[start..]);
        }
    }

    /// Gives `to` the states of the group `from`, or the initial ones.
    pub fn copy(&mut self, from: Option<u32>, to: u32) {
        let (from, to) = (from.map_or(0, |from| self.start(from)), self.start(to));
        self.words.copy_within(from..from + self.width, to);
    }

    /// For compiled code: the states of group 0, and the arena that it must copy into.
    pub fn raw(&mut self) -> (*mut u64, *const Arena) {
        (self.words[self.width..].as_mut_ptr(), &raw const self.arena)
    }

    pub fn bytes(&self) -> usize {
        2 * size_of_val(self.words.as_slice()) + self.arena.allocated_bytes()
    }

    /// Frees the text that states no longer point to, once that may be most of it.
    pub fn compact(&mut self) {
        let worthwhile = (4 * self.compacted_bytes)
            .max(LEAST_COMPACTED_BYTES + size_of_val(self.words.as_slice()));
        if self.arena.allocated_bytes() > worthwhile {
            let arena = Arena::new();
            for row in self.words.chunks_exact_mut(self.width) {
                self.slots
                    .iter()
                    .for_each(|slot| slot.write(keep(slot.read(row), &arena), row));
            }
            self.compacted_bytes = arena.allocated_bytes();
            self.arena = arena;
        }
    }
}
