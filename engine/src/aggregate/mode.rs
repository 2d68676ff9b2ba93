//! `mode`, `top` and `collect_distinct`: how often each group has had each value.

use super::accumulator::{Accumulator, Pieces};
use super::spill::Spill;
use crate::Error;
use crate::record::read_key_column;
use foldhash::HashMap;
use mrql_compiler::logical::{Aggregate, AggregateFunction};
use mrql_runtime::{Shape, Store};
use mrql_values::key::{self, Direction::Ascending};
use mrql_values::{Arena, Array, Batch, Kind, Type, Value};
use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::sync::Arc;

/// About what an entry of a map takes besides its key.
const ENTRY_BYTES: usize = 64;

/// Values as keys, whose bytes sort as they do.
type Counts = HashMap<Box<[u8]>, u64>;

/// A value as a key, after what it is ranked by. The least is the best.
type Ranked = (Reverse<u64>, Box<[u8]>);

/// Which of the counted values an aggregate gives.
#[derive(Clone, Copy)]
pub enum Choice {
    Mode,
    Top(usize),
    All,
}

impl Choice {
    pub fn of(function: &AggregateFunction) -> Self {
        match function {
            AggregateFunction::Top(count) => Self::Top(*count),
            AggregateFunction::CollectDistinct => Self::All,
            _ => Self::Mode,
        }
    }

    /// What a value that has come `count` times is ranked by, before the value itself.
    pub fn rank(self, count: u64) -> Reverse<u64> {
        match self {
            Self::Mode | Self::Top(_) => Reverse(count),
            Self::All => Reverse(0),
        }
    }

    /// How many values it takes at most.
    fn limit(self) -> usize {
        match self {
            Self::Mode => 1,
            Self::Top(count) => count,
            Self::All => usize::MAX,
        }
    }

    /// The result from the keys of values of type `ty`, the best first. With no values it is null.
    pub fn result<'a, 'k>(
        self,
        keys: impl Iterator<Item = &'k [u8]>,
        ty: &Type,
        arena: &'a Arena,
    ) -> Value<'a> {
        let read = |mut bytes| key::read(&mut bytes, ty, Ascending, arena);
        let mut values = keys.take(self.limit()).map(read).peekable();
        match (self, values.peek()) {
            (_, None) => Value::NULL,
            (Self::Mode, Some(best)) => *best,
            _ => Value::list(arena.alloc_slice_copy(&Vec::from_iter(values))),
        }
    }
}

/// The best of the values that it has been offered, in a heap with the worst on top.
struct Best {
    choice: Choice,
    heap: BinaryHeap<Ranked>,
    bytes: usize,
}

impl Best {
    fn new(choice: Choice) -> Self {
        Self {
            choice,
            heap: BinaryHeap::new(),
            bytes: 0,
        }
    }

    fn offer(&mut self, value: impl AsRef<[u8]> + Into<Box<[u8]>>, count: u64) {
        let rank = self.choice.rank(count);
        if self.heap.len() == self.choice.limit()
            && let Some(worst) = self.heap.peek_mut()
        {
            if (rank, value.as_ref()) > (worst.0, &worst.1) {
                return;
            }
            self.bytes -= PeekMut::pop(worst).1.len();
        }
        self.bytes += value.as_ref().len();
        self.heap.push((rank, value.into()));
    }

    fn result<'a>(self, ty: &Type, arena: &'a Arena) -> Value<'a> {
        let ranked = self.heap.into_sorted_vec();
        let keys = ranked.iter().map(|(_, key)| &**key);
        self.choice.result(keys, ty, arena)
    }
}

pub struct Frequencies {
    choice: Choice,
    /// The call as it was written.
    text: String,
    /// Of the values, and of the results.
    ty: Type,
    kind: Kind,
    groups: Vec<Counts>,
    bytes: usize,
    /// The counts of group 0 that have left memory, and the most bytes of its result. A value may have several counts.
    spilled: Option<(Spill, usize)>,
}

impl Frequencies {
    pub fn new(aggregate: &Aggregate) -> Self {
        Self {
            choice: Choice::of(&aggregate.function),
            text: aggregate.text.clone(),
            ty: aggregate.arguments[0].ty.clone(),
            kind: aggregate.output.ty.kind(),
            groups: Vec::new(),
            bytes: 0,
            spilled: None,
        }
    }

