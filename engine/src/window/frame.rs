//! The rows that a window aggregates at one row, and what an aggregate must be able to do with them.

use crate::Error;
use mrql_values::{Arena, Value};
use std::collections::VecDeque;

/// The rows of a frame, oldest first: each one's time, and its values.
pub type WindowFrame = VecDeque<(i64, Vec<u8>)>;

/// One aggregate over a frame.
pub trait Rolling {
    fn clear(&mut self);
    fn add<'a>(&mut self, row: &[Value<'a>], arena: &'a Arena) -> Result<(), Error>;
    /// Takes back the first row of `frame`.
    fn remove(&mut self, frame: &WindowFrame, arena: &Arena) -> Result<(), Error>;
    fn result<'a>(&mut self, frame: &WindowFrame, arena: &'a Arena) -> Result<Value<'a>, Error>;
    fn bytes(&self) -> usize;
}
