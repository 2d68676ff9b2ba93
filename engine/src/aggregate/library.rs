//! An aggregate of the library: a state of its own making for each group.

use super::accumulator::{Accumulator, Pieces};
use crate::Error;
use mrql_stdlib::AggregateState;
use mrql_values::{Arena, Array, Batch, Kind, Value};

/// About what a state takes before it has had a row.
const STATE_BYTES: usize = 96;

pub struct LibraryAggregate {
    empty: Box<dyn AggregateState>,
    /// Of its results.
    kind: Kind,
    groups: Vec<Box<dyn AggregateState>>,
    heap_bytes: usize,
}

impl LibraryAggregate {
    pub fn new(empty: Box<dyn AggregateState>, kind: Kind) -> Self {
        Self {
            empty,
            kind,
            groups: Vec::new(),
            heap_bytes: 0,
        }
    }

    fn change(&mut self, group: u32, change: impl FnOnce(&mut dyn AggregateState)) {
        let state = self.groups[group as usize].as_mut();
        let before = state.heap_bytes();
        change(state);
        self.heap_bytes = (self.heap_bytes + state.heap_bytes()).saturating_sub(before);
    }

    fn take(&mut self) -> Vec<Box<dyn AggregateState>> {
        self.heap_bytes = 0;
        std::mem::take(&mut self.groups)
    }
}

impl Accumulator for LibraryAggregate {
    fn grow(&mut self, groups: usize) {
        self.groups.resize_with(groups, || self.empty.empty());
    }

    fn add<'a>(&mut self, groups: &[u32], arguments: Batch<'a>, arena: &'a Arena) {
        let values = arena.alloc_slice_fill_copy(arguments.columns().len(), Value::NULL);
        for (at, group) in groups.iter().enumerate() {
            values
                .iter_mut()
                .zip(arguments.row(at))
                .for_each(|(value, argument)| *value = argument);
            self.change(*group, |state| state.add(values));
        }
    }

    fn merge(&mut self, group: u32, piece: &[u8]) {
        self.change(group, |state| state.merge(piece));
    }

    fn drain(&mut self, pieces: &mut Pieces<'_>) -> Result<(), Error> {
        let mut piece = Vec::new();
        (0..).zip(self.take()).try_for_each(|(group, state)| {
            piece.clear();
            state.write(&mut piece);
            pieces(group, &piece, None)
        })
    }

    fn results<'a>(&mut self, arena: &'a Arena) -> Result<Vec<Array<'a>>, Error> {
        let states = self.take();
        Ok(vec![Array::from_fn(
            self.kind,
            states.len(),
            arena,
            |group| states[group].result(arena),
        )])
    }

    fn bytes(&self) -> usize {
        self.heap_bytes + self.groups.capacity() * STATE_BYTES
    }
}
