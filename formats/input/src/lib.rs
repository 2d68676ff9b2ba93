//! What an input format is given, and what it gives back.
//!
//! A format is a [`Definition`]. It finds the columns of a [`Setup`], and then reads the fields of a [`Scan`]: text with
//! a [`Parser`] that fills [`Rows`], and stored columns with a [`ChunkDecoder`].

#![allow(missing_docs)]

mod decoder;
mod definition;
mod filter;
mod formula;
mod names;
pub mod options;
mod parse;
mod scan;
mod table_schema;

pub use decoder::{ChunkDecoder, Claim};
pub use definition::{Definition, Layout, Nature, Setup, most_lines};
pub use filter::RowFilter;
pub use formula::{FormulaGuard, GUARD, GuardFlag, needs_guard, unguarded};
pub use names::{ColumnNames, refuse_renamed_columns};
pub use options::{BadRows, Declaration};
pub use parse::rows::line_at;
pub use parse::{
    Envelopes, Framing, Lookback, Parser, QuotedFraming, Reason, RecordFraming, Reject, Rows,
    Spans, closing_quote, drop_returns, keep, lines_from_end,
};
pub use scan::{Chunk, Coverage, Scan};
pub use table_schema::{TableField, TableSchema, TableType};
