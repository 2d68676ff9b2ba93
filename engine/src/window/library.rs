//! An aggregate of the library over a frame. It cannot take a row back, so it starts afresh once one has left.

use super::frame::{Rolling, WindowFrame};
use super::spill_queue::values;
use crate::Error;
use mrql_stdlib::AggregateState;
use mrql_values::{Arena, Value};

pub struct Recomputed {
    state: Box<dyn AggregateState>,
    /// Their places in a row.
    arguments: Vec<usize>,
    is_stale: bool,
}

impl Recomputed {
    pub fn new(state: Box<dyn AggregateState>, arguments: Vec<usize>) -> Self {
        Self {
            state,
            arguments,
            is_stale: false,
        }
    }
}

impl Rolling for Recomputed {
    fn clear(&mut self) {
        (self.state, self.is_stale) = (self.state.empty(), false);
    }

    fn add<'a>(&mut self, row: &[Value<'a>], arena: &'a Arena) -> Result<(), Error> {
        self.state
            .add(arena.alloc_slice_fill_iter(self.arguments.iter().map(|at| row[*at])));
        Ok(())
    }

    fn remove(&mut self, _: &WindowFrame, _: &Arena) -> Result<(), Error> {
        self.is_stale = true;
        Ok(())
    }

    fn result<'a>(&mut self, frame: &WindowFrame, arena: &'a Arena) -> Result<Value<'a>, Error> {
        if self.is_stale {
            self.clear();
            frame
                .rows
                .iter()
                .try_for_each(|(_, row)| self.add(&Vec::from_iter(values(row, arena)), arena))?;
        }
        Ok(self.state.result(arena))
    }

    fn bytes(&self) -> usize {
        self.state.heap_bytes()
    }
}
