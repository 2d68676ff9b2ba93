//! Finds out whether the order key of a shuffle ascends through its input, and stops a run whose plan wrongly relies on it.

use super::{Ending, Mapper};
use crate::{Error, Restart, lock};
use mrql_compiler::plan::{ArrivalCheck, Sortedness};
use mrql_compiler::rules::Misprediction;
use mrql_runtime::Block;
use mrql_values::simd::widest;
use mrql_values::{Arena, Array, Batch};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// What the map tasks of a job have seen. All threads share it.
pub struct ArrivalLog {
    pub sortedness: Sortedness,
    /// By part, its first value and its last. A part with no rows has no entry.
    parts: BTreeMap<u64, [i64; 2]>,
}

impl Default for ArrivalLog {
    fn default() -> Self {
        Self {
            sortedness: Sortedness::StrictlyAscending,
            parts: BTreeMap::new(),
        }
    }
}

impl ArrivalLog {
    /// Compares a part with its nearest neighbours so far. Each pair of true neighbours meets when the later one ends.
    fn add(&mut self, part: u64, [first, last]: [i64; 2]) {
        if let Some((_, [_, before])) = self.parts.range(..part).next_back() {
            self.sortedness = self.sortedness.min(of_pair(*before, first));
        }
        if let Some((_, [after, _])) = self.parts.range(part..).next() {
            self.sortedness = self.sortedness.min(of_pair(last, *after));
        }
        self.parts.insert(part, [first, last]);
    }
}

fn of_pair(one: i64, next: i64) -> Sortedness {
    of_words(&[one as u64, next as u64])
}

fn of_words(words: &[u64]) -> Sortedness {
    let (descends, ties) = widest(
        #[inline(always)]
        || {
            let mut descends = false;
            let mut ties = false;
            for (one, next) in words.iter().zip(&words[1..]) {
                descends |= *one as i64 > *next as i64;
                ties |= one == next;
            }
            (descends, ties)
        },
    );
    match (descends, ties) {
        (true, _) => Sortedness::Unsorted,
        (false, true) => Sortedness::Ascending,
        (false, false) => Sortedness::StrictlyAscending,
    }
}

/// Takes the last column off the rows of another mapper, and checks it.
pub struct ArrivalChecker<'c> {
    check: &'c ArrivalCheck,
    /// A sample has none, and checks nothing.
    log: Option<&'c Mutex<ArrivalLog>>,
    inner: Box<dyn Mapper + 'c>,
    sortedness: Sortedness,
    part: u64,
    /// The first value of that part and its last, so far.
    ends: Option<[i64; 2]>,
}

impl<'c> ArrivalChecker<'c> {
    pub fn new(
        check: &'c ArrivalCheck,
        log: Option<&'c Mutex<ArrivalLog>>,
        inner: Box<dyn Mapper + 'c>,
    ) -> Self {
        Self {
            check,
            log,
            inner,
            sortedness: Sortedness::StrictlyAscending,
            part: 0,
            ends: None,
        }
    }

    fn observe(&mut self, column: Array<'_>) {
        if column.validity().is_some() && column.iter().any(|value| value.is_null()) {
            self.sortedness = Sortedness::Unsorted;
            return;
        }
        let words = column.words();
        let [first, last] = [words[0], words[words.len() - 1]].map(u64::cast_signed);
        self.sortedness = self.sortedness.min(of_words(words));
        match &mut self.ends {
            Some([_, before]) => {
                self.sortedness = self.sortedness.min(of_pair(*before, first));
                *before = last;
            }
            None => self.ends = Some([first, last]),
        }
    }
}

impl Mapper for ArrivalChecker<'_> {
    fn begin(&mut self, part: u64) {
        self.part = part;
        self.inner.begin(part);
    }

    fn push<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        let width = rows.columns().len() - 1;
        if self.log.is_some() && self.sortedness > Sortedness::Unsorted {
            self.observe(rows.columns()[width].flatten(arena));
        }
        self.inner.push(rows.column_range(0..width), arena)
    }

    fn end(&mut self, ending: Ending) -> Result<(), Error> {
        if let Some(log) = self.log {
            let mut log = lock(log);
            log.sortedness = log.sortedness.min(self.sortedness);
            if let Some(ends) = self.ends.take() {
                log.add(self.part, ends);
            }
            self.sortedness = log.sortedness;
            if self.sortedness < self.check.expected {
                return Err(Restart::Replan(Misprediction::Unsorted).into());
            }
        }
        self.inner.end(ending)
    }

    fn finish(self: Box<Self>) -> Result<Vec<Block>, Error> {
        self.inner.finish()
    }
}
