//! Finds the rows of a join table by their keys.
//!
//! A single whole number whose values lie close together is its own place in an array, with a bitmap as its filter.
//! Any other key goes to a hash table, with a Bloom filter. Each thread builds one stretch of either.

use crate::bloom::{self, scale};
use crate::selection;
use mrql_runtime::prefetch;
use mrql_values::key::{HASH_FACTOR, mix};
use mrql_values::{Arena, Array, Batch, Kind, OwnedArray, Slots, row, simd};
use rayon::prelude::*;
use std::hash::{BuildHasher, RandomState};
use std::hint::select_unpredictable;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// An array may have so many places, and [`PLACES_PER_ROW`] more for each row.
const FREE_PLACES: u64 = 1 << 16;
const PLACES_PER_ROW: u64 = 5;
/// The same for a bitmap, which is 32 times smaller.
const BITS_PER_PLACE: u64 = 32;
/// A thread is worth starting for so many rows. Each looks at all rows, so there are at most [`MOST_PARTS`].
const ROWS_PER_PART: usize = 32 << 10;
const MOST_PARTS: usize = 16;
/// How many rows ahead a slot is prefetched.
const LOOKAHEAD: usize = 16;

/// The chains of a smaller table are in the cache anyway, and more links of a batch would not stay there.
const LEAST_PRELOADED_ROWS: usize = 128 << 10;
const MOST_PRELOADED_LINKS: usize = 24;

/// Which of a key's rows a join needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Matches {
    All,
    Any,
}

pub struct Index {
    filter: Filter,
    /// Absent if the filter is exact, and any match will do.
    table: Option<Table>,
    /// For each row, the next with its key, or 0. It is empty if no key has two rows.
    next: Vec<u32>,
    /// For each key column that is of whole numbers, its least and its greatest.
    pub ranges: Vec<Option<[i64; 2]>>,
    seed: u64,
}

enum Filter {
    /// A bit for each number from the first on, and a last word of zeroes for all others.
    Exact(i64, Vec<u64>),
    Bloom(Vec<u64>),
}

enum Table {
    /// The first row of each number that the filter has a bit for.
    Direct(Vec<u32>),
    /// The key columns, and slots in parts of equal size. A slot is 0, or the low half of a hash and the key's first row.
    Hashed {
        keys: Vec<OwnedArray>,
        slots: Vec<u64>,
        parts: usize,
    },
}

