//! The formats that are read as text: logs, JSON, CSV and workbooks.
//!
//! Each has a parser, which finds the records of a chunk and in them the fields that a scan asks for. `mrql-formats`
//! cuts the chunks, and converts the fields to their types.

#![allow(missing_docs)]

mod csv;
mod envelope;
pub mod logs;
pub mod objects;
mod record_layout;
mod xlsx;

pub use csv::{CSV, Csv, Tsv};
pub use envelope::{Envelope, Wrapping, WrappingNote};
pub use record_layout::{RecordLayouts, Stamp, without_colour};
pub use xlsx::{XLSX, Xlsx};
