//! Sorts the rows of a buffer by some of its columns. It is stable.
//!
//! A stretch of rows is sorted by one word for each: as many bits of the next columns as fit, less their least values,
//! and the row's place. The rows that this leaves tied are then a stretch of their own. A stretch that is in order
//! already is only checked.

use crate::buffer::{ColumnBuffer, Form, RowBuffer};
use crate::partition::digit::{DIGIT_BYTES, digit};
use mrql_values::key::Direction;
use mrql_values::simd::widest;
use std::ops::Range;

/// Up to so many words are sorted by comparing them, and more by a radix of at most so many bits.
const MOST_COMPARED: usize = 32;
const MOST_RADIX_BITS: u32 = 14;

/// Where each of so many classes starts, once items that are of these are sorted by class.
#[inline(always)]
pub(super) fn class_starts(items: impl Iterator<Item = u32>, classes: usize) -> Vec<u32> {
    let mut starts = vec![0_u32; classes];
    items.for_each(|class| starts[class as usize] += 1);
    starts
        .iter_mut()
        .fold(0, |start, count| start + std::mem::replace(count, start));
    starts
}

/// Replaces `sorted` by the `items`, in the order of the class that each comes with, and gives where each class ends.
#[inline(always)]
pub(super) fn counting_sort<T: Copy + Default>(
    items: impl ExactSizeIterator<Item = (T, u32)> + Clone,
    classes: usize,
    sorted: &mut Vec<T>,
) -> Vec<u32> {
    let mut ends = class_starts(items.clone().map(|(_, class)| class), classes);
    sorted.resize(items.len(), T::default());
    let sorted = sorted.as_mut_slice();
    for (item, class) in items {
        let end = &mut ends[class as usize];
        sorted[*end as usize] = item;
        *end += 1;
    }
    ends
}

#[inline(always)]
fn range(words: &[u64]) -> (u64, u64) {
    let mut least = u64::MAX;
    let mut most = 0;
    for word in words {
        least = least.min(*word);
        most = most.max(*word);
    }
    (least, most)
}

#[inline(always)]
fn bits(number: u64) -> u32 {
    u64::BITS - number.leading_zeros()
}

/// Sorts `words`, whose lowest `place_bits` ascend, from the highest bits in which they differ.
fn radix_sort(words: &mut [u64], place_bits: u32, scratch: &mut Vec<u64>) {
    if words.len() <= MOST_COMPARED {
        return words.sort_unstable();
    }
    widest(
        #[inline(always)]
        || distribute(words, place_bits, scratch),
    )
}

/// Sorts `words` into classes by their highest digit, and then each class.
#[inline(always)]
fn distribute(words: &mut [u64], place_bits: u32, scratch: &mut Vec<u64>) {
    let (least, most) = range(words);
    let (least, width) = (
        least >> place_bits,
        (most >> place_bits) - (least >> place_bits),
    );
    if width == 0 {
        return;
    }
    let shift = bits(width).saturating_sub(bits(words.len() as u64).min(MOST_RADIX_BITS));
    let class = |word: &u64| (*word, (((word >> place_bits) - least) >> shift) as u32);
    let ends = counting_sort(
        words.iter().map(class),
        (width >> shift) as usize + 1,
        scratch,
    );
    words.copy_from_slice(scratch);
    if shift == 0 {
        return;
    }
    ends.into_iter().fold(0, |start, end| {
        if end as usize - start > MOST_COMPARED {
            radix_sort(&mut words[start..end as usize], place_bits, scratch);
        }
        end as usize
    });
    // No word is far from its place now.
    for next in 1..words.len() {
        let (word, mut at) = (words[next], next);
        while at > 0 && words[at - 1] > word {
            words[at] = words[at - 1];
            at -= 1;
        }
        words[at] = word;
    }
}

/// Where tied rows may first differ: in this column, after so many bytes of its text.
#[derive(Clone, Copy)]
struct Level {
    column: usize,
    depth: usize,
}

impl Level {
    fn next_column(self) -> Self {
        Self {
            column: self.column + 1,
            depth: 0,
        }
    }
}

/// Replaces `words` by one for each of `rows`, none of which is null, that sorts as its value does after `depth`.
#[inline(always)]
fn fill(words: &mut Vec<u64>, column: &ColumnBuffer, depth: usize, rows: &[u32]) {
    let is_turned = column.direction == Direction::Descending && column.form != Form::ListKey;
    let turn = if is_turned { u64::MAX } else { 0 };
    words.resize(rows.len(), 0);
    let own = column.words.as_slice();
    for (word, row) in words.iter_mut().zip(rows) {
        *word = own[*row as usize];
    }
    if column.form == Form::Number {
        for word in words {
            *word = (column.ordered(*word) ^ i64::MIN) as u64 ^ turn;
        }
    } else {
        for word in words {
            *word = digit(column.prefix_from(*word, depth)) ^ turn;
        }
    }
}

/// The means to sort.
#[derive(Default)]
pub(super) struct Sorter {
    /// The stretches that are yet to be sorted.
    tied: Vec<(Range<usize>, Level)>,
    /// The words of the first column for all rows, which settle most stretches of a log.
    leading: Vec<u64>,
    words: Vec<u64>,
    scratch: Vec<u64>,
    unsorted: Vec<u32>,
}