    /// The best of the values in `counts`. A list is one value, and has to fit in `room`.
    fn best_of_spilled(&self, counts: Spill, room: usize) -> Result<Best, Error> {
        let mut best = Best::new(self.choice);
        let mut value = Vec::new();
        let mut sum = 0;
        counts.each_batch(&mut |rows, arena| {
            for (row, count) in rows.column(1, arena).words().iter().enumerate() {
                if rows.starts[row] {
                    if sum > 0 {
                        best.offer(&value[..], std::mem::take(&mut sum));
                    }
                    rows.write_key(row, &mut value);
                }
                sum += count;
            }
            if best.heap.len() > 1 && best.bytes > room {
                return Err(Error::TooLarge(format!("a list of `{}`", self.text)));
            }
            Ok(())
        })?;
        if sum > 0 {
            best.offer(value, sum);
        }
        Ok(best)
    }

    fn count(&mut self, group: u32, value: &[u8], times: u64) {
        let counts = &mut self.groups[group as usize];
        match counts.get_mut(value) {
            Some(count) => *count += times,
            None => {
                counts.insert(value.into(), times);
                self.bytes += ENTRY_BYTES + value.len();
            }
        }
    }

    fn take(&mut self) -> Vec<Counts> {
        self.bytes = 0;
        std::mem::take(&mut self.groups)
    }

    /// Moves the counts of group 0 to the spill, if there is one.
    fn move_out(&mut self) -> Result<(), Error> {
        let Some((spill, _)) = &mut self.spilled else {
            return Ok(());
        };
        for some in Vec::from_iter(std::mem::take(&mut self.groups[0])).chunks(Batch::ROWS) {
            let (mut values, counts): (Vec<&[u8]>, Vec<u64>) =
                some.iter().map(|(value, count)| (&**value, *count)).unzip();
            self.bytes -= values
                .iter()
                .map(|it| ENTRY_BYTES + it.len())
                .sum::<usize>();
            let arena = Arena::new();
            let values = read_key_column(&mut values, (&self.ty, Ascending), &arena);
            spill.add(
                Batch::new(&arena, some.len(), [values, Array::of_ints(&counts)]),
                &arena,
            )?;
        }
        Ok(())
    }
}

impl Accumulator for Frequencies {
    fn grow(&mut self, groups: usize) {
        self.groups.resize_with(groups, Counts::default);
    }

    fn add<'a>(&mut self, groups: &[u32], arguments: Batch<'a>, _: &'a Arena) {
        let mut bytes = Vec::new();
        for (group, value) in groups
            .iter()
            .zip(arguments.columns()[0].iter())
            .filter(|(_, value)| !value.is_null())
        {
            bytes.clear();
            key::write(value, Ascending, &mut bytes);
            self.count(*group, &bytes, 1);
        }
    }

    fn merge(&mut self, group: u32, piece: &[u8]) {
        let (value, count) = piece
            .split_last_chunk()
            .expect("a piece is a value and its count");
        self.count(group, value, u64::from_le_bytes(*count));
    }

    fn drain(&mut self, pieces: &mut Pieces<'_>) -> Result<(), Error> {
        for (group, counts) in (0..).zip(self.take()) {
            counts.iter().try_for_each(|(value, count)| {
                pieces(group, &[&**value, &count.to_le_bytes()].concat(), None)
            })?;
        }
        Ok(())
    }

    fn results<'a>(&mut self, arena: &'a Arena) -> Result<Vec<Array<'a>>, Error> {
        self.move_out()?;
        let mut results = Vec::with_capacity(self.groups.len());
        for counts in self.take() {
            let mut best = Best::new(self.choice);
            for (value, count) in counts {
                best.offer(value, count);
            }
            results.push(best.result(&self.ty, arena));
        }
        if let Some((spill, room)) = self.spilled.take() {
            results[0] = self.best_of_spilled(spill, room)?.result(&self.ty, arena);
        }
        Ok(vec![Array::from_values(self.kind, &results, arena)])
    }

    fn bytes(&self) -> usize {
        self.bytes + self.groups.capacity() * size_of::<Counts>()
    }

    fn spill(&mut self, store: &Arc<Store>, limit: usize) -> Result<(), Error> {
        let shape = Shape {
            keys: vec![self.ty.clone()],
            order: Vec::new(),
            values: vec![Type::Int],
        };
        (self.spilled).get_or_insert_with(|| (Spill::new(shape, store, limit), store.budget() / 8));
        self.move_out()
    }
}
