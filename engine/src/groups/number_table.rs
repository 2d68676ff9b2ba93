//! Numbers the distinct values of one column of numbers.
//!
//! While they lie close together, as ids and dates do, a value is its own place in an array. Otherwise they are hashed.

use super::word_table::{WordTable, hash};
use crate::growth;
use mrql_runtime::prefetch;
use mrql_values::{Arena, Array, Kind, Slots, Value, simd};

/// An array may have so many places, and [`PLACES_PER_KEY`] more for each key. Those never used take no memory.
const FREE_PLACES: u64 = 1 << 18;
const PLACES_PER_KEY: u64 = 12;
const CACHED_PLACES: usize = 1 << 16;

pub struct NumberTable {
    kind: Kind,
    /// The least and the greatest key so far.
    range: [i64; 2],
    form: Form,
    /// How many places an array may have before it has a key.
    free_places: u64,
    /// The group of null, once a row has had that. The other keys' numbers from this one on are one less than their groups.
    null_group: Option<u32>,
}

enum Form {
    /// For each value from `first` on, 0 or its number plus 1; and the keys by their numbers.
    Direct {
        first: i64,
        places: Vec<u32>,
        keys: Vec<u64>,
    },
    Hashed(WordTable),
}

impl NumberTable {
    /// A table that should stay under `limit` bytes.
    pub fn new(kind: Kind, limit: usize) -> Self {
        Self::empty(kind, FREE_PLACES.min(limit as u64 / 32))
    }

    fn empty(kind: Kind, free_places: u64) -> Self {
        let form = Form::Direct {
            first: 0,
            places: Vec::new(),
            keys: Vec::new(),
        };
        Self {
            kind,
            range: [i64::MAX, i64::MIN],
            form,
            free_places,
            null_group: None,
        }
    }

    pub fn expect(&mut self, keys: usize) {
        self.free_places = self.free_places.max(PLACES_PER_KEY / 2 * keys as u64);
    }

    fn numbered(&self) -> usize {
        match &self.form {
            Form::Direct { keys, .. } => keys.len(),
            Form::Hashed(table) => table.len(),
        }
    }

    pub fn len(&self) -> usize {
        self.numbered() + usize::from(self.null_group.is_some())
    }

    pub fn bytes(&self) -> usize {
        match &self.form {
            Form::Direct { places, keys, .. } => {
                size_of_val(places.as_slice()) + 2 * size_of_val(keys.as_slice())
            }
            Form::Hashed(table) => table.bytes(),
        }
    }

    pub fn clear(&mut self) {
        *self = Self::empty(self.kind, self.free_places);
    }

    #[inline(always)]
    fn word(&self, number: u32) -> u64 {
        match &self.form {
            Form::Direct { keys, .. } => keys[number as usize],
            Form::Hashed(table) => table.key(number)[0],
        }
    }

