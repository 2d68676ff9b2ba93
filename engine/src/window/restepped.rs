//! A compiled aggregate with no `merge` over a frame that rows leave. The frame is stepped anew for each row.

use super::frame::{Rolling, WindowFrame};
use super::spill_queue::values;
use crate::Error;
use crate::aggregate::{AggregatorCode, CompiledAggregates};
use crate::context::TaskContext;
use mrql_values::{Arena, Batch, Value};

pub struct Restepped<'c> {
    compiled: CompiledAggregates<'c>,
    inputs: usize,
}

impl<'c> Restepped<'c> {
    pub fn new(code: &'c AggregatorCode, context: TaskContext<'c>) -> Self {
        Self {
            compiled: CompiledAggregates::new(&code.compiled, context.library),
            inputs: code.inputs.len(),
        }
    }
}

impl Rolling for Restepped<'_> {
    fn clear(&mut self) {}

    fn add<'a>(&mut self, _: &[Value<'a>], _: &'a Arena) -> Result<(), Error> {
        Ok(())
    }

    fn remove(&mut self, _: &WindowFrame, _: &Arena) -> Result<(), Error> {
        Ok(())
    }

    fn result<'a>(&mut self, frame: &WindowFrame, arena: &'a Arena) -> Result<Value<'a>, Error> {
        let cells =
            (frame.rows.iter()).flat_map(|(_, bytes)| values(bytes, arena).take(self.inputs));
        let rows = Batch::from_rows(arena, frame.rows.len(), self.inputs, &Vec::from_iter(cells));
        self.compiled.states.clear();
        self.compiled.states.resize(1);
        self.compiled.step(&vec![0; rows.rows()], rows, arena)?;
        Ok(self.compiled.results(&[0], arena)?.columns()[0].get(0))
    }

    fn bytes(&self) -> usize {
        self.compiled.states.bytes()
    }
}
