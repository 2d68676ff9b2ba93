//! Columns as the cache keeps them. A *row group* is the rows of about a stretch, and a *chunk* one column of those.

mod compaction;
mod encoding;
mod manifest;
mod summary;
mod writer;

pub use encoding::{BATCH_ROWS, Decoder};
pub use manifest::{Chunk, Manifest, Misfit, Stretch};
pub use summary::ValueRange;
pub use writer::{GroupWriter, RowGroup};
