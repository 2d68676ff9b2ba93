//! For keys whose columns each have few values: the numbers of those values, side by side, are a place in an array.

use mrql_values::{Arena, simd};

/// The columns share these bits of a place equally.
const PLACE_BITS: usize = 16;
/// The group of a key that has not been noted.
const UNSEEN: u32 = u32::MAX;

/// The groups of the keys that it has been told of.
#[derive(Default)]
pub struct DirectIndex {
    groups: Vec<u32>,
}

impl DirectIndex {
    /// The place of each row's key, unless some column has too many values. A column is its count of values, and each
    /// row's number among them.
    pub fn places<'a>(columns: &[(usize, &[u64])], arena: &'a Arena) -> Option<&'a [u32]> {
        let bits = PLACE_BITS / columns.len();
        if columns.iter().any(|(values, _)| *values > 1 << bits) {
            return None;
        }
        let places = arena.alloc_slice_fill_copy(columns[0].1.len(), 0);
        for (_, numbers) in columns {
            simd::widest(
                #[inline(always)]
                || {
                    for (place, number) in places.iter_mut().zip(*numbers) {
                        *place = *place << bits | *number as u32;
                    }
                },
            );
        }
        Some(places)
    }

    /// Puts in `groups` those at `places`, and says whether it knew them all.
    pub fn look_up(&self, places: &[u32], groups: &mut [u32]) -> bool {
        let Some(known) = self.groups.first_chunk::<{ 1 << PLACE_BITS }>() else {
            return false;
        };
        groups
            .iter_mut()
            .zip(places)
            .for_each(|(group, place)| *group = known[*place as usize % known.len()]);
        simd::are_below(groups, UNSEEN)
    }

    pub fn note(&mut self, places: &[u32], groups: &[u32]) {
        self.groups.resize(1 << PLACE_BITS, UNSEEN);
        places
            .iter()
            .zip(groups)
            .for_each(|(place, group)| self.groups[*place as usize] = *group);
    }
}
