//! What a chunk has to learn from those before it: its first line's number, and the start of a
//! record that they left unfinished.
//!
//! A reader does its part while it claims a chunk, before its caller has control again. So whoever
//! waits here waits for a thread that is busy reading, and never for one that has stopped.

use crate::sync::lock;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub(super) struct ChunkHandoff {
    state: Mutex<State>,
    changed: Condvar,
    has_carried: AtomicBool,
}

/// The first lines of a record whose end is in a later chunk.
#[derive(Default)]
pub(super) struct Carry {
    pub bytes: Vec<u8>,
    pub lines: u64,
    /// How many of the bytes are a copy of a directive from further up.
    pub repeated: usize,
}

#[derive(Default)]
struct State {
    /// For each turn from 0, as far as all are known, the number of the line after it.
    next_lines: Vec<u64>,
    /// For later turns: the first line's number if the turn starts a file, and the count of lines.
    counts: HashMap<usize, (Option<u64>, u64)>,
    /// By the turn that is to take them.
    carried: HashMap<usize, Carry>,
    waiting: usize,
}

impl ChunkHandoff {
    /// Starts the turn of one chunk. `first_line` is given if it starts a file.
    pub fn begin(&self, turn: usize, first_line: Option<u64>) -> Turn<'_> {
        Turn { handoff: self, turn, first_line, counted: false, owes_carry: false }
    }

    /// The number of the line that follows the chunk of `turn`.
    pub fn line_after(&self, turn: usize) -> u64 {
        self.wait(|state| state.next_lines.get(turn).copied())
    }

    /// The number of the last line that has been loaded.
    pub fn last_line(&self) -> u64 {
        lock(&self.state).next_lines.last().map_or(0, |next| next - 1)
    }

    /// Whether a record has crossed from one chunk to the next, so that more are likely to.
    pub fn has_carried(&self) -> bool {
        self.has_carried.load(Ordering::Relaxed)
    }

    fn wait<T>(&self, ready: impl Fn(&mut State) -> Option<T>) -> T {
        let mut state = lock(&self.state);
        loop {
            if let Some(found) = ready(&mut state) {
                return found;
            }
            state.waiting += 1;
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
    }

    fn announce(&self, state: MutexGuard<'_, State>) {
        let is_awaited = state.waiting > 0;
        drop(state);
        if is_awaited {
            self.changed.notify_all();
        }
    }
}

/// What one chunk owes to later ones. Dropping it hands on empty values, so that a panic cannot block other readers.
pub(super) struct Turn<'a> {
    handoff: &'a ChunkHandoff,
    turn: usize,
    first_line: Option<u64>,
    counted: bool,
    owes_carry: bool,
}

impl Turn<'_> {
    /// Notes that the next chunk will wait for [`hand_on`](Self::hand_on).
    pub fn promise_carry(&mut self) {
        self.owes_carry = true;
    }

    pub fn count_lines(&mut self, lines: u64) {
        self.counted = true;
        let mut guard = lock(&self.handoff.state);
        let state = &mut *guard;
        state.counts.insert(self.turn, (self.first_line, lines));
        while let Some((first, lines)) = state.counts.remove(&state.next_lines.len()) {
            state.next_lines.push(first.or(state.next_lines.last().copied()).unwrap_or(1) + lines);
        }
        self.handoff.announce(guard);
    }

    /// Waits for what the chunk before has left unfinished. The first of a file gets its `directive`, if it has one.
    pub fn take_carry(&self, directive: &[u8]) -> Carry {
        match self.first_line {
            Some(_) => {
                Carry { bytes: directive.to_vec(), lines: u64::from(!directive.is_empty()), repeated: directive.len() }
            }
            None => self.handoff.wait(|state| state.carried.remove(&self.turn)),
        }
    }

    pub fn hand_on(&mut self, unfinished: Carry) {
        self.owes_carry = false;
        if !unfinished.bytes.is_empty() {
            self.handoff.has_carried.store(true, Ordering::Relaxed);
        }
        let mut state = lock(&self.handoff.state);
        state.carried.insert(self.turn + 1, unfinished);
        self.handoff.announce(state);
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if !self.counted {
            self.count_lines(0);
        }
        if self.owes_carry {
            self.hand_on(Carry::default());
        }
    }
}
