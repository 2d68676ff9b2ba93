//! The path of a record from a map task to its reducer, grouped by key and sorted by order key.

mod cursor;
mod emitter;
mod group;
mod reduce;
mod sort;
mod sorter;

pub use cursor::Cursor;
pub use emitter::{Block, Emitter, unrouted_records};
pub use group::GroupOrder;
pub use reduce::{Piece, Reduced, Reducer, Report, reduce, reduce_task, stitch};
pub use sorter::{Sorted, Sorter};
