//! Typed columns, and batches of them.

mod array;
mod batch;
pub mod bitmap;
mod build;
mod owned;
mod view;

pub use array::{Array, DictionaryId, Slots};
pub use batch::Batch;
pub use owned::OwnedArray;
pub use view::{ListView, TextView};
