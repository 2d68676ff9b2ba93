//! `count_distinct` of one column of numbers: a hash set of words for each group.

use super::accumulator::{Accumulator, Pieces};
use super::sessions::class;
use crate::Error;
use mrql_runtime::partition::hash;
use mrql_runtime::{Record, Sorter, Store, prefetch};
use mrql_values::key::mix;
use mrql_values::{Arena, Array, Batch, Kind, Value, row};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

/// Small, since a reducer holds a batch of records at a time.
const WORDS_PER_PIECE: usize = 128;
/// A set that is smaller than this is in the cache, or too small to be worth a prefetch.
const LEAST_PREFETCHED_SLOTS: usize = 64;

/// Open addressing, at most half full. A free slot is 0.
#[derive(Default)]
struct WordSet {
    slots: Box<[u64]>,
    count: usize,
    has_zero: bool,
}

impl WordSet {
    #[inline(always)]
    fn home(&self, word: u64, seed: u64) -> usize {
        (mix(mix(seed, word), 0) >> 8) as usize & self.slots.len().wrapping_sub(1)
    }

    #[inline(always)]
    fn place(&mut self, word: u64, seed: u64) {
        let mut at = self.home(word, seed);
        while self.slots[at] != 0 && self.slots[at] != word {
            at = (at + 1) & (self.slots.len() - 1);
        }
        self.count += usize::from(self.slots[at] != word);
        self.slots[at] = word;
    }

    /// Adds `word`, and says by how many slots the set has grown.
    #[inline(always)]
    fn insert(&mut self, word: u64, seed: u64) -> usize {
        let grown = if 2 * self.count >= self.slots.len() {
            self.grow(seed)
        } else {
            0
        };
        self.has_zero |= word == 0;
        self.place(word, seed);
        grown
    }

    #[inline(never)]
    fn grow(&mut self, seed: u64) -> usize {
        // Fourfold while it fits the cache, since moving its words costs more than the room.
        let size = (self.slots.len() * if self.slots.len() < 1 << 16 { 4 } else { 2 }).max(4);
        let old = std::mem::replace(&mut self.slots, vec![0; size].into());
        self.count = 0;
        nonzero(&old)
            .into_iter()
            .for_each(|word| self.place(word, seed));
        size - old.len()
    }

    fn words(&self) -> Vec<u64> {
        let mut words = nonzero(&self.slots);
        words.extend(self.has_zero.then_some(0));
        words
    }
}

/// It takes no branch on a slot.
fn nonzero(slots: &[u64]) -> Vec<u64> {
    let (mut words, mut count) = (vec![0; slots.len() / 2 + 2], 0);
    for slot in slots {
        words[count] = *slot;
        count += usize::from(*slot != 0);
    }
    words.truncate(count);
    words
}

pub struct DistinctNumbers {
    kind: Kind,
    sets: Vec<WordSet>,
    slots: usize,
    /// Random, so that no input is slow on every run, and no set is filled in the order of its own slots.
    seed: u64,
    /// The words of group 0 that have left memory.
    spilled: Option<Sorter>,
}

impl DistinctNumbers {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            sets: Vec::new(),
            slots: 0,
            seed: RandomState::new().hash_one(0),
            spilled: None,
        }
    }

    #[inline(always)]
    fn insert(&mut self, pairs: impl Iterator<Item = (u32, u64)> + Clone) {
        for (group, word) in pairs.clone() {
            let set = &self.sets[group as usize];
            if set.slots.len() >= LEAST_PREFETCHED_SLOTS {
                prefetch(set.slots.as_ptr().wrapping_add(set.home(word, self.seed)));
            }
        }
        pairs.for_each(|(group, word)| {
            self.slots += self.sets[group as usize].insert(word, self.seed)
        });
    }

    fn move_out(&mut self) -> Result<(), Error> {
        let Some(sorter) = &mut self.spilled else {
            return Ok(());
        };
        let set = std::mem::take(&mut self.sets[0]);
        self.slots -= set.slots.len();
        Ok(set
            .words()
            .into_iter()
            .try_for_each(|word| sorter.add(Record::new(&word.to_le_bytes(), 8, 8)))?)
    }
}

impl Accumulator for DistinctNumbers {
    fn grow(&mut self, groups: usize) {
        self.sets.resize_with(groups, WordSet::default);
    }

    fn add<'a>(&mut self, groups: &[u32], arguments: Batch<'a>, arena: &'a Arena) {
        let column = arguments.columns()[0].flatten_as(self.kind, arena);
        let pairs = groups.iter().copied().zip(column.words().iter().copied());
        match column.validity() {
            None => self.insert(pairs),
            Some(_) => self.insert(
                pairs
                    .enumerate()
                    .filter(|(row, _)| !column.is_null(*row))
                    .map(|(_, pair)| pair),
            ),
        }
    }

    fn merge(&mut self, group: u32, piece: &[u8]) {
        self.insert(
            piece
                .as_chunks()
                .0
                .iter()
                .map(|word| (group, u64::from_le_bytes(*word))),
        );
    }

    /// A piece is words of one class: that which a row with such a value is split by.
    fn drain(&mut self, pieces: &mut Pieces<'_>) -> Result<(), Error> {
        let mut open: Vec<(u64, Vec<[u8; 8]>)> = vec![Default::default(); 256];
        let (mut used, mut encoded) = (Vec::new(), Vec::new());
        self.slots = 0;
        for (group, set) in (0..).zip(std::mem::take(&mut self.sets)) {
            for word in set.words() {
                encoded.clear();
                row::write(Value::from_word(self.kind, word), &mut encoded);
                let class = class(hash(&encoded));
                let (own_class, piece) = &mut open[(class >> 56) as usize];
                if piece.len() == WORDS_PER_PIECE {
                    pieces(group, piece.as_flattened(), Some(class))?;
                    piece.clear();
                } else if piece.is_empty() {
                    *own_class = class;
                    used.push((class >> 56) as usize);
                }
                piece.push(word.to_le_bytes());
            }
            for at in used.drain(..) {
                pieces(group, open[at].1.as_flattened(), Some(open[at].0))?;
                open[at].1.clear();
            }
        }
        Ok(())
    }

    fn results<'a>(&mut self, arena: &'a Arena) -> Result<Vec<Array<'a>>, Error> {
        self.move_out()?;
        let mut counts: Vec<usize> = self
            .sets
            .drain(..)
            .map(|set| set.count + usize::from(set.has_zero))
            .collect();
        self.slots = 0;
        if let Some(sorter) = self.spilled.take() {
            let sorted = sorter.finish()?;
            let mut cursor = sorted.cursor();
            while let Some(records) = cursor.next_batch()? {
                counts[0] += records.iter().filter(|record| record.starts_group).count();
            }
        }
        Ok(vec![Array::from_fn(
            Kind::Int,
            counts.len(),
            arena,
            |group| Value::int(counts[group] as i64),
        )])
    }

    /// With the room that growing would take.
    fn bytes(&self) -> usize {
        2 * (self.slots * size_of::<u64>() + size_of_val(self.sets.as_slice()))
    }

    fn spill(&mut self, store: &Arc<Store>, limit: usize) -> Result<(), Error> {
        self.spilled
            .get_or_insert_with(|| Sorter::new(store, limit));
        self.move_out()
    }
}