    #[inline(always)]
    pub fn key(&self, group: u32) -> Value<'static> {
        match self.null_group {
            Some(null) if group == null => Value::NULL,
            null => Value::from_word(
                self.kind,
                self.word(group - u32::from(null.is_some_and(|null| group > null))),
            ),
        }
    }

    pub fn keys<'a>(&self, groups: &[u32], arena: &'a Arena) -> Array<'a> {
        if self.null_group.is_some() {
            return Array::from_fn(self.kind, groups.len(), arena, |row| self.key(groups[row]));
        }
        let words = arena.alloc_slice_fill_iter(groups.iter().map(|group| self.word(*group)));
        Array::new(self.kind, Slots::Words(words), None)
    }

    /// Puts in `groups` that of each row of `column`.
    pub fn assign<'a>(&mut self, column: &Array<'a>, arena: &'a Arena, groups: &mut [u32]) {
        let column = column.flatten_as(self.kind, arena);
        let valid = column
            .validity()
            .map(|_| crate::selection(column.len(), arena, |row| !column.is_null(row)));
        match valid.filter(|valid| valid.len() < column.len()) {
            None => self.number(column.words(), arena, groups),
            Some(valid) => {
                let numbers = arena.alloc_slice_fill_copy(valid.len(), 0);
                self.number(
                    column.take(valid, arena).flatten(arena).words(),
                    arena,
                    numbers,
                );
                let next = self.numbered() as u32;
                let null = *self.null_group.get_or_insert(next);
                groups.fill(null);
                let group = |number: u32| number + u32::from(number >= null);
                return valid
                    .iter()
                    .zip(numbers)
                    .for_each(|(row, number)| groups[*row as usize] = group(*number));
            }
        }
        if let Some(null) = self.null_group {
            groups
                .iter_mut()
                .for_each(|number| *number += u32::from(*number >= null));
        }
    }

    fn number(&mut self, words: &[u64], arena: &Arena, numbers: &mut [u32]) {
        let is_covered = matches!(&self.form, Form::Direct { first, places, .. }
            if furthest_offset(words, *first) < places.len() as u64);
        if !is_covered && !words.is_empty() {
            self.adapt(words);
        }
        match &mut self.form {
            Form::Direct {
                first,
                places,
                keys,
            } => {
                let offset = |word: &u64| word.wrapping_sub(*first as u64) as usize;
                if places.len() > CACHED_PLACES {
                    words
                        .iter()
                        .for_each(|word| prefetch(places.as_ptr().wrapping_add(offset(word))));
                }
                let look_up = |places: &[u32], numbers: &mut [u32]| {
                    for (word, number) in words.iter().zip(numbers) {
                        *number = places[offset(word)].wrapping_sub(1);
                    }
                };
                look_up(places, numbers);
                if simd::are_below(numbers, u32::MAX) {
                    return;
                }
                // Of equal words in a row only the first is entered, since each would wait for the one before.
                let new = crate::selection(words.len(), arena, |row| {
                    (numbers[row] == u32::MAX)
                        & (words.get(row.wrapping_sub(1)) != Some(&words[row]))
                });
                // Each word is written where the next new key belongs, so that a new key takes no branch.
                let mut count = keys.len();
                growth::reserve(keys, new.len());
                keys.resize(count + new.len(), 0);
                let (new_keys, places) = (keys.as_mut_slice(), places.as_mut_slice());
                for word in new.iter().map(|row| &words[*row as usize]) {
                    let place = &mut places[offset(word)];
                    new_keys[count] = *word;
                    count += usize::from(*place == 0);
                    *place = std::hint::select_unpredictable(*place == 0, count as u32, *place);
                }
                keys.truncate(count);
                look_up(places, numbers);
            }
            Form::Hashed(table) => intern(table, words, arena, numbers),
        }
    }

    /// Takes the form that suits its keys and `words`.
    fn adapt(&mut self, words: &[u64]) {
        let widen =
            |[least, most]: [i64; 2], word: &u64| [least.min(*word as i64), most.max(*word as i64)];
        if let Form::Direct { keys, .. } = &self.form {
            self.range = keys.iter().fold(self.range, widen);
        }
        self.range = words.iter().fold(self.range, widen);
        let ([least, most], count) = (self.range, self.numbered());
        let (span, allowed) = (
            most.abs_diff(least),
            self.free_places + PLACES_PER_KEY * count as u64,
        );
        let is_direct = matches!(self.form, Form::Direct { .. });
        // A hashed table changes back only when that leaves room to grow.
        let wants_direct = span < if is_direct { allowed } else { allowed / 2 };
        if !is_direct && !wants_direct {
            return;
        }
        let keys = match &mut self.form {
            Form::Direct { keys, .. } => std::mem::take(keys),
            Form::Hashed(table) => (0..count as u32)
                .map(|number| table.key(number)[0])
                .collect(),
        };
        self.form = if wants_direct {
            // With room on both sides, so that it is rebuilt only when the span has grown by half.
            let margin = span / 2 + 64;
            let (first, mut places) = (
                least.wrapping_sub_unsigned(margin),
                vec![0; (span + 3 * margin) as usize],
            );
            (1..)
                .zip(&keys)
                .for_each(|(place, key)| places[key.wrapping_sub(first as u64) as usize] = place);
            Form::Direct {
                first,
                places,
                keys,
            }
        } else {
            let mut table = WordTable::new(1);
            keys.chunks(1024).for_each(|keys| {
                intern(
                    &mut table,
                    keys,
                    &Arena::new(),
                    &mut [0; 1024][..keys.len()],
                )
            });
            Form::Hashed(table)
        };
    }
}

/// How far the furthest of `words` lies after `first`. One before it is very far.
fn furthest_offset(words: &[u64], first: i64) -> u64 {
    simd::widest(
        #[inline(always)]
        || {
            words
                .iter()
                .fold(0, |most, word| most.max(word.wrapping_sub(first as u64)))
        },
    )
}

fn intern(table: &mut WordTable, words: &[u64], arena: &Arena, numbers: &mut [u32]) {
    table.intern(
        &[words],
        arena.alloc_slice_fill_iter(words.iter().map(|word| hash(&[*word]))),
        arena,
        numbers,
    );
}
