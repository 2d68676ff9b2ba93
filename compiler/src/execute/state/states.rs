//! The states of machines, for many groups.

use super::growth;
use crate::expr::State;
use mrql_formats::{Arena, Constant, Value};
use mrql_runtime::prefetch;

const CACHED_BYTES: usize = 128 << 10;
/// An arena below this size is not worth compacting.
const LEAST_COMPACTED_BYTES: usize = 64 << 10;

/// The values of each group's states, group after group.
///
/// Their text and lists live in `arena`, for as long as they are here: `'static` never leaves this type.
pub struct States {
    initial: Vec<Constant>,
    /// The first row is the initial one, and is no group's.
    values: Vec<Value<'static>>,
    arena: Arena,
    compacted_bytes: usize,
}

fn keep(value: Value<'_>, arena: &Arena) -> Value<'static> {
    // SAFETY: `States` hands the copy out only for the time of a borrow, and replaces it before it drops the arena.
    unsafe { std::mem::transmute::<Value<'_>, Value<'static>>(value.copy_into(arena)) }
}

impl States {
    /// No groups.
    pub fn new(states: &[State]) -> Self {
        let initial = states.iter().map(|state| state.initial.clone()).collect();
        let mut states = Self { initial, values: Vec::new(), arena: Arena::new(), compacted_bytes: 0 };
        states.clear();
        states
    }

    fn width(&self) -> usize {
        self.initial.len()
    }

    fn start(&self, group: u32) -> usize {
        (group as usize + 1) * self.width()
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.values.shrink_to(4096);
        self.arena.reset();
        self.values.extend(self.initial.iter().map(|value| keep(value.value(&self.arena), &self.arena)));
    }

    /// Whether `group` exists, with `width` states.
    pub fn has(&self, group: u32, width: usize) -> bool {
        width == self.width() && self.start(group) < self.values.len()
    }

    /// Adds groups in their initial state, or drops the last ones.
    pub fn resize(&mut self, groups: usize) {
        let end = self.start(groups as u32);
        self.values.truncate(end);
        let more = end - self.values.len();
        growth::reserve(&mut self.values, more);
        for _ in 0..more / self.width().max(1) {
            (0..self.width()).for_each(|state| self.values.push(self.values[state]));
        }
    }

    /// Starts to load the states of `groups`, if there are too many to be in the cache.
    pub fn prefetch(&self, groups: &[u32]) {
        if size_of_val(self.values.as_slice()) > CACHED_BYTES {
            for group in groups {
                let first = self.values.as_ptr().wrapping_add(self.start(*group));
                prefetch(first);
                prefetch(first.wrapping_add(self.width() - 1));
            }
        }
    }

    pub fn of(&self, group: u32) -> &[Value<'_>] {
        &self.values[self.start(group)..][..self.width()]
    }

    pub fn set<'v>(&mut self, group: u32, values: impl Iterator<Item = Value<'v>>) {
        let start = self.start(group);
        self.values[start..].iter_mut().zip(values).for_each(|(old, value)| *old = keep(value, &self.arena));
    }

    /// Gives `to` the states of the group `from`, or the initial ones.
    pub fn copy(&mut self, from: Option<u32>, to: u32) {
        let (from, to, width) = (from.map_or(0, |from| self.start(from)), self.start(to), self.width());
        self.values.copy_within(from..from + width, to);
    }

    /// For compiled code: the states of group 0, and the arena that it must copy into.
    pub fn raw(&mut self) -> (*mut Value<'static>, *const Arena) {
        let start = self.width();
        (self.values[start..].as_mut_ptr(), &raw const self.arena)
    }

    pub fn bytes(&self) -> usize {
        2 * size_of_val(self.values.as_slice()) + self.arena.allocated_bytes()
    }

    /// Frees the text that states no longer point to, once that may be most of it.
    pub fn compact(&mut self) {
        let worthwhile = (4 * self.compacted_bytes).max(LEAST_COMPACTED_BYTES + size_of_val(self.values.as_slice()));
        if self.arena.allocated_bytes() > worthwhile {
            let arena = Arena::new();
            self.values.iter_mut().for_each(|value| *value = keep(*value, &arena));
            self.compacted_bytes = arena.allocated_bytes();
            self.arena = arena;
        }
    }
}
