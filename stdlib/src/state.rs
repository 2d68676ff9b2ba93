//! The state of an aggregate that the library implements.

use mrql_values::{Arena, Value};

/// What one group keeps. Its result must not depend on the order of adds and merges, and it should stay small.
///
/// The engine does the rest: grouping, combining, splitting hot keys, the memory budget and windows.
pub trait AggregateState {
    /// A state for the same call that has had no row.
    fn empty(&self) -> Box<dyn AggregateState>;

    /// Takes in the arguments of one row, which may be null.
    fn add(&mut self, arguments: &[Value<'_>]);

    /// Appends itself as bytes.
    fn write(&self, out: &mut Vec<u8>);

    /// Takes in what another state of the same call has [written](Self::write).
    fn merge(&mut self, written: &[u8]);

    /// The aggregate of all that it has taken in.
    fn result<'a>(&self, arena: &'a Arena) -> Value<'a>;

    /// How much memory it has allocated.
    fn heap_bytes(&self) -> usize;
}