impl Sorter {
    /// Sorts each of the `stretches` of `rows` by `columns`, of which there is at least one.
    pub fn sort(
        &mut self,
        (buffer, columns): (&RowBuffer, &Range<usize>),
        rows: &mut [u32],
        stretches: impl Iterator<Item = Range<usize>>,
    ) {
        widest(
            #[inline(always)]
            || self.sort_each(&buffer.columns[columns.clone()], rows, stretches),
        )
    }

    #[inline(always)]
    fn sort_each(
        &mut self,
        columns: &[ColumnBuffer],
        rows: &mut [u32],
        stretches: impl Iterator<Item = Range<usize>>,
    ) {
        let first = &columns[0];
        self.leading.clear();
        if !first.has_nulls() {
            fill(&mut self.leading, first, 0, rows);
        }
        // Where one word is all there is to sort by, ties are in order too.
        let step = u64::from(columns.len() > 1 || first.form != Form::Number);
        for stretch in stretches.filter(|stretch| stretch.len() > 1) {
            let ascends = |one: &u64, next: &u64| one <= next && next - one >= step;
            if (self.leading.get(stretch.clone())).is_some_and(|it| it.is_sorted_by(ascends)) {
                continue;
            }
            self.tied.push((
                stretch,
                Level {
                    column: 0,
                    depth: 0,
                },
            ));
            while let Some((stretch, level)) = self.tied.pop() {
                if level.column < columns.len() {
                    self.step(columns, rows, stretch, level);
                }
            }
        }
    }

    fn tie(&mut self, stretch: Range<usize>, level: Level) {
        if stretch.len() > 1 {
            self.tied.push((stretch, level));
        }
    }

    /// Moves the rows that are null in `column` to the end, and says how many the others are.
    fn part_nulls(&mut self, column: &ColumnBuffer, rows: &mut [u32]) -> usize {
        if column.nulls.is_empty() {
            return if column.is_absent() { 0 } else { rows.len() };
        }
        let classes = rows.iter().map(|row| (*row, column.is_null(*row).into()));
        let ends = counting_sort(classes, 2, &mut self.unsorted);
        rows.copy_from_slice(&self.unsorted);
        ends[0] as usize
    }

    /// Sorts a stretch by one word for each row, and notes the stretches that this leaves tied.
    #[inline(always)]
    fn step(
        &mut self,
        columns: &[ColumnBuffer],
        rows: &mut [u32],
        mut stretch: Range<usize>,
        level: Level,
    ) {
        let column = &columns[level.column];
        if level.depth == 0 {
            let end = stretch.start + self.part_nulls(column, &mut rows[stretch.clone()]);
            self.tie(end..stretch.end, level.next_column());
            stretch.end = end;
        }
        let rows = &mut rows[stretch.clone()];
        fill(&mut self.words, column, level.depth, rows);
        if self.words.is_sorted_by(|one, next| one < next) {
            return;
        }
        let (least, most) = range(&self.words);
        if least == most {
            let has_more = column.form != Form::Number && {
                let first = column.words[rows[0] as usize];
                column.prefix_from(first, level.depth).length as usize > DIGIT_BYTES
            };
            let next = match has_more {
                true => Level {
                    depth: level.depth + column.shared_length(rows, level.depth),
                    ..level
                },
                false => level.next_column(),
            };
            return self.tie(stretch, next);
        }
        let place_bits = bits(rows.len() as u64 - 1);
        let next = self.pack(columns, level, rows, (least, most), place_bits);
        if !self.words.is_sorted() {
            radix_sort(&mut self.words, place_bits, &mut self.scratch);
            rows.clone_into(&mut self.unsorted);
            for (row, word) in rows.iter_mut().zip(&self.words) {
                *row = self.unsorted[(word & ((1 << place_bits) - 1)) as usize];
            }
        }
        if next.column < columns.len() {
            let mut start = stretch.start;
            for equal in (self.words).chunk_by(|one, next| (one ^ next) >> place_bits == 0) {
                if equal.len() > 1 {
                    self.tied.push((start..start + equal.len(), next));
                }
                start += equal.len();
            }
        }
    }

    /// Turns the words, which are in this range, into those to sort by, and says where rows that tie in them may differ.
    #[inline(always)]
    fn pack(
        &mut self,
        columns: &[ColumnBuffer],
        mut level: Level,
        rows: &[u32],
        (least, most): (u64, u64),
        place_bits: u32,
    ) -> Level {
        let room = u64::BITS - place_bits;
        let mut lost = bits(most - least).saturating_sub(room);
        let mut used = bits(most - least) - lost;
        self.words
            .iter_mut()
            .for_each(|it| *it = (*it - least) >> lost);
        while lost == 0 && columns[level.column].form == Form::Number {
            level = level.next_column();
            // With fewer values than rows there are ties for certain.
            let is_plain = |it: &&ColumnBuffer| it.form == Form::Number && !it.has_nulls();
            let Some(next) =
                (columns.get(level.column).filter(is_plain)).filter(|_| used < place_bits)
            else {
                break;
            };
            fill(&mut self.scratch, next, 0, rows);
            let (least, most) = range(&self.scratch);
            lost = bits(most - least).saturating_sub(room - used);
            let added = bits(most - least) - lost;
            for (word, more) in self.words.iter_mut().zip(&self.scratch) {
                *word = *word << added | (more - least) >> lost;
            }
            used += added;
        }
        for (place, word) in (0..).zip(&mut self.words) {
            *word = *word << place_bits | place;
        }
        level
    }
}
