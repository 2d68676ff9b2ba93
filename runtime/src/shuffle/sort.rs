//! Sorts records in memory, seven bytes of their keys at a time.

use super::Record;
use std::ops::Range;

/// Where a record lies, and the digit of it that is being sorted on.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    digit: u64,
    block: u32,
    offset: u32,
}

/// Runs this short are finished by comparing whole records.
const SHORT_RUN: usize = 6;
const DIGIT_BYTES: usize = 7;
/// How many entries ahead a record is prefetched.
const LOOKAHEAD: usize = 12;

impl Entry {
    pub(super) fn new(block: usize, offset: usize, record: Record<'_>) -> Self {
        Self { digit: digit(record.key(), 0), block: block as u32, offset: offset as u32 }
    }

    #[inline(always)]
    pub(super) fn record(self, blocks: &[Vec<u8>]) -> Record<'_> {
        Record::read(&mut &blocks[self.block as usize][self.offset as usize..])
    }

    #[inline(always)]
    pub(super) fn prefetch(self, blocks: &[Vec<u8>]) {
        crate::prefetch(blocks[self.block as usize].as_ptr().wrapping_add(self.offset as usize));
    }
}

/// Seven bytes from `depth` on, then how many remain, up to 8: so a prefix sorts before its extensions.
#[inline(always)]
pub(crate) fn digit(bytes: &[u8], depth: usize) -> u64 {
    let rest = &bytes[depth..];
    match rest.first_chunk() {
        Some(word) => u64::from_be_bytes(*word) & !0xFF | 8,
        None => (0..).zip(rest).fold(rest.len() as u64, |digit, (at, byte)| digit | u64::from(*byte) << (56 - 8 * at)),
    }
}

/// Whether no byte follows those of `digit`.
#[inline(always)]
pub(crate) fn is_whole(digit: u64) -> bool {
    usize::from(digit as u8) <= DIGIT_BYTES
}

#[derive(Clone, Copy)]
enum Level {
    Key(usize),
    Order(usize),
}

/// Sorts fresh `entries` by key and order key.
pub(super) fn sort(entries: &mut [Entry], blocks: &[Vec<u8>]) {
    let mut unsorted: Vec<(Range<usize>, Level)> = Vec::new();
    split(entries, 0, Level::Key(0), blocks, &mut unsorted);
    while let Some((range, level)) = unsorted.pop() {
        let run = &mut entries[range.clone()];
        for at in 0..run.len() {
            if let Some(ahead) = run.get(at + LOOKAHEAD) {
                ahead.prefetch(blocks);
            }
            let record = run[at].record(blocks);
            run[at].digit = match level {
                Level::Key(depth) => digit(record.key(), depth),
                Level::Order(depth) => digit(record.order(), depth),
            };
        }
        split(run, range.start, level, blocks, &mut unsorted);
    }
}

/// Sorts `run` by its digits, and queues the stretches that they leave tied.
fn split(run: &mut [Entry], mut start: usize, level: Level, blocks: &[Vec<u8>], tied: &mut Vec<(Range<usize>, Level)>) {
    run.sort_unstable_by_key(|entry| entry.digit);
    for equal in run.chunk_by_mut(|left, right| left.digit == right.digit) {
        let range = start..start + equal.len();
        start = range.end;
        let ended = is_whole(equal[0].digit);
        match level {
            _ if equal.len() == 1 => {}
            Level::Order(_) if ended => {}
            _ if equal.len() <= SHORT_RUN => equal.sort_unstable_by_key(|entry| {
                let record = entry.record(blocks);
                (record.key(), record.order())
            }),
            Level::Key(_) if ended => tied.push((range, Level::Order(0))),
            Level::Key(depth) => tied.push((range, Level::Key(depth + DIGIT_BYTES))),
            Level::Order(depth) => tied.push((range, Level::Order(depth + DIGIT_BYTES))),
        }
    }
}
