//! For batches in which only one column of the key varies, and that is interned: its number then names the group.
//!
//! The other columns may be the keys of a partition, or the place of a stacked column. Their rows need no second hash.

use foldhash::HashMap;
use mrql_values::simd;

/// The group of a key that has not been noted.
pub const UNSEEN: u32 = u32::MAX;
/// It has at most so many places for each group, and a few besides.
const PLACES_PER_GROUP: usize = 8;
const LEAST_PLACES: usize = 1 << 16;

/// For each set of constants, the group of each number.
#[derive(Default)]
pub struct TextIndex {
    by_constants: HashMap<Vec<u64>, Vec<u32>>,
    places: usize,
}

impl TextIndex {
    /// The groups that go with `constants`, with a place for each of `numbers`, if a table of so many `groups` can afford it.
    pub fn groups(
        &mut self,
        constants: Vec<u64>,
        numbers: &[u64],
        groups: usize,
    ) -> Option<&mut [u32]> {
        let needed = simd::widest(
            #[inline(always)]
            || numbers.iter().fold(0, |most, number| most.max(*number)) as usize + 1,
        );
        let held = self.by_constants.get(&constants).map_or(0, Vec::len);
        let places = self.places + needed.saturating_sub(held);
        if places > self.places.max(LEAST_PLACES + PLACES_PER_GROUP * groups) {
            return None;
        }
        self.places = places;
        let known = self.by_constants.entry(constants).or_default();
        known.resize(held.max(needed), UNSEEN);
        Some(known)
    }

    /// Its size in memory, with the room that growing would take.
    pub fn bytes(&self) -> usize {
        2 * self.places * size_of::<u32>()
    }
}
