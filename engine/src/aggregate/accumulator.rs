//! The aggregates whose state is more than a few values.

use crate::Error;

use mrql_runtime::Store;
use mrql_values::{Arena, Array, Batch};
use std::sync::Arc;

/// Receives a group, a piece of its state, and the hash that the piece must be split by, if there is one.
pub type Pieces<'p> = dyn FnMut(u32, &[u8], Option<u64>) -> Result<(), Error> + 'p;

/// The state of one aggregate, or of several that share it, for many groups.
pub trait Accumulator {
    /// Makes sure that so many groups exist.
    fn grow(&mut self, groups: usize);

    /// Adds each row of `arguments` to its group.
    fn add<'a>(&mut self, groups: &[u32], arguments: Batch<'a>, arena: &'a Arena);

    /// Adds a piece that [`drain`](Self::drain) gave.
    fn merge(&mut self, group: u32, piece: &[u8]);

    /// Gives up the pieces that keeping would not make smaller.
    fn release(&mut self, _pieces: &mut Pieces<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Gives up all states, in pieces, and forgets all groups.
    fn drain(&mut self, pieces: &mut Pieces<'_>) -> Result<(), Error>;

    /// A column for each of its aggregates, with the result of each group, and then forgets them all.
    fn results<'a>(&mut self, arena: &'a Arena) -> Result<Vec<Array<'a>>, Error>;

    /// How many different things it has had to remember, if repeats take no room.
    fn entries(&self) -> usize {
        0
    }

    /// Its size in memory.
    fn bytes(&self) -> usize;

    /// Moves the state of the only group out of memory, if it can. After that it cannot be drained.
    fn spill(&mut self, _store: &Arc<Store>, _limit: usize) -> Result<(), Error> {
        Ok(())
    }
}
