//! `count_distinct` of one column of numbers: a set of words for each group.

use super::accumulator::{Accumulator, Pieces};
use super::spill::Spill;
use super::spread::{class, spread};
use crate::Error;
use mrql_runtime::{Shape, Store, prefetch};
use mrql_values::key::mix;
use mrql_values::{Arena, Array, Batch, Kind, Type, Value};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

/// Small, since a reducer holds a batch of records at a time.
const WORDS_PER_PIECE: usize = 128;
/// A set that is smaller than this is in the cache, or too small to be worth a prefetch.
const LEAST_PREFETCHED_SLOTS: usize = 64;

/// A smaller set never gets a bitmap.
const LEAST_MAPPED_WORDS: usize = 256;

/// Open addressing, at most half full. A free slot is 0. Words that lie close together, as ids do, are a bitmap instead.
#[derive(Default)]
struct WordSet {
    /// A bit for each word from `first` on. None of those is in the slots.
    bits: Box<[u64]>,
    first: u64,
    mapped: usize,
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

    fn len(&self) -> usize {
        self.mapped + self.count + usize::from(self.has_zero)
    }

    /// How many words of memory it takes.
    fn size(&self) -> usize {
        self.bits.len() + self.slots.len()
    }

    /// Adds `word` if the bitmap has a bit for it, and says whether it was new.
    #[inline(always)]
    fn mark(&mut self, word: u64) -> Option<bool> {
        let offset = word.wrapping_sub(self.first);
        let (bits, bit) = (
            self.bits.get_mut((offset / 64) as usize)?,
            1 << (offset % 64),
        );
        let is_new = std::mem::replace(bits, *bits | bit) & bit == 0;
        self.mapped += usize::from(is_new);
        Some(is_new)
    }

    #[inline(always)]
    fn insert(&mut self, word: u64, seed: u64) {
        if self.mark(word).is_some() {
            return;
        }
        if 2 * self.count >= self.slots.len() {
            self.grow(word, seed);
        } else {
            self.has_zero |= word == 0;
            self.place(word, seed);
        }
    }

    /// Makes room, and adds `word`.
    #[inline(never)]
    fn grow(&mut self, word: u64, seed: u64) {
        // Fourfold while it fits the cache, since moving its words costs more than the room.
        let size = (self.slots.len() * if self.slots.len() < 1 << 16 { 4 } else { 2 }).max(4);
        let mut words = nonzero(&self.slots);
        words.extend(self.has_zero.then_some(0).into_iter().chain([word]));
        (self.count, self.has_zero) = (0, false);
        match self.dense_range(&words, size) {
            Some((first, length)) => {
                words.extend(self.mapped_words());
                (self.first, self.mapped) = (first, 0);
                (self.bits, self.slots) = (vec![0; length].into(), Box::default());
            }
            None => self.slots = vec![0; size].into(),
        }
        words.into_iter().for_each(|word| self.insert(word, seed));
    }

    /// The first word and the length of a bitmap for its own and for `words`, if that is no larger than `slots` more.
    fn dense_range(&self, words: &[u64], slots: usize) -> Option<(u64, usize)> {
        let mapped = (self.bits.len() as u64 * 64).checked_sub(1);
        let ends = mapped.map(|last| [self.first, self.first.wrapping_add(last)]);
        let all = || {
            words
                .iter()
                .chain(ends.iter().flatten())
                .map(|word| *word as i64)
        };
        let (least, most) = (all().min()?, all().max()?);
        // With room on both sides, so that it is made anew only when it has grown by half.
        let margin = most.abs_diff(least) / 4 + 64;
        let (first, last) = (
            least.checked_sub_unsigned(margin)?,
            most.checked_add_unsigned(margin)?,
        );
        let length = last.abs_diff(first) / 64 + 1;
        (words.len() >= LEAST_MAPPED_WORDS && length <= (slots + self.mapped) as u64)
            .then_some((first as u64, length as usize))
    }

