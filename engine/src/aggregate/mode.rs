//! `mode`: how often each group has had each value.

use super::accumulator::{Accumulator, Pieces};
use super::spill::Spill;
use crate::Error;
use crate::record::read_key_column;
use foldhash::HashMap;
use mrql_runtime::{Shape, Store};
use mrql_values::key::{self, Direction::Ascending};
use mrql_values::{Arena, Array, Batch, Type, Value};
use std::cmp::Reverse;
use std::sync::Arc;

/// About what an entry of a map takes besides its key.
const ENTRY_BYTES: usize = 64;

/// Values as keys, whose bytes sort as they do.
type Counts = HashMap<Box<[u8]>, u64>;

pub struct Mode {
    ty: Type,
    groups: Vec<Counts>,
    bytes: usize,
    /// The counts of group 0 that have left memory. A value may have several.
    spilled: Option<Spill>,
}

/// The least of the values whose counts add up to the most.
fn most_frequent(counts: Spill) -> Result<Option<Box<[u8]>>, Error> {
    let (mut best, mut most, mut sum) = (None, 0, 0);
    counts.each_batch(&mut |rows, arena| {
        for (row, count) in rows.column(1, arena).words().iter().enumerate() {
            sum = count + if rows.starts[row] { 0 } else { sum };
            if sum > most {
                rows.write_key(row, best.get_or_insert_default());
                most = sum;
            }
        }
        Ok(())
    })?;
    Ok(best.map(Vec::into))
}

impl Mode {
    pub fn new(ty: Type) -> Self {
        Self {
            ty,
            groups: Vec::new(),
            bytes: 0,
            spilled: None,
        }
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
        let Some(spill) = &mut self.spilled else {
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

impl Accumulator for Mode {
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
        let best = |counts: Counts| {
            counts
                .into_iter()
                .map(|(value, count)| (Reverse(count), value))
                .min()
                .map(|it| it.1)
        };
        let mut modes: Vec<_> = self.take().into_iter().map(best).collect();
        if let Some(spill) = self.spilled.take() {
            modes[0] = most_frequent(spill)?;
        }
        let value = |mut bytes: &[u8]| key::read(&mut bytes, &self.ty, Ascending, arena);
        Ok(vec![Array::from_fn(
            self.ty.kind(),
            modes.len(),
            arena,
            |at| modes[at].as_deref().map_or(Value::NULL, value),
        )])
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
        (self.spilled).get_or_insert_with(|| Spill::new(shape, store, limit));
        self.move_out()
    }
}