fn has_null(keys: &[Array<'_>], row: usize) -> bool {
    keys.iter().any(|key| key.is_null(row))
}

/// Whether two rows of flat key columns, neither with a null, are equal.
#[inline(always)]
fn are_equal(
    (left, left_row): (&[Array<'_>], usize),
    (right, right_row): (&[Array<'_>], usize),
) -> bool {
    left.iter()
        .zip(right)
        .all(|(left, right)| match (left.slots(), right.slots()) {
            (Slots::Words(left), Slots::Words(right)) => left[left_row] == right[right_row],
            _ => left.get(left_row) == right.get(right_row),
        })
}

/// For each row of the flat columns `left`, whether it differs from its row of `right`, among `right_rows`.
///
/// A column at a time, the cache misses of many rows overlap.
fn differences<'a>(
    left: &[Array<'_>],
    right: &[Array<'_>],
    right_rows: &[u32],
    arena: &'a Arena,
) -> &'a [bool] {
    let differs = arena.alloc_slice_fill_copy(right_rows.len(), false);
    for (left, right) in left.iter().zip(right) {
        let pairs = differs.iter_mut().zip(right_rows).enumerate();
        match (left.slots(), right.slots()) {
            (Slots::Words(left), Slots::Words(right)) => {
                pairs.for_each(|(row, (differs, other))| {
                    *differs |= left[row] != right[*other as usize]
                });
            }
            _ => pairs.for_each(|(row, (differs, other))| {
                *differs |= left.get(row) != right.get(*other as usize)
            }),
        }
    }
    differs
}

/// Puts in `hashes` those of the rows from `start` on of flat key columns.
fn hash_rows(keys: &[Array<'_>], start: usize, seed: u64, hashes: &mut [u64]) {
    let hash_bytes = mrql_runtime::partition::hash;
    hashes.fill(seed);
    for key in keys {
        match key.slots() {
            Slots::Words(words) => hashes
                .iter_mut()
                .zip(&words[start..])
                .for_each(|(hash, word)| *hash = mix(*hash, *word)),
            Slots::Texts(texts) => {
                hashes
                    .iter_mut()
                    .zip(&texts[start..])
                    .for_each(|(hash, text)| {
                        *hash = mix(*hash, hash_bytes(text.as_str().as_bytes()))
                    });
            }
            Slots::Lists(_) => {
                let mut bytes = Vec::new();
                for (row, hash) in (start..).zip(&mut *hashes) {
                    bytes.clear();
                    row::write(key.get(row), &mut bytes);
                    *hash = mix(*hash, hash_bytes(&bytes));
                }
            }
        }
    }
    hashes
        .iter_mut()
        .for_each(|hash| *hash = mix(*hash, HASH_FACTOR));
}

/// Where the bit of `word` is in an exact filter of `words`.
#[inline(always)]
fn bit_place(word: u64, first: i64, words: usize) -> usize {
    word.wrapping_sub(first as u64).min(64 * words as u64 - 1) as usize
}

fn range(key: &Array<'_>) -> Option<[i64; 2]> {
    let words = matches!(
        key.kind(),
        Kind::Int | Kind::Date | Kind::Time | Kind::NanoTime
    )
    .then(|| key.words())?;
    let (none, join) = (
        [i64::MAX, i64::MIN],
        |[a, b]: [i64; 2], [c, d]: [i64; 2]| [a.min(c), b.max(d)],
    );
    let of_part = |(part, words): (usize, &[u64])| {
        let numbers = words.iter().map(|word| [*word as i64; 2]);
        match key.validity() {
            None => simd::widest(
                #[inline(always)]
                || numbers.fold(none, join),
            ),
            Some(_) => {
                let rows = (1 + part * ROWS_PER_PART..).zip(numbers);
                rows.filter(|(row, _)| !key.is_null(*row))
                    .fold(none, |range, (_, number)| join(range, number))
            }
        }
    };
    let [least, most] = words[1..]
        .par_chunks(ROWS_PER_PART)
        .enumerate()
        .map(of_part)
        .reduce(|| none, join);
    (least <= most).then_some([least, most])
}

impl Index {
    /// The index of `keys`, whose row 0 is no row.
    pub fn build(keys: Vec<OwnedArray>, wanted: Matches) -> Self {
        let arrays: Vec<Array<'_>> = keys.iter().map(OwnedArray::as_array).collect();
        let (rows, ranges) = (arrays[0].len(), Vec::from_iter(arrays.iter().map(range)));
        let parts = rayon::current_num_threads()
            .min(rows.div_ceil(ROWS_PER_PART))
            .min(MOST_PARTS);
        let (seed, most_places) = (
            RandomState::new().hash_one(0),
            FREE_PLACES + PLACES_PER_ROW * rows as u64,
        );
        let close = match ranges[..] {
            [Some([least, most])] if most.abs_diff(least) < most_places * BITS_PER_PLACE => {
                Some((least, most.abs_diff(least) as usize + 1))
            }
            _ => None,
        };
        let exact = close.map(|(first, span)| Filter::exact(&arrays[0], first, span));
        let next = zeroes(if wanted == Matches::All { rows } else { 0 });
        let (filter, table) = match (exact, close) {
            (Some(exact), _) if wanted == Matches::Any => (exact, None),
            (Some(exact), Some((first, span))) if span as u64 <= most_places => (
                exact,
                Some(Table::Direct(direct(&arrays[0], first, span, parts, &next))),
            ),
            (exact, _) => {
                let mut hashes = vec![0; rows];
                hashes
                    .par_chunks_mut(ROWS_PER_PART)
                    .enumerate()
                    .for_each(|(at, hashes)| hash_rows(&arrays, at * ROWS_PER_PART, seed, hashes));
                let (filter, (slots, parts)) = rayon::join(
                    || exact.unwrap_or_else(|| Filter::bloom(&hashes)),
                    || hashed(&arrays, &hashes, parts, &next),
                );
                (filter, Some(Table::Hashed { keys, slots, parts }))
            }
        };
        let next: Vec<u32> = next.into_iter().map(AtomicU32::into_inner).collect();
        Self {
            filter,
            table,
            next: if next.iter().any(|row| *row != 0) {
                next
            } else {
                Vec::new()
            },
            ranges,
            seed,
        }
    }

    /// Whether no key has two rows that are needed.
    pub fn is_unique(&self) -> bool {
        self.next.is_empty()
    }

    /// How many rows have a next one.
    pub fn links(&self) -> usize {
        self.next.iter().filter(|next| **next != 0).count()
    }

    /// The next row with the key of `row`, or 0.
    #[inline(always)]
    pub fn next(&self, row: u32) -> u32 {
        self.next.get(row as usize).copied().unwrap_or(0)
    }

    /// Brings the chains that start at `firsts` into the cache. Followed side by side, their misses overlap.
    pub fn preload(&self, firsts: &[u32], arena: &Arena) {
        if self.next.len() < LEAST_PRELOADED_ROWS {
            return;
        }
        let mut rows = arena.alloc_slice_copy(firsts);
        for _ in 0..MOST_PRELOADED_LINKS {
            let mut count = 0;
            for at in 0..rows.len() {
                let next = self.next[rows[at] as usize];
                rows[count] = next;
                count += usize::from(next != 0);
            }
            rows = &mut rows[..count];
        }
        std::hint::black_box(rows);
    }

    fn hashes<'a>(&self, keys: Batch<'a>, arena: &'a Arena) -> &'a [u64] {
        let hashes = arena.alloc_slice_fill_copy(keys.rows(), 0);
        hash_rows(keys.columns(), 0, self.seed, hashes);
        hashes
    }

    /// The rows of flat `keys` that pass the filter, and have no null.
    pub fn candidates<'a>(&self, keys: Batch<'a>, arena: &'a Arena) -> &'a [u32] {
        let passed = match &self.filter {
            Filter::Exact(first, bits) => {
                let words = keys.columns()[0].words();
                selection(words.len(), arena, |row| {
                    let place = bit_place(words[row], *first, bits.len());
                    bits[place / 64] >> (place % 64) & 1 != 0
                })
            }
            Filter::Bloom(bits) => {
                let hashes = self.hashes(keys, arena);
                selection(hashes.len(), arena, |row| {
                    bloom::bits(hashes[row]) & !bits[scale(hashes[row], bits.len())] == 0
                })
            }
        };
        if keys.columns().iter().all(|key| key.validity().is_none()) {
            return passed;
        }
        let whole = selection(passed.len(), arena, |at| {
            !has_null(keys.columns(), passed[at] as usize)
        });
        arena.alloc_slice_fill_iter(whole.iter().map(|at| passed[*at as usize]))
    }

    /// The first match of each row of flat `keys`, or else `fallback`.
    pub fn first_matches<'a>(&self, keys: Batch<'a>, fallback: u32, arena: &'a Arena) -> &'a [u32] {
        let all = arena.alloc_slice_fill_copy(keys.rows(), fallback);
        let key = keys.columns()[0];
        if let (Some(Table::Direct(firsts)), Filter::Exact(least, _)) = (&self.table, &self.filter)
            && key.validity().is_none()
        {
            // All rows go on, so the filter would spare nothing.
            for (found, word) in all.iter_mut().zip(key.words()) {
                let place = word.wrapping_sub(*least as u64);
                let first = firsts[place.min(firsts.len() as u64 - 1) as usize];
                let has_match = (place < firsts.len() as u64) & (first != 0);
                *found = select_unpredictable(has_match, first, fallback);
            }
            return all;
        }
        let (rows, firsts) = self.find(keys, arena);
        for (row, first) in rows.iter().zip(firsts) {
            all[*row as usize] = *first;
        }
        all
    }

    /// The rows of flat `keys` that have a match, and the first match of each unless any will do.
    pub fn find<'a>(&self, keys: Batch<'a>, arena: &'a Arena) -> (&'a [u32], &'a [u32]) {
        let rows = self.candidates(keys, arena);
        let keys = keys.select(rows, arena).flatten(arena);
        match (&self.table, &self.filter) {
            (Some(Table::Direct(firsts)), Filter::Exact(first, _)) => {
                let places = keys.columns()[0]
                    .words()
                    .iter()
                    .map(|word| word.wrapping_sub(*first as u64) as usize);
                if firsts.len() >= LEAST_PRELOADED_ROWS {
                    places
                        .clone()
                        .for_each(|place| prefetch(firsts.as_ptr().wrapping_add(place)));
                }
                (
                    rows,
                    arena.alloc_slice_fill_iter(places.map(|place| firsts[place])),
                )
            }
            (
                Some(Table::Hashed {
                    keys: stored,
                    slots,
                    parts,
                }),
                _,
            ) => {
                let (stored, hashes) = (
                    &*arena.alloc_slice_fill_iter(stored.iter().map(OwnedArray::as_array)),
                    self.hashes(keys, arena),
                );
                hashes.iter().for_each(|hash| {
                    prefetch(slots.as_ptr().wrapping_add(scale(*hash, slots.len())))
                });
                let size = slots.len() / parts;
                let first_row = |row: usize, check: &dyn Fn(usize) -> bool| {
                    let part = &slots[scale(hashes[row], *parts) * size..][..size];
                    part[probe(part, hashes[row], *parts, check)] as u32
                };
                // The first slot with a row's hash nearly always has its key, and is checked in a loop of its own.
                let found =
                    arena.alloc_slice_fill_with(rows.len(), |row| first_row(row, &|_| true));
                let differs = differences(keys.columns(), stored, found, arena);
                for row in selection(rows.len(), arena, |row| differs[row] & (found[row] != 0)) {
                    let row = *row as usize;
                    found[row] = first_row(row, &|other| {
                        are_equal((keys.columns(), row), (stored, other))
                    });
                }
                let matched = selection(rows.len(), arena, |at| found[at] != 0);
                [rows, found]
                    .map(|all| {
                        &*arena.alloc_slice_fill_iter(matched.iter().map(|at| all[*at as usize]))
                    })
                    .into()
            }
            _ => (rows, &[]),
        }
    }
}

impl Filter {
    fn exact(key: &Array<'_>, first: i64, span: usize) -> Self {
        let (mut bits, words) = (vec![0; span.div_ceil(64) + 1], key.words());
        let size = bits.len();
        let mut set = |word: &u64| {
            let place = bit_place(*word, first, size);
            bits[place / 64] |= 1 << (place % 64);
        };
        match key.validity() {
            None => words[1..].iter().for_each(set),
            Some(_) => (1..words.len())
                .filter(|row| !key.is_null(*row))
                .for_each(|row| set(&words[row])),
        }
        Self::Exact(first, bits)
    }

    fn bloom(hashes: &[u64]) -> Self {
        let words = bloom::words_for(hashes.len());
        let mut bits = vec![0; words];
        hashes[1..]
            .iter()
            .for_each(|hash| bits[scale(*hash, words)] |= bloom::bits(*hash));
        Self::Bloom(bits)
    }
}

fn zeroes(count: usize) -> Vec<AtomicU32> {
    vec![0; count].into_iter().map(AtomicU32::new).collect()
}

/// Notes that `later`, if it is a row, is the next with the key of `row`. Rows are entered from the last to the first.
#[inline(always)]
fn link(next: &[AtomicU32], row: usize, later: u32) {
    if let Some(next) = next.get(row).filter(|_| later != 0) {
        next.store(later, Relaxed);
    }
}

fn direct(key: &Array<'_>, first: i64, span: usize, parts: usize, next: &[AtomicU32]) -> Vec<u32> {
    let (mut firsts, size, words) = (vec![0; span], span.div_ceil(parts), key.words());
    firsts
        .par_chunks_mut(size)
        .enumerate()
        .for_each(|(part, firsts)| {
            let start = (first as u64).wrapping_add((part * size) as u64);
            let (mut arena, place) = (Arena::new(), |row: usize| {
                words[row].wrapping_sub(start) as usize
            });
            // Its own rows are picked out with no branch, so that the misses at their places overlap.
            for low in (1..words.len()).step_by(Batch::ROWS).rev() {
                let count = Batch::ROWS.min(words.len() - low);
                let own = selection(count, &arena, |at| place(low + at) < firsts.len());
                let rows = || own.iter().rev().map(|at| low + *at as usize);
                rows().for_each(|row| prefetch(firsts.as_ptr().wrapping_add(place(row))));
                for row in rows().filter(|row| !key.is_null(*row)) {
                    link(
                        next,
                        row,
                        std::mem::replace(&mut firsts[place(row)], row as u32),
                    );
                }
                arena.reset();
            }
        });
    firsts
}

/// The slot of `part` that has the key with this hash, or else the free one where it belongs.
#[inline(always)]
fn probe(part: &[u64], hash: u64, parts: usize, is_key: impl Fn(usize) -> bool) -> usize {
    let mut at = scale(hash.wrapping_mul(parts as u64), part.len());
    while part[at] != 0
        && !((part[at] >> 32) as u32 == hash as u32 && is_key(part[at] as u32 as usize))
    {
        at = if at + 1 == part.len() { 0 } else { at + 1 };
    }
    at
}

/// The slots, and into how many parts they are divided.
fn hashed(
    keys: &[Array<'_>],
    hashes: &[u64],
    parts: usize,
    next: &[AtomicU32],
) -> (Vec<u64>, usize) {
    let mut counts = [0; MOST_PARTS];
    hashes
        .iter()
        .for_each(|hash| counts[scale(*hash, parts)] += 1);
    let size = 2 * counts.into_iter().max().unwrap_or(0) + 1;
    if parts > 1 && size * parts > 3 * hashes.len() {
        // All parts would be as large as that of a hot key.
        return hashed(keys, hashes, 1, next);
    }
    let mut slots = vec![0; size * parts];
    slots
        .par_chunks_mut(size)
        .enumerate()
        .for_each(|(number, part)| {
            let (mut rows, mut count) = (vec![0; counts[number] + 1], 0);
            for row in (1..hashes.len()).rev() {
                rows[count] = row as u32;
                count += usize::from(scale(hashes[row], parts) == number);
            }
            for (at, row) in rows[..count]
                .iter()
                .map(|row| *row as usize)
                .enumerate()
                .filter(|(_, row)| !has_null(keys, *row))
            {
                let ahead = hashes[rows[(at + LOOKAHEAD).min(count - 1)] as usize];
                prefetch(
                    part.as_ptr()
                        .wrapping_add(scale(ahead.wrapping_mul(parts as u64), size)),
                );
                let slot = probe(part, hashes[row], parts, |other| {
                    are_equal((keys, row), (keys, other))
                });
                link(
                    next,
                    row,
                    std::mem::replace(&mut part[slot], hashes[row] << 32 | row as u64) as u32,
                );
            }
        });
    (slots, parts)
}