    fn mapped_words(&self) -> impl Iterator<Item = u64> {
        (0_u64..).zip(&self.bits).flat_map(move |(at, bits)| {
            let rests =
                std::iter::successors(Some(*bits), |rest| Some(rest & rest.wrapping_sub(1)));
            let offsets = rests.take_while(|rest| *rest != 0).map(u64::trailing_zeros);
            offsets.map(move |bit| self.first.wrapping_add(at * 64 + u64::from(bit)))
        })
    }

    fn words(&self) -> Vec<u64> {
        let mut words = nonzero(&self.slots);
        words.extend(
            self.has_zero
                .then_some(0)
                .into_iter()
                .chain(self.mapped_words()),
        );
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
    /// How many words all sets have.
    words: usize,
    /// Random, so that no input is slow on every run, and no set is filled in the order of its own slots.
    seed: u64,
    /// The words of group 0 that have left memory.
    spilled: Option<Spill>,
}

impl DistinctNumbers {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            sets: Vec::new(),
            slots: 0,
            words: 0,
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
            let set = &mut self.sets[group as usize];
            if let Some(is_new) = set.mark(word) {
                return self.words += usize::from(is_new);
            }
            let (size, words) = (set.size(), set.len());
            set.insert(word, self.seed);
            self.slots = self.slots + set.size() - size;
            self.words += set.len() - words;
        });
    }

    fn move_out(&mut self) -> Result<(), Error> {
        let Some(spill) = &mut self.spilled else {
            return Ok(());
        };
        let set = std::mem::take(&mut self.sets[0]);
        self.slots -= set.size();
        spill.add_words(&set.words())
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
        let mut used = Vec::new();
        (self.slots, self.words) = (0, 0);
        for (group, set) in (0..).zip(std::mem::take(&mut self.sets)) {
            for word in set.words() {
                let class = class(spread([Value::from_word(self.kind, word)]));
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
        let mut counts: Vec<usize> = self.sets.drain(..).map(|set| set.len()).collect();
        (self.slots, self.words) = (0, 0);
        if let Some(spill) = self.spilled.take() {
            spill.each_batch(&mut |rows, _| {
                counts[0] += rows.starts.iter().filter(|starts| **starts).count();
                Ok(())
            })?;
        }
        Ok(vec![Array::from_fn(
            Kind::Int,
            counts.len(),
            arena,
            |group| Value::int(counts[group] as i64),
        )])
    }

    fn entries(&self) -> usize {
        self.words
    }

    /// With the room that growing would take.
    fn bytes(&self) -> usize {
        2 * (self.slots * size_of::<u64>() + size_of_val(self.sets.as_slice()))
    }

    fn spill(&mut self, store: &Arc<Store>, limit: usize) -> Result<(), Error> {
        let shape = Shape {
            keys: vec![Type::Int],
            ..Shape::default()
        };
        (self.spilled).get_or_insert_with(|| Spill::new(shape, store, limit));
        self.move_out()
    }
}

#[cfg(test)]
mod tests {
    use super::WordSet;
    use std::collections::BTreeSet;

    #[test]
    fn a_set_keeps_its_words_as_they_spread_out_and_crowd_in() {
        for middle in [0, -1000, i64::MAX, i64::MIN] {
            let (mut rng, mut set, mut plain) = (
                fastrand::Rng::with_seed(1),
                WordSet::default(),
                BTreeSet::new(),
            );
            for spread in [300, 5000, 100_000, 50, i64::MAX, 100_000] {
                for _ in 0..4000 {
                    let word = middle.wrapping_add(rng.i64(-spread..spread)) as u64;
                    set.insert(word, 7);
                    plain.insert(word);
                }
                assert_eq!((set.len(), set.words().len()), (plain.len(), plain.len()));
                assert_eq!(BTreeSet::from_iter(set.words()), plain);
            }
            assert_eq!(set.mapped > 0, middle.unsigned_abs() <= 1000);
        }
    }
}
