//! A compiled aggregate over a frame that rows leave, though a compiled aggregate cannot take a row back.
//!
//! With a `merge`, the frame is two stacks: one state for its newer rows, and for each older row the state of it
//! and the older rows after it. Each row is then stepped twice. Without one, the frame is stepped anew for each row.

use super::frame::{Rolling, WindowFrame};
use super::spill_queue::values;
use crate::Error;
use crate::aggregate::{AggregatorCode, CompiledAggregates};
use crate::context::TaskContext;
use mrql_values::{Arena, Batch, Value};

const NEWER: u32 = 0;
const ALL: u32 = 1;
const FIRST_OLDER: u32 = 2;

pub struct Sliding<'c> {
    compiled: CompiledAggregates<'c>,
    inputs: usize,
    merges: bool,
    /// How many rows are on the older stack.
    older: u32,
}

impl<'c> Sliding<'c> {
    pub fn new(code: &'c AggregatorCode, context: TaskContext<'c>) -> Self {
        let (compiled, merges) = (
            CompiledAggregates::new(&code.compiled, context.library),
            code.aggregates[0].merges_cheaply(),
        );
        let mut sliding = Self {
            compiled,
            inputs: code.inputs.len(),
            merges,
            older: 0,
        };
        sliding.clear();
        sliding
    }

    fn top(&self) -> Option<u32> {
        self.older.checked_sub(1).map(|below| FIRST_OLDER + below)
    }

    fn step<'a>(
        &mut self,
        group: u32,
        rows: impl ExactSizeIterator<Item = &'a Vec<u8>>,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        let groups = vec![group; rows.len()];
        let cells: Vec<_> = rows
            .flat_map(|bytes| values(bytes, arena).take(self.inputs))
            .collect();
        self.compiled.step(
            &groups,
            Batch::from_rows(arena, groups.len(), self.inputs, &cells),
            arena,
        )
    }
}

impl Rolling for Sliding<'_> {
    fn clear(&mut self) {
        self.compiled.states.resize(0);
        self.compiled.states.resize(FIRST_OLDER as usize);
        self.older = 0;
    }

    fn add<'a>(&mut self, row: &[Value<'a>], arena: &'a Arena) -> Result<(), Error> {
        if self.merges {
            self.compiled
                .step(&[NEWER], Batch::from_rows(arena, 1, row.len(), row), arena)
        } else {
            Ok(())
        }
    }

    fn remove(&mut self, frame: &WindowFrame, arena: &Arena) -> Result<(), Error> {
        if self.merges && self.older == 0 {
            self.compiled
                .states
                .resize(FIRST_OLDER as usize + frame.len());
            self.compiled.states.copy(None, NEWER);
            for (_, row) in frame.iter().rev() {
                let slot = FIRST_OLDER + self.older;
                self.compiled.states.copy(self.top(), slot);
                self.step(slot, [row].into_iter(), arena)?;
                self.older += 1;
            }
        }
        self.older = self.older.saturating_sub(1);
        Ok(())
    }

    fn result<'a>(&mut self, frame: &WindowFrame, arena: &'a Arena) -> Result<Value<'a>, Error> {
        self.compiled.states.copy(self.top(), ALL);
        if self.merges {
            let newer = arena.alloc_slice_fill_iter(
                self.compiled
                    .states
                    .of(NEWER)
                    .map(|state| state.copy_into(arena)),
            );
            self.compiled.merge(
                &[ALL],
                Batch::from_rows(arena, 1, newer.len(), newer),
                arena,
            )?;
        } else {
            self.step(ALL, frame.iter().map(|(_, row)| row), arena)?;
        }
        Ok(self.compiled.results(&[ALL], arena)?.columns()[0].get(0))
    }

    fn bytes(&self) -> usize {
        self.compiled.states.bytes()
    }
}
