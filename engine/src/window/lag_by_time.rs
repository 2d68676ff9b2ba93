//! `lag(x, t, width)`. The columns of its rows are a value, a time, a target and a horizon.
//!
//! Times ascend, so each row finds its target by binary search among the earlier ones. Targets need not ascend where
//! the clocks change. So what may be forgotten is up to the horizon, before which no later row has its target.

use super::WindowEvaluator;
use super::shift::{Room, size};
use super::spill_queue::values;
use crate::Error;
use mrql_values::{Arena, Array, Batch, Constant, Value, row};
use std::collections::VecDeque;

pub struct LagByTime {
    /// Each time of the open group from the horizon on, with the value in its last row.
    recent: VecDeque<[Constant; 2]>,
    /// That of the last row that had one.
    horizon: Constant,
    bytes: usize,
    room: Room,
}

impl LagByTime {
    pub fn new(room: Room) -> Self {
        Self {
            recent: VecDeque::new(),
            horizon: Constant::Null,
            bytes: 0,
            room,
        }
    }

    fn forget_before(&mut self, horizon: Value<'_>, arena: &Arena) {
        let is_past = |[time, _]: &mut [Constant; 2]| time.value(arena).order(horizon).is_lt();
        while let Some(entry) = self.recent.pop_front_if(is_past) {
            self.bytes -= entry.iter().map(size).sum::<usize>();
        }
        self.horizon = horizon.into();
    }

    fn remember(&mut self, time: Value<'_>, value: Value<'_>) -> Result<(), Error> {
        let entry = [time, value].map(Constant::from);
        if let Some(tie) = self.recent.pop_back_if(|[last, _]| *last == entry[0]) {
            self.bytes -= tie.iter().map(size).sum::<usize>();
        }
        self.bytes += entry.iter().map(size).sum::<usize>();
        self.recent.push_back(entry);
        self.room.holds(self.bytes)
    }

    fn value_at<'a>(&self, target: Value<'a>, arena: &'a Arena) -> Value<'a> {
        let found = (self.recent).binary_search_by(|[time, _]| time.value(arena).order(target));
        found.map_or(Value::NULL, |at| self.recent[at][1].value(arena))
    }
}

impl WindowEvaluator for LagByTime {
    /// The horizon, and then each time and its value.
    fn summary(&mut self) -> Result<Vec<u8>, Error> {
        let mut summary = Vec::new();
        let arena = Arena::new();
        for value in std::iter::once(&self.horizon).chain(self.recent.iter().flatten()) {
            row::write(value.value(&arena), &mut summary);
        }
        Ok(summary)
    }

    fn prepare(&mut self, before: &[&[u8]], _: &[&[u8]]) -> Result<(), Error> {
        for summary in before {
            let arena = Arena::new();
            let mut values = values(summary, &arena);
            if let Some(horizon) = values.next().filter(|it| !it.is_null()) {
                self.forget_before(horizon, &arena);
            }
            while let Some((time, value)) = values.next().zip(values.next()) {
                self.remember(time, value)?;
            }
        }
        Ok(())
    }

    fn compute<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error> {
        let columns = rows.columns();
        Array::try_from_fn(columns[0].kind(), starts.len(), arena, |at| {
            if starts[at] {
                self.recent.clear();
                self.bytes = 0;
            }
            let [value, time, target, horizon] = [0, 1, 2, 3].map(|it| columns[it].get(at));
            if target.is_null() {
                return Ok(Value::NULL);
            }
            self.forget_before(horizon, arena);
            // A float may be too large for the width to move it, and a tie is not earlier.
            let lagged = match target.order(time).is_lt() {
                true => self.value_at(target, arena),
                false => Value::NULL,
            };
            self.remember(time, value).map(|()| lagged)
        })
    }
}
