//! The part of one group's state that has left memory, to be read back in order.

use crate::Error;
use mrql_runtime::{Emitter, Extras, Groups, Shape, Store, Visit};
use mrql_values::{Arena, Array, Batch};
use std::sync::Arc;

pub struct Spill {
    shape: Shape,
    emitter: Emitter<'static>,
    store: Arc<Store>,
    limit: usize,
}

impl Spill {
    /// No rows yet. Sorting them takes about `limit` bytes at most.
    pub fn new(shape: Shape, store: &Arc<Store>, limit: usize) -> Self {
        Self {
            emitter: Emitter::unrouted(&shape, store),
            shape,
            store: store.clone(),
            limit,
        }
    }

    /// One like this, with no rows yet.
    pub fn empty(&self) -> Self {
        Self::new(self.shape.clone(), &self.store, self.limit)
    }

    pub fn add<'a>(&mut self, rows: Batch<'a>, arena: &'a Arena) -> Result<(), Error> {
        Ok(self.emitter.emit(rows, Extras::default(), arena)?)
    }

    /// Adds rows of one int each.
    pub fn add_words(&mut self, words: &[u64]) -> Result<(), Error> {
        words.chunks(Batch::ROWS).try_for_each(|words| {
            let arena = Arena::new();
            self.add(
                Batch::new(&arena, words.len(), [Array::of_ints(words)]),
                &arena,
            )
        })
    }

    /// All rows, by key and then by order key.
    pub fn sorted(self) -> Result<Groups, Error> {
        Ok(Groups::sort(
            self.emitter.finish()?,
            &self.shape,
            &self.store,
            self.limit,
        )?)
    }

    /// Shows the [`sorted`](Self::sorted) rows to `visit`.
    pub fn each_batch(self, visit: &mut Visit<'_, Error>) -> Result<(), Error> {
        self.sorted()?
            .for_the_last_time()
            .each_batch(Batch::ROWS, visit)
    }
}
