//! The path of a record from a map task to its reducer, grouped by key and sorted by order key.

mod cursor;
mod emitter;
mod group;
pub(crate) mod observation;
mod record;
mod reduce;
pub(crate) mod sort;
mod sorter;

pub use cursor::Cursor;
pub use emitter::{Block, Emitter, unrouted_records};
pub use group::GroupOrder;
pub use record::Record;
pub use reduce::{Piece, Reduced, Reducer, Report, reduce, reduce_task, stitch};
pub use sorter::{Sorted, Sorter};
