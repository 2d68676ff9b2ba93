//! The path of a row from a map task to its reducer, grouped by key and sorted by order key.

mod emitter;
mod group;
mod groups;
mod reduce;
mod second_pass;
mod sort;

pub use emitter::{Block, Emitter};
pub use group::GroupOrder;
pub use groups::{Groups, Visit};
pub use reduce::{Piece, Reduced, Reducer, Report, reduce, reduce_task, stitch};
