//! Numbers the distinct pairs of a group and some values: a grouping by more keys.
//!
//! The values are numbered on their own. Most are seen in one group only, and then their number leads to their pair.

use super::spread::spread;
use crate::groups::{Interner, KeyBuffer, NumberTable};
use mrql_values::{Arena, Array, Batch, Kind, Value, row};

pub struct Visitors {
    /// Whether the values are one text, whose bytes are its own. Others are in the row encoding.
    is_text: bool,
    values: Interner,
    /// While all are in group 0, a pair has the number of its values, and this is empty. Then, by pair: its group, and the number of its values.
    pairs: Vec<[u32; 2]>,
    /// By that number, the first pair that has had it.
    first_pairs: Vec<u32>,
    /// The other pairs, each as one word, and what each of those is among all pairs.
    others: NumberTable,
    other_pairs: Vec<u32>,
    keys: KeyBuffer,
}

impl Visitors {
    pub fn new(kinds: &[Kind]) -> Self {
        Self {
            is_text: kinds == [Kind::Text],
            values: Interner::new(Kind::Text),
            pairs: Vec::new(),
            first_pairs: Vec::new(),
            others: NumberTable::new(Kind::Int, 0),
            other_pairs: Vec::new(),
            keys: KeyBuffer::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.pairs.len().max(self.values.len())
    }

    /// Its size in memory, with the room that growing would take.
    pub fn bytes(&self) -> usize {
        let words = 2 * self.pairs.len() + self.first_pairs.len() + self.other_pairs.len();
        self.values.bytes() + self.others.bytes() + 2 * words * size_of::<u32>()
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.others.clear();
        self.pairs.clear();
        self.first_pairs.clear();
        self.other_pairs.clear();
    }

    /// Puts in `numbers` that of each row's pair.
    pub fn assign<'a>(
        &mut self,
        groups: &[u32],
        rows: Batch<'a>,
        arena: &'a Arena,
        numbers: &mut Vec<u32>,
    ) {
        let before = self.values.len();
        if self.is_text {
            self.values.assign(&rows.columns()[0], arena, numbers);
        } else {
            (self.keys).fill(0..rows.rows(), |at, out| row::write_all(rows.row(at), out));
            (self.values).assign_bytes(rows.rows(), |at| self.keys.get(at), numbers);
        }
        self.pair(before, groups, arena, numbers);
    }

    /// The same for the [bytes](Self::get) of values that are all in one group.
    pub fn assign_bytes(&mut self, group: u32, values: &[&[u8]], numbers: &mut Vec<u32>) {
        let before = self.values.len();
        (self.values).assign_bytes(values.len(), |at| values[at], numbers);
        self.pair(before, &vec![group; values.len()], &Arena::new(), numbers);
    }

    /// Turns the `numbers` of values into those of pairs. So many values were known `before`.
    fn pair(&mut self, before: usize, groups: &[u32], arena: &Arena, numbers: &mut [u32]) {
        if self.pairs.is_empty() {
            if groups.iter().fold(0, |any, group| any | group) == 0 {
                return;
            }
            self.first_pairs.extend(0..before as u32);
            self.pairs
                .extend((0..before as u32).map(|number| [0, number]));
        }
        let (rows, words) = (
            arena.alloc_slice_fill_copy(numbers.len(), 0),
            arena.alloc_slice_fill_copy(numbers.len(), 0),
        );
        // Values are numbered in order. Each is written where the next new one belongs, so that it takes no branch.
        let (mut values, mut pairs, mut others) = (self.first_pairs.len(), self.pairs.len(), 0);
        self.first_pairs.resize(values + numbers.len(), 0);
        self.pairs.resize(pairs + numbers.len(), [0; 2]);
        for (row, (number, group)) in numbers.iter_mut().zip(groups).enumerate() {
            (self.first_pairs[values], self.pairs[pairs]) = (pairs as u32, [*group, *number]);
            let is_new = usize::from(*number as usize == values);
            (values, pairs) = (values + is_new, pairs + is_new);
            (rows[others], words[others]) = (row, u64::from(*group) << 32 | u64::from(*number));
            *number = self.first_pairs[*number as usize];
            others += usize::from(self.pairs[*number as usize][0] != *group);
        }
        self.first_pairs.truncate(values);
        self.pairs.truncate(pairs);
        if others == 0 {
            return;
        }
        let (words, found) = (&words[..others], arena.alloc_slice_fill_copy(others, 0));
        (self.others).assign(&Array::of_ints(words), arena, found);
        for ((row, word), found) in rows.iter().zip(words).zip(found) {
            if *found as usize == self.other_pairs.len() {
                self.other_pairs.push(self.pairs.len() as u32);
                self.pairs.push([(word >> 32) as u32, *word as u32]);
            }
            numbers[*row] = self.other_pairs[*found as usize];
        }
    }

    fn parts(&self, pair: u32) -> [u32; 2] {
        self.pairs.get(pair as usize).copied().unwrap_or([0, pair])
    }

    /// The group of a pair.
    pub fn group(&self, pair: u32) -> u32 {
        self.parts(pair)[0]
    }

    /// The bytes of its values.
    pub fn get(&self, pair: u32) -> &[u8] {
        self.values.key_bytes(self.parts(pair)[1])
    }

    /// Its values.
    pub fn values<'a>(&'a self, pair: u32, arena: &'a Arena) -> impl Iterator<Item = Value<'a>> {
        let number = self.parts(pair)[1];
        let text = self.is_text.then(|| self.values.key(number, arena));
        let mut bytes = if self.is_text { &[] } else { self.get(pair) };
        let others =
            std::iter::from_fn(move || (!bytes.is_empty()).then(|| row::read(&mut bytes, arena)));
        text.into_iter().chain(others)
    }

    /// Their [`spread`].
    pub fn spread(&self, pair: u32) -> u64 {
        spread(self.values(pair, &Arena::new()))
    }
}
