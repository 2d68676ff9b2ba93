//! Brings the rows of each key together: a table numbers the groups, and a counting sort places the rows.
//!
//! The table sees one word for each key, its *tag*. That is the key itself where the ranges of its columns let it be
//! packed, and else its hash. Only rows with equal hashes have to be compared.

use super::sort::{Sorter, counting_sort};
use crate::buffer::RowBuffer;
use mrql_values::key::{HASH_FACTOR, mix};
use mrql_values::simd::widest;
use std::hash::{BuildHasher, RandomState};
use std::hint::select_unpredictable;
use std::ops::Range;

/// The table of groups makes room for so many rows at a time.
const ROWS_AT_ONCE: usize = 512;
/// It has so many slots for each group at least, so that a search seldom goes past its first.
const SLOTS_PER_GROUP: usize = 4;

/// The order in which groups come. The rows of a group are always sorted by their order keys.
#[derive(Clone, Copy, PartialEq)]
pub enum GroupOrder {
    /// By key.
    Sorted,
    /// Whichever costs least.
    Any,
}

/// The rows of a buffer, group after group, and the means to put them so.
#[derive(Default)]
pub(crate) struct Arrangement {
    pub rows: Vec<u32>,
    /// Where each group ends among them.
    pub ends: Vec<u32>,
    /// For each of them, whether it is the first of its group.
    pub starts: Vec<bool>,
    /// The hash of each group's key.
    pub hashes: Vec<u64>,
    /// By its place in the buffer, the tag of each row.
    tags: Vec<u64>,
    /// And its group.
    groups: Vec<u32>,
    /// By group, the first row.
    firsts: Vec<u32>,
    /// 0 if free, and else one more than the first row of a tag.
    slots: Vec<u32>,
    arrived: Vec<u32>,
    sorter: Sorter,
}

/// The stretch of each group, from where each ends.
pub(crate) fn stretches(ends: &[u32]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    (ends.iter()).map(move |end| std::mem::replace(&mut start, *end as usize)..*end as usize)
}

/// The slot of `tag`, or else the free one where it belongs.
#[inline(always)]
fn find(slots: &[u32], tags: &[u64], tag: u64, seed: u64) -> usize {
    let spread = mix(seed, tag).wrapping_mul(HASH_FACTOR);
    let mut at = (spread >> (u64::BITS - slots.len().ilog2())) as usize;
    loop {
        let stored = tags[slots[at].saturating_sub(1) as usize];
        if select_unpredictable(slots[at] == 0, tag, stored) == tag {
            return at;
        }
        at = (at + 1) & (slots.len() - 1);
    }
}

/// What the tags of a buffer are.
#[derive(Clone, Copy, PartialEq)]
enum Tags {
    Keys,
    Hashes,
}

impl Arrangement {
    /// Arranges the rows of `buffer`. Without an `order` of groups, they are known to be one.
    pub fn arrange(&mut self, buffer: &RowBuffer, order: Option<GroupOrder>) {
        buffer.arrival_order(&mut self.rows);
        self.ends.clear();
        self.ends.push(buffer.rows as u32);
        let tags = order
            .filter(|_| !buffer.has_one_key())
            .map(|order| self.group(buffer, order));
        if !buffer.order.is_empty() {
            (self.sorter).sort(
                (buffer, &buffer.order),
                &mut self.rows,
                stretches(&self.ends),
            );
        }
        self.starts.clear();
        self.starts.resize(buffer.rows, false);
        self.firsts.clear();
        self.firsts.extend(stretches(&self.ends).map(|group| {
            self.starts[group.start] = true;
            self.rows[group.start]
        }));
        let firsts = self.firsts.iter().map(|row| *row as usize);
        if tags == Some(Tags::Hashes) {
            self.hashes.clear();
            self.hashes.extend(firsts.map(|row| self.tags[row]));
        } else {
            buffer.hash_keys_of(firsts, &mut self.hashes);
        }
    }

