//! Values and schemas, and the readers and writers of every format.

pub mod value;

pub use value::{Arena, Batch, Constant, Kind, Type, Value, View};
