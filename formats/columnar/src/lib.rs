//! The formats that store columns: Parquet, Arrow and Delta tables, and frames in memory.
//!
//! `arrays` converts between Arrow's arrays and mrql's, for the readers and the writers of all of them.

#![allow(missing_docs)]

mod arrays;
mod arrow;
mod c_stream;
pub mod delta;
mod float32;
mod frame;
mod panics;
mod parquet;
mod table_schema;

pub use arrow::{ARROW, Arrow, FrameBuilder, FrameEncoder, IpcForm, IpcWriter};
pub use c_stream::CStream;
pub use frame::Frame;
pub use panics::silence_caught_panics;
pub use parquet::{DELTA, Delta, GroupWriter, PARQUET, Parquet};
pub use table_schema::TableSchema;
