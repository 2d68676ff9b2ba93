//! `lag` and `lead`.

use super::WindowEvaluator;
use super::spill_queue::{SpillQueue, values};
use crate::Error;
use mrql_runtime::Store;
use mrql_values::{Arena, Array, Batch, Constant, Value, row};
use std::collections::VecDeque;
use std::sync::Arc;

pub struct Lag {
    distance: usize,
    /// The last values of the open group, from earlier batches.
    recent: VecDeque<Constant>,
    bytes: usize,
    room: Room,
}

/// How much a window may remember.
pub struct Room {
    pub bytes: usize,
    /// The call as it was written.
    pub text: String,
}

impl Room {
    pub fn holds(&self, bytes: usize) -> Result<(), Error> {
        if bytes > self.bytes {
            Err(Error::TooLarge(format!(
                "what `{}` has to remember",
                self.text
            )))
        } else {
            Ok(())
        }
    }
}

/// About what `value` takes in memory.
pub fn size(value: &Constant) -> usize {
    size_of::<Constant>()
        + match value {
            Constant::Text(text) | Constant::Json(text) => text.len(),
            Constant::List(items) => items.iter().map(size).sum(),
            _ => 0,
        }
}

impl Lag {
    pub fn new(distance: usize, room: Room) -> Self {
        Self {
            distance,
            recent: VecDeque::new(),
            bytes: 0,
            room,
        }
    }

    fn remember<'v>(&mut self, values: impl Iterator<Item = Value<'v>>) -> Result<(), Error> {
        self.recent.extend(
            values
                .map(Constant::from)
                .inspect(|value| self.bytes += size(value)),
        );
        self.recent
            .drain(..self.recent.len().saturating_sub(self.distance))
            .for_each(|old| self.bytes -= size(&old));
        self.room.holds(self.bytes)
    }
}

impl WindowEvaluator for Lag {
    fn summary(&mut self) -> Result<Vec<u8>, Error> {
        let (mut summary, arena) = (Vec::new(), Arena::new());
        self.recent
            .iter()
            .for_each(|value| row::write(value.value(&arena), &mut summary));
        Ok(summary)
    }

    fn prepare(&mut self, before: &[&[u8]], _: &[&[u8]]) -> Result<(), Error> {
        before
            .iter()
            .try_for_each(|summary| self.remember(values(summary, &Arena::new())))
    }

    fn compute<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error> {
        let (column, mut start) = (rows.columns()[0], 0);
        let lagged = Array::from_fn(column.kind(), column.len(), arena, |at| {
            if starts[at] {
                (start, self.bytes) = (at, 0);
                self.recent.clear();
            }
            match self
                .distance
                .checked_sub(at - start)
                .filter(|missing| *missing > 0)
            {
                Some(missing) => self
                    .recent
                    .len()
                    .checked_sub(missing)
                    .map_or(Value::NULL, |at| self.recent[at].value(arena)),
                None => column.get(at - self.distance),
            }
        });
        self.remember(
            (start.max(column.len().saturating_sub(self.distance))..column.len())
                .map(|at| column.get(at)),
        )?;
        Ok(lagged)
    }
}

pub struct Lead {
    distance: usize,
    /// How many rows the open group has had.
    rows: usize,
    /// Its first values, which no row of its own looks for.
    head: Vec<u8>,
    shifted: SpillQueue,
    room: Room,
}

impl Lead {
    pub fn new(distance: usize, room: Room, store: &Arc<Store>) -> Self {
        Self {
            distance,
            rows: 0,
            head: Vec::new(),
            shifted: SpillQueue::new(store),
            room,
        }
    }

    /// Gives the group's last rows their values from those that `follow` it.
    fn end_group<'v>(&mut self, follow: impl Iterator<Item = Value<'v>>) -> Result<(), Error> {
        let waiting = std::mem::take(&mut self.rows).min(self.distance);
        self.head.clear();
        follow
            .skip(self.distance - waiting)
            .chain(std::iter::repeat(Value::NULL))
            .take(waiting)
            .try_for_each(|value| self.shifted.write(value))
    }
}

impl WindowEvaluator for Lead {
    fn looks_ahead(&self) -> bool {
        true
    }

    fn observe<'a>(&mut self, starts: &[bool], rows: Batch<'a>, _: &'a Arena) -> Result<(), Error> {
        for (starts, value) in starts.iter().zip(rows.columns()[0].iter()) {
            if *starts {
                self.end_group(std::iter::empty())?;
            }
            self.rows += 1;
            if self.rows > self.distance {
                self.shifted.write(value)?
            } else {
                row::write(value, &mut self.head)
            }
        }
        self.room.holds(self.head.len())
    }

    fn summary(&mut self) -> Result<Vec<u8>, Error> {
        Ok(std::mem::take(&mut self.head))
    }

    fn prepare(&mut self, _: &[&[u8]], after: &[&[u8]]) -> Result<(), Error> {
        let arena = Arena::new();
        self.end_group(after.iter().flat_map(|summary| values(summary, &arena)))?;
        self.shifted.rewind()
    }

    fn compute<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error> {
        Array::try_from_fn(rows.columns()[0].kind(), starts.len(), arena, |_| {
            self.shifted.next(arena)
        })
    }
}
