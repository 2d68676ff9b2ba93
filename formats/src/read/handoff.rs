//! What a chunk has to learn from those before it: its first line's number, and the start of a
//! record that they left unfinished.
//!
//! A reader does its part while it claims a chunk, before its caller has control again. So whoever
//! waits here waits for a thread that is busy reading, and never for one that has stopped. Nor does it mostly wait for
//! one that is waiting itself: a chunk of whole records says so beforehand, and is passed over.

use mrql_storage::lock;
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Turns share so many condition variables, so that a carry wakes hardly any reader but its own.
const SIGNALS: usize = 32;

#[derive(Default)]
pub(super) struct ChunkHandoff {
    state: Mutex<State>,
    counted: Signal,
    carried: [Signal; SIGNALS],
    has_carried: AtomicBool,
}

#[derive(Default)]
struct Signal {
    changed: Condvar,
    /// It changes only under the lock of the state.
    waiting: AtomicUsize,
}

impl Signal {
    fn wait<T>(
        &self,
        mut state: MutexGuard<'_, State>,
        ready: impl Fn(&mut State) -> Option<T>,
    ) -> T {
        loop {
            if let Some(found) = ready(&mut state) {
                return found;
            }
            self.waiting.fetch_add(1, Ordering::Relaxed);
            state = self
                .changed
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
            self.waiting.fetch_sub(1, Ordering::Relaxed);
        }
    }

    /// Call it after the state has been changed and unlocked.
    fn announce(&self) {
        if self.waiting.load(Ordering::Relaxed) > 0 {
            self.changed.notify_all();
        }
    }
}

/// The first lines of a record whose end is in a later chunk.
#[derive(Default)]
pub(super) struct Carry {
    pub bytes: Vec<u8>,
    pub lines: u64,
    /// Whether it is only whole records, which may be the tail of a table.
    pub is_tail: bool,
}

#[derive(Default)]
struct State {
    /// For each turn from `first_turn`, as far as all are known, the number of the line after it.
    next_lines: VecDeque<u64>,
    first_turn: usize,
    /// For later turns: the first line's number if the turn starts a file, and the count of lines.
    counts: HashMap<usize, (Option<u64>, u64)>,
    /// By the turn that is to take them.
    carried: HashMap<usize, Carry>,
    /// The turns that leave nothing unfinished if they are given nothing, and have not been given their carry yet.
    whole: HashSet<usize>,
}

impl ChunkHandoff {
    /// Starts the turn of one chunk. `first_line` is given if it starts a file.
    pub fn begin(&self, turn: usize, first_line: Option<u64>) -> Turn<'_> {
        Turn {
            handoff: self,
            turn,
            first_line,
            counted: false,
            owes_carry: false,
            is_whole: false,
        }
    }

    /// The number of the line that follows the chunk of `turn`.
    pub fn line_after(&self, turn: usize) -> u64 {
        self.counted.wait(lock(&self.state), |state| {
            state.next_lines.get(turn - state.first_turn).copied()
        })
    }

    /// Says that no reader has a chunk before that of `turn` any longer.
    pub fn forget_before(&self, turn: usize) {
        let mut state = lock(&self.state);
        while state.first_turn + 1 < turn {
            state.next_lines.pop_front();
            state.first_turn += 1;
        }
    }

    /// The number of the last line that has been loaded.
    pub fn last_line(&self) -> u64 {
        lock(&self.state)
            .next_lines
            .back()
            .map_or(0, |next| next - 1)
    }
}

/// What one chunk owes to later ones. Dropping it hands on empty values, so that a panic cannot block other readers.
pub(super) struct Turn<'a> {
    handoff: &'a ChunkHandoff,
    turn: usize,
    first_line: Option<u64>,
    counted: bool,
    owes_carry: bool,
    /// Whether it is among [`State::whole`], or has been.
    is_whole: bool,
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
        while let Some((first, lines)) = state
            .counts
            .remove(&(state.first_turn + state.next_lines.len()))
        {
            state
                .next_lines
                .push_back(first.or(state.next_lines.back().copied()).unwrap_or(1) + lines);
        }
        drop(guard);
        self.handoff.counted.announce();
    }

    /// Whether a record has crossed from one chunk to the next, so that more are likely to.
    pub fn may_get_carry(&self) -> bool {
        self.handoff.has_carried.load(Ordering::Relaxed)
    }

    /// Promises to leave nothing unfinished if it is given nothing, so that the next chunk need not wait for it then.
    pub fn pass_on_if_empty(&mut self) {
        let mut state = lock(&self.handoff.state);
        self.is_whole = self.first_line.is_none() && !state.carried.contains_key(&self.turn);
        if self.is_whole {
            state.whole.insert(self.turn);
        }
    }

    /// Waits for what the chunk before has left unfinished. The first of a file gets its `directive`, if it has one.
    pub fn take_carry(&mut self, directive: &[u8]) -> Carry {
        if self.first_line.is_some() {
            let lines = u64::from(!directive.is_empty());
            return Carry {
                bytes: directive.to_vec(),
                lines,
                is_tail: false,
            };
        }
        let signal = &self.handoff.carried[self.turn % SIGNALS];
        let carry = signal.wait(lock(&self.handoff.state), |state| {
            state.carried.remove(&self.turn)
        });
        self.owes_carry &= !(self.is_whole && carry.bytes.is_empty());
        carry
    }

    pub fn hand_on(&mut self, unfinished: Carry) {
        if !std::mem::take(&mut self.owes_carry) {
            return;
        }
        let is_empty = unfinished.bytes.is_empty();
        if !is_empty {
            self.handoff.has_carried.store(true, Ordering::Relaxed);
        }
        let mut state = lock(&self.handoff.state);
        let mut last = self.turn + 1;
        state.carried.insert(last, unfinished);
        while state.whole.remove(&last) && is_empty {
            last += 1;
            state.carried.insert(last, Carry::default());
        }
        drop(state);
        (self.turn + 1..=last).for_each(|turn| self.handoff.carried[turn % SIGNALS].announce());
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if !self.counted {
            self.count_lines(0);
        }
        self.hand_on(Carry::default());
    }
}