    fn group(&mut self, buffer: &RowBuffer, order: GroupOrder) -> Tags {
        let tags = if buffer.pack_keys(&mut self.tags) {
            Tags::Keys
        } else {
            buffer.hash_keys(&mut self.tags);
            Tags::Hashes
        };
        widest(
            #[inline(always)]
            || self.find_first_rows(),
        );
        self.number_groups();
        let pairs = self.groups.iter().enumerate();
        let pairs = pairs.map(|(row, group)| (row, self.firsts[*group as usize] as usize));
        let may_collide = tags == Tags::Hashes && self.firsts.len() < buffer.rows;
        if may_collide && !buffer.are_equal(&buffer.keys, pairs) {
            self.group_by_sorting(buffer);
        } else {
            self.place(buffer, order);
        }
        tags
    }

    /// Puts the rows of each group, which have been numbered, side by side.
    fn place(&mut self, buffer: &RowBuffer, order: GroupOrder) {
        let (count, keys) = (self.firsts.len(), (buffer, &buffer.keys));
        if order == GroupOrder::Sorted {
            self.sorter
                .sort(keys, &mut self.firsts, std::iter::once(0..count));
            self.slots.resize(self.slots.len().max(count), 0);
            for (rank, first) in (0..).zip(&self.firsts) {
                self.slots[self.groups[*first as usize] as usize] = rank;
            }
            (self.groups.iter_mut()).for_each(|group| *group = self.slots[*group as usize]);
        } else if count == buffer.rows {
            self.ends.clear();
            return self.ends.extend(1..count as u32 + 1);
        }
        if count > 1 {
            std::mem::swap(&mut self.rows, &mut self.arrived);
            let rows = self.arrived.iter();
            let rows = rows.map(|row| (*row, self.groups[*row as usize]));
            self.ends = counting_sort(rows, count, &mut self.rows);
        }
    }

    /// Puts in `groups` the first row that has the tag of each row. A new tag takes no branch.
    #[inline(always)]
    fn find_first_rows(&mut self) {
        let tags = self.tags.as_slice();
        // The last segment is a good guess at the size of this one's table.
        let mut expected = self.firsts.len();
        let mut count = 0;
        // Random, so that no input is slow on every run.
        let seed = RandomState::new().hash_one(0);
        self.groups.resize(tags.len(), 0);
        self.slots.clear();
        for start in (0..tags.len()).step_by(ROWS_AT_ONCE) {
            let rows = start..tags.len().min(start + ROWS_AT_ONCE);
            if (count + rows.len()) * SLOTS_PER_GROUP > 2 * self.slots.len() {
                expected = expected.max(2 * count).min(tags.len());
                let size = expected.max(count + rows.len()) * SLOTS_PER_GROUP;
                self.slots.clear();
                self.slots.resize(size.next_power_of_two(), 0);
                for row in (0..start).filter(|row| self.groups[*row] as usize == *row) {
                    let at = find(&self.slots, tags, tags[row], seed);
                    self.slots[at] = row as u32 + 1;
                }
            }
            let slots = self.slots.as_mut_slice();
            for (row, first) in rows.clone().zip(&mut self.groups[rows]) {
                let at = find(slots, tags, tags[row], seed);
                let is_new = slots[at] == 0;
                count += usize::from(is_new);
                slots[at] = select_unpredictable(is_new, row as u32 + 1, slots[at]);
                *first = slots[at] - 1;
            }
        }
    }

    /// Turns those first rows into the numbers of their groups.
    fn number_groups(&mut self) {
        let groups = self.groups.as_mut_slice();
        self.firsts.resize(groups.len(), 0);
        let firsts = self.firsts.as_mut_slice();
        let mut count = 0;
        for row in 0..groups.len() {
            let first = groups[row] as usize;
            firsts[count] = row as u32;
            groups[row] = select_unpredictable(first == row, count as u32, groups[first]);
            count += usize::from(first == row);
        }
        self.firsts.truncate(count);
    }

    /// For when different keys have one hash.
    #[cold]
    fn group_by_sorting(&mut self, buffer: &RowBuffer) {
        let all = std::iter::once(0..buffer.rows);
        (self.sorter).sort((buffer, &buffer.keys), &mut self.rows, all);
        let are_equal = |one: &u32, next: &u32| {
            buffer.are_equal(
                &buffer.keys,
                std::iter::once((*one as usize, *next as usize)),
            )
        };
        let sizes = self.rows.chunk_by(are_equal).map(<[u32]>::len);
        let ends = sizes.scan(0, |end, size| {
            *end += size as u32;
            Some(*end)
        });
        self.ends = ends.collect();
    }
}
